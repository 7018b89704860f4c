//! The box's network: only loopback, on which init catches DNS queries and TCP connections and hands
//! them to the supervisor. Nothing here is a boundary; the namespace has no way out to guard.

use crate::failure::{Context, Result};
use crate::poller::{Poller, Token};
use crate::{identity, netlink, syscall};
use alloc::vec::Vec;
use core::ffi::CStr;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4};
use rumpus_wire::Event;
use rustix::fd::OwnedFd;
use rustix::io::{self, Errno};
use rustix::net::{
    self, AddressFamily, Protocol, RecvFlags, SendFlags, SocketAddrUnix, SocketFlags, SocketType, ipproto,
    sockopt,
};
use rustix::thread::UnshareFlags;

const FLAGS: SocketFlags = SocketFlags::CLOEXEC.union(SocketFlags::NONBLOCK);

/// Keeps the packets by which the kernel refuses a connection: TCP resets with sequence number 0.
const REFUSALS: &syscall::Filter = &[
    (0x30, 0, 0, 33), // load the flags, after 20 bytes of IP header
    (0x45, 0, 3, 4),  // reset?
    (0x20, 0, 0, 24), // load the sequence number
    (0x15, 0, 1, 0),  // zero?
    (0x06, 0, 0, 24), // keep the addresses and ports
    (0x06, 0, 0, 0),  // drop
];

pub(crate) struct Network {
    queries: OwnedFd,
    resets: OwnedFd,
    listeners: Vec<OwnedFd>,
    /// Given up for a moment when descriptors run out, so that a connection can still be turned away.
    spare: Option<OwnedFd>,
    pub(crate) proxy_port: u16,
    pub(crate) redirect: bool,
}

impl Network {
    pub(crate) fn create(redirect: bool, poller: &Poller) -> Result<Self> {
        syscall::unshare(UnshareFlags::NEWNET).cannot("make the box's network")?;
        netlink::make_every_address_local().cannot("set up the box's loopback")?;
        // A convenience for servers on port 80; `/proc/sys` may be read-only.
        let _ = identity::write_setting(c"/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
        // Loopback has no congestion, and a host's BBR would pace it all the same.
        let _ = identity::write_setting(c"/proc/sys/net/ipv4/tcp_congestion_control", "reno");
        let open = || {
            let queries = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
            net::bind(&queries, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, 53))?;
            poller.watch(&queries, Token::Queries)?;
            let resets = socket(AddressFamily::INET, SocketType::RAW, Some(ipproto::TCP))?;
            syscall::filter_packets(&resets, REFUSALS)?;
            poller.watch(&resets, Token::Resets)?;
            let spare = Some(io::fcntl_dupfd_cloexec(&resets, 0)?);
            let mut network =
                Self { queries, resets, listeners: Vec::new(), spare, proxy_port: 0, redirect: false };
            network.proxy_port = network.listen_at(Ipv4Addr::LOCALHOST.into(), 0, poller)?;
            network.redirect = redirect && netlink::redirect_tcp(network.proxy_port).is_ok();
            Ok(network)
        };
        open().cannot("listen in the box")
    }

    pub(crate) fn listen(&mut self, port: u16, loopback: bool, poller: &Poller) -> io::Result<()> {
        self.listen_at(
            if loopback { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED }.into(),
            port,
            poller,
        )?;
        // The kernel may have no IPv6.
        let _ = self.listen_at(Ipv6Addr::LOCALHOST.into(), port, poller);
        Ok(())
    }

    fn listen_at(&mut self, address: IpAddr, port: u16, poller: &Poller) -> io::Result<u16> {
        let listener = socket(family(address), SocketType::STREAM, None)?;
        sockopt::set_socket_reuseaddr(&listener, true)?;
        sockopt::set_tcp_nodelay(&listener, true)?;
        net::bind(&listener, &SocketAddr::new(address, port))?;
        let port = SocketAddr::try_from(net::getsockname(&listener)?)?.port();
        self.add(listener, poller).map(|()| port)
    }

    pub(crate) fn listen_for_ssh(&mut self, path: &CStr, poller: &Poller) -> io::Result<()> {
        let listener = socket(AddressFamily::UNIX, SocketType::STREAM, None)?;
        net::bind(&listener, &SocketAddrUnix::new(path)?)?;
        self.add(listener, poller)
    }

    fn add(&mut self, listener: OwnedFd, poller: &Poller) -> io::Result<()> {
        net::listen(&listener, i32::MAX)?;
        poller.watch(&listener, Token::Listener(self.listeners.len() as u32))?;
        self.listeners.push(listener);
        Ok(())
    }

    pub(crate) fn accept(&mut self, listener: u32) -> Option<OwnedFd> {
        let listener = self.listeners.get(listener as usize)?;
        let accepted = net::accept_with(listener, FLAGS);
        if accepted.as_ref().is_err_and(|&errno| errno == Errno::MFILE) {
            self.spare = None;
            drop(net::accept_with(listener, FLAGS));
            self.spare = io::fcntl_dupfd_cloexec(&self.resets, 0).ok();
        }
        accepted.ok()
    }

    pub(crate) fn next_query(&self) -> Option<Event> {
        let mut packet = [0; 1232];
        let (len, _, client) = net::recvfrom(&self.queries, &mut packet, RecvFlags::empty()).ok()?;
        let client = SocketAddrV4::try_from(client?).ok()?;
        Some(Event::Query { client: (client.ip().to_bits(), client.port()), packet: packet[..len].to_vec() })
    }

    /// A reply that cannot be delivered is lost, as any datagram may be.
    pub(crate) fn answer(&self, (address, port): (u32, u16), packet: &[u8]) {
        let _ =
            net::sendto(&self.queries, packet, SendFlags::empty(), &SocketAddrV4::new(address.into(), port));
    }

    pub(crate) fn next_refusal(&self) -> Option<Event> {
        let mut packet = [0; 24];
        net::recv(&self.resets, &mut packet, RecvFlags::empty()).ok()?;
        (packet[12] == 127).then(|| Event::Unanswered { port: u16::from_be_bytes([packet[20], packet[21]]) })
    }
}

/// Where the client of an accepted connection meant it to go, or `None` if it is not TCP.
pub(crate) fn destination(connection: &OwnedFd) -> Option<SocketAddrV4> {
    Some(match SocketAddr::try_from(net::getsockname(connection).ok()?).ok()? {
        SocketAddr::V4(local) => sockopt::ip_original_dst(connection).unwrap_or(local),
        SocketAddr::V6(local) => SocketAddrV4::new(Ipv4Addr::LOCALHOST, local.port()),
    })
}

/// Connects to a server on the box's localhost, which may listen on IPv4 or on IPv6.
pub(crate) fn dial(port: u16) -> io::Result<OwnedFd> {
    let connect = |address: IpAddr| {
        let connection = socket(family(address), SocketType::STREAM, None)?;
        sockopt::set_tcp_nodelay(&connection, true)?;
        match net::connect(&connection, &SocketAddr::new(address, port)) {
            // On loopback a refusal has arrived by the time `connect` returns.
            Ok(()) | Err(Errno::INPROGRESS) => sockopt::socket_error(&connection)?.map(|()| connection),
            Err(errno) => Err(errno),
        }
    };
    connect(Ipv6Addr::LOCALHOST.into()).or_else(|_| connect(Ipv4Addr::LOCALHOST.into()))
}

fn socket(family: AddressFamily, kind: SocketType, protocol: Option<Protocol>) -> io::Result<OwnedFd> {
    net::socket_with(family, kind, FLAGS, protocol)
}

fn family(address: IpAddr) -> AddressFamily {
    if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 }
}
