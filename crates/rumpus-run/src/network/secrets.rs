//! Reads the real value of each secret for the gateway, and gives the box its placeholder.

use rumpus_config::Endpoint;
use rumpus_error::{Error, Result};
use rumpus_gateway::{Secret, known_hosts, placeholder};

use crate::{Line, Plan};

/// The secrets that git can log in with: each with its usual site, and the user name that goes with it.
const GIT_TOKENS: [(&str, &str, &str); 3] = [
    ("GH_TOKEN", "github.com", "x-access-token"),
    ("GITHUB_TOKEN", "github.com", "x-access-token"),
    ("GITLAB_TOKEN", "gitlab.com", "oauth2"),
];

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
        None => plan.gateway.secrets.push(Secret { name: name.to_owned(), value, hosts, downloads: None }),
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
        if let Some((_, site, user)) = GIT_TOKENS.iter().find(|(token, ..)| *token == name) {
            offer_to_git(plan, &name, &hosts, site, user);
        }
    }
    Ok(())
}

/// Has git answer with the placeholder. With no ssh key in the box, ssh remotes go over HTTPS too.
fn offer_to_git(plan: &mut Plan, name: &str, hosts: &[Endpoint], site: &str, user: &str) {
    if !plan.gateway.secrets.iter().any(|secret| secret.name == name) {
        return;
    }
    let helper = format!("!f() {{ echo username={user}; echo password={}; }}; f", placeholder(name));
    let named = hosts.iter().map(ToString::to_string);
    for host in named.chain(hosts.is_empty().then(|| site.to_owned())) {
        let url = if host.contains("://") { host.clone() } else { format!("https://{host}") };
        let settings = &mut plan.git.settings;
        settings.push((format!("credential.{url}.helper"), helper.clone()));
        if plan.network.signers.is_empty() && !host.contains([':', '*']) {
            let over_ssh = [format!("git@{host}:"), format!("ssh://git@{host}/")];
            settings.extend(over_ssh.map(|start| (format!("url.{url}/.insteadof"), start)));
        }
    }
}
