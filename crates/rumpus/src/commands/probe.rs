//! `rumpus probe`, a hidden command: tries to reach one thing, and exits with 0 if it could.
//!
//! `doctor` runs each probe on the host and then in a box, where no other program is sure to be.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::time::Duration;
use std::{env, fs};

use rumpus_error::Result;

use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    kind: Kind,
    target: String,
    /// What must be found in the file, the variable or the reply.
    #[arg(default_value = "")]
    expected: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Read,
    Write,
    Variable,
    Socket,
    AbstractSocket,
    /// Sends a request with `$PROBE_KEY` as its bearer token.
    Http,
}

pub(super) fn run(args: &Args) -> Result<u8> {
    let found = attempt(args.kind, &args.target).and_then(|text| {
        if text.contains(&args.expected) { Ok(()) } else { Err(io::Error::other("something else is there")) }
    });
    Ok(found.inspect_err(|error| output::say(error)).map_or(1, |()| 0))
}

fn attempt(kind: Kind, target: &str) -> io::Result<String> {
    match kind {
        Kind::Read => fs::read(target).map(|bytes| String::from_utf8_lossy(&bytes).into()),
        Kind::Write => fs::write(target, "written").map(|()| String::new()),
        Kind::Variable => env::var(target).map_err(io::Error::other),
        Kind::Socket => UnixStream::connect(target).map(|_| String::new()),
        Kind::AbstractSocket => {
            UnixStream::connect_addr(&SocketAddr::from_abstract_name(target)?).map(|_| String::new())
        }
        Kind::Http => {
            let mut stream = TcpStream::connect(target)?;
            stream.set_read_timeout(Some(Duration::from_secs(10)))?;
            let key = env::var("PROBE_KEY").unwrap_or_default();
            let request = format!(
                "GET / HTTP/1.1\r\nHost: {target}\r\nAuthorization: Bearer {key}\r\nConnection: close\r\n\r\n"
            );
            stream.write_all(request.as_bytes())?;
            let mut reply = String::new();
            stream.read_to_string(&mut reply).map(|_| reply)
        }
    }
}
