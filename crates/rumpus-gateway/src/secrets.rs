//! The real values, and which target may have which.

use std::fmt::{self, Debug};

use rumpus_config::{Endpoint, Hosts};
use rumpus_error::{Error, Result};

use crate::known::{is_known, placeholder};
use crate::target::Target;

#[derive(Clone)]
pub struct Secret {
    pub name: String,
    pub value: String,
    pub hosts: Vec<Endpoint>,
    /// For a mirror's login: it goes only with downloads below this path, which ends in `/` and may hold a `*`.
    pub downloads: Option<String>,
}

impl Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").field("name", &self.name).field("hosts", &self.hosts).finish_non_exhaustive()
    }
}

pub(crate) struct Held {
    pub placeholder: String,
    pub value: String,
    /// Its vendor is known to take it in a header named for credentials.
    pub known: bool,
    pub downloads: Option<String>,
    hosts: Vec<Endpoint>,
}

impl Held {
    fn endpoints(&self, target: &Target, tls: bool) -> impl Iterator<Item = &Endpoint> {
        self.hosts.iter().filter(move |endpoint| endpoint.tls == tls && target.matches(&endpoint.pattern()))
    }

    /// Whether a request on a connection to `target` may carry this secret, if it names `site` as its host.
    pub(crate) fn belongs_at(&self, site: &Target, target: &Target, tls: bool) -> bool {
        if !target.is_localhost() {
            return site == target;
        }
        // A connection to loopback has no name, and one port there may serve a.localhost and b.localhost.
        self.endpoints(target, tls)
            .any(|endpoint| Target::of(&endpoint.hosts, endpoint.port).as_ref() == Some(site))
    }
}

pub(crate) struct Secrets(Vec<Held>);

impl Secrets {
    pub(crate) fn new(secrets: Vec<Secret>) -> Result<Self> {
        let hold = |Secret { name, value, hosts, downloads }| {
            // A value read from a file often keeps that file's line ending.
            let value = value.trim().trim_start_matches('\u{feff}').to_owned();
            if value.contains(char::is_control) {
                return Err(Error::new(format_args!("the value of {name} cannot travel in an HTTP header"))
                    .hint("it holds a line break or another control character; check how it was set"));
            }
            Ok(Held { placeholder: placeholder(&name), value, known: is_known(&name), downloads, hosts })
        };
        secrets.into_iter().map(hold).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn at(&self, target: &Target, tls: bool) -> Vec<&Held> {
        self.0.iter().filter(|held| held.endpoints(target, tls).next().is_some()).collect()
    }

    /// If the target is some secret's endpoint, whether that is one with TLS.
    pub(crate) fn tls_at(&self, target: &Target) -> Option<bool> {
        [true, false].into_iter().find(|tls| !self.at(target, *tls).is_empty())
    }

    /// The name that the server's certificate must have. For localhost, that is the spelling that the user
    /// chose.
    pub(crate) fn server_name(&self, target: &Target) -> String {
        let endpoint = self.0.iter().flat_map(|held| held.endpoints(target, true)).next();
        match endpoint.map(|endpoint| &endpoint.hosts) {
            Some(Hosts::Name(name)) => name.clone(),
            Some(Hosts::Address(address)) => address.to_string(),
            _ => target.host.to_string(),
        }
    }
}
