//! The options about what a box can reach, and with which keys.

use clap::Args;
use rumpus_error::Result;

use super::Collector;

#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Network")]
pub(crate) struct NetworkOptions {
    /// What the box may reach: none, allowlist, public or lan [default: public]
    #[arg(long, value_name = "MODE")]
    network: Option<String>,
    /// The same as --network none
    #[arg(long, conflicts_with = "network")]
    no_network: bool,
    /// Let the box reach this host
    #[arg(long, value_name = "HOST[:PORT]")]
    allow: Vec<String>,
    /// Keep the box from this host, whatever else allows it
    #[arg(long, value_name = "HOST")]
    deny: Vec<String>,
    /// Give the box a placeholder for this variable, and add the real value on the way to its hosts
    #[arg(long, value_name = "NAME[=HOST[:PORT],...]")]
    secret: Vec<String>,
    /// Show this port of the host's localhost on the box's
    #[arg(long, value_name = "PORT")]
    host_port: Vec<String>,
    /// Show a port of the box on the host's localhost: [HOST:]BOX
    #[arg(long, value_name = "PORT[:PORT]")]
    publish: Vec<String>,
    /// Let the box sign with your ssh agent's keys, as for git push
    #[arg(long)]
    ssh_agent: bool,
    /// Let the box sign with the agent's own key, ~/.ssh/ssh-agent-AGENT.pem
    #[arg(long)]
    ssh: bool,
    /// From now on show this project the host's localhost as host.container.internal
    #[arg(long)]
    local: bool,
    /// Undo --local, and exit
    #[arg(long, conflicts_with_all = ["local", "vm", "connect"])]
    local_del: bool,
    /// From now on let this project reach the machine of [network.vm]; implies --local
    #[arg(long)]
    vm: bool,
    /// Undo --vm but not --local, and exit
    #[arg(long, conflicts_with_all = ["local", "vm", "connect"])]
    vm_del: bool,
    /// The same as --ssh --local --vm
    #[arg(long)]
    connect: bool,
}

const LOCAL: &str = "network.local";
const VM: &str = "network.vm.enabled";

impl NetworkOptions {
    /// The options that last, each with its key.
    pub(crate) fn lasting(&self) -> Vec<(&'static str, &'static str)> {
        let vm = self.vm || self.connect;
        chosen(self.local || vm, vm)
    }

    /// The options that a `-del` takes back, each with its key.
    pub(crate) fn withdrawn(&self) -> Vec<(&'static str, &'static str)> {
        chosen(self.local_del, self.vm_del)
    }

    pub(crate) fn withdraws(&self) -> bool {
        self.local_del || self.vm_del
    }

    pub(super) fn collect(&self, layer: &mut Collector) -> Result<()> {
        layer.values("--network", "network.mode", &self.network)?;
        layer.flag("--no-network", self.no_network, "network.mode", "none")?;
        layer.values("--allow", "network.allow", &self.allow)?;
        layer.values("--deny", "network.deny", &self.deny)?;
        layer.values("--secret", "secrets", &self.secret)?;
        layer.values("--host-port", "network.host_ports", &self.host_port)?;
        layer.flag("--ssh-agent", self.ssh_agent, "ssh_agent", "true")?;
        layer.flag("--ssh", self.ssh || self.connect, "ssh_identity", "true")?;
        self.lasting().into_iter().try_for_each(|(option, key)| layer.flag(option, true, key, "true"))?;
        layer.values("--publish", "network.publish", &self.publish)
    }
}

fn chosen(local: bool, vm: bool) -> Vec<(&'static str, &'static str)> {
    [local.then_some(("--local", LOCAL)), vm.then_some(("--vm", VM))].into_iter().flatten().collect()
}
