//! From a target to a connection: decide, resolve, check each address, connect to one that was checked.
//!
//! An upstream proxy is given the name, as its own rules need, and resolves it again. So every address that
//! the host finds for the name must pass, and a name that the host cannot resolve is judged by its ending.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use rumpus_error::{Context, Error, Result};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::address::{Zone, embedded, zone, zone_of_name};
use crate::ledger::{Ledger, Tally, Verdict};
use crate::lookup::{Found, Lookups, Question};
use crate::machine::{Machine, Place};
use crate::rules::{Candidate, Rules, unlisted};
use crate::stream::Stream;
use crate::target::{Host, LOCALHOST, Target};
use crate::trust::Trust;
use crate::upstream::{Proxy, Upstream};

const HOST_ALIASES: [&str; 3] =
    ["host.container.internal", "host.containers.internal", "host.docker.internal"];
const PATIENCE: Duration = Duration::from_secs(30);
/// Behind a proxy, the resolver may never answer for outside names.
const PATIENCE_BESIDE_A_PROXY: Duration = Duration::from_secs(2);
/// The head start of each address over the next (RFC 8305).
const STAGGER: Duration = Duration::from_millis(250);

/// What will be spoken on a connection.
#[derive(Clone, Copy)]
pub(crate) enum Speech<'a> {
    Unknown,
    Http,
    /// TLS, with a server that must have this name.
    Https(&'a str),
}

pub(crate) struct Link {
    pub stream: Stream,
    /// The stream leads to this proxy, which expects requests with whole URLs.
    pub proxy: Option<Proxy>,
    pub tally: Arc<Tally>,
    /// Where it may have arrived.
    pub candidates: Vec<Candidate>,
}

pub(crate) struct Dialer {
    pub ledger: Ledger,
    pub rules: watch::Sender<Rules>,
    pub upstream: Upstream,
    lookups: Lookups,
    machine: Arc<dyn Machine>,
    trust: Trust,
}

impl Dialer {
    pub(crate) fn new(machine: Arc<dyn Machine>, rules: Rules, upstream: Upstream) -> Self {
        let (lookups, trust) = (Lookups::new(machine.clone()), Trust::new(upstream.extra_roots()));
        Self {
            ledger: Ledger::default(),
            rules: watch::Sender::new(rules),
            upstream,
            lookups,
            machine,
            trust,
        }
    }

    /// Connects if the rules allow it, and enters the outcome in the ledger.
    pub(crate) async fn dial(&self, target: &Target, speech: Speech<'_>) -> Result<Link, Verdict> {
        let outcome = Box::pin(timeout(PATIENCE, self.attempt(target, speech))).await;
        let outcome = outcome.unwrap_or_else(|_| Err(Error::new("no answer in 30 seconds").into()));
        if let (Err(Verdict::Failed { .. }), Host::Name(name)) = (&outcome, &target.host) {
            self.lookups.forget(name);
        }
        let tally = self.ledger.record(target, outcome.as_ref().err().unwrap_or(&Verdict::Reached));
        outcome.map(|(stream, proxy, candidates)| Link { stream, proxy, tally, candidates })
    }

    /// Ends when the rules no longer admit a connection, and enters that in the ledger.
    pub(crate) async fn revoked(&self, target: &Target, candidates: &[Candidate]) {
        let mut rules = self.rules.subscribe();
        while self.admit(target, candidates).map_err(|refusal| self.ledger.record(target, &refusal)).is_ok() {
            let _ = rules.changed().await;
        }
    }

    fn admit(&self, target: &Target, candidates: &[Candidate]) -> Result<(), Verdict> {
        candidates.iter().try_for_each(|candidate| self.rules.borrow().admit(target, candidate))
    }

    async fn attempt(
        &self,
        target: &Target,
        speech: Speech<'_>,
    ) -> Result<(Stream, Option<Proxy>, Vec<Candidate>), Verdict> {
        self.rules.borrow().screen(target)?;
        let plain = matches!(speech, Speech::Http);
        let mut candidates =
            self.candidates(target, self.upstream.proxy(plain, target, &[]).is_some()).await?;
        // Loopback would mean the proxy's own, and it cannot reach the host's virtual machines.
        let far = candidates.iter().all(|c| (c.zone <= Zone::Private || c.address.is_none()) && !c.vm);
        let stream = match self.upstream.proxy(plain, target, &addresses(&candidates)).filter(|_| far) {
            None => self.directly(target, &mut candidates).await?,
            Some(proxy) => {
                self.admit(target, &candidates)?;
                let proxy = proxy.clone()?;
                let mut stream = self.reach(&proxy).await?;
                if plain {
                    return Ok((stream, Some(proxy), candidates));
                }
                let status = proxy.ask_for_tunnel(&mut stream, target).await?;
                let declined = Error::new(format_args!("the proxy {} answered {status}", proxy.target));
                match (status, speech) {
                    (200..300, _) => stream,
                    // Most proxies tunnel to port 443 alone. On the host, ssh and psql would not have asked.
                    (403 | 405, Speech::Unknown) if target.port != 443 => {
                        self.directly(target, &mut candidates).await.map_err(|_| declined)?
                    }
                    _ => return Err(declined.into()),
                }
            }
        };
        let stream =
            if let Speech::Https(name) = speech { self.trust.secure(stream, name).await? } else { stream };
        // The rules may have changed meanwhile.
        self.admit(target, &candidates)?;
        Ok((stream, None, candidates))
    }

