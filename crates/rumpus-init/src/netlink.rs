//! The two things that init asks of the kernel's network stack: that every IPv4 address be local,
//! and that TCP to any address but the box's own be turned to one port.
//!
//! The numbers are those of `linux/rtnetlink.h` and `linux/netfilter/nf_tables.h`.

use alloc::vec::Vec;
use rustix::io::{Errno, Result};
use rustix::net::{self, AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};

/// The box's own address. Resolvers look for one besides 127.0.0.1 before they ask for IPv4 at all.
const OWN: [u8; 4] = [198, 18, 0, 1];
const LOOPBACK_INDEX: [u8; 4] = 1u32.to_ne_bytes();
const IPV4: u8 = 2;
const REQUEST: u16 = 1;
const CREATE: u16 = 0x400;

/// `ip link set lo up; ip address add OWN dev lo; ip route add local default dev lo src OWN`
pub(crate) fn make_every_address_local() -> Result<()> {
    let up = 1u32.to_ne_bytes();
    let link = [[0; 4], LOOPBACK_INDEX, up, up].concat();
    let address = [&[IPV4, 32, 0, 0][..], &LOOPBACK_INDEX, &attribute(2, &OWN)].concat();
    // In the main table, of scope host and type local.
    let route = [
        &[IPV4, 0, 0, 0, 254, 3, 254, 2, 0, 0, 0, 0][..],
        &attribute(4, &LOOPBACK_INDEX),
        &attribute(7, &OWN),
    ]
    .concat();
    ask(None, &[message(16, 0, &link), message(20, CREATE, &address), message(24, CREATE, &route)])
}

/// In a NAT chain on output: `tcp, daddr not in 127.0.0.0/8, daddr != OWN, redirect to :PORT`.
pub(crate) fn redirect_tcp(port: u16) -> Result<()> {
    const REGISTER: u32 = 1;
    let value = |kind, bytes: &[u8]| nested(kind, &[attribute(1, bytes)]);
    let compare = |equal: bool, bytes: &[u8]| {
        expression(b"cmp\0", &[number(1, REGISTER), number(2, (!equal).into()), value(3, bytes)])
    };
    let load_ip_header = |offset, len| {
        expression(b"payload\0", &[number(1, REGISTER), number(2, 1), number(3, offset), number(4, len)])
    };
    let rule = [
        load_ip_header(9, 1),
        compare(true, &[6]),
        load_ip_header(16, 4),
        compare(false, &[127]),
        compare(false, &OWN),
        expression(b"immediate\0", &[number(1, REGISTER), value(2, &port.to_be_bytes())]),
        expression(b"redir\0", &[number(1, REGISTER)]),
    ];

    let name = |kind| attribute(kind, b"box\0");
    let output_hook = nested(4, &[number(1, 3), number(2, -100i32 as u32)]);
    let batch = |kind| message(kind, 0, &[0, 0, 0, 10]);
    let add = |kind: u16, parts: &[Vec<u8>]| {
        message(10 << 8 | kind, CREATE, &[&[IPV4, 0, 0, 0][..], &parts.concat()].concat())
    };
    ask(
        Some(net::netlink::NETFILTER),
        &[
            batch(16),
            add(0, &[name(1)]),
            add(3, &[name(1), name(3), output_hook, attribute(7, b"nat\0")]),
            add(6, &[name(1), name(2), nested(4, &rule)]),
            batch(17),
        ],
    )
}

/// The kernel handles the messages during the send, and replies only to those that fail.
fn ask(protocol: Option<Protocol>, messages: &[Vec<u8>]) -> Result<()> {
    let socket = net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, protocol)?;
    net::send(&socket, &messages.concat(), SendFlags::empty())?;
    let mut reply = [0; 20];
    match net::recv(&socket, &mut reply, RecvFlags::DONTWAIT) {
        Err(Errno::AGAIN) => Ok(()),
        Err(errno) => Err(errno),
        Ok(_) => {
            Err(Errno::from_raw_os_error(-i32::from_ne_bytes([reply[16], reply[17], reply[18], reply[19]])))
        }
    }
}

fn message(kind: u16, flags: u16, body: &[u8]) -> Vec<u8> {
    let len = 16 + body.len() as u32;
    [&len.to_ne_bytes()[..], &kind.to_ne_bytes(), &(REQUEST | flags).to_ne_bytes(), &[0; 8], body].concat()
}

fn attribute(kind: u16, body: &[u8]) -> Vec<u8> {
    let len = 4 + body.len();
    [&(len as u16).to_ne_bytes()[..], &kind.to_ne_bytes(), body, &[0; 3][..len.next_multiple_of(4) - len]]
        .concat()
}

fn number(kind: u16, value: u32) -> Vec<u8> {
    attribute(kind, &value.to_be_bytes())
}

fn nested(kind: u16, parts: &[Vec<u8>]) -> Vec<u8> {
    attribute(0x8000 | kind, &parts.concat())
}

fn expression(name: &[u8], arguments: &[Vec<u8>]) -> Vec<u8> {
    nested(1, &[attribute(1, name), nested(2, arguments)])
}
