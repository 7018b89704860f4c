//! Carries the registry mirrors of the user's own npm, pip, uv and cargo settings into the box, and grants
//! them. A project's settings, which a box can write, grant nothing.
//!
//! Only addresses enter. A mirror's login is a secret that the gateway adds to downloads.

mod cargo;
mod npm;
mod python;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use rumpus_config::{Endpoint, Hosts};
use rumpus_gateway::{Secret, placeholder};
use rumpus_toolset::looks_like_token;

use crate::{Line, Plan};

struct Mirrors<'a> {
    plan: &'a mut Plan,
    /// The host's, by their names in upper case, less the empty ones.
    variables: BTreeMap<String, String>,
    roots: Vec<PathBuf>,
}

/// A URL, taken apart.
#[derive(Debug, PartialEq)]
struct Url {
    /// With its `://`, and any start such as `sparse+`.
    scheme: String,
    /// `NAME:PASSWORD`, decoded.
    login: Option<String>,
    host: String,
    path: String,
    endpoint: Endpoint,
}

/// Returns the files of certificate authorities that the settings name.
pub(super) fn add(plan: &mut Plan) -> Vec<PathBuf> {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        let value = value.into_string().ok().filter(|value| !value.trim().is_empty())?;
        Some((name.into_string().ok()?.to_ascii_uppercase(), value))
    };
    let variables = std::env::vars_os().filter_map(text).collect();
    let mut mirrors = Mirrors { plan, variables, roots: Vec::new() };
    npm::add(&mut mirrors);
    python::add_pip(&mut mirrors);
    python::add_uv(&mut mirrors);
    cargo::add(&mut mirrors);
    mirrors.roots
}

impl Url {
    /// `None` if it is not a plain web address, or may hold a token outside its login.
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (scheme, rest) = text.split_at(text.find("://")? + 3);
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, host) = authority.rsplit_once('@').map_or((None, authority), |(a, b)| (Some(a), b));
        let endpoint = Endpoint::from_url(&format!("{}{host}", scheme.rsplit('+').next()?)).ok()?;
        let is_odd = |c: char| c.is_control() || c.is_whitespace() || "?#\\\"$".contains(c);
        // In `https://me:12/34@example.com`, what parses as a host and a path is a password.
        let hides_token = path.replace("/@", "/").contains('@') || has_token(path);
        if hides_token || [scheme, host, path].iter().any(|part| part.contains(is_odd)) {
            return None;
        }
        let login = login.map(|login| {
            format!(
                "{}{}",
                percent_decode_str(login).decode_utf8_lossy(),
                if login.contains(':') { "" } else { ":" }
            )
        });
        let (scheme, host, path) = (scheme.into(), host.into(), path.into());
        (!matches!(endpoint.hosts, Hosts::Below(_))).then_some(Self { scheme, login, host, path, endpoint })
    }

    /// The folder that holds both an index and its packages.
    fn repository(&self) -> String {
        let path = format!("{}/", self.path.trim_end_matches('/'));
        // Azure's feeds serve their files under another name than their index.
        if let Some((start, _)) = path.split_once("/_packaging/") {
            return format!("{start}/_packaging/");
        }
        let above = ["/simple/", "/+simple/", "/index/"].iter().find_map(|index| path.strip_suffix(index));
        above.map_or_else(|| path.clone(), |above| format!("{above}/"))
    }
}

/// Some services put the token in the path. It is told by its looks, or by the step before it.
fn has_token(path: &str) -> bool {
    let is_random = |step: &str| {
        let class = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_digit());
        let runs = step.as_bytes().chunk_by(|a, b| class(a) == class(b)).count();
        let is_hex = step.len() >= 32 && step.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hex || step.len() >= 16 && step.contains(char::is_uppercase) && runs * 2 >= step.len()
    };
    let steps: Vec<_> = path.split('/').collect();
    steps.iter().any(|step| looks_like_token(step) || is_random(step))
        || steps.windows(2).any(|pair| ["auth", "t", "token"].contains(&pair[0]) && pair[1].len() >= 16)
}

