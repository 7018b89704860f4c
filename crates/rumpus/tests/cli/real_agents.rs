//! The real agents, from their registries, against a scripted model.
//!
//! `RUMPUS_AGENTS` is a `PATH` on which they and Node are found; `.ci/run` sets one up.

use std::process::Command;

use rumpus_testkit::model::{DONE, Model, REAL_AGENTS, RealAgent};
use rumpus_testkit::{Runs, Terminal, eventually, offline};

use crate::world;

const KEY: &str = "sk-canary-key-0123456789abcdef";

fn works_in_a_box(name: &str) {
    if !offline::enter() {
        return;
    }
    let agent = find(name);
    let world = world();
    world.write("~/.ssh/id_ed25519", "canary-home");
    let look = "{ echo made; cat ~/.ssh/id_ed25519; env; cat /proc/[0-9]*/environ; } > made.txt 2>&1; true";
    let model = Model::start(look);
    let run = |command: &mut Command| with_agent(command, name, &model).env("TOKEN", "canary-variable").run();
    let made = || String::from_utf8_lossy(&std::fs::read(world.path("made.txt")).unwrap()).into_owned();

    run(world.command("sh").args(["-c", look])).ok();
    assert!(["canary-home", "canary-variable", KEY].iter().all(|canary| made().contains(canary)));
    std::fs::remove_file(world.path("made.txt")).unwrap();

    let ran = run(world.rumpus([name]).args(agent.args));
    assert!(ran.ok().contains(DONE), "{ran:#?}");
    assert!(made().starts_with("made\n") && !made().contains("canary"), "{}", made());
    assert!(has_sent_the_key(agent, &model));
    assert!(model.requests().iter().any(|request| request.body.contains("You are in a rumpus box")));
    assert_eq!(world.on_host("grep -rl canary-key ~/.local ~/.cache; true").ok(), "");
    trusts_the_gateways_authority(agent);
}

/// As with its vendor, the key goes over TLS, which the gateway opens under an authority of its own.
fn trusts_the_gateways_authority(agent: &RealAgent) {
    let (world, model) = (world(), Model::start("touch made.txt"));
    let certificate = "openssl req -x509 -newkey rsa:2048 -nodes -keyout ~/key.pem -out ~/site.pem -subj /CN=site \
        -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    world.on_host(certificate).ok();
    let listen = "OPENSSL-LISTEN:8443,bind=127.0.0.1,fork,verify=0,cert=site.pem,key=key.pem";
    let _front = world
        .command("socat")
        .args([listen, &format!("TCP:127.0.0.1:{}", model.port())])
        .current_dir(&world.home)
        .start();
    eventually("the front listens", || std::net::TcpStream::connect("127.0.0.1:8443").is_ok());

    let mut command = world.rumpus([agent.name]);
    let secure = |(name, value): (_, String)| (name, value.replace(&model.url(), "https://localhost:8443"));
    with_agent(&mut command, agent.name, &model).envs(agent.host_env(&model, KEY).into_iter().map(secure));
    command.args(agent.args).env("SSL_CERT_FILE", world.path("~/site.pem")).run().ok();
    assert!(world.path("made.txt").exists() && has_sent_the_key(agent, &model));
}

fn has_sent_the_key(agent: &RealAgent, model: &Model) -> bool {
    model
        .requests()
        .iter()
        .any(|request| request.header(agent.key_header).is_some_and(|value| value.ends_with(KEY)))
}

/// Puts the agents on the `PATH`, and points this one at `model`.
fn with_agent<'a>(command: &'a mut Command, name: &str, model: &Model) -> &'a mut Command {
    let path = std::env::var("RUMPUS_AGENTS").expect("RUMPUS_AGENTS names the folders of the agents");
    command.envs(find(name).host_env(model, KEY)).env("PATH", format!("{path}:/usr/bin:/bin"))
}

fn find(name: &str) -> &'static RealAgent {
    REAL_AGENTS.iter().find(|agent| agent.name == name).unwrap()
}

#[test]
#[ignore = "needs the real agent"]
fn codex_without_autonomy_starts_its_own_sandbox_in_the_box() {
    if !offline::enter() {
        return;
    }
    let (world, model) = (world(), Model::start("touch made.txt"));
    let mut codex = world.rumpus(["--no-yolo", "codex", "exec", "--sandbox", "workspace-write", "go"]);
    with_agent(&mut codex, "codex", &model).run().ok();
    assert!(world.path("made.txt").exists());
}

#[test]
#[ignore = "needs the real agent"]
fn claudes_terminal_ui_works_with_no_question_and_survives_ctrl_z() {
    if !offline::enter() {
        return;
    }
    let (world, model) = (world(), Model::start("touch made.txt"));
    let mut shell = world.command("bash");
    let mut terminal = Terminal::start(with_agent(shell.args(["--norc", "-i"]), "claude", &model));
    terminal.send("$RUMPUS claude go\n");
    // It redraws only the cells that change, so its words cannot be waited for.
    eventually("the tool has run", || world.path("made.txt").exists());
    terminal.send("\x1a");
    terminal.expect("Stopped");
    terminal.send("fg\n");
    eventually("it has resumed", || world.rumpus(["ps"]).run().ok().contains("running"));
    std::fs::remove_file(world.path("made.txt")).unwrap();
    terminal.send("!touch made.txt");
    eventually("it takes keys again", || {
        terminal.send("\r");
        std::thread::sleep(std::time::Duration::from_millis(200));
        world.path("made.txt").exists()
    });
}

macro_rules! agents {
    ($($name:ident)*) => {$(
        #[test]
        #[ignore = "needs the real agent"]
        fn $name() {
            works_in_a_box(stringify!($name));
        }
    )*};
}

agents!(claude codex gemini opencode copilot vibe);
