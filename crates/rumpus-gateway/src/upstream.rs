//! The host's own way to the internet: its proxies and its extra certificate authorities.
//!
//! A proxy setting that cannot be used fails the connections that it applies to; they never go around it. Its
//! password appears in no message.

use std::fmt::{self, Debug};
use std::net::IpAddr;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use rumpus_config::{Endpoint, HostPattern, Hosts};
use rumpus_error::{Context, Error, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::stream::Stream;
use crate::target::{Target, holds};

/// Each names a file of certificate authorities to some client.
pub const ROOT_VARIABLES: [&str; 11] = [
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
];
const MAX_REPLY: usize = 16 * 1024;

/// The default is a direct connection, and the system's certificate authorities.
#[derive(Clone, Debug, Default)]
pub struct Upstream {
    http: Option<Result<Proxy>>,
    https: Option<Result<Proxy>>,
    direct: Vec<HostPattern>,
    roots: Vec<PathBuf>,
}

impl Upstream {
    /// Reads the usual variables. As in curl, a lower-case proxy variable wins over an upper-case one.
    pub fn from_env(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let set = |name: &str| lookup(name).filter(|value| !value.trim().is_empty());
        let either = |name: &str| set(&name.to_ascii_lowercase()).or_else(|| set(name));
        let proxy = |name| either(name).map(|url| Proxy::parse(url.trim(), name));
        let mut roots: Vec<PathBuf> = ROOT_VARIABLES.into_iter().filter_map(set).map(PathBuf::from).collect();
        roots.extend(set("SSL_CERT_DIR").iter().flat_map(std::env::split_paths));
        roots.sort();
        roots.dedup();
        let direct = either("NO_PROXY").unwrap_or_default().split([',', ' ']).flat_map(exemption).collect();
        Self { http: proxy("HTTP_PROXY"), https: proxy("HTTPS_PROXY"), direct, roots }
    }

    /// The files and folders of certificate authorities that the variables name. The box must trust them too,
    /// since it does its own TLS with every host that has no secret.
    pub fn extra_roots(&self) -> &[PathBuf] {
        &self.roots
    }

    /// Replaces the extra roots. They are read on first use, so no box may be able to write them.
    pub fn set_extra_roots(&mut self, roots: Vec<PathBuf>) {
        self.roots = roots;
    }

    /// The proxy for plain HTTP or for a tunnel, unless `NO_PROXY` exempts the target or one of its
    /// addresses.
    pub(crate) fn proxy(&self, plain: bool, target: &Target, addresses: &[IpAddr]) -> Option<&Result<Proxy>> {
        let exempts = |pattern: &HostPattern| {
            target.matches(pattern)
                || target.has_port_of(pattern)
                    && addresses.iter().any(|address| holds(&pattern.hosts, *address))
        };
        let proxy = if plain { &self.http } else { &self.https };
        proxy.as_ref().filter(|_| !target.is_localhost() && !self.direct.iter().any(exempts))
    }
}

/// In `NO_PROXY`, `example.com`, `.example.com` and `*.example.com` all mean the name and those below it.
fn exemption(entry: &str) -> Vec<HostPattern> {
    match entry.trim_start_matches("*.").trim_start_matches('.').parse() {
        Ok(HostPattern { hosts: Hosts::Name(name), port }) => {
            [Hosts::Below(name.clone()), Hosts::Name(name)].map(|hosts| HostPattern { hosts, port }).into()
        }
        other => other.into_iter().collect(),
    }
}

#[derive(Clone)]
pub(crate) struct Proxy {
    pub target: Target,
    pub tls: bool,
    /// The value of `Proxy-Authorization`.
    pub authorization: Option<String>,
}

impl Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Proxy({})", self.target)
    }
}

impl Proxy {
    fn parse(url: &str, variable: &str) -> Result<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        let (login, host) = rest.rsplit_once('@').map_or((None, rest), |(login, host)| (Some(login), host));
        let action = format!("use {variable}");
        let endpoint =
            Endpoint::from_url(&format!("{scheme}://{host}")).map_err(|e| e.message).cannot(&action)?;
        let target =
            Target::of(&endpoint.hosts, endpoint.port).ok_or("it names no single host").cannot(&action)?;
        let authorization = login.map(|login| {
            let colon = (!login.contains(':')).then_some(b':');
            format!(
                "Basic {}",
                BASE64_STANDARD.encode(percent_decode_str(login).chain(colon).collect::<Vec<_>>())
            )
        });
        Ok(Self { target, tls: endpoint.tls, authorization })
    }

    /// Asks for a tunnel over a stream to this proxy, and returns the status of its reply.
    pub(crate) async fn ask_for_tunnel(&self, stream: &mut Stream, target: &Target) -> Result<u16> {
        let action = format!("get a tunnel from the proxy {}", self.target);
        let login = self.authorization.as_ref().map(|login| format!("Proxy-Authorization: {login}\r\n"));
        let request =
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n", login.unwrap_or_default());
        stream.write_all(request.as_bytes()).await.cannot(&action)?;
        stream.flush().await.cannot(&action)?;
        // One byte at a time, since the next one may already be the server's.
        let mut reply = Vec::new();
        while !(reply.ends_with(b"\n\r\n") || reply.ends_with(b"\n\n")) && reply.len() < MAX_REPLY {
            reply.push(stream.read_u8().await.cannot(&action)?);
        }
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut response = httparse::Response::new(&mut headers);
        let complete = response.parse(&reply).is_ok_and(|status| status.is_complete());
        let status = response.code.filter(|_| complete);
        status.ok_or_else(|| Error::new(format_args!("cannot {action}: its reply is not HTTP")))
    }
}
