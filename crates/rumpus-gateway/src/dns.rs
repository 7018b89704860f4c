//! The box's DNS. Each name gets an address of its own from 198.18.0.0/15, so that a connection to that
//! address tells which name was meant. No query leaves the machine, and every valid name has an answer: a
//! refusal comes with the connection, where it can be explained.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use rumpus_config::Hosts;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, OPCODE, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE, header_buffer};

use crate::target::{Host, Target, is_localhost};

/// The box keeps 198.18.0.0/24 for itself.
const FIRST: u32 = Ipv4Addr::new(198, 18, 1, 0).to_bits();
const COUNT: u32 = Ipv4Addr::new(198, 19, 255, 255).to_bits() - FIRST;
const GENERATION: usize = 4096;
const TTL_SECONDS: u32 = 60;

/// A name keeps its address until a whole generation of other names has passed without a use of it.
#[derive(Default)]
pub(crate) struct Names {
    young: Generation,
    old: Generation,
    next: u32,
}

#[derive(Default)]
struct Generation {
    addresses: HashMap<Arc<str>, Ipv4Addr>,
    names: HashMap<Ipv4Addr, Arc<str>>,
}

impl Names {
    pub(crate) fn answer(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        // A question fits in 512 bytes. With the other sections' counts at zero, no record is ever parsed.
        let mut query = query[..query.len().min(512)].to_vec();
        query.get_mut(6..12)?.fill(0);
        if header_buffer::has_flags(&query, PacketFlag::RESPONSE).ok()? {
            return None;
        }
        let mut reply = Packet::new_reply(header_buffer::id(&query).ok()?);
        reply.set_flags(PacketFlag::RECURSION_AVAILABLE | PacketFlag::RECURSION_DESIRED);
        *reply.rcode_mut() = match Packet::parse(&query) {
            Ok(packet) if packet.opcode() != OPCODE::StandardQuery => RCODE::NotImplemented,
            Ok(packet) if packet.questions.len() == 1 => {
                reply.questions = packet.questions;
                self.fill(&mut reply)
            }
            _ => RCODE::FormatError,
        };
        reply.build_bytes_vec_compressed().ok()
    }

    fn fill(&mut self, reply: &mut Packet<'_>) -> RCODE {
        let question = &reply.questions[0];
        let labels: Vec<_> = question.qname.as_bytes().collect();
        let Ok(Hosts::Name(name)) = String::from_utf8_lossy(&labels.join(&b'.')).parse() else {
            return RCODE::NameError;
        };
        if question.qtype == QTYPE::TYPE(TYPE::A) {
            let address = if is_localhost(&name) { Ipv4Addr::LOCALHOST } else { self.address_of(&name) };
            let data = RData::A(address.into());
            reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, TTL_SECONDS, data));
        }
        RCODE::NoError
    }

    pub(crate) fn address_of(&mut self, name: &str) -> Ipv4Addr {
        if let Some(address) = self.young.addresses.get(name) {
            return *address;
        }
        let address = self.old.addresses.get(name).copied().unwrap_or_else(|| self.unused());
        if self.young.names.len() >= GENERATION {
            self.old = std::mem::take(&mut self.young);
        }
        let name = Arc::<str>::from(name);
        self.young.addresses.insert(name.clone(), address);
        self.young.names.insert(address, name);
        address
    }

    fn unused(&mut self) -> Ipv4Addr {
        loop {
            self.next = (self.next + 1) % COUNT;
            let address = Ipv4Addr::from_bits(FIRST + self.next);
            // Some programs take these for a network's own address and its broadcast.
            if !matches!(address.octets()[3], 0 | 255) && self.name_at(address).is_none() {
                return address;
            }
        }
    }

    fn name_at(&self, address: Ipv4Addr) -> Option<&Arc<str>> {
        self.young.names.get(&address).or_else(|| self.old.names.get(&address))
    }

    /// The target with its name back, if its address was handed out here.
    pub(crate) fn restore(&mut self, target: Target) -> Target {
        let Host::Address(IpAddr::V4(address)) = target.host else { return target };
        let Some(name) = self.name_at(address).map(ToString::to_string) else { return target };
        // A program that remembers an address keeps it alive by using it.
        self.address_of(&name);
        Target { host: Host::Name(name), ..target }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use simple_dns::{Name, Question};

    use super::*;

    fn query(name: &str, kind: TYPE) -> Vec<u8> {
        let mut packet = Packet::new_query(7);
        packet.questions.push(Question::new(Name::new_unchecked(name), kind.into(), CLASS::IN.into(), false));
        packet.build_bytes_vec().unwrap()
    }

    fn ask(names: &mut Names, name: &str, kind: TYPE) -> (RCODE, Option<Ipv4Addr>) {
        let reply = names.answer(&query(name, kind)).unwrap();
        let reply = Packet::parse(&reply).unwrap();
        assert_eq!((reply.id(), reply.questions[0].qname.to_string()), (7, name.into()));
        let address = reply.answers.first().map(|answer| match &answer.rdata {
            RData::A(data) => data.address.into(),
            other => panic!("{other:?}"),
        });
        (reply.rcode(), address)
    }

    #[test]
    fn a_name_has_one_address_and_nothing_else() {
        let names = &mut Names::default();
        let first = (RCODE::NoError, Some(Ipv4Addr::new(198, 18, 1, 1)));
        assert_eq!(ask(names, "Example.COM", TYPE::A), first);
        assert_eq!(ask(names, "example.com", TYPE::A), first);
        assert_ne!(ask(names, "example.org", TYPE::A), first);
        assert_eq!(ask(names, "example.com", TYPE::AAAA), (RCODE::NoError, None));
        assert_eq!(ask(names, "example.com", TYPE::HTTPS), (RCODE::NoError, None));
        assert_eq!(ask(names, "app.localhost", TYPE::A), (RCODE::NoError, Some(Ipv4Addr::LOCALHOST)));
        for name in ["2130706433", "0x7f.1", "127.0.0.1", "a;b.example.com", "*.example.com"] {
            assert_eq!(ask(names, name, TYPE::A), (RCODE::NameError, None), "{name}");
        }
    }

    #[test]
    fn a_flood_is_bounded_and_spares_a_name_in_use() {
        let mut names = Names { next: COUNT - 1000, ..Names::default() };
        let kept = Target::at(names.address_of("api.example.com").into(), 443);
        for number in 0..4 * GENERATION {
            let [a, b, c, _] = names.address_of(&format!("n{number}.example.com")).octets();
            assert!(a == 198 && (b == 19 || b == 18 && c > 0));
            if number % 1000 == 0 {
                assert_eq!(names.restore(kept.clone()).to_string(), "api.example.com:443");
            }
        }
        assert!(names.young.names.len() + names.old.names.len() <= 2 * GENERATION);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_damaged_query_gets_a_valid_reply_or_none(
            damage in prop::collection::vec((0..29usize, any::<u8>()), 0..5),
            length in 0..60usize,
        ) {
            let mut query = query("example.com", TYPE::A);
            damage.into_iter().for_each(|(at, byte)| query[at] = byte);
            query.truncate(length);
            match Names::default().answer(&query) {
                Some(reply) => prop_assert!(Packet::parse(&reply).unwrap().has_flags(PacketFlag::RESPONSE)),
                None => prop_assert!(query.len() < 12 || query[2] & 0x80 != 0),
            }
        }
    }
}
