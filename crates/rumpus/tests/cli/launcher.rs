//! What an agent is started with. Scripts stand in for the agents here; `real_agents` runs the real ones.

use rumpus_testkit::{Runs, Terminal, World};

const KEY: &str = "sk-ant-api03-canary-0123456789";
const YOLO: &str = "--dangerously-skip-permissions";

/// A world whose `claude` prints whether it is in a box, and its arguments.
fn world() -> World {
    let world = crate::world();
    world.script(
        "~/.local/bin/claude",
        "echo ${RUMPUS_BOX:+boxed} \"$@\"; echo \"key=$ANTHROPIC_API_KEY\" >&2",
    );
    world
}

#[test]
fn an_agent_gets_its_autonomy_flag_its_arguments_and_a_placeholder() {
    let world = world();
    for command in [
        &["claude"][..],
        &["run", "claude"],
        &["--agent", "claude", "--"],
        &["shell", "-c", "claude \"$@\"", "-"],
    ] {
        let ran = world.rumpus(command).args(["-p", "a  b", "--help"]).env("ANTHROPIC_API_KEY", KEY).run();
        assert_eq!(ran.says("key=sk-ant-").ok(), format!("boxed {YOLO} -p a  b --help"));
        assert!(!ran.stderr.contains("canary"));
    }
    assert_eq!(world.boxed(&[], "echo $ANTHROPIC_API_KEY").env("ANTHROPIC_API_KEY", KEY).run().ok(), "");
}

#[test]
fn autonomy_is_off_when_asked_and_outside_trusted_dirs() {
    let world = world();
    for command in
        [&["--no-yolo", "claude"][..], &["claude", "---safe"], &["shell", "--no-yolo", "-c", "claude"]]
    {
        assert_eq!(world.rumpus(command).run().ok(), "boxed");
    }
    let raw = world.rumpus(["claude", "---raw"]).env("ANTHROPIC_API_KEY", KEY).run();
    assert_eq!((raw.ok(), raw.stderr.as_str()), ("boxed", "key=\n"));
    world.configure("trusted_dirs = [\"~/elsewhere\"]");
    assert_eq!(world.rumpus(["claude"]).run().says("trusted_dirs").ok(), "boxed");
    world.configure("trusted_dirs = [\"~/src\"]");
    assert_eq!(world.rumpus(["claude"]).run().ok(), format!("boxed {YOLO}"));
}

#[test]
fn a_bare_rumpus_starts_the_configured_agent_or_a_shell() {
    let world = world();
    assert_eq!(world.on_host("echo 'echo $0' | \"$RUMPUS\"").ok(), "/bin/bash");
    world.configure("agent = \"mine\"\n[agents.mine]\ncommand = [\"echo\", \"--fast\"]");
    assert_eq!(world.rumpus(["--", "go"]).run().ok(), "--fast go");
}

#[test]
fn a_missing_or_misspelt_agent_gets_a_hint() {
    let world = world();
    world.rumpus(["kiro"]).run().says("cannot run kiro-cli").says("hint: ").fails(127);
    world.rumpus(["cluade"]).run().says("did you mean `claude`?").fails(125);
}

#[test]
fn the_agent_is_told_about_its_box() {
    let world = world();
    world.write(".env", "KEY=1");
    world.rumpus(["--no-network", "claude"]).run().ok();
    let briefing = world.in_box("cat ~/.claude/CLAUDE.md").stdout;
    assert!(
        ["There is no network", ".env", "rumpus --reveal", "rumpus allow"]
            .iter()
            .all(|text| briefing.contains(text)),
        "{briefing}"
    );
}

#[test]
fn shims_make_the_plain_name_start_boxed_and_leave_no_trace() {
    let world = world();
    let start_up = "# mine\r\nalias l=ls\n";
    world.write("~/.bashrc", start_up);
    world.write("~/work/other/file", "seen");
    world.configure("trusted_dirs = [\"~/src\", \"~/work\"]");
    let typed = |line: &str| world.on_host(&format!(". ~/.bashrc; {line}"));
    assert_eq!(typed("claude").ok(), "");

    (0..2).for_each(|_| _ = world.rumpus(["shims", "install"]).run().ok());
    assert_eq!(world.read("~/.bashrc").lines().count(), 3);
    assert_eq!(typed("claude ps --mount x").ok(), format!("boxed {YOLO} ps --mount x"));
    assert_eq!(typed("claude ---safe a --- ---sh").ok(), "boxed a ---sh");
    assert_eq!(typed("claude ---all ---sh -c 'cat ~/work/other/file'").ok(), "seen");
    assert!(typed("claude ---agent=codex ---dry-run").ok().contains("codex --dangerously-bypass"));
    assert!(typed("claude ---help").ok().contains("three dashes"));

    world.rumpus(["shims", "remove"]).run().ok();
    assert_eq!(world.read("~/.bashrc"), start_up);
    assert_eq!(typed("claude").ok(), "");
}

#[test]
fn the_users_settings_come_along_one_way_and_without_tokens() {
    let world = world();
    let settings = format!(r#"{{"model": "mine", "env": {{"ANTHROPIC_API_KEY": "{KEY}"}}}}"#);
    world.write("~/.claude/settings.json", &settings);
    world.write("~/.claude/.credentials.json", KEY);
    world.on_host("git config --global alias.hi '!echo hi' && git config --global github.token canary").ok();

    for (project, options) in [("one", &["--claude-config", "claude"][..]), ("two", &["claude"])] {
        world.rumpus(["--project", project]).args(options).run().ok();
        let script = "grep -c mine ~/.claude/settings.json; git hi; grep -rl canary ~ /run/rumpus; echo '{}' > ~/.claude/settings.json";
        assert_eq!(world.boxed(&["--project", project, "--git-config"], script).run().ok(), "1\nhi");
        world.rumpus(["claude", "---link"]).run().ok();
    }
    world.rumpus(["claude", "---unlink"]).run().ok();
    world.rumpus(["claude"]).run().ok();
    world.in_box("! grep -q mine ~/.claude/settings.json && ! git hi").ok();
    assert_eq!(world.read("~/.claude/settings.json"), settings);
}

#[test]
fn the_first_interactive_run_offers_to_bring_instructions() {
    let world = world();
    world.write("~/.claude/CLAUDE.md", "Be brief.\n");
    world.write("~/.claude/skills/review/SKILL.md", "Review.\n");
    world.rumpus(["claude"]).run().ok();
    world.in_box("! grep -q brief ~/.claude/CLAUDE.md").ok();

    let mut terminal = Terminal::start(&world.rumpus(["claude"]));
    terminal.expect("skills into boxes? [Y/n]");
    terminal.send("\n");
    assert_eq!(terminal.wait(), Some(0));
    world.in_box("grep -q 'Be brief' ~/.claude/CLAUDE.md && test -e ~/.agents/skills/review/SKILL.md").ok();
    assert!(!Terminal::start(&world.rumpus(["claude"])).expect("boxed").contains("[Y/n]"));
}
