//! The real agents, from their registries, against a scripted model.
//!
//! `RUMPUS_AGENTS` is a `PATH` on which they and Node are found; `.ci/install-agents` makes one. Left
//! alone they call their vendors, so each test runs itself again in a network that has only loopback.

use std::process::Command;

use rumpus_testkit::Runs;
use rumpus_testkit::model::{DONE, Model, REAL_AGENTS};

use crate::world;

const KEY: &str = "sk-canary-key-0123456789abcdef";

fn works_in_a_box(name: &str) {
    if std::env::var_os("RUMPUS_OFFLINE").is_none() {
        let mut again = Command::new("unshare");
        again.args([
            "--net",
            "--map-current-user",
            "--keep-caps",
            "sh",
            "-c",
            "ip link set lo up && exec \"$@\"",
            "sh",
        ]);
        again.arg(std::env::current_exe().unwrap()).args([
            "--ignored",
            "--exact",
            &format!("real_agents::{name}"),
        ]);
        return assert!(again.env("RUMPUS_OFFLINE", "1").run().ok().contains("1 passed"));
    }
    let agent = REAL_AGENTS.iter().find(|agent| agent.name == name).unwrap();
    let world = world();
    world.write("~/.ssh/id_ed25519", "canary-home");
    let look = "{ echo made; cat ~/.ssh/id_ed25519; env; cat /proc/[0-9]*/environ; } > made.txt 2>&1; true";
    let model = Model::start(look);
    let path = std::env::var("RUMPUS_AGENTS").expect("RUMPUS_AGENTS names the folders of the agents");
    let run = |command: &mut Command| {
        command
            .envs(agent.host_env(&model, KEY))
            .env("TOKEN", "canary-variable")
            .env("PATH", format!("{path}:/usr/bin:/bin"))
            .run()
    };
    let made = || String::from_utf8_lossy(&std::fs::read(world.path("made.txt")).unwrap()).into_owned();

    run(world.command("sh").args(["-c", look])).ok();
    assert!(["canary-home", "canary-variable", KEY].iter().all(|canary| made().contains(canary)));
    std::fs::remove_file(world.path("made.txt")).unwrap();

    let ran = run(world.rumpus([name]).args(agent.args));
    assert!(ran.ok().contains(DONE), "{ran:#?}");
    assert!(made().starts_with("made\n") && !made().contains("canary"), "{}", made());
    let requests = model.requests();
    assert!(
        requests
            .iter()
            .any(|request| request.header(agent.key_header).is_some_and(|value| value.ends_with(KEY)))
    );
    assert!(requests.iter().any(|request| request.body.contains("You are in a rumpus box")));
    assert_eq!(world.on_host("grep -rl canary-key ~/.local ~/.cache; true").ok(), "");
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
