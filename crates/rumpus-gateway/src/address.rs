//! What kind of place an address is. No spelling of an IPv4 address is more reachable than the address
//! itself.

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
    let within = |names: &str| names.split(' ').any(|parent| name == parent || is_below(name, parent));
    if within(NAMES_OF_SELF) {
        Zone::Own
    } else if within(PRIVATE_ENDINGS) || !name.contains('.') {
        Zone::Private
    } else {
        Zone::Public
    }
}

/// What a proxy would take for its own machine, or for that machine's cloud credentials.
const NAMES_OF_SELF: &str = "containers.internal docker.internal instance-data ip6-localhost ip6-loopback \
    localdomain localdomain4 localdomain6 localhost4 localhost6 metadata metadata.google.internal";
const PRIVATE_ENDINGS: &str = "corp home home.arpa internal intranet lan local";

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_range_has_its_zone() {
        let zones = [
            (Zone::Public, "203.0.113.1 172.32.0.1 100.128.0.1 198.20.0.1 2001:db8::1 64:ff9b::203.0.113.1"),
            (
                Zone::Private,
                "10.0.0.1 172.31.0.1 192.168.0.1 100.64.0.1 198.19.0.1 240.0.0.1 fc00::1 fec0::1",
            ),
            (Zone::LinkLocal, "169.254.169.254 100.100.100.200 168.63.129.16 fe80::1 febf::1 fd00:ec2::254"),
            (Zone::Loopback, "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 2002:7f00:1::"),
            (Zone::Nowhere, "0.0.0.0 0.1.2.3 224.0.0.1 255.255.255.255 :: ff02::1"),
        ];
        for (expected, addresses) in zones {
            for address in addresses.split(' ') {
                assert_eq!(zone(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_spelling_is_more_reachable(
            first in prop_oneof![Just(10), Just(127), any::<u8>()],
            rest: [u8; 3],
        ) {
            let v4 = Ipv4Addr::new(first, rest[0], rest[1], rest[2]);
            let (high, low) = (v4.to_bits() >> 16, v4.to_bits() & 0xffff);
            let starts = ["::", "::ffff:", "::ffff:0:", "64:ff9b::", "64:ff9b:1::"];
            let tunnels = [format!("2002:{high:x}:{low:x}::1"), format!("2001:0:1:2::{}", !v4)];
            for spelling in starts.iter().map(|start| format!("{start}{v4}")).chain(tunnels) {
                prop_assert!(zone(spelling.parse().unwrap()) >= zone(v4.into()), "{spelling}");
            }
        }
    }
}
