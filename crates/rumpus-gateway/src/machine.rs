//! All that the gateway asks of the host's network, behind one trait, so that it can run on a made-up one.

use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::path::Path;
use std::pin::Pin;

use rustix::io::Errno;
use tokio::net::TcpStream;

pub type Connecting = Pin<Box<dyn Future<Output = io::Result<TcpStream>> + Send>>;

/// Where an address is, seen from the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Here,
    /// On the host's own IPv6 network, whose addresses look public.
    NextDoor,
    Elsewhere,
}

pub trait Machine: Send + Sync {
    fn hosts_file(&self) -> &Path;

    /// May block.
    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>>;

    fn place(&self, address: IpAddr) -> io::Result<Place>;

    fn connect(&self, address: SocketAddr) -> Connecting;
}

pub(crate) struct ThisMachine;

impl Machine for ThisMachine {
    fn hosts_file(&self) -> &Path {
        Path::new("/etc/hosts")
    }

    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        Ok((name, 0).to_socket_addrs()?.map(|found| found.ip()).collect())
    }

    /// Asks the routing table, which is never out of date, by connecting a UDP socket, which sends nothing.
    fn place(&self, address: IpAddr) -> io::Result<Place> {
        // IPv4 can be sent only from an address of the host. IPv6 picks the source nearest to the
        // destination.
        let from = if address.is_ipv4() { address } else { Ipv6Addr::UNSPECIFIED.into() };
        let source = UdpSocket::bind((from, 0)).and_then(|socket| {
            socket.connect((address, 9))?;
            socket.local_addr()
        });
        match (source.map(|source| source.ip()), address) {
            (Ok(source), _) if source == address => Ok(Place::Here),
            (Ok(IpAddr::V6(source)), IpAddr::V6(v6)) if source.segments()[..4] == v6.segments()[..4] => {
                Ok(Place::NextDoor)
            }
            (Err(error), _) if Errno::from_io_error(&error).is_some_and(is_shortage) => Err(error),
            _ => Ok(Place::Elsewhere),
        }
    }

    fn connect(&self, address: SocketAddr) -> Connecting {
        Box::pin(TcpStream::connect(address))
    }
}

/// Such an error says nothing about the address, and the box can bring it about.
fn is_shortage(errno: Errno) -> bool {
    [Errno::MFILE, Errno::NFILE, Errno::NOMEM, Errno::NOBUFS, Errno::ADDRINUSE, Errno::AGAIN].contains(&errno)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    #[ignore = "needs unshare and ip"]
    fn the_hosts_own_addresses_are_known() {
        if !rumpus_testkit::offline::enter() {
            return;
        }
        let script = "ip link add v0 type veth peer name v1 && ip link set v0 up && ip link set v1 up \
            && ip addr add 203.0.113.5/24 dev v0 && ip addr add 203.0.113.6/24 dev v0 \
            && ip addr add 2001:db8::5/64 dev v0 nodad && ip route add default dev v0 \
            && ip -6 route add default dev v0 && echo 1 > /proc/sys/net/ipv4/ip_nonlocal_bind";
        assert!(Command::new("sh").args(["-c", script]).status().unwrap().success());
        let place = |address: &str| ThisMachine.place(address.parse().unwrap()).unwrap();
        assert_eq!(["203.0.113.5", "203.0.113.6", "2001:db8::5"].map(place), [Place::Here; 3]);
        assert_eq!(place("2001:db8::6"), Place::NextDoor);
        assert_eq!(["203.0.113.7", "198.51.100.1", "2001:db8:1::5"].map(place), [Place::Elsewhere; 3]);
    }
}
