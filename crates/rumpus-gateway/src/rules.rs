//! Who may go where, as pure functions.
//!
//! Mode `none` and `deny` win over everything. Otherwise each zone has its price:
//!
//! | Zone | Reached by |
//! |---|---|
//! | public | modes `public` and `lan`, any entry of `allow`, the agent's hosts |
//! | private | mode `lan`, a block of addresses, an exact name or address |
//! | the host's own | an exact name or address |
//! | loopback, link-local | an exact address, or an exact name that the hosts file puts there |
//!
//! So whoever controls a name's DNS cannot point it at loopback or at a cloud's credentials.

use std::collections::BTreeSet;
use std::net::IpAddr;

use rumpus_config::{HostPattern, Hosts, Network, NetworkMode};

use crate::address::{Zone, embedded};
use crate::ledger::Verdict;
use crate::target::{Host, LOCALHOST, Target, holds, names_localhost};

/// One place that a target may turn out to be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    /// `None` if only an upstream proxy can resolve the name.
    pub address: Option<IpAddr>,
    pub zone: Zone,
    /// The host's own hosts file gave the address, and no resolver was asked.
    pub pinned: bool,
    /// The address is that of the configured machine, and the port is one of its ports.
    pub vm: bool,
}

#[derive(Debug)]
pub(crate) struct Rules {
    pub network: Network,
    agent_hosts: Vec<HostPattern>,
    /// Entries of `allow` that live changes leave alone.
    grants: Vec<HostPattern>,
    /// They count while `network` has the machine.
    vm_grants: Vec<HostPattern>,
}

impl Rules {
    pub(crate) fn new(network: Network, agent_hosts: Vec<HostPattern>, mut grants: Vec<HostPattern>) -> Self {
        let on_ports = |hosts: Hosts, ports: &[u16]| -> Vec<_> {
            ports.iter().map(|port| HostPattern { hosts: hosts.clone(), port: Some(*port) }).collect()
        };
        grants.extend(on_ports(Hosts::Name("localhost".into()), &network.host_ports));
        let vm_grants = match network.vm.as_ref().map(|vm| (vm.host.parse(), &vm.ports)) {
            Some((Ok(hosts @ (Hosts::Name(_) | Hosts::Address(_))), ports)) => on_ports(hosts, ports),
            _ => Vec::new(),
        };
        Self { network, agent_hosts, grants, vm_grants }
    }

    fn allowed(&self) -> impl Iterator<Item = &HostPattern> {
        let vm_grants = self.vm_grants.iter().filter(|_| self.network.vm.is_some());
        self.network.allow.iter().chain(&self.grants).chain(vm_grants)
    }

    /// Refuses what no address could make right.
    pub(crate) fn screen(&self, target: &Target) -> Result<(), Verdict> {
        if self.network.mode == NetworkMode::None {
            return Err(Verdict::refused("the network is off"));
        }
        self.denies(|pattern| target.matches(pattern))
    }

    fn denies(&self, covers: impl Fn(&HostPattern) -> bool) -> Result<(), Verdict> {
        match self.network.deny.iter().find(|pattern| covers(pattern)) {
            Some(pattern) => Err(Verdict::refused(format_args!("`deny` lists {pattern}"))),
            None => Ok(()),
        }
    }

    /// Whether the target is welcome at a public address. Only then may a resolver hear its name.
    pub(crate) fn welcomes(&self, target: &Target) -> bool {
        self.network.mode >= NetworkMode::Public
            || self.allowed().chain(&self.agent_hosts).any(|pattern| target.matches(pattern))
    }

