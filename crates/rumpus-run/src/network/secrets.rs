//! Reads the real value of each secret for the gateway, and gives the box its placeholder.

use rumpus_config::Endpoint;
use rumpus_error::{Error, Result};
use rumpus_gateway::{Secret, known_hosts, placeholder};

use crate::{Line, Plan};

/// With no `hosts`, the secret goes to the hosts that its name is known for.
pub(super) fn add(plan: &mut Plan, name: &str, hosts: &[Endpoint]) -> Result<()> {
    let hosts = if hosts.is_empty() { known_hosts(name) } else { Some(hosts.to_vec()) }.ok_or_else(|| {
        Error::new(format_args!("rumpus does not know which hosts the secret {name} belongs to"))
            .hint(format_args!("name them: --secret {name}=HOST"))
    })?;
    let Some(value) = std::env::var(name).ok().filter(|value| !value.trim().is_empty()) else {
        plan.notices.push(Line::urgent("unset", name, "not set on the host, so the box has no such secret"));
        return Ok(());
    };
    plan.set_variable(name, placeholder(name));
    match plan.gateway.secrets.iter_mut().find(|secret| secret.name == name) {
        Some(secret) => secret
            .hosts
            .extend(hosts.into_iter().filter(|host| !secret.hosts.contains(host)).collect::<Vec<_>>()),
        None => plan.gateway.secrets.push(Secret { name: name.to_owned(), value, hosts }),
    }
    Ok(())
}

/// Hosts that the user names replace those of an agent's data.
pub(super) fn add_users(plan: &mut Plan) -> Result<()> {
    for (name, hosts) in plan.policy().secrets.clone() {
        plan.gateway.secrets.retain(|secret| secret.name != name || hosts.is_empty());
        if !plan.gateway.secrets.iter().any(|secret| secret.name == name) {
            add(plan, &name, &hosts)?;
        }
    }
    Ok(())
}
