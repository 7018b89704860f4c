//! What a box gets of the user's mirrors, certificates and ssh agent, seen without their clients.

use std::io::{Read, Write};
use std::os::unix::fs::symlink;
use std::os::unix::net::{UnixListener, UnixStream};
use std::{env, thread};

use rumpus_testkit::{Runs, Server};

use super::ports::{again_in_box, in_box};
use super::{KEY, bash, has, lacks, rumpus};
use crate::world;

const OWN_FILES: &str = "env; find /run/rumpus -type f -exec cat {} +";

#[test]
fn mirrors_carry_over_and_their_logins_stay_outside() {
    let world = world();
    world.write("~/.npmrc", format!("\u{feff}@team:registry=https://npm.example/x/\r\n//npm.example/x/:_authToken={KEY}\r\n//other.example/:_authToken={KEY}"));
    world.write(
        "~/.config/pip/pip.conf",
        format!("[global]\nindex-url = https://me:{KEY}@pip.example/simple"),
    );
    world.write(
        "~/.config/uv/uv.toml",
        format!("[[index]]\nname = 'a'\nurl = 'https://{KEY}@uv.example/simple'"),
    );
    world.write("~/.cargo/config.toml", "[registries.team]\nindex = 'sparse+https://cargo.example/index/'");
    world.write("~/.cargo/credentials.toml", format!("[registries.team]\ntoken = '{KEY}'"));
    world.write(".npmrc", "registry=https://project.example/");
    let query = format!("https://query.example/simple?token={KEY}");
    let seen = bash(&world, "run", OWN_FILES).env("UV_INDEX", &query).run();
    let plan = rumpus(&world, "--dry-run run true").env("UV_INDEX", &query).run();
    for host in ["npm.example", "pip.example", "uv.example", "cargo.example"] {
        has(seen.ok(), host);
        has(plan.ok(), &format!("{host}:443"));
    }
    seen.says("UV_INDEX");
    for unwanted in [KEY, "other.example", "project.example", "query.example"] {
        lacks(&format!("{seen:?}{plan:?}"), unwanted);
    }
}

#[test]
fn a_mirrors_token_goes_only_with_its_downloads() {
    let (world, server) = (world(), Server::start("mirror"));
    let host = server.host();
    world.write("~/.npmrc", format!("registry=http://{host}/npm/\n//{host}/npm/:_authToken=${{NPM_TOKEN}}"));
    let script = format!(
        "token=$(sed -n 's/.*_authToken=//p' $NPM_CONFIG_GLOBALCONFIG)
         for request in 'GET /npm/a' 'GET /api/keys' 'GET /npm/../api/keys' 'PUT /npm/a'; do
           ask {host} \"$request\" \"Authorization: Bearer $token\"
         done"
    );
    let ran = bash(&world, "--network allowlist run", &script).env("NPM_TOKEN", KEY).run();
    lacks(ran.says("for downloads only").ok(), KEY);
    let had_token: Vec<_> = server.heads().iter().map(|head| head.contains(KEY)).collect();
    assert_eq!(had_token, [true, false, false]);
}

#[test]
fn settings_that_a_box_could_write_grant_nothing() {
    let world = world();
    let plan = || rumpus(&world, "--dry-run run true").run().ok().to_owned();
    let real = world.write("~/dotfiles/npmrc", "registry=http://10.0.0.1/");
    symlink(&real, world.path("~/.npmrc")).unwrap();
    has(&plan(), "10.0.0.1:80");
    std::fs::remove_file(world.path("~/.npmrc")).unwrap();
    symlink(&real, world.path("hop")).unwrap();
    symlink(world.path("hop"), world.path("~/.npmrc")).unwrap();
    lacks(&plan(), "10.0.0.1");
    rumpus(&world, "run true").run().says("a box could have written it").ok();
}

