//! A made-up machine, and a box's view of the gateway on it.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rumpus_config::{HostPattern, Network};
use rumpus_gateway::{Connecting, Gateway, Machine, Place, Setup, Stream, Verdict};
use simple_dns::{CLASS, Name, Packet, Question, TYPE};
use tempfile::NamedTempFile;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

pub(crate) const OWN_ADDRESS: &str = "203.0.113.200";
/// Nothing ever answers there.
pub(crate) const SILENT_ADDRESS: &str = "2001:db8::dead";

pub(crate) struct World {
    pub hosts: NamedTempFile,
    names: Mutex<HashMap<String, Vec<IpAddr>>>,
    routes: Mutex<HashMap<SocketAddr, SocketAddr>>,
    pub queries: Mutex<Vec<String>>,
    pub dialed: Mutex<Vec<String>>,
}

impl World {
    pub(crate) fn new() -> Arc<Self> {
        let (names, routes, queries, dialed) = Default::default();
        Arc::new(Self { hosts: NamedTempFile::new().unwrap(), names, routes, queries, dialed })
    }

    pub(crate) fn name(&self, name: &str, addresses: &[&str]) {
        self.names
            .lock()
            .unwrap()
            .insert(name.into(), addresses.iter().map(|a| a.parse().unwrap()).collect());
    }

    /// Starts a server at a made-up address.
    pub(crate) async fn server<F: Future<Output = ()> + Send + 'static>(
        &self,
        address: &str,
        serve: impl Fn(TcpStream) -> F + Send + 'static,
    ) {
        let real = listen(serve).await;
        self.routes.lock().unwrap().insert(address.parse().unwrap(), real);
    }

    pub(crate) fn gateway(self: &Arc<Self>, setup: Setup) -> Gateway {
        Gateway::on(self.clone(), setup).unwrap()
    }
}

impl Machine for World {
    fn hosts_file(&self) -> &Path {
        self.hosts.path()
    }

    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        self.queries.lock().unwrap().push(name.into());
        self.names.lock().unwrap().get(name).cloned().ok_or_else(|| io::Error::other("no such name"))
    }

    fn place(&self, address: IpAddr) -> io::Result<Place> {
        Ok(if address.to_string() == OWN_ADDRESS { Place::Here } else { Place::Elsewhere })
    }

    fn connect(&self, address: SocketAddr) -> Connecting {
        self.dialed.lock().unwrap().push(address.to_string());
        if address.ip().to_string() == SILENT_ADDRESS {
            return Box::pin(std::future::pending());
        }
        let real = self.routes.lock().unwrap().get(&address).copied();
        Box::pin(async move { TcpStream::connect(real.ok_or(ErrorKind::ConnectionRefused)?).await })
    }
}

pub(crate) async fn listen<F: Future<Output = ()> + Send + 'static>(
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            tokio::spawn(serve(stream));
        }
    });
    address
}

pub(crate) fn patterns(list: &str) -> Vec<HostPattern> {
    list.split_whitespace().map(|pattern| pattern.parse().unwrap()).collect()
}

pub(crate) fn setup(mode: &str, allow: &str) -> Setup {
    let network = Network { mode: mode.parse().unwrap(), allow: patterns(allow), ..Network::default() };
    Setup { network, ..Setup::default() }
}

/// The destination that the box would connect to, after asking the gateway's DNS.
pub(crate) fn destination(gateway: &Gateway, target: &str) -> SocketAddr {
    target.parse().unwrap_or_else(|_| {
        let (name, port) = target.split_once(':').unwrap();
        let mut query = Packet::new_query(1);
        query.questions.push(Question::new(
            Name::new_unchecked(name),
            TYPE::A.into(),
            CLASS::IN.into(),
            false,
        ));
        let reply = gateway.answer(&query.build_bytes_vec().unwrap()).unwrap();
        (Ipv4Addr::from(*reply.last_chunk::<4>().unwrap()), port.parse().unwrap()).into()
    })
}

/// A real address whose connections the gateway takes as made to `target`.
pub(crate) async fn door(gateway: &Gateway, target: &str) -> SocketAddr {
    let (gateway, destination) = (gateway.clone(), destination(gateway, target));
    listen(move |stream| {
        let gateway = gateway.clone();
        async move { gateway.serve(Stream::Socket(stream), destination).await }
    })
    .await
}

pub(crate) async fn proxy_door(gateway: &Gateway) -> SocketAddr {
    let gateway = gateway.clone();
    listen(move |stream| {
        let gateway = gateway.clone();
        async move { gateway.serve_proxy(Stream::Socket(stream)).await }
    })
    .await
}

pub(crate) async fn connect(gateway: &Gateway, target: &str) -> TcpStream {
    TcpStream::connect(door(gateway, target).await).await.unwrap()
}

/// Sends the text, closes that way, and returns all that comes back.
pub(crate) async fn exchange(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    text: impl AsRef<[u8]>,
) -> String {
    stream.write_all(text.as_ref()).await.unwrap();
    stream.shutdown().await.unwrap();
    read_all(&mut stream).await
}

pub(crate) async fn get(gateway: &Gateway, target: &str) -> String {
    exchange(connect(gateway, target).await, "GET / HTTP/1.1\r\n\r\n").await
}

pub(crate) async fn read_all(stream: &mut (impl AsyncRead + Unpin)) -> String {
    let mut bytes = Vec::new();
    let _ = soon(stream.read_to_end(&mut bytes)).await;
    String::from_utf8_lossy(&bytes).into()
}

/// Reads up to and including `end`, or as far as the stream goes.
pub(crate) async fn read_until(stream: &mut (impl AsyncRead + Unpin), end: &str) -> String {
    let mut bytes = Vec::new();
    while !bytes.ends_with(end.as_bytes())
        && let Ok(byte) = soon(stream.read_u8()).await
    {
        bytes.push(byte);
    }
    String::from_utf8_lossy(&bytes).into()
}

/// Turns a hang into a failure.
pub(crate) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(100), future).await.unwrap()
}

/// The ledger, a line for each entry.
pub(crate) fn ledger(gateway: &Gateway) -> Vec<String> {
    let line = |entry: rumpus_gateway::Entry| {
        let verdict = match entry.verdict {
            Verdict::Reached => "reached".into(),
            Verdict::Refused { reason, command } => command.unwrap_or(reason),
            Verdict::Failed { cause } => cause,
        };
        format!("{} {}x {verdict}", entry.destination, entry.connections)
    };
    gateway.ledger().into_iter().map(line).collect()
}

#[track_caller]
pub(crate) fn has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}