    /// Never empty.
    async fn candidates(&self, target: &Target, proxied: bool) -> Result<Vec<Candidate>, Verdict> {
        let (welcome, local, vm) = {
            let rules = self.rules.borrow();
            let vm = rules.network.vm.as_ref().filter(|vm| vm.ports.contains(&target.port));
            (
                rules.welcomes(target),
                rules.network.local,
                vm.and_then(|vm| Target::parse(&vm.host, target.port)),
            )
        };
        let alias = matches!(&target.host, Host::Name(name) if HOST_ALIASES.contains(&name.as_str()));
        let is_vm = vm.as_ref() == Some(target);
        if let (Some(_), Host::Name(name)) = (&vm, &target.host) {
            self.lookups.forget(name);
        }
        let patience = if proxied && !is_vm { PATIENCE_BESIDE_A_PROXY } else { PATIENCE };
        let found = if alias && local { Ok(localhost()) } else { self.find(target, welcome, patience).await };
        let Found { addresses, pinned } = match (found, &target.host) {
            (Ok(found), _) if !found.addresses.is_empty() => found,
            _ if alias => localhost(),
            _ if !welcome => return Err(unlisted(target)),
            (_, Host::Name(name)) if proxied && !is_vm => {
                return Ok(vec![Candidate {
                    address: None,
                    zone: zone_of_name(name),
                    pinned: false,
                    vm: false,
                }]);
            }
            (found, _) => {
                return Err(found.err().unwrap_or_else(|| Error::new("the name has no address")).into());
            }
        };
        let vm_addresses = match &vm {
            Some(vm) if pinned && !is_vm && !target.is_localhost() => {
                self.lookups.forget(&vm.host.to_string());
                self.find(vm, true, PATIENCE_BESIDE_A_PROXY).await.unwrap_or_default().addresses
            }
            _ => Vec::new(),
        };
        let candidate = |address| {
            let vm = is_vm || vm_addresses.contains(&address);
            Ok(Candidate { address: Some(address), zone: self.zone(address)?, pinned, vm })
        };
        addresses.into_iter().map(candidate).collect()
    }

    async fn find(&self, target: &Target, ask_resolver: bool, patience: Duration) -> Result<Found> {
        match &target.host {
            Host::Address(address) => Ok(Found { addresses: vec![*address], pinned: false }),
            Host::Name(_) if target.is_localhost() => Ok(localhost()),
            Host::Name(name) => {
                self.lookups.find(Question { name: name.clone(), ask_resolver, patience }).await
            }
        }
    }

    fn zone(&self, address: IpAddr) -> Result<Zone> {
        let mut zone = zone(address);
        for spelling in std::iter::once(address).chain(embedded(address)) {
            if zone < Zone::Own {
                zone = match self.machine.place(spelling).cannot("tell whose address it is")? {
                    Place::Here => Zone::Own,
                    Place::NextDoor => Zone::Private,
                    Place::Elsewhere => zone,
                };
            }
        }
        Ok(zone)
    }

    /// Connects to a candidate that is admitted, and keeps only that one.
    async fn directly(&self, target: &Target, candidates: &mut Vec<Candidate>) -> Result<Stream, Verdict> {
        let first = self.admit(target, candidates);
        candidates.retain(|candidate| self.admit(target, &[*candidate]).is_ok());
        if candidates.is_empty() {
            first?;
        }
        let (stream, address) = self.race(addresses(candidates), target.port).await.cannot("connect")?;
        candidates.retain(|candidate| candidate.address == Some(address));
        Ok(stream)
    }

    /// The user chose the proxy, so the rules do not apply to its own address.
    async fn reach(&self, proxy: &Proxy) -> Result<Stream> {
        let action = format!("connect to the proxy {}", proxy.target);
        let found =
            self.find(&proxy.target, true, PATIENCE).await.map_err(|error| error.message).cannot(&action)?;
        let (stream, _) = self.race(found.addresses, proxy.target.port).await.cannot(&action)?;
        if proxy.tls { self.trust.secure(stream, &proxy.target.host.to_string()).await } else { Ok(stream) }
    }

    /// The first address to answer wins. The families take turns, since one is often broken as a whole.
    async fn race(&self, mut waiting: Vec<IpAddr>, port: u16) -> std::io::Result<(Stream, IpAddr)> {
        let (mut attempts, mut first_error, mut was_v4) = (JoinSet::new(), None, None);
        loop {
            if !waiting.is_empty() {
                let address =
                    waiting.remove(waiting.iter().position(|a| Some(a.is_ipv4()) != was_v4).unwrap_or(0));
                was_v4 = Some(address.is_ipv4());
                let connecting = self.machine.connect(SocketAddr::new(address, port));
                attempts
                    .spawn(async move { Ok((Stream::Socket(connecting.await?).without_delay(), address)) });
            }
            tokio::select! {
                ended = attempts.join_next() => match ended.transpose()? {
                    Some(Ok(winner)) => return Ok(winner),
                    Some(Err(error)) => first_error = first_error.or(Some(error)),
                    None => return Err(first_error.unwrap_or(std::io::ErrorKind::AddrNotAvailable.into())),
                },
                () = sleep(STAGGER), if !waiting.is_empty() => {}
            }
        }
    }
}

fn localhost() -> Found {
    Found { addresses: LOCALHOST.into(), pinned: true }
}

fn addresses(candidates: &[Candidate]) -> Vec<IpAddr> {
    candidates.iter().filter_map(|candidate| candidate.address).collect()
}
