//! Settings and trust, and the commands that show them.

use rumpus_testkit::{Runs, Terminal};

use crate::world;

#[test]
fn a_mount_that_the_box_adds_waits_for_trust() {
    let world = world();
    world.write("~/.ssh/key", "canary");
    world.in_box("echo 'mounts = [\"~/.ssh:/stolen\"]' > .rumpus.toml").ok();
    world.in_box("cat /stolen/key").says("mounts in .rumpus.toml").says("rumpus trust").fails(1);

    let unasked = world.rumpus(["trust"]).run();
    assert!(unasked.fails(125).contains("--yes") && unasked.stdout.contains("/stolen"));
    world.rumpus(["trust", "--yes"]).run().ok();
    assert_eq!(world.in_box("cat /stolen/key; sed -i s/stolen/other/ .rumpus.toml").ok(), "canary");
    world.in_box("cat /other/key").fails(1);
}

#[test]
fn a_narrowing_key_applies_at_once_and_only_the_user_can_lift_it() {
    let world = world();
    world.write("notes", "canary");
    world.write(".rumpus.toml", "hide = [\"notes\"]");
    world.in_box("! grep canary notes && rm .rumpus.toml").says("rumpus trust").ok();
    world.in_box("! grep canary notes").says("rumpus trust").ok();
    world.rumpus(["trust", "--yes"]).run().ok();
    assert_eq!(world.in_box("cat notes").ok(), "canary");
}

#[test]
fn a_misspelt_key_names_its_line_and_the_right_spelling() {
    let world = world();
    world.write(".rumpus.toml", "\u{feff}yolo = false\r\n\r\n[network]\r\nmdoe = \"none\"\r\n");
    world.in_box("true").says(".rumpus.toml:4").says("mode").fails(125);
    world.rumpus(["--memory", "lots", "run", "true"]).run().says("from: --memory").fails(125);
}

#[test]
fn config_shows_each_value_with_its_origin() {
    let world = world();
    world.configure("[limits]\nmemory = \"4g\"");
    let shown = world.rumpus(["config", "--no-network"]).run();
    let line = |key| shown.ok().lines().find(|line| line.starts_with(key)).unwrap();
    assert!(
        line("limits.memory").ends_with("config.toml:2")
            && line("network.mode = \"none\"").ends_with("--no-network")
    );
    let json: serde_json::Value =
        serde_json::from_str(world.rumpus(["config", "--json"]).run().ok()).unwrap();
    assert_eq!(json["project"], world.project.to_str().unwrap());
}

#[test]
fn a_dry_run_shows_the_plan_and_no_secret_and_starts_nothing() {
    let world = world();
    world.write(".env", "");
    let options = ["--dry-run", "--env", "PASSED", "--secret", "KEY=api.example.com"];
    let ran = world.boxed(&options, "touch ran").env("PASSED", "canary").env("KEY", "canary-key").run();
    for expected in ["sh -c 'touch ran'", "hidden", "PASSED", "api.example.com"] {
        assert!(ran.ok().contains(expected), "{expected} in {}", ran.stdout);
    }
    assert!(
        !ran.stdout.contains("canary")
            && !world.path("ran").exists()
            && !world.path("~/.local/state").exists()
    );
}

#[test]
fn real_values_enter_only_on_purpose_and_are_named() {
    let world = world();
    world.configure("passthrough_vars = [\"PROFILE\"]\n[environment]\nDEBUG = \"1\"");
    let ran = world
        .boxed(&["--env", "GIVEN=a=b"], "echo $PROFILE $DEBUG $GIVEN $OTHER")
        .env("PROFILE", "dev")
        .env("OTHER", "x")
        .run();
    assert_eq!(ran.says("PROFILE, GIVEN").ok(), "dev 1 a=b");
}

#[test]
fn setup_saves_its_answers_and_keeps_the_rest_of_the_file() {
    let world = world();
    world.configure("# mine\nhide = [\"x\"]\n");
    world.rumpus(["setup"]).run().says("needs a terminal").fails(125);
    let mut terminal = Terminal::start(&world.rumpus(["setup"]));
    terminal.send("codx\ncodex\nallowlist\n\nn\ny\n\n");
    terminal.expect("did you mean `codex`?");
    assert_eq!(terminal.wait(), Some(0));
    let saved = world.read("~/.config/rumpus/config.toml");
    for line in [
        "# mine",
        "hide = [\"x\"]",
        "agent = \"codex\"",
        "mode = \"allowlist\"",
        "bring_instructions = false",
        "git_config = true",
    ] {
        assert!(saved.contains(line), "{line} in {saved}");
    }
}

#[test]
fn completions_offer_agents_and_options() {
    let world = world();
    let complete = |words: &str, at| {
        let script = format!(
            "source <(\"$RUMPUS\" completions bash); COMP_WORDS=({words}); COMP_CWORD={at}; _rumpus rumpus \"${{COMP_WORDS[{at}]}}\"; echo $COMPREPLY"
        );
        world.command("bash").args(["-c", &script]).run().ok().to_owned()
    };
    assert_eq!(complete("rumpus cla", 1), "claude");
    assert_eq!(complete("rumpus run --readonly", 2), "--readonly-project");
    assert_eq!(world.rumpus(["version"]).run().ok(), concat!("rumpus ", env!("CARGO_PKG_VERSION")));
}
