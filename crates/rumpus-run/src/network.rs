//! Joins a box to its gateway: what the plan must hold for that, and the traffic once it runs.

mod certificates;
mod describe;
mod last;
mod live;
mod login;
mod mirrors;
mod publish;
mod report;
mod secrets;
mod ssh;
mod users_files;

use std::collections::BTreeSet;

use rumpus_config::Publish;
use rumpus_error::Result;
use rumpus_gateway::Upstream;
use rumpus_toolset::Launch;

use crate::Work;
pub(crate) use describe::describe;
pub use last::Ledger;
pub use live::Obstacles;
pub(crate) use live::{Network, Opening};

/// The host's localhost, under `network.local`.
const HOST_ALIAS: &str = "host.container.internal";

/// The part of a run's plan that the gateway's own set-up does not hold.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) publish: Vec<Publish>,
    /// Where a browser calls back during a login.
    login_ports: BTreeSet<u16>,
    signers: ssh::Signers,
}

pub(crate) fn add_agent(plan: &mut crate::Plan, launch: &Launch) -> Result<()> {
    plan.gateway.agent_hosts.extend_from_slice(&launch.hosts);
    plan.gateway.grants.extend(launch.grants.iter().map(|endpoint| endpoint.pattern()));
    plan.network
        .publish
        .extend(launch.publish.iter().map(|&port| Publish { host_port: port, box_port: port }));
    plan.network.login_ports.extend(&launch.login_ports);
    launch.secrets.iter().try_for_each(|secret| secrets::add(plan, &secret.name, &secret.endpoints))
}

pub(crate) fn add(plan: &mut crate::Plan, work: &Work) -> Result<()> {
    let mut network = plan.policy().network.clone();
    plan.network
        .publish
        .retain(|agents| !network.publish.iter().any(|users| users.box_port == agents.box_port));
    plan.network.publish.append(&mut network.publish);
    network.publish.clone_from(&plan.network.publish);
    if network.local {
        plan.set_variable("LOCALHOST_DNS_ALIAS", HOST_ALIAS);
    }
    plan.gateway.network = network;
    plan.gateway.upstream = Upstream::from_env(|name| std::env::var(name).ok());
    if let Work::Shell { .. } = work {
        let installed = plan.agents.iter().flat_map(|(_, launch)| &launch.login_ports);
        plan.network.login_ports = installed.copied().collect();
    }
    login::add_browser(plan);

    let roots = mirrors::add(plan);
    certificates::find(plan, roots);
    ssh::add(plan, work)?;
    secrets::add_users(plan)
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
