//! The network of a running box: its traffic, its rules as they change, and its report.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rumpus_config::{NetworkMode, Rules};
use rumpus_error::Result;
use rumpus_gateway::{Entry, Gateway, Stream};
use rumpus_sandbox::{Connection, Handle, Happening, Ready};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::publish::Published;
use super::ssh::{self, Agents};
use super::{Ledger, certificates, login, report};
use crate::{Line, Plan};

/// What must be settled before the box starts: the gateway, and the ports and ssh agents on the host.
pub(crate) struct Opening {
    gateway: Gateway,
    published: Vec<Published>,
    agents: Option<Agents>,
}

#[derive(Clone)]
pub(crate) struct Network(Arc<Parts>);

pub(crate) struct Parts {
    pub(super) handle: Handle,
    gateway: Gateway,
    ready: Ready,
    agents: Option<Agents>,
    run: String,
    mode: NetworkMode,
    standing_rules: Rules,
    private_file: PathBuf,
    state_folder: PathBuf,
    login_ports: Vec<u16>,
    /// Changes when the box asks for a browser.
    browser: watch::Sender<()>,
    changing: Mutex<Changing>,
}

#[derive(Default)]
struct Changing {
    /// The ports that init listens on for the gateway.
    ports: BTreeSet<u16>,
    mentions: Vec<Line>,
    tasks: JoinSet<()>,
}

/// What may keep a new rule from working in one box.
#[derive(Debug, Serialize, Deserialize)]
pub struct Obstacles {
    pub is_off: bool,
    /// Its rules in `deny`.
    pub deny: Vec<String>,
    /// Granted ports of localhost on which the box has a server of its own.
    pub taken_ports: Vec<u16>,
}

impl Opening {
    pub(crate) fn new(plan: &mut Plan) -> Result<Self> {
        let gateway = Gateway::new(plan.gateway.clone())?;
        certificates::add(plan, gateway.authority_pem());
        if plan.gateway.network.local {
            plan.set_variable("LOCALHOST_IP_ALIAS", gateway.address_of(super::HOST_ALIAS).to_string());
        }
        let published = plan.network.publish.iter().map(Published::asked).collect::<Result<_>>()?;
        Ok(Self { gateway, published, agents: Agents::start(plan)? })
    }

    pub(crate) fn open(self, plan: &mut Plan, handle: &Handle, ready: Ready) -> Result<Network> {
        if !ready.redirect {
            let proxy = format!("http://127.0.0.1:{}", ready.proxy_port);
            for (name, value) in
                [("HTTP_PROXY", &*proxy), ("HTTPS_PROXY", &proxy), ("NO_PROXY", "localhost,127.0.0.1,::1")]
            {
                plan.set_variable(name, value);
                plan.set_variable(&name.to_ascii_lowercase(), value);
            }
        }
        if self.agents.is_some() {
            handle.listen_for_ssh(&ssh::socket_in_box(plan))?;
        }
        // A login port that is granted or published is the user's to decide about.
        let granted = self.gateway.loopback_ports();
        let is_free = |port: &u16| {
            !granted.contains(port) && plan.network.publish.iter().all(|ports| ports.box_port != *port)
        };
        let network = Network(Arc::new(Parts {
            handle: handle.clone(),
            gateway: self.gateway,
            ready,
            agents: self.agents,
            run: plan.id.clone(),
            mode: plan.policy().network.mode,
            standing_rules: plan.settings.standing_rules.clone(),
            private_file: plan.project.private_file(&plan.dirs),
            state_folder: plan.project.state_dir(&plan.dirs),
            login_ports: plan.network.login_ports.iter().copied().filter(is_free).collect(),
            browser: watch::Sender::new(()),
            changing: Mutex::default(),
        }));
        // A rule made while this box was starting found no socket to announce itself on.
        network.take_rules()?;
        let mut tasks = JoinSet::new();
        self.published.into_iter().for_each(|published| published.serve(handle, &mut tasks));
        for &port in &network.login_ports {
            tasks.spawn(login::watch(network.clone(), port, network.browser.subscribe()));
        }
        network.changing().tasks = tasks;
        Ok(network)
    }
}

