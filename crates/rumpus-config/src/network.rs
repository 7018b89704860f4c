//! The network settings, as plain data.
//!
//! Parsing normalises: two spellings of one host are equal, and `Display` gives text that parses back to the
//! same value. No error repeats the user name, password or path of a URL, since those may hold a token.

use std::fmt::{self, Display};
use std::net::IpAddr;
use std::str::FromStr;

use rumpus_error::{Error, Result};
use serde::{Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Network {
    pub mode: NetworkMode,
    pub allow: Vec<HostPattern>,
    pub deny: Vec<HostPattern>,
    /// Ports of the host's localhost, which appear as the same ports of the box's.
    pub host_ports: Vec<u16>,
    pub publish: Vec<Publish>,
    /// The host's localhost, on every port, under `host.container.internal` and its like.
    pub local: bool,
    pub vm: Option<Vm>,
}

/// A machine that the box reaches by name, on these ports, whatever address it has at the time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Vm {
    /// Always true in a policy: a machine that is only described is left out.
    #[serde(skip)]
    pub enabled: bool,
    pub host: String,
    pub ports: Vec<u16>,
}

/// Ordered from narrowest to widest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum NetworkMode {
    None,
    Allowlist,
    #[default]
    Public,
    Lan,
}

impl FromStr for NetworkMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        [Self::None, Self::Allowlist, Self::Public, Self::Lan]
            .into_iter()
            .find(|mode| mode.to_string().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| {
                Error::new(format_args!("`{text}` is not a network mode"))
                    .hint("use none, allowlist, public or lan")
            })
    }
}

impl Display for NetworkMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Allowlist => "allowlist",
            Self::Public => "public",
            Self::Lan => "lan",
        })
    }
}

/// The hosts that a pattern stands for. Names are in lower case, with no final dot.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Hosts {
    /// `*`
    Any,
    /// `*.example.com`: every name below it, at any depth, but not the name itself.
    Below(String),
    Name(String),
    Address(IpAddr),
    /// `10.0.0.0/8`: the first address, and a prefix length that leaves room for more than one.
    Block(IpAddr, u8),
}

impl FromStr for Hosts {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if text == "*" {
            Ok(Self::Any)
        } else if let Ok(address) = bare.parse::<IpAddr>() {
            Ok(Self::Address(address.to_canonical()))
        } else if let Some((address, length)) = bare.split_once('/') {
            block(address, length).ok_or_else(|| {
                Error::new(format_args!("`{address}/...` is neither a host nor a block of addresses"))
                    .hint("leave out any path; a block looks like 10.0.0.0/8")
            })
        } else if let Some(parent) = text.strip_prefix("*.") {
            name(parent).map(Self::Below)
        } else {
            name(text).map(Self::Name)
        }
    }
}

fn block(address: &str, length: &str) -> Option<Hosts> {
    let written: IpAddr = address.parse().ok()?;
    let width = if written.is_ipv4() { 32u8 } else { 128 };
    let free = u32::from(width.checked_sub(length.parse().ok()?)?);
    let first = match written {
        IpAddr::V4(v4) => IpAddr::V4((v4.to_bits() & u32::MAX.unbounded_shl(free)).into()),
        IpAddr::V6(v6) => IpAddr::V6((v6.to_bits() & u128::MAX.unbounded_shl(free)).into()).to_canonical(),
    };
    let width = if first.is_ipv4() { 32 } else { 128 };
    Some(if free == 0 { Hosts::Address(first) } else { Hosts::Block(first, (width - free) as u8) })
}

fn name(text: &str) -> Result<String> {
    let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
    let fits = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    // Resolvers read `2130706433`, `0x7f.1` and `127.1` as addresses.
    let numeric = |label: &str| match label.strip_prefix("0x") {
        Some(digits) => digits.bytes().all(|byte| byte.is_ascii_hexdigit()),
        None => label.bytes().all(|byte| byte.is_ascii_digit()),
    };
    let hint = if !name.is_ascii() {
        "write an international name in its xn-- form"
    } else if name.len() > 253 || name.starts_with('-') || !name.split('.').all(fits) {
        "write a name like example.com or *.example.com, or an address like 192.168.1.20"
    } else if name.rsplit('.').next().is_some_and(numeric) {
        "write an address as four decimal numbers, and a port after a host, as in localhost:5432"
    } else {
        return Ok(name);
    };
    Err(Error::new(format_args!("`{text}` is not a host name")).hint(hint))
}

fn port(text: &str) -> Result<u16> {
    let port = text.parse().ok().filter(|port| *port != 0);
    port.ok_or_else(|| {
        Error::new(format_args!("`{text}` is not a port")).hint("use a number from 1 to 65535")
    })
}

/// An entry of `allow` or `deny`. With no port, it stands for every port.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPattern {
    pub hosts: Hosts,
    pub port: Option<u16>,
}

impl FromStr for HostPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.contains("://") || text.contains('@') {
            let host: Self = authority(text).parse()?;
            return Err(
                Error::new("a network rule names a host, not a URL").hint(format_args!("write {host}"))
            );
        }
        // An IPv6 address takes a port only in brackets or after a prefix length.
        match text.rsplit_once(':') {
            Some((hosts, number)) if !hosts.contains(':') || hosts.ends_with(']') || hosts.contains('/') => {
                Ok(Self { hosts: hosts.parse()?, port: Some(port(number)?) })
            }
            _ => Ok(Self { hosts: text.parse()?, port: None }),
        }
    }
}

/// The `HOST[:PORT]` of a URL.
fn authority(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let login_and_host = rest.split(['/', '?', '#', '\\']).next().unwrap_or_default();
    login_and_host.rsplit('@').next().unwrap_or_default()
}

