//! Joins a box to its gateway: what the plan must hold for that, and the traffic once it runs.

mod certificates;
mod publish;
mod report;
mod secrets;

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::{Arc, Mutex, PoisonError};

use rumpus_config::Publish;
use rumpus_error::Result;
use rumpus_gateway::{Gateway, Stream, Upstream};
use rumpus_sandbox::{Connection, Handle, Happening, Ready};
use rumpus_toolset::Launch;

use crate::Line;
use publish::Published;

/// The part of a run's plan that the gateway's own set-up does not hold.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) publish: Vec<Publish>,
    /// Published where they are free, for a browser's call back during a login.
    login_ports: Vec<u16>,
}

pub(crate) fn add_agent(plan: &mut crate::Plan, launch: &Launch) -> Result<()> {
    plan.gateway.agent_hosts.extend_from_slice(&launch.hosts);
    plan.gateway.grants.extend(launch.grants.iter().map(|endpoint| endpoint.pattern()));
    plan.network
        .publish
        .extend(launch.publish.iter().map(|&port| Publish { host_port: port, box_port: port }));
    plan.network.login_ports.extend_from_slice(&launch.login_ports);
    launch.secrets.iter().try_for_each(|secret| secrets::add(plan, &secret.name, &secret.endpoints))
}

pub(crate) fn add(plan: &mut crate::Plan) -> Result<()> {
    let network = plan.policy().network.clone();
    plan.network
        .publish
        .retain(|agents| !network.publish.iter().any(|users| users.box_port == agents.box_port));
    plan.network.publish.extend_from_slice(&network.publish);
    plan.gateway.network = network;
    plan.gateway.upstream = Upstream::from_env(|name| std::env::var(name).ok());
    secrets::add_users(plan)
}

/// What must be settled before the box starts: the gateway, and the ports on the host.
pub(crate) struct Opening {
    gateway: Gateway,
    published: Published,
}

impl Opening {
    pub(crate) fn new(plan: &mut crate::Plan) -> Result<Self> {
        let gateway = Gateway::new(plan.gateway.clone())?;
        certificates::add(plan, gateway.authority_pem());
        Ok(Self { gateway, published: Published::bind(&plan.network)? })
    }

    pub(crate) fn open(self, plan: &mut crate::Plan, handle: &Handle, ready: Ready) -> Network {
        if !ready.redirect {
            for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
                plan.set_variable(name, format!("http://127.0.0.1:{}", ready.proxy_port));
            }
            ["NO_PROXY", "no_proxy"]
                .into_iter()
                .for_each(|name| plan.set_variable(name, "localhost,127.0.0.1,::1"));
        }
        self.published.serve(handle);
        let network = Network { gateway: self.gateway, handle: handle.clone(), ready, ports: Arc::default() };
        network.listen();
        network
    }
}

#[derive(Clone)]
pub(crate) struct Network {
    pub(crate) gateway: Gateway,
    handle: Handle,
    ready: Ready,
    /// The ports that init listens on for the gateway.
    ports: Arc<Mutex<BTreeSet<u16>>>,
}

impl Network {
    pub(crate) fn serve(&self, happening: Happening) {
        match happening {
            Happening::Query { client, packet } => {
                if let Some(answer) = self.gateway.answer(&packet) {
                    self.handle.answer(client, answer);
                }
            }
            Happening::Connected { connection, destination } => {
                let stream = match connection {
                    Connection::Socket(socket) => Stream::Socket(socket),
                    Connection::Channel(channel) => Stream::Channel(Box::new(channel)),
                };
                let (gateway, is_proxy) = (
                    self.gateway.clone(),
                    destination == SocketAddrV4::new(Ipv4Addr::LOCALHOST, self.ready.proxy_port),
                );
                tokio::spawn(async move {
                    if is_proxy {
                        gateway.serve_proxy(stream).await
                    } else {
                        gateway.serve(stream, destination.into()).await
                    }
                });
            }
            Happening::Unanswered(port) => self.gateway.note_unanswered(port),
            Happening::PortTaken(port) => {
                _ = self.ports.lock().unwrap_or_else(PoisonError::into_inner).remove(&port)
            }
            Happening::Ssh(_) | Happening::Empty => {}
        }
    }

    pub(crate) fn report(&self) -> Vec<Line> {
        report::lines(self.gateway.ledger())
    }

    fn listen(&self) {
        let named = if self.ready.redirect { Vec::new() } else { self.gateway.named_ports() };
        let wanted = named
            .into_iter()
            .map(|port| (port, false))
            .chain(self.gateway.loopback_ports().into_iter().map(|port| (port, true)));
        let mut ports = self.ports.lock().unwrap_or_else(PoisonError::into_inner);
        wanted
            .filter(|(port, _)| ports.insert(*port))
            .for_each(|(port, loopback)| self.handle.listen(port, loopback));
    }
}