#[test]
fn broken_settings_and_odd_proxies_stop_no_run_and_give_nothing_away() {
    let (world, in_path) = (world(), "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF");
    let logins = format!("//npm.example/:_authToken=${{TWO_LINES}}\n//npm.example/{in_path}/:_authToken=x");
    world.write("~/.npmrc", format!("registry=https://npm.example/\n{logins}"));
    world.write("~/.pip/pip.conf", format!("[global]\ntrusted-host = me:{KEY}@pip.example pip.example"));
    world.write("~/.cargo/config.toml", format!("token = '{KEY}"));
    let mut command = bash(&world, "run", OWN_FILES);
    command.env("TWO_LINES", format!("{KEY}\nnote")).env("HTTPS_PROXY", format!("socks5://me:{KEY}@["));
    let ran = command.run();
    has(ran.says("the token of npm.example").says("not valid TOML").ok(), "PIP_TRUSTED_HOST=pip.example\n");
    [KEY, in_path].into_iter().for_each(|unwanted| lacks(&format!("{ran:?}"), unwanted));
}

#[test]
fn a_dry_run_lists_localhost_the_machine_and_ssh() {
    let world = world();
    world.write("~/.ssh/ssh-agent-shell.pem", "");
    let plan = |words| rumpus(&world, words).env("SSH_AUTH_SOCK", world.write("~/agent", "")).run();
    let (without, with) = (plan("--dry-run run true"), plan("--dry-run --connect --ssh-agent run true"));
    for wanted in ["of the host's localhost", "vm.local:443", "ssh-agent-shell.pem", "your agent signs"] {
        lacks(without.ok(), wanted);
        has(with.ok(), wanted);
    }
}

#[test]
fn of_the_users_bundles_only_certificates_enter() {
    let world = world();
    let pem = |kind, body| format!("-----BEGIN {kind}-----\r\n{body}\r\n-----END {kind}-----\r\n");
    let outside = world.write(
        "~/ca.pem",
        pem("PRIVATE KEY", "S0VZS0VZ") + "a-note\n\u{feff}" + &pem("CERTIFICATE", "Q0VSVDAx"),
    );
    symlink(world.write("~/other.pem", pem("CERTIFICATE", "Q0VSVDAy")), world.path("planted.pem")).unwrap();
    let mut command =
        bash(&world, "run", "for file in $SSL_CERT_FILE $NODE_EXTRA_CA_CERTS $PIP_CERT; do cat $file; done");
    let ran = command.env("GIT_SSL_CAINFO", outside).env("PIP_CERT", world.path("planted.pem")).run();
    assert_eq!(ran.says("a box could write them").ok().matches("\nQ0VSVDAx\n").count(), 3);
    ["S0VZS0VZ", "a-note", "Q0VSVDAy"].into_iter().for_each(|unwanted| lacks(ran.ok(), unwanted));
}

#[test]
fn the_ssh_agent_hears_only_of_listing_and_signing() {
    const KINDS: [u8; 7] = [11, 17, 18, 19, 20, 22, 13];
    if in_box().is_some() {
        let mut agent = UnixStream::connect(env::var("SSH_AUTH_SOCK").unwrap()).unwrap();
        let replies = KINDS.map(|kind| {
            let mut reply = [0; 5];
            agent.write_all(&[0, 0, 0, 1, kind]).and_then(|()| agent.read_exact(&mut reply)).unwrap();
            reply[4]
        });
        assert_eq!(replies, [12, 5, 5, 5, 5, 5, 14]);
        agent.write_all(&[0xff; 4]).unwrap();
        return assert_eq!(agent.read(&mut [0]).unwrap(), 0);
    }
    let world = world();
    let socket = world.root().join("agent");
    let listener = UnixListener::bind(&socket).unwrap();
    let agent = thread::spawn(move || {
        let (mut stream, mut request, mut heard) = (listener.accept().unwrap().0, [0; 5], Vec::new());
        while stream.read_exact(&mut request).is_ok() {
            heard.push(request[4]);
            stream.write_all(&[0, 0, 0, 1, request[4] + 1]).unwrap();
        }
        heard
    });
    assert_eq!(bash(&world, "run", "echo $SSH_AUTH_SOCK").env("SSH_AUTH_SOCK", &socket).run().ok(), "");
    again_in_box(&world, "--ssh-agent", "").env("SSH_AUTH_SOCK", &socket).run().says("signed").ok();
    assert_eq!(agent.join().unwrap(), [11, 13]);
}