impl Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::Any => f.write_str("*"),
            Hosts::Below(parent) => write!(f, "*.{parent}"),
            Hosts::Name(name) => f.write_str(name),
            Hosts::Address(IpAddr::V6(v6)) if self.port.is_some() => write!(f, "[{v6}]"),
            Hosts::Address(address) => write!(f, "{address}"),
            Hosts::Block(first, length) => write!(f, "{first}/{length}"),
        }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// Where a secret may go: `HOST[:PORT]` or `*.HOST[:PORT]` over TLS, or `http://HOST[:PORT]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// A name, the names below one, or an address.
    pub hosts: Hosts,
    pub port: u16,
    pub tls: bool,
}

impl Endpoint {
    /// The endpoint of a base URL such as `https://proxy.example.com/v1`.
    pub fn from_url(url: &str) -> Result<Self> {
        let url = url.trim();
        let tls = match url.split_once("://") {
            Some((scheme, _)) if scheme.eq_ignore_ascii_case("https") => true,
            Some((scheme, _)) if scheme.eq_ignore_ascii_case("http") => false,
            _ => return Err(Error::new("the URL starts with neither https:// nor http://")),
        };
        let pattern = authority(url).parse().map_err(|_| Error::new("the URL has no valid host and port"))?;
        Self::new(pattern, tls)
    }

    fn new(pattern: HostPattern, tls: bool) -> Result<Self> {
        if matches!(pattern.hosts, Hosts::Any | Hosts::Block(..)) {
            return Err(Error::new(format_args!("`{pattern}` is too wide for an endpoint"))
                .hint("name the host, as in api.example.com or *.example.com"));
        }
        Ok(Self { hosts: pattern.hosts, port: pattern.port.unwrap_or(if tls { 443 } else { 80 }), tls })
    }

    /// The rule that stands for just this endpoint.
    pub fn pattern(&self) -> HostPattern {
        HostPattern { hosts: self.hosts.clone(), port: Some(self.port) }
    }
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.contains("://") { Self::from_url(text) } else { Self::new(text.parse()?, true) }
    }
}

impl Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.tls, self.port) {
            (true, 443) => HostPattern { port: None, ..self.pattern() }.fmt(f),
            (true, _) => self.pattern().fmt(f),
            (false, _) => write!(f, "http://{}", self.pattern()),
        }
    }
}

/// `PORT`, or `HOST_PORT:BOX_PORT`: a port of the box, offered on the host's loopback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Publish {
    pub host_port: u16,
    pub box_port: u16,
}

impl FromStr for Publish {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let (outside, inside) = text.split_once(':').unwrap_or((text, text));
        let parse = |text| port(text).map_err(|error| error.hint("write PORT, or HOST_PORT:BOX_PORT"));
        Ok(Self { host_port: parse(outside)?, box_port: parse(inside)? })
    }
}

impl Display for Publish {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host_port != self.box_port {
            write!(f, "{}:", self.host_port)?;
        }
        self.box_port.fmt(f)
    }
}

macro_rules! serialize_as_text {
    ($($name:ty),*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )*};
}

serialize_as_text!(NetworkMode, HostPattern, Endpoint, Publish);

#[cfg(test)]
mod tests {
    use super::*;

    fn normalises<T: FromStr<Err = Error> + Display + PartialEq + fmt::Debug>(cases: &[(&str, &str)]) {
        for (written, normal) in cases {
            let value: T = written.parse().unwrap();
            assert_eq!(value.to_string(), *normal);
            assert_eq!(normal.parse::<T>().unwrap(), value);
        }
    }

    #[test]
    fn spellings_are_normalised() {
        normalises::<NetworkMode>(&[(" AllowList", "allowlist"), ("NONE", "none")]);
        normalises::<Publish>(&[("3000:3000", "3000"), ("8080:80", "8080:80")]);
        normalises::<HostPattern>(&[
            (" API.Example.com.:443 ", "api.example.com:443"),
            ("*.Example.com", "*.example.com"),
            ("*:22", "*:22"),
            ("10.1.2.3/8:5432", "10.0.0.0/8:5432"),
            ("10.1.2.3/32", "10.1.2.3"),
            ("1.2.3.4/0", "0.0.0.0/0"),
            ("[FD00::1]", "fd00::1"),
            ("[fd00::1]:80", "[fd00::1]:80"),
            ("[fd00::1/8]:80", "fd00::/8:80"),
            ("::ffff:10.0.0.1", "10.0.0.1"),
            ("::ffff:10.0.0.1/104", "10.0.0.0/8"),
        ]);
        normalises::<Endpoint>(&[
            ("Example.com:443", "example.com"),
            ("*.example.com:8443", "*.example.com:8443"),
            ("https://me:token@proxy.example.com/v1?a=b@c", "proxy.example.com"),
            ("HTTP://localhost", "http://localhost:80"),
            ("http://[::1]:4000/v1", "http://[::1]:4000"),
        ]);
    }

    #[test]
    fn what_is_no_host_is_refused() {
        let texts =
            ["", "a..b", "a b", "a*.com", "*.*", "-a", "é.com", "a:0", "a:65536", "a/b", "1.2.3.4/33"];
        for text in texts.into_iter().chain(["5432", "2130706433", "0x7f.1", "127.1", "010.0.0.1"]) {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
        for text in ["*", "10.0.0.0/8", "ftp://example.com", "https://"] {
            assert!(text.parse::<Endpoint>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_pasted_url_earns_its_host_and_keeps_its_token() {
        let error = "https://me:token@Example.com:8443/token".parse::<HostPattern>().unwrap_err();
        assert_eq!(error.hints, ["write example.com:8443"]);
        assert!(!error.to_string().contains("token"));
        assert!(
            !Endpoint::from_url("https://me:token/x@example.com").unwrap_err().to_string().contains("token")
        );
    }
}
