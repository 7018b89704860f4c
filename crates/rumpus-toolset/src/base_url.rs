//! A base URL as the box may see it. No error repeats the URL.

use rumpus_config::Endpoint;
use rumpus_error::{Error, Result};

use crate::looks_like_token;
use crate::token::names_secret;

pub(crate) struct BaseUrl {
    /// Without a user name, a password, a fragment or a parameter that holds a secret.
    pub(crate) text: String,
    pub(crate) endpoint: Endpoint,
    pub(crate) had_credentials: bool,
}

impl BaseUrl {
    pub(crate) fn parse(url: &str) -> Result<Self> {
        let endpoint = Endpoint::from_url(url)?;
        let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
        let (authority, rest) = rest.split_at(rest.find(['/', '?', '#', '\\']).unwrap_or(rest.len()));
        let host = authority.rsplit('@').next().unwrap_or_default();
        let located = rest.split('#').next().unwrap_or_default();
        let (path, query) = located.split_once('?').unwrap_or((located, ""));
        // In `https://me:12/34@example.com`, what parses as a host and a path is a password.
        if host.contains('*') || rest.replace("/@", "/").contains('@') || looks_like_token(path) {
            return Err(Error::new("the URL seems to hold a credential, or names no single host")
                .hint("put the key in its own variable, which stays outside the box"));
        }
        let (secret, kept): (Vec<_>, Vec<_>) = query.split_terminator('&').partition(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, pair));
            names_secret(name) || ["sig", "code"].contains(&name) || looks_like_token(value)
        });
        let mark = if kept.is_empty() { "" } else { "?" };
        Ok(Self {
            text: format!("{scheme}://{host}{path}{mark}{}", kept.join("&")),
            endpoint,
            had_credentials: host != authority || !secret.is_empty(),
        })
    }
}
