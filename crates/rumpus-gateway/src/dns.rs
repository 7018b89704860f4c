//! The box's DNS. Each name gets an address of its own from 198.18.0.0/15, so that a connection to that address
//! tells which name was meant. No query leaves the machine, and every valid name has an answer: a refusal comes
//! with the connection, where it can be explained.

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

    fn address_of(&mut self, name: &str) -> Ipv4Addr {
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