    pub(crate) fn admit(&self, target: &Target, candidate: &Candidate) -> Result<(), Verdict> {
        self.screen(target)?;
        let Candidate { address, zone, pinned, vm } = *candidate;
        let covers =
            |pattern: &HostPattern, address| target.has_port_of(pattern) && holds(&pattern.hosts, address);
        let twins = LOCALHOST.into_iter().filter(|_| zone == Zone::Loopback);
        for spelling in address.into_iter().chain(address.and_then(embedded)).chain(twins) {
            self.denies(|pattern| covers(pattern, spelling))?;
        }

        let alias = pinned && !target.is_localhost();
        let welcome = self.welcomes(target);
        if !(welcome || pinned || matches!(target.host, Host::Address(_))) {
            return Err(unlisted(target));
        }
        let (mut exact_name, mut exact_address, mut block) = (vm && self.network.vm.is_some(), false, false);
        for pattern in self.allowed() {
            let has_address = address.is_some_and(|address| covers(pattern, address));
            match pattern.hosts {
                Hosts::Block(..) => block |= has_address,
                Hosts::Name(_) if !names_localhost(&pattern.hosts) => exact_name |= target.matches(pattern),
                _ => exact_address |= has_address,
            }
        }
        let (admitted, reason) = match zone {
            Zone::Public => (exact_name || block || welcome, UNLISTED),
            Zone::Private => {
                (exact_name || block || self.network.mode == NetworkMode::Lan, "it is on a private network")
            }
            Zone::Own => (exact_name, "it is the host itself"),
            Zone::LinkLocal => (alias && exact_name, "it is a link-local address"),
            Zone::Loopback => (alias && (exact_name || self.network.local), ON_LOOPBACK),
            Zone::Nowhere => return Err(Verdict::refused("its address is not that of a machine")),
        };
        if admitted || exact_address {
            return Ok(());
        }
        Err(match address {
            Some(address) if zone >= Zone::LinkLocal && !alias => {
                curable(reason, &Target::at(address, target.port))
            }
            _ => curable(reason, target),
        })
    }

    pub(crate) fn loopback_ports(&self) -> Vec<u16> {
        let granted = self.allowed().filter_map(|pattern| {
            let loopback = matches!(pattern.hosts, Hosts::Address(address) if address.is_loopback());
            Target::of(&pattern.hosts, pattern.port?).filter(|target| loopback || target.is_localhost())
        });
        // A listener on a published port would take it from the box's own server.
        let free = |port: &u16| self.network.publish.iter().all(|publish| publish.box_port != *port);
        sorted(granted.filter(|target| self.screen(target).is_ok()).map(|target| target.port).filter(free))
    }

    pub(crate) fn named_ports(&self) -> Vec<u16> {
        let patterns = self.allowed().chain(&self.agent_hosts).chain(&self.network.deny);
        sorted(patterns.filter_map(|pattern| pattern.port).chain([22, 80, 443]))
    }

    /// What to say of a vain try at the box's own localhost, should the host listen on that port.
    pub(crate) fn unanswered(&self, port: u16) -> Option<Verdict> {
        let published =
            self.network.publish.iter().any(|ports| ports.host_port == port || ports.box_port == port);
        if published || self.loopback_ports().contains(&port) {
            return None;
        }
        let target = Target::localhost(port);
        Some(self.screen(&target).err().unwrap_or_else(|| curable(ON_LOOPBACK, &target)))
    }
}

const UNLISTED: &str = "it is not on the allowlist";
const ON_LOOPBACK: &str = "it is on the host's localhost";

pub(crate) fn unlisted(target: &Target) -> Verdict {
    curable(UNLISTED, target)
}

fn curable(reason: &str, rule: &Target) -> Verdict {
    // A shell takes brackets for a glob.
    let quote = if matches!(rule.host, Host::Address(IpAddr::V6(_))) { "'" } else { "" };
    Verdict::Refused { reason: reason.into(), command: Some(format!("rumpus allow {quote}{rule}{quote}")) }
}

fn sorted(ports: impl Iterator<Item = u16>) -> Vec<u16> {
    ports.collect::<BTreeSet<_>>().into_iter().collect()
}

#[cfg(test)]
mod tests;
