//! Ports of the box on the host's loopback. No other address is ever bound.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use rumpus_config::Publish;
use rumpus_error::{Context, Result};
use rumpus_sandbox::Handle;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

/// How long to wait for descriptors to come free.
const SHORTAGE: Duration = Duration::from_millis(50);

/// The listeners of one port.
pub(super) struct Published {
    listeners: Vec<TcpListener>,
    box_port: u16,
}

impl Published {
    pub(super) fn asked(ports: &Publish) -> Result<Self> {
        let hint = format!("choose another port of the host: --publish PORT:{}", ports.box_port);
        Self::bind(*ports)
            .cannot(format_args!("publish on port {}", ports.host_port))
            .map_err(|error| error.hint(hint))
    }

    /// A browser takes `localhost` for either address, so neither may be another program's.
    pub(super) fn bind(Publish { host_port, box_port }: Publish) -> io::Result<Self> {
        let bind = |address: IpAddr| {
            let listener = std::net::TcpListener::bind((address, host_port))?;
            listener.set_nonblocking(true)?;
            TcpListener::from_std(listener)
        };
        let mut listeners = vec![bind(Ipv4Addr::LOCALHOST.into())?];
        match bind(Ipv6Addr::LOCALHOST.into()) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => return Err(error),
            // The host may have no IPv6.
            other => listeners.extend(other),
        }
        Ok(Self { listeners, box_port })
    }

    /// The port is free again once `tasks` is dropped. Open connections go on.
    pub(super) fn serve(self, handle: &Handle, tasks: &mut JoinSet<()>) {
        for listener in self.listeners {
            let (handle, port) = (handle.clone(), self.box_port);
            tasks.spawn(async move {
                loop {
                    let Ok((mut outside, _)) = listener.accept().await else {
                        tokio::time::sleep(SHORTAGE).await;
                        continue;
                    };
                    let _ = outside.set_nodelay(true);
                    let mut inside = handle.dial(port);
                    tokio::spawn(
                        async move { tokio::io::copy_bidirectional(&mut outside, &mut inside).await },
                    );
                }
            });
        }
    }
}
