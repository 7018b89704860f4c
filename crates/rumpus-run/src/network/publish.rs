//! Ports of the box on the host's loopback. No other address is ever bound.

use std::net::{Ipv4Addr, TcpListener};

use rumpus_error::{Context, Result};
use rumpus_sandbox::Handle;

/// Each listener on the host, with its port in the box.
pub(super) struct Published(Vec<(tokio::net::TcpListener, u16)>);

impl Published {
    pub(super) fn bind(plan: &super::Plan) -> Result<Self> {
        let bind = |port| {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            tokio::net::TcpListener::from_std(listener)
        };
        let mut listeners = Vec::new();
        for ports in &plan.publish {
            let listener = bind(ports.host_port).cannot(format_args!("publish on port {}", ports.host_port));
            let hint = format!("choose another port of the host: --publish PORT:{}", ports.box_port);
            listeners.push((listener.map_err(|error| error.hint(hint))?, ports.box_port));
        }
        listeners.extend(plan.login_ports.iter().filter_map(|&port| Some((bind(port).ok()?, port))));
        Ok(Self(listeners))
    }

    pub(super) fn serve(self, handle: &Handle) {
        for (listener, port) in self.0 {
            let handle = handle.clone();
            tokio::spawn(async move {
                while let Ok((mut outside, _)) = listener.accept().await {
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
