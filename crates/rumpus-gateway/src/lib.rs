//! The gateway: the box's only way out. Given a stream and a destination, it applies the rules, puts real
//! secrets in place of placeholders, relays the bytes, and keeps a ledger.
//!
//! Everything that comes from the box is distrusted. Nothing here runs a timer while idle, and nothing is
//! read or looked up before a connection needs it. The process must ignore SIGPIPE, as Rust programs do by
//! default, and needs two descriptors for each open connection.

mod address;
mod authority;
mod broker;
mod dial;
mod dns;
mod downloads;
mod explain;
mod forward;
mod http;
mod known;
mod ledger;
mod listeners;
mod lookup;
mod machine;
mod relay;
mod rules;
mod scrub;
mod secrets;
mod serve;
mod splice;
mod stream;
mod target;
mod trust;
mod upstream;
mod websocket;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rumpus_config::{HostPattern, Network};
use rumpus_error::Result;
use tokio::sync::Semaphore;

pub use crate::known::{known_hosts, placeholder};
pub use crate::ledger::{Entry, Verdict};
pub use crate::machine::{Connecting, Machine, Place};
pub use crate::secrets::Secret;
pub use crate::stream::{Duplex, Stream};
pub use crate::trust::certificates_pem;
pub use crate::upstream::{ROOT_VARIABLES, Upstream};

/// Connections beyond this many are refused.
const MAX_CONNECTIONS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub network: Network,
    /// The agent's API and login hosts: reachable in allowlist mode, but only at public addresses.
    pub agent_hosts: Vec<HostPattern>,
    /// Endpoints from the user's own base URLs and registry mirrors. They count as entries of `allow`.
    pub grants: Vec<HostPattern>,
    pub secrets: Vec<Secret>,
    pub upstream: Upstream,
}

/// A handle on one box's gateway. Its clones share everything.
#[derive(Clone)]
pub struct Gateway(Arc<Parts>);

struct Parts {
    authority: Option<authority::Authority>,
    dialer: dial::Dialer,
    listeners: Mutex<listeners::Listeners>,
    names: Mutex<dns::Names>,
    pipes: splice::Pipes,
    secrets: secrets::Secrets,
    slots: Semaphore,
}

impl Gateway {
    pub fn new(setup: Setup) -> Result<Self> {
        Self::on(Arc::new(machine::ThisMachine), setup)
    }

    /// A gateway that looks up names and makes connections through `machine`.
    pub fn on(machine: Arc<dyn Machine>, setup: Setup) -> Result<Self> {
        let Setup { network, mut agent_hosts, mut grants, secrets, upstream } = setup;
        for secret in &secrets {
            let known = known_hosts(&secret.name).unwrap_or_default();
            for endpoint in &secret.hosts {
                if known.contains(endpoint) { &mut agent_hosts } else { &mut grants }
                    .push(endpoint.pattern());
            }
        }
        let opens_tls = secrets.iter().flat_map(|secret| &secret.hosts).any(|endpoint| endpoint.tls);
        Ok(Self(Arc::new(Parts {
            authority: opens_tls.then(authority::Authority::new).transpose()?,
            dialer: dial::Dialer::new(machine, rules::Rules::new(network, agent_hosts, grants), upstream),
            listeners: Mutex::default(),
            names: Mutex::default(),
            pipes: splice::Pipes::default(),
            secrets: secrets::Secrets::new(secrets)?,
            slots: Semaphore::new(MAX_CONNECTIONS),
        })))
    }

    /// The reply to a DNS packet, if it is a query. No resolver is asked.
    pub fn answer(&self, query: &[u8]) -> Option<Vec<u8>> {
        lock(&self.0.names).answer(query)
    }

    /// Serves a connection that the box made to `destination`, until it ends. A loopback destination means
    /// the host's loopback.
    pub async fn serve(&self, stream: Stream, destination: SocketAddr) {
        serve::transparent(&self.0, stream, destination).await;
    }

    /// Serves a connection that speaks to an HTTP proxy, until it ends.
    pub async fn serve_proxy(&self, stream: Stream) {
        serve::proxy(&self.0, stream).await;
    }

    /// The ports of the host's localhost that are granted now, and so need a listener on the box's loopback.
    pub fn loopback_ports(&self) -> Vec<u16> {
        self.0.dialer.rules.borrow().loopback_ports()
    }

    /// The ports to listen on where the kernel cannot redirect them all: 22, 80, 443, and those that rules
    /// name.
    pub fn named_ports(&self) -> Vec<u16> {
        self.0.dialer.rules.borrow().named_ports()
    }

    /// The certificate that the box must trust, if any secret travels over TLS.
    pub fn authority_pem(&self) -> Option<&str> {
        self.0.authority.as_ref().map(authority::Authority::pem)
    }

    /// Replaces both lists, and cuts the open connections that they refuse.
    pub fn set_rules(&self, allow: Vec<HostPattern>, deny: Vec<HostPattern>) {
        self.0.dialer.rules.send_modify(|rules| (rules.network.allow, rules.network.deny) = (allow, deny));
    }

    /// Takes back the host's localhost under its other names, or the configured machine, and cuts their
    /// connections.
    pub fn withdraw(&self, local: bool, vm: bool) {
        self.0.dialer.rules.send_modify(|rules| {
            rules.network.local &= !local;
            rules.network.vm.take_if(|_| vm);
        });
    }

    /// The address that the box's DNS gives this name.
    pub fn address_of(&self, name: &str) -> Ipv4Addr {
        lock(&self.0.names).address_of(name)
    }

    /// What was reached, refused and failed so far, oldest first.
    pub fn ledger(&self) -> Vec<Entry> {
        self.0.dialer.ledger.entries()
    }

    /// Something in the box tried this port of its own loopback in vain. If the host listens there, the
    /// ledger says how to grant it.
    pub fn note_unanswered(&self, port: u16) {
        let refusal = self.0.dialer.rules.borrow().unanswered(port);
        if let Some(refusal) = refusal
            && lock(&self.0.listeners).include(port)
        {
            self.0.dialer.ledger.record(&target::Target::localhost(port), &refusal);
        }
    }
}

/// No lock here guards an invariant that a panic could break.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
