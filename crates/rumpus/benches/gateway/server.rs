//! What the client measures against. On the plain port, a connection's first byte says what it wants.

use std::error::Error;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::{ADDRESS, KEY, PLAIN_PORT, TLS_PORT, now, provider};

pub(crate) const BLOCK: usize = 256 << 10;
pub(crate) const EVENTS: usize = 300;

/// Returns its certificate.
pub(crate) fn start() -> Result<String, Box<dyn Error>> {
    let plain = TcpListener::bind((ADDRESS, PLAIN_PORT))?;
    thread::spawn(move || plain.incoming().flatten().for_each(|stream| drop(serve(stream))));

    let made = rcgen::generate_simple_self_signed([ADDRESS.into()])?;
    let chain = vec![made.cert.der().clone()];
    let config = Arc::new(
        ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, made.signing_key.into())?,
    );
    let secure = TcpListener::bind((ADDRESS, TLS_PORT))?;
    thread::spawn(move || secure.incoming().flatten().for_each(|stream| drop(send_events(stream, &config))));
    Ok(made.cert.pem())
}

fn serve(mut stream: TcpStream) -> io::Result<()> {
    let mut wanted = [0];
    stream.read_exact(&mut wanted)?;
    if wanted == *b"e" {
        return stream.write_all(&wanted);
    }
    let mut block = vec![0; BLOCK];
    if wanted == *b"d" {
        loop {
            stream.write_all(&block)?;
        }
    }
    // An upload ends with a byte that is not zero.
    while let length @ 1.. = stream.read(&mut block)? {
        if block[length - 1] != 0 {
            stream.write_all(&wanted)?;
        }
    }
    Ok(())
}

/// Each event holds the time at which it was sent. Only the real key gets any.
fn send_events(stream: TcpStream, config: &Arc<ServerConfig>) -> Result<(), Box<dyn Error>> {
    stream.set_nodelay(true)?;
    let mut stream = StreamOwned::new(ServerConnection::new(Arc::clone(config))?, stream);
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).collect::<String>().find(KEY).ok_or("no key")?;
    stream.write_all(
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n",
    )?;
    for _ in 0..EVENTS {
        thread::sleep(Duration::from_millis(2));
        let event = format!("data: {}\n\n", now());
        stream.write_all(format!("{:x}\r\n{event}\r\n", event.len()).as_bytes())?;
    }
    Ok(stream.write_all(b"0\r\n\r\n")?)
}
