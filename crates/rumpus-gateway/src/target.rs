//! Where the box asked to go, and which patterns stand for it.
//!
//! A target's name is always a valid host name, so it is safe in a terminal, a header and a shell command,
//! and no resolver can read it as an address.

use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use rumpus_config::{HostPattern, Hosts};

pub(crate) const LOCALHOST: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    Name(String),
    Address(IpAddr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    pub(crate) fn localhost(port: u16) -> Self {
        Self { host: Host::Name("localhost".into()), port }
    }

    /// Every address that means localhost becomes that name.
    pub(crate) fn at(address: IpAddr, port: u16) -> Self {
        let address = address.to_canonical();
        if means_localhost(address) {
            Self::localhost(port)
        } else {
            Self { host: Host::Address(address), port }
        }
    }

    /// `None` if `hosts` is more than one.
    pub(crate) fn of(hosts: &Hosts, port: u16) -> Option<Self> {
        match hosts {
            Hosts::Name(name) => Some(Self { host: Host::Name(name.clone()), port }),
            Hosts::Address(address) => Some(Self::at(*address, port)),
            _ => None,
        }
    }

    /// Reads the `HOST[:PORT]` of a request.
    pub(crate) fn parse(authority: &str, default_port: u16) -> Option<Self> {
        let pattern: HostPattern = authority.parse().ok().filter(|_| !authority.contains('/'))?;
        Self::of(&pattern.hosts, pattern.port.unwrap_or(default_port))
    }

    pub(crate) fn is_localhost(&self) -> bool {
        matches!(&self.host, Host::Name(name) if is_localhost(name))
    }

    /// Whether the pattern stands for this target as it was asked for, whatever it resolves to.
    pub(crate) fn matches(&self, pattern: &HostPattern) -> bool {
        let host = match (&pattern.hosts, &self.host) {
            (hosts, _) if self.is_localhost() && names_localhost(hosts) => true,
            (Hosts::Any, _) => true,
            (Hosts::Name(wanted), Host::Name(name)) => wanted == name,
            (Hosts::Below(parent), Host::Name(name)) => is_below(name, parent),
            (hosts, Host::Address(address)) => holds(hosts, *address),
            _ => false,
        };
        host && self.has_port_of(pattern)
    }

    pub(crate) fn has_port_of(&self, pattern: &HostPattern) -> bool {
        pattern.port.is_none_or(|port| port == self.port)
    }
}

impl Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(f),
            Self::Address(address) => address.fmt(f),
        }
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            Host::Address(IpAddr::V6(v6)) => write!(f, "[{v6}]:{}", self.port),
            host => write!(f, "{host}:{}", self.port),
        }
    }
}

/// Whether `hosts` stands for this address. Of the names, only localhost does.
pub(crate) fn holds(hosts: &Hosts, address: IpAddr) -> bool {
    match (hosts, address) {
        (Hosts::Address(wanted), _) if !wanted.is_unspecified() => *wanted == address,
        (Hosts::Block(IpAddr::V4(first), length), IpAddr::V4(v4)) => {
            (first.to_bits() ^ v4.to_bits()).leading_zeros() >= u32::from(*length)
        }
        (Hosts::Block(IpAddr::V6(first), length), IpAddr::V6(v6)) => {
            (first.to_bits() ^ v6.to_bits()).leading_zeros() >= u32::from(*length)
        }
        _ => names_localhost(hosts) && LOCALHOST.contains(&address),
    }
}

pub(crate) fn names_localhost(hosts: &Hosts) -> bool {
    match hosts {
        Hosts::Name(name) => is_localhost(name),
        Hosts::Address(address) => means_localhost(*address),
        _ => false,
    }
}

/// A connection to the unspecified address arrives at loopback, and servers print it as their URL.
fn means_localhost(address: IpAddr) -> bool {
    address.is_unspecified() || LOCALHOST.contains(&address)
}

pub(crate) fn is_localhost(name: &str) -> bool {
    name == "localhost" || is_below(name, "localhost")
}

pub(crate) fn is_below(name: &str, parent: &str) -> bool {
    name.strip_suffix(parent).is_some_and(|start| start.ends_with('.'))
}
