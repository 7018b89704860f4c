//! npm's registries. Those of the user's files become the box's global settings, so a project's still win.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use rumpus_sandbox::File;

use super::{Mirrors, Url};

const GLOBAL: [&str; 3] = ["/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"];
/// Where Azure, Artifactory, Gitea, GitLab and Nexus keep packages. Their tokens open much else.
const PACKAGE_AREAS: [&str; 5] =
    ["/_packaging/", "/api/npm/", "/api/packages/", "/api/v4/*packages/npm/", "/repository/"];

pub(super) fn add(mirrors: &mut Mirrors<'_>) {
    let named = |name| mirrors.variable(name).map(|path| mirrors.plan.expand_home(path));
    let global = named("NPM_CONFIG_GLOBALCONFIG").map_or(GLOBAL.map(PathBuf::from).into(), |path| vec![path]);
    let user = named("NPM_CONFIG_USERCONFIG").unwrap_or_else(|| mirrors.plan.dirs.home.join(".npmrc"));
    let texts = global.into_iter().chain([user]).filter_map(|path| mirrors.read(path));
    let settings: BTreeMap<_, _> =
        texts.flat_map(|text| parse(&text, |name| std::env::var(name).ok())).collect();
    let cafile = mirrors.variable("NPM_CONFIG_CAFILE").or_else(|| settings.get("cafile").cloned());
    mirrors.roots.extend(cafile.map(|path| mirrors.plan.expand_home(path)));

    let (mut text, mut registries) = (String::new(), Vec::new());
    for (key, value) in settings.iter().filter(|(key, _)| *key == "registry" || is_scope(key)) {
        if let Some(url) = mirrors.grant(&format!("npm's {key}"), value) {
            text += &format!("{key}=\"{}\"\n", mirrors.for_box(&url));
            registries.push(url);
        }
    }
    for (name, in_box) in
        [("NPM_CONFIG_REGISTRY", "npm_config_registry"), ("COREPACK_NPM_REGISTRY", "COREPACK_NPM_REGISTRY")]
    {
        if let Some(url) = mirrors.variable(name).and_then(|value| mirrors.grant(name, &value)) {
            let value = mirrors.for_box(&url);
            mirrors.plan.set_variable(in_box, value);
            registries.extend((name != in_box).then_some(url));
        }
    }
    for key in settings.keys() {
        text.extend(login(mirrors, &settings, key, &registries));
    }

    let files = &mut mirrors.plan.sandbox.files;
    match files.iter_mut().find(|file| file.name == "npmrc") {
        Some(file) => file.text += &text,
        None if text.is_empty() => {}
        None => {
            files.push(File::text("npmrc", text));
            mirrors.plan.set_variable("NPM_CONFIG_GLOBALCONFIG", File::text("npmrc", "").path());
        }
    }
}

fn is_scope(key: &str) -> bool {
    key.starts_with('@') && key.ends_with(":registry")
}

/// The box's line for `//HOST/PATH/:_authToken` and its like, if the host is that of one of the registries.
fn login(
    mirrors: &mut Mirrors<'_>,
    settings: &BTreeMap<String, String>,
    key: &str,
    registries: &[Url],
) -> Option<String> {
    let (place, field) = key.strip_prefix("//")?.rsplit_once(':')?;
    // The place enters the box, and its path too may hold a token.
    let Url { host, path, .. } = Url::parse(&format!("https://{place}")).filter(|url| url.login.is_none())?;
    let on_host: Vec<_> = registries.iter().filter(|url| url.host.eq_ignore_ascii_case(&host)).collect();
    let url = on_host.first()?;
    let given = settings.get(key).filter(|value| !value.is_empty())?;
    let (field, value) = match field {
        "_authToken" | "_auth" => (field, given.clone()),
        "_password" => {
            let name = settings.get(&format!("//{place}:username"))?;
            let password = BASE64_STANDARD.decode(given).ok()?;
            ("_auth", BASE64_STANDARD.encode([name.as_bytes(), b":", &password].concat()))
        }
        _ => return None,
    };
    let below = reach(&path, on_host.iter().map(|url| &*url.path));
    Some(format!("//{place}:{field}={}\n", mirrors.broker("token", url, below, value)))
}

/// Where a login for `path` may go. One that is given for a whole site is kept to the site's packages, if the
/// paths of its `registries` tell where those are.
fn reach<'a>(path: &str, registries: impl Iterator<Item = &'a str>) -> String {
    let folder = |path: &str| format!("{}/", path.trim_end_matches('/'));
    let given = folder(path);
    let area = |registry: String| {
        let found = PACKAGE_AREAS.iter().filter_map(|area| {
            let sign = area.split('*').next()?;
            let at = registry.find(sign).filter(|at| at + sign.len() >= given.len())?;
            Some((at, format!("{}{area}", &registry[..at])))
        });
        found.min().map_or_else(|| given.clone(), |(_, area)| area)
    };
    let areas: Vec<_> = registries.map(folder).filter(|path| path.starts_with(&given)).map(area).collect();
    areas.first().filter(|first| areas.iter().all(|area| area == *first)).unwrap_or(&given).clone()
}

/// The pairs of an `.npmrc`, with each `${NAME}` filled in. One that needs an unset variable is left out.
fn parse(text: &str, variable: impl Fn(&str) -> Option<String>) -> Vec<(String, String)> {
    let expand = |text: &str| {
        let mut parts = text.split("${");
        let mut whole = parts.next()?.to_owned();
        for part in parts {
            let (name, rest) = part.split_once('}')?;
            whole = whole + &variable(name.trim_end_matches('?'))? + rest;
        }
        Some(whole)
    };
    let pair = |line: &str| {
        let (key, value) = line.split_once('=').filter(|_| !line.starts_with(['#', ';']))?;
        let value = value.trim();
        let quoted = ['"', '\''].iter().find_map(|&mark| value.strip_prefix(mark)?.strip_suffix(mark));
        let value = quoted.or_else(|| value.split(['#', ';']).next())?;
        Some((expand(key.trim().trim_matches('"'))?, expand(value.trim())?))
    };
    text.lines().map(str::trim).filter_map(pair).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_file_is_read_as_npm_reads_it() {
        let text = "; a=b\r\n registry = \"http://a/#\" \r\n\r\nx=${SET}y ; note\nz=${UNSET}\nb=YQ==\nw=${";
        let pairs = parse(text, |name| (name == "SET").then(|| "1".into()));
        let pairs: Vec<_> = pairs.iter().map(|(key, value)| format!("{key} {value}")).collect();
        assert_eq!(pairs, ["registry http://a/#", "x 1y", "b YQ=="]);
    }

    #[test]
    fn a_login_for_a_whole_site_is_kept_to_its_packages() {
        let reach = |path, registries: &str| reach(path, registries.split(' '));
        assert_eq!(
            reach("/", "/api/v4/packages/npm /api/v4/projects/7/packages/npm/"),
            "/api/v4/*packages/npm/"
        );
        assert_eq!(reach("", "/artifactory/api/npm/team/"), "/artifactory/api/npm/");
        assert_eq!(reach("/api/npm/team", "/api/npm/team/"), "/api/npm/team/");
        assert_eq!(reach("/", "/team"), "/");
    }

    proptest! {
        #![proptest_config(crate::network::seeded())]

        #[test]
        fn no_noise_is_read_into_a_later_line(noise in "[a=;#é'\"${}? \r\n]{0,20}") {
            prop_assert_eq!(parse(&format!("{noise}\nk=v"), |_| Some("x".into())).pop(), Some(("k".into(), "v".into())));
        }
    }
}
