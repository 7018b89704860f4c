//! The network as `--dry-run` shows it: every way in and out, and no secret's value.

use super::HOST_ALIAS;
use crate::{Line, Plan};

pub(crate) fn describe(plan: &Plan) -> Vec<Line> {
    let network = &plan.policy().network;
    let mut lines = vec![Line::note("network", network.mode, "")];
    lines.extend(plan.gateway.agent_hosts.iter().map(|host| Line::note("allow", host, "the agent's own")));
    lines.extend(network.allow.iter().chain(&plan.gateway.grants).map(|host| Line::note("allow", host, "")));
    lines.extend(network.host_ports.iter().map(|port| Line::note("allow", format!("localhost:{port}"), "")));
    lines
        .extend(network.local.then(|| Line::note("allow", HOST_ALIAS, "every port of the host's localhost")));
    if let Some(vm) = &network.vm {
        let places = vm.ports.iter().map(|port| format!("{}:{port}", vm.host));
        lines.extend(places.map(|place| Line::note("allow", place, "the machine of `network.vm`")));
    }
    lines.extend(network.deny.iter().map(|host| Line::note("deny", host, "")));
    lines.extend(plan.network.publish.iter().map(|ports| Line::note("publish", ports, "")));
    lines.extend(plan.network.login_ports.iter().map(|port| Line::note("publish", port, "during a login")));
    lines.extend(plan.network.signers.describe());
    for secret in &plan.gateway.secrets {
        let hosts: Vec<_> = secret.hosts.iter().map(ToString::to_string).collect();
        lines.push(Line::note("secret", &secret.name, format!("added on the way to {}", hosts.join(", "))));
    }
    lines
}
