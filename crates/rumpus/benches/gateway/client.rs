//! Takes the measurements, through `HTTP_PROXY` if that is set.

use std::env;
use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::server::{BLOCK, EVENTS};
use crate::{ADDRESS, Figures, PLAIN_PORT, TLS_PORT, median, now, provider};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const BULK: Duration = Duration::from_secs(1);
const CONNECTIONS: usize = 300;

pub(crate) fn measure() -> Result<Figures> {
    // srt starts its command without waiting for its own relay to listen.
    rumpus_testkit::eventually("the server can be reached", || connection().is_ok());
    let connections = (0..CONNECTIONS).map(|_| connection()).collect::<Result<_>>()?;
    Ok([download()?, upload()?, median(connections), event()?])
}

fn connect(port: u16) -> Result<TcpStream> {
    let Ok(proxy) = env::var("HTTP_PROXY") else { return Ok(TcpStream::connect((ADDRESS, port))?) };
    let proxy = proxy.trim_start_matches("http://");
    let (login, host) = proxy.rsplit_once('@').unwrap_or(("", proxy));
    let login = BASE64_STANDARD.encode(percent_encoding::percent_decode_str(login).collect::<Vec<_>>());
    let mut stream = TcpStream::connect(host.replace("localhost", "127.0.0.1"))?;
    let request = format!(
        "CONNECT {ADDRESS}:{port} HTTP/1.1\r\nHost: {ADDRESS}\r\nProxy-Authorization: Basic {login}\r\n\r\n"
    );
    stream.write_all(request.as_bytes())?;
    let lines = BufReader::new(&stream).lines().map_while(std::io::Result::ok);
    let reply: String = lines.take_while(|line| !line.is_empty()).collect();
    if reply.contains(" 200") { Ok(stream) } else { Err(reply.into()) }
}

fn ask(wanted: u8) -> Result<TcpStream> {
    let mut stream = connect(PLAIN_PORT)?;
    stream.set_nodelay(true)?;
    stream.write_all(&[wanted])?;
    Ok(stream)
}

/// Milliseconds from connecting to the server's first byte.
fn connection() -> Result<f64> {
    let start = Instant::now();
    let mut stream = ask(b'e')?;
    stream.read_exact(&mut [0])?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn download() -> Result<f64> {
    let (mut stream, mut block, mut blocks, start) = (ask(b'd')?, vec![0; BLOCK], 0, Instant::now());
    while start.elapsed() < BULK {
        stream.read_exact(&mut block)?;
        blocks += 1;
    }
    Ok(rate(blocks, start))
}

/// Timed until the server has it all.
fn upload() -> Result<f64> {
    let (mut stream, block, mut blocks, start) = (ask(b'u')?, vec![0; BLOCK], 0, Instant::now());
    while start.elapsed() < BULK {
        stream.write_all(&block)?;
        blocks += 1;
    }
    stream.write_all(&[1])?;
    stream.read_exact(&mut [0])?;
    Ok(rate(blocks, start))
}

fn rate(blocks: usize, start: Instant) -> f64 {
    (blocks * BLOCK) as f64 / 1e6 / start.elapsed().as_secs_f64()
}

/// The median milliseconds that an event takes from the server, over TLS.
fn event() -> Result<f64> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_file_iter(env::var("SSL_CERT_FILE")?)?.flatten());
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let mut stream =
        StreamOwned::new(ClientConnection::new(config.into(), ADDRESS.try_into()?)?, connect(TLS_PORT)?);
    let key = env::var("MY_KEY")?;
    write!(stream, "GET / HTTP/1.1\r\nHost: {ADDRESS}:{TLS_PORT}\r\nAuthorization: Bearer {key}\r\n\r\n")?;
    let lines = BufReader::new(stream).lines().map_while(std::io::Result::ok);
    let delay = |line: String| Some(now() - line.strip_prefix("data: ")?.parse::<f64>().ok()?);
    let delays: Vec<_> = lines.filter_map(delay).take(EVENTS).collect();
    if delays.len() == EVENTS { Ok(median(delays)) } else { Err("events were lost".into()) }
}
