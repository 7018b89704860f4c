//! Real OpenSSH on the made-up internet.

use rumpus_testkit::{Background, Runs, eventually};

use super::internet::Internet;
use super::{WAYS, has, lacks, rumpus};

/// The server takes the keys `work` and the agent's. It is known on port 2222 by a hashed name.
const SET_UP: &str = r#"set -e; mkdir ~/.ssh; cd ~/.ssh
for key in ../site/host private work ssh-agent-codex.pem; do ssh-keygen -q -t ed25519 -N '' -f $key; done
cat private.pub work.pub ssh-agent-codex.pem.pub > ~/site/keys
printf 'HostKey %s\nAuthorizedKeysFile %s\nStrictModes no\nExposeAuthInfo yes\n' ~/site/host ~/site/keys > ~/site/sshd_config
for name in '[git.example.com]:2222' unrelated.example.com; do echo "$name $(cat ~/site/host.pub)"; done > known_hosts
ssh-keygen -qHf known_hosts; echo "git.example.com $(cat ~/site/host.pub)" > known_hosts_agents"#;

fn with_agent() -> Option<(Internet, Background)> {
    let internet = Internet::enter()?;
    internet.on_host(SET_UP).ok();
    let agent = internet.command("ssh-agent").args(["-D", "-a", "/run/agent"]).start();
    let add = "SSH_AUTH_SOCK=/run/agent ssh-add ~/.ssh/private ~/.ssh/work";
    eventually("the agent has the keys", || internet.on_host(add).status == Some(0));
    Some((internet, agent))
}

fn public_key(internet: &Internet, name: &str) -> String {
    internet.read(&format!("~/.ssh/{name}.pub")).split(' ').nth(1).unwrap().to_owned()
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3, ssh and sshd"]
fn git_pushes_to_an_alias_through_the_users_agent() {
    let Some((internet, _agent)) = with_agent() else { return };
    internet.write("~/.ssh/config", "Include more/*.conf\nHost bank\n HostName unrelated.example.com");
    let work = "Host work\n HostName git.example.com\n User git\n Port 2222\n IdentityFile ~/.ssh/work";
    internet.write("~/.ssh/more/a.conf", work);
    internet.on_host("git remote add origin work:shop.git").ok();
    let script = "git push -q origin HEAD:refs/heads/b$WAY; ssh work 'cat $SSH_USER_AUTH'
        ssh-add -D && exit 1; cat /etc/ssh/ssh_config /run/rumpus/ssh/*; wc -l < /run/rumpus/ssh/known_hosts";
    for way in WAYS {
        let words = format!("--ssh-agent --allow git.example.com:2222 --env WAY={way} run");
        let ran =
            internet.bash(&words, script).env("SSH_AUTH_SOCK", "/run/agent").env("RUMPUS_NATIVE", way).run();
        let said = ran.says("signed").ok();
        has(said, &format!("publickey ssh-ed25519 {}", public_key(&internet, "work")));
        ["unrelated", "bank", "PRIVATE"].into_iter().for_each(|unwanted| lacks(said, unwanted));
        assert!(said.ends_with("\n1"), "{said}");
    }
    assert_eq!(internet.on_host("git -C ~/site/shop.git branch").ok().lines().count(), WAYS.len());
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3, ssh and sshd"]
fn ssh_without_a_key_or_a_grant_earns_a_hint() {
    let Some((internet, _agent)) = with_agent() else { return };
    let ssh = |host| {
        let script = format!("ssh -o StrictHostKeyChecking=no -o BatchMode=yes git@{host}.example.com true");
        internet.bash("run", &script).env("SSH_AUTH_SOCK", "/run/agent").run()
    };
    ssh("git").says("Permission denied").says("rumpus --ssh-agent").fails(255);
    ssh("intranet").says("on the host: rumpus allow intranet.example.com:22").fails(255);
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3, ssh and sshd"]
fn an_agent_signs_with_its_own_identity_and_never_holds_it() {
    let Some((internet, _agent)) = with_agent() else { return };
    let config = "Host server\n HostName git.example.com\n User git\n IdentitiesOnly yes\n \
        IdentityFile ~/.ssh/ssh-agent-codex.pem\n UserKnownHostsFile ~/.ssh/known_hosts_agents";
    internet.write("~/.ssh/config-agent-codex", config);
    let script =
        "ssh server 'cat $SSH_USER_AUTH'; grep -rs 'PRIVATE.KEY' ~ /run --exclude=codex; ssh-add -l | wc -l";
    internet.script("~/.local/bin/codex", script);
    let codex = |words| rumpus(&internet, words).env("SSH_AUTH_SOCK", "/run/agent").run();
    let signed = format!("publickey ssh-ed25519 {}", public_key(&internet, "ssh-agent-codex.pem"));
    assert_eq!(codex("codex ---ssh").ok(), format!("{signed}\n1"));
    assert_eq!(codex("codex ---connect ---ssh-agent").ok(), format!("{signed}\n3"));
    assert_eq!(codex("codex ---sh ---ssh -c codex").ok(), format!("{signed}\n1"));
    codex("claude ---ssh").says("ssh-keygen -t ed25519 -f").fails(125);
    eventually("the agents have ended", || internet.on_host("find ~/.local/state -type s").ok().is_empty());
}
