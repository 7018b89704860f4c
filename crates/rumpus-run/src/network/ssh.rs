//! ssh in the box. Private keys stay with agents on the host, which the box may only ask to sign.

mod agent;
mod config;
mod identity;
mod known_hosts;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rumpus_error::Result;
use rumpus_sandbox::{Content, Cover, File};
use rumpus_toolset::Agent;
use rumpus_tree::{Folder, git};

use crate::report::some_of;
use crate::{Line, Plan, Work, quote};
pub(super) use agent::Agents;
use identity::Identity;

/// The box can write the remotes, and each tells it a little about the user's settings.
const MOST_REMOTES: usize = 16;
const LARGEST_GIT_CONFIG: u64 = 1 << 20;
const INCLUDED: &str = "/etc/ssh/ssh_config.d";
const SYSTEM_CONFIGS: [&str; 2] = ["/etc/ssh/ssh_config", "/usr/etc/ssh/ssh_config"];

/// Who signs for the box.
#[derive(Default)]
pub(super) struct Signers {
    users_agent: Option<PathBuf>,
    identity: Option<Identity>,
}

impl Signers {
    pub(super) fn is_empty(&self) -> bool {
        self.users_agent.is_none() && self.identity.is_none()
    }

    pub(super) fn describe(&self) -> impl Iterator<Item = Line> {
        let identity = self.identity.iter().map(|identity| (&identity.key, "this key signs for the box"));
        let agent = self.users_agent.iter().map(|socket| (socket, "your agent signs for the box"));
        identity.chain(agent).map(|(path, detail)| Line::note("ssh", quote(path), detail))
    }
}

pub(super) fn socket_in_box(plan: &Plan) -> String {
    format!("/run/user/{}/ssh-agent", plan.sandbox.user.uid)
}

pub(super) fn add(plan: &mut Plan, work: &Work) -> Result<()> {
    let (mut settings, mut known) = (String::new(), String::new());
    if plan.policy().ssh_identity {
        let name = match work {
            Work::Agent { name, .. } => Some(name),
            _ => plan.policy().agent.as_ref(),
        };
        let agent = name.map(|name| Agent::find(name, &plan.policy().agents)).transpose()?;
        let name = agent.map_or("shell".into(), |agent| agent.name);
        plan.network.signers.identity = Some(Identity::find(plan, &name)?);
        let read =
            |name: &str| plan.read_users_file(plan.dirs.home.join(".ssh").join(name)).unwrap_or_default();
        settings += &config::without_host_paths(&read(&format!("config-agent-{name}")));
        known += &(read("known_hosts_agents") + "\n");
    }
    if plan.policy().ssh_agent {
        let socket = std::env::var_os("SSH_AUTH_SOCK")
            .map(PathBuf::from)
            .filter(|path| plan.users_file(path).is_some());
        if socket.is_none() {
            let advice = "the box has no agent to ask; start `ssh-agent`, and add your key with `ssh-add`";
            plan.notices.push(Line::urgent("unset", "SSH_AUTH_SOCK", advice));
        }
        plan.network.signers.users_agent = socket;
        add_remotes(plan, &mut settings, &mut known);
    }
    if plan.network.signers.is_empty() {
        // In a box root's files seem to be nobody's, and ssh refuses to run if it is to include one.
        if Path::new(INCLUDED).read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            plan.sandbox.covers.push(Cover::blank(INCLUDED));
        }
        return Ok(());
    }
    let known = File::text("ssh/known_hosts", known);
    let settings = format!("GlobalKnownHostsFile {} /etc/ssh/ssh_known_hosts\n{settings}", known.path());
    let system = SYSTEM_CONFIGS.iter().find_map(|path| Path::new(path).canonicalize().ok());
    plan.sandbox.covers.extend(system.map(|path| Cover::required(path, Content::Text(settings))));
    plan.sandbox.files.push(known);
    plan.set_variable("SSH_AUTH_SOCK", socket_in_box(plan));
    Ok(())
}

/// What the user's ssh knows of the remotes' hosts. A remote grants no way to its host.
fn add_remotes(plan: &mut Plan, settings: &mut String, known: &mut String) {
    let remotes = remotes(plan).unwrap_or_default();
    if remotes.is_empty() {
        return;
    }
    let users = config::read(plan);
    let users_known = plan.read_users_file(plan.dirs.home.join(".ssh/known_hosts")).unwrap_or_default();
    for (number, (alias, port)) in remotes.iter().take(MOST_REMOTES).enumerate() {
        let host = config::Host::of(&users, alias);
        *settings += &format!("Host {alias}\n{}", host.settings());
        *known += &known_hosts::lines_of(&users_known, &host.known_as(*port));
        // With several accounts at one host, the public key says which of the agent's keys to offer.
        let key = host.public_key.and_then(|path| plan.read_users_file(plan.expand_home(path)));
        if let Some(key) = key.filter(|key| !key.contains("PRIVATE")) {
            let words: Vec<_> = key.split_whitespace().take(2).collect();
            let file = File::text(format!("ssh/{number}.pub"), words.join(" ") + "\n");
            *settings += &format!("IdentityFile {}\n", file.path().trim_end_matches(".pub"));
            plan.sandbox.files.push(file);
        }
    }
    let aliases: BTreeSet<_> = remotes.iter().take(MOST_REMOTES).map(|(alias, _)| alias).collect();
    plan.notices.push(Line::note(
        "ssh",
        some_of(aliases.iter(), 5),
        "the box has your host keys and aliases for these",
    ));
}

fn remotes(plan: &Plan) -> Option<BTreeSet<(String, Option<u16>)>> {
    let folder = Folder::open_real(&plan.repository.as_ref()?.common_dir).ok()??;
    let settings =
        git::parse_config(&folder.read("config", LARGEST_GIT_CONFIG).ok()??, folder.path()).ok()?;
    let urls = settings.iter().filter(|(key, _)| key.ends_with(".url") || key.ends_with(".pushurl"));
    Some(urls.filter_map(|(_, url)| host_of(url)).collect())
}

/// The host and port of `ssh://[USER@]HOST[:PORT]/PATH` or `[USER@]HOST:PATH`.
fn host_of(url: &str) -> Option<(String, Option<u16>)> {
    let (host, port) = match url.split_once("://") {
        Some((scheme, rest)) if scheme.contains("ssh") => {
            let host = rest.split('/').next()?.rsplit('@').next()?;
            host.split_once(':').map_or((host, None), |(host, port)| (host, port.parse().ok()))
        }
        Some(_) => return None,
        None => (url.split_once(':')?.0.rsplit('@').next()?, None),
    };
    let is_plain = host.starts_with(|c: char| c.is_ascii_alphanumeric())
        && host.len() <= 253
        && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    is_plain.then(|| (host.to_owned(), port))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_remote_names_one_plain_host_or_none() {
        assert_eq!(host_of("git@work:team/shop.git"), Some(("work".into(), None)));
        assert_eq!(host_of("ssh://git@example.com:2222/shop"), Some(("example.com".into(), Some(2222))));
        for url in ["https://example.com/a", "../a:b", "*:a", "-oProxyCommand=x:a", "a\nHost b:c", "/srv/a"] {
            assert_eq!(host_of(url), None, "{url}");
        }
    }

    proptest! {
        #![proptest_config(crate::network::seeded())]

        #[test]
        fn no_remote_can_add_to_sshs_settings(url in "(ssh://)?[a1.@:/ *\n\"%é-]{0,12}") {
            prop_assert!(host_of(&url).is_none_or(|(host, _)| host.chars().all(|c| "a1.-sh".contains(c))));
        }
    }
}
