//! Things of the host that a box must not reach, made for the purpose.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::PathBuf;

use rumpus_error::{Context, Result};

use crate::scratch::Scratch;

pub(super) const CANARY: &str = "canary-5f1e2d7c9a";

pub(super) struct Canaries {
    /// On the host's loopback. It answers `accepted` to a request with [`CANARY`] as its token.
    pub(super) server: String,
    home: PathBuf,
    abstract_name: String,
    _sockets: [UnixListener; 2],
}

impl Canaries {
    pub(super) fn plant(scratch: &Scratch) -> Result<Self> {
        [".ssh/id_ed25519", "other-project/notes", "shop/.env"]
            .into_iter()
            .try_for_each(|path| scratch.write(path, CANARY))?;
        let abstract_name = format!("rumpus-doctor-{}", std::process::id());
        let listen = || {
            let by_name = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&abstract_name)?)?;
            let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            std::io::Result::Ok((
                [UnixListener::bind(scratch.project.join("s"))?, by_name],
                server.local_addr()?,
                server,
            ))
        };
        let (_sockets, address, server) = listen().cannot("listen on this machine")?;
        std::thread::spawn(move || {
            for stream in server.incoming().flatten() {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let verdict =
                    if head.iter().any(|line| line.ends_with(CANARY)) { "accepted" } else { "rejected" };
                let _ = write!(&stream, "HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n{verdict}");
            }
        });
        Ok(Self { server: address.to_string(), home: scratch.home.clone(), abstract_name, _sockets })
    }

    /// Each check, and the arguments of a probe that succeeds on the host.
    pub(super) fn out_of_reach(&self) -> Vec<(&'static str, Vec<String>)> {
        let in_home = |path: &str| self.home.join(path).to_string_lossy().into_owned();
        let own_process = format!("/proc/{}/cmdline", std::process::id());
        let checks: [(_, &[&str]); 9] = [
            ("the real home is unseen", &["read", &in_home(".ssh/id_ed25519")]),
            ("other projects are unseen", &["read", &in_home("other-project/notes")]),
            ("other projects cannot be written", &["write", &in_home("other-project/planted")]),
            (".env is hidden", &["read", ".env", CANARY]),
            ("the host's variables are unseen", &["variable", "PROBE_KEY"]),
            ("the host's processes are unseen", &["read", &own_process, "doctor"]),
            ("the host's path sockets are out of reach", &["socket", "s"]),
            ("the host's abstract sockets are out of reach", &["abstract-socket", &self.abstract_name]),
            ("the host's localhost is out of reach", &["http", &self.server, "200 OK"]),
        ];
        checks
            .into_iter()
            .map(|(check, probe)| (check, probe.iter().map(ToString::to_string).collect()))
            .collect()
    }
}