impl Deref for Network {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Network {
    pub(crate) fn serve(&self, happening: Happening) {
        match happening {
            Happening::Query { client, packet } => {
                self.browser.send_if_modified(|()| login::asks_for_browser(&packet));
                if let Some(answer) = self.gateway.answer(&packet) {
                    self.handle.answer(client, answer);
                }
            }
            Happening::Connected { connection, destination } => {
                let stream = match connection {
                    Connection::Socket(socket) => Stream::Socket(socket),
                    Connection::Channel(channel) => Stream::Channel(Box::new(channel)),
                };
                let gateway = self.gateway.clone();
                if destination == SocketAddrV4::new(Ipv4Addr::LOCALHOST, self.ready.proxy_port) {
                    tokio::spawn(async move { gateway.serve_proxy(stream).await });
                } else {
                    tokio::spawn(async move { gateway.serve(stream, destination.into()).await });
                }
            }
            Happening::Ssh(client) => {
                let network = self.clone();
                tokio::spawn(async move { network.agents.as_ref()?.serve(client).await.ok() });
            }
            // These tries are rumpus's own.
            Happening::Unanswered(port) if port == 0 || self.login_ports.contains(&port) => {}
            Happening::Unanswered(port) => self.gateway.note_unanswered(port),
            Happening::PortTaken(port) => _ = self.changing().ports.remove(&port),
            Happening::Empty => {}
        }
    }

    /// Returns once the private file's rules are in force, and the ports that they name are open.
    pub(crate) async fn reload(&self) -> Result<Obstacles> {
        let deny = self.take_rules()?;
        self.catch_up().await;
        let mut taken_ports = self.gateway.loopback_ports();
        taken_ports.retain(|port| !self.changing().ports.contains(port));
        Ok(Obstacles { is_off: self.mode == NetworkMode::None, deny, taken_ports })
    }

    pub(crate) fn ledger(&self) -> Ledger {
        Ledger { run: self.run.clone(), entries: self.gateway.ledger() }
    }

    /// What to tell of the time since the ledger held `earlier`.
    pub(crate) fn report_since(&self, earlier: &[Entry]) -> Vec<Line> {
        report::lines(&report::since(earlier, self.gateway.ledger()), self.agents.is_some())
    }

    /// Frees the host's ports, keeps the ledger, and returns the report.
    pub(crate) fn close(&self) -> Vec<Line> {
        let mut lines = self.report_since(&[]);
        lines.append(&mut std::mem::take(&mut *self.changing()).mentions);
        lines.extend(self.agents.as_ref().and_then(Agents::report));
        lines.extend(self.ledger().keep(&self.state_folder).err().map(Line::warning));
        lines
    }

    /// Adds a line to the report, once.
    pub(super) fn mention(&self, line: Line) {
        let mentions = &mut self.changing().mentions;
        if !mentions.contains(&line) {
            mentions.push(line);
        }
    }

    /// Returns when init has done all that it was asked. It works in order, and nothing listens on port 0.
    pub(super) async fn catch_up(&self) {
        let _ = self.handle.dial(0).read(&mut [0]).await;
    }

    /// Returns the rules in `deny`.
    fn take_rules(&self) -> Result<Vec<String>> {
        let (standing, private) = (&self.standing_rules, Rules::read(&self.private_file)?);
        let deny = [&*standing.deny, &private.deny].concat();
        let denied = deny.iter().map(ToString::to_string).collect();
        self.gateway.set_rules([&*standing.allow, &private.allow].concat(), deny);
        self.gateway.withdraw(private.no_local, private.no_vm);

        let named = if self.ready.redirect { Vec::new() } else { self.gateway.named_ports() };
        let granted = self.gateway.loopback_ports();
        let ports = &mut self.changing().ports;
        for &port in named.iter().chain(&granted).filter(|port| ports.insert(**port)) {
            self.handle.listen(port, !named.contains(&port));
        }
        Ok(denied)
    }

    fn changing(&self) -> MutexGuard<'_, Changing> {
        self.changing.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