impl Mirrors<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned()
    }

    /// The XDG folder of all programs' settings.
    fn config_home(&self) -> PathBuf {
        self.plan.dirs.config.parent().unwrap_or(&self.plan.dirs.home).to_owned()
    }

    /// Grants a mirror. `setting` names it in a notice, as its URL may hold a token.
    fn grant(&mut self, setting: &str, text: &str) -> Option<Url> {
        let url = Url::parse(text);
        match &url {
            Some(url) if self.plan.gateway.grants.contains(&url.endpoint.pattern()) => {}
            Some(url) => self.plan.gateway.grants.push(url.endpoint.pattern()),
            None if text.contains("://") && !text.contains("file://") => {
                self.ignore(setting, "it is no plain web address, or may hold a token");
            }
            None => {}
        }
        url
    }

    fn ignore(&mut self, setting: &str, reason: &str) {
        self.plan.notices.push(Line::urgent("ignored", setting, reason));
    }

    /// Grants a mirror, and returns its URL for the box.
    fn carry(&mut self, setting: &str, text: &str) -> Option<String> {
        let url = self.grant(setting, text)?;
        Some(self.for_box(&url))
    }

    fn for_box(&mut self, url: &Url) -> String {
        let login = url.login.clone().map(|login| self.broker("login", url, url.repository(), login) + ":@");
        format!("{}{}{}{}", url.scheme, login.unwrap_or_default(), url.host, url.path)
    }

    /// Returns the placeholder of a value that may go with downloads `below` a path of the mirror.
    fn broker(&mut self, kind: &str, url: &Url, below: String, value: String) -> String {
        let name = format!("{kind} {} of {}{below}", self.plan.gateway.secrets.len() + 1, url.host);
        let (stand_in, hosts) = (placeholder(&name), vec![url.endpoint.clone()]);
        if value.trim().contains(char::is_control) {
            self.ignore(
                &format!("the {kind} of {}", url.host),
                "it holds a line break or another control character",
            );
        } else {
            self.plan.gateway.secrets.push(Secret { name, value, hosts, downloads: Some(below) });
        }
        stand_in
    }

    /// A file that is there and goes unused is named, or the box would quietly install from elsewhere.
    fn read(&mut self, path: impl AsRef<Path>) -> Option<String> {
        let path = path.as_ref();
        let text = self.plan.read_users_file(path);
        // The project's own files are in the box as they are.
        if text.is_none() && path.is_file() && !path.starts_with(&self.plan.project.root) {
            let is_users = self.plan.users_file(path).is_some();
            let reason = if is_users { "it cannot be read" } else { "a box could have written it" };
            self.plan.notices.push(Line::note("ignored", crate::quote(path), reason));
        }
        text
    }

    /// A file that is not TOML is named, without the parser's quotation of a line that may hold a token.
    fn toml(&mut self, path: PathBuf) -> Option<toml_edit::DocumentMut> {
        let document = self.read(&path)?.parse().ok();
        if document.is_none() {
            self.ignore(&crate::quote(path), "it is not valid TOML");
        }
        document
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_login_is_decoded_and_bound_to_its_repository() {
        let url = Url::parse("sparse+https://me%40x:p%2Fw@Mirror.example.com/api/repo/index/").unwrap();
        assert_eq!((url.login.as_deref(), &*url.repository()), (Some("me@x:p/w"), "/api/repo/"));
        assert_eq!(url.endpoint.to_string(), "mirror.example.com");
        assert_eq!(Url::parse("http://token@localhost:3141").unwrap().login.unwrap(), "token:");
    }

    #[test]
    fn a_token_outside_the_login_keeps_the_mirror_out() {
        for url in [
            "https://mirror.example.com/simple?token=x",
            "https://me:12/34@mirror.example.com/",
            "https://mirror.example.com/aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF/simple",
            "https://mirror.example.com/k7Qw2xZp9LmT4vRb/team/simple",
            "https://mirror.example.com/5f1c0a9e3b7d48c2a6e0f4b8d2c61a79/simple",
            "https://mirror.example.com/F/team/auth/5f1c0a9e-3b7d-48c2-a6e0-f4b8d2c61a79/npm/",
            "https://*.example.com/",
        ] {
            assert_eq!(Url::parse(url), None, "{url}");
        }
        for name in
            ["MyCompanyPython3Feed", "5f1c0a9e-3b7d-48c2-a6e0-f4b8d2c61a79", "python-3.12-x86_64-cu121"]
        {
            assert!(Url::parse(&format!("https://mirror.example.com/{name}/simple")).is_some(), "{name}");
        }
    }

    proptest! {
        #![proptest_config(crate::network::seeded())]

        #[test]
        fn no_password_reaches_the_address(before in "[a1:@%?#é ]{0,5}", after in "[a1:/@%?#é ]{0,5}z") {
            if let Some(url) = Url::parse(&format!("https://me:{before}CANARY{after}@mirror.example.com/x")) {
                prop_assert_eq!((&*url.host, &*url.path), ("mirror.example.com", "/x"));
            }
        }
    }
}
