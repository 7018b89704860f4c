//! What kind of place an address is. No spelling of an IPv4 address is more reachable than the address itself.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::target::is_below;

/// Ordered by how much it takes to be let in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Zone {
    Public,
    Private,
    /// An address of one of the host's own interfaces.
    Own,
    /// Link-local addresses, and the other addresses where clouds hand out credentials.
    LinkLocal,
    Loopback,
    /// Unspecified, multicast and broadcast.
    Nowhere,
}

/// The zone as far as the address itself tells.
pub(crate) fn zone(address: IpAddr) -> Zone {
    match address.to_canonical() {
        IpAddr::V4(v4) => zone_v4(v4),
        IpAddr::V6(v6) => zone_v6(v6).max(embedded(address).map_or(Zone::Public, zone)),
    }
}

fn zone_v4(address: Ipv4Addr) -> Zone {
    match address.octets() {
        [0 | 224..=239, ..] | [255, 255, 255, 255] => Zone::Nowhere,
        [127, ..] => Zone::Loopback,
        [169, 254, ..] | [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, 192] => Zone::LinkLocal,
        [10 | 240..=255, ..]
        | [100, 64..=127, ..]
        | [172, 16..=31, ..]
        | [192, 0, 0, _]
        | [192, 168, ..]
        | [198, 18 | 19, ..] => Zone::Private,
        _ => Zone::Public,
    }
}

fn zone_v6(address: Ipv6Addr) -> Zone {
    match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0] | [0xff00..=0xffff, ..] => Zone::Nowhere,
        [0, 0, 0, 0, 0, 0, 0, 1] => Zone::Loopback,
        [0xfe80..=0xfebf, ..] | [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254] => Zone::LinkLocal,
        // Teredo, and the block for benchmarks.
        [0x2001, 0, ..] | [0x2001, 2, 0, ..] => Zone::Private,
        [0x2000..=0x3fff, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => Zone::Public,
        _ => Zone::Private,
    }
}

/// The IPv4 address that a translator or tunnel would deliver this one to.
pub(crate) fn embedded(address: IpAddr) -> Option<IpAddr> {
    let IpAddr::V6(v6) = address else { return None };
    let (high, low) = match v6.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => return None,
        // Compatible, mapped, translated, NAT64, a network's own NAT64, 6to4.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low]
        | [0, 0, 0, 0, 0xffff, 0, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x64, 0xff9b, 1, _, _, _, high, low]
        | [0x2002, high, low, ..] => (high, low),
        // Teredo.
        [0x2001, 0, .., high, low] => (!high, !low),
        _ => return None,
    };
    Some(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
}

/// The zone of a name that only an upstream proxy can resolve.
pub(crate) fn zone_of_name(name: &str) -> Zone {
    let below = |parents: &[&str]| parents.iter().any(|parent| is_below(name, parent));
    if name.starts_with("localhost") && !name.contains('.')
        || below(&["localdomain", "container.internal", "containers.internal", "docker.internal"])
        || ["metadata", "metadata.google.internal", "instance-data", "ip6-localhost", "ip6-loopback"]
            .contains(&name)
    {
        Zone::Own
    } else if !name.contains('.')
        || below(&["corp", "home", "home.arpa", "internal", "intranet", "lan", "local"])
    {
        Zone::Private
    } else {
        Zone::Public
    }
}
