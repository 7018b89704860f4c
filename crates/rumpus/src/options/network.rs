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
}

impl NetworkOptions {
    pub(super) fn collect(&self, layer: &mut Collector) -> Result<()> {
        layer.values("--network", "network.mode", &self.network)?;
        layer.flag("--no-network", self.no_network, "network.mode", "none")?;
        layer.values("--allow", "network.allow", &self.allow)?;
        layer.values("--deny", "network.deny", &self.deny)?;
        layer.values("--secret", "secrets", &self.secret)?;
        layer.values("--host-port", "network.host_ports", &self.host_port)?;
        layer.values("--publish", "network.publish", &self.publish)
    }
}
