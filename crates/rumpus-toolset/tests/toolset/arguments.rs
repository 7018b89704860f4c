use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output};

use rumpus_config::CustomAgent;
use rumpus_toolset::{Agent, Context};

use crate::{agent, context};

/// The agent, what the user typed, and what the program gets.
const CASES: &[(&str, &str, &str)] = &[
    ("claude", "", "--dangerously-skip-permissions"),
    ("claude", "-p fix logs", "--dangerously-skip-permissions -p fix logs"),
    ("claude", "mcp list", "mcp list"),
    ("claude", "--name mcp", "--dangerously-skip-permissions --name mcp"),
    ("claude", "--permission-mode=plan", "--permission-mode=plan"),
    ("claude", "-- --permission-mode", "--dangerously-skip-permissions -- --permission-mode"),
    ("codex", "exec go", "--dangerously-bypass-approvals-and-sandbox exec go"),
    ("codex", "exec --yolo go", "exec --yolo go"),
    ("codex", "-a never", "-a never"),
    ("gemini", "-p mcp", "--yolo --skip-trust -p mcp"),
    ("gemini", "--approval-mode plan", "--skip-trust --approval-mode plan"),
    ("gemini", "mcp list", "mcp list"),
    ("opencode", "folder", "--auto=true folder"),
    ("opencode", "run models", "run --auto=true models"),
    ("opencode", "--log-level INFO --pure run go", "--log-level INFO --pure run --auto=true go"),
    ("opencode", "--print-logs acp", "--print-logs acp"),
    ("kiro", "", "chat --trust-all-tools"),
    ("kiro", "chat go", "chat --trust-all-tools go"),
    ("kiro", "--trust-tools=read", "chat --trust-tools=read"),
    ("kiro", "--version", "--version"),
    ("n8n", "start", "start"),
];

fn words(line: &str) -> Vec<OsString> {
    line.split_whitespace().map(Into::into).collect()
}

fn placed(agent: &Agent, user_args: &[OsString]) -> Vec<OsString> {
    agent.launch(&Context { user_args, ..context() }).unwrap().args
}

#[test]
fn flags_go_where_the_agent_takes_them_and_only_once() {
    for (name, typed, expected) in CASES {
        assert_eq!(placed(&agent(name), &words(typed)), words(expected), "{name} {typed}");
        assert_eq!(placed(&agent(name), &words(expected)), words(expected), "{name} {typed}, twice");
    }
}

fn executable(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    // Written by another process, since a descriptor open in this one could make a sibling test's exec fail.
    let write = Command::new("/bin/sh").args(["-c", r#"printf %s "$1" > "$0""#]).arg(path).arg(text).status();
    assert!(write.unwrap().success());
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn run_wrapper(agent: &Agent, args: &[OsString], installed: bool) -> Output {
    let scratch = tempfile::tempdir().unwrap();
    let (ours, real) = (scratch.path().join("ours"), scratch.path().join("real [one]"));
    let launch = agent.launch(&context()).unwrap();
    executable(&ours.join(&launch.program), &agent.wrapper(&launch));
    if installed {
        executable(&real.join(&launch.program), "#!/bin/sh\nfor arg do printf '%s\\0' \"$arg\"; done");
    }
    let path = std::env::join_paths([&ours, &ours, &real]).unwrap();
    Command::new(ours.join(&launch.program)).args(args).env_clear().env("PATH", path).output().unwrap()
}

#[test]
fn the_wrapper_gives_the_same_bytes_as_a_launch() {
    let awkward = ["", "a b\n", "it's \"$(false)\" `false` \\", "*", "${1}"].map(OsString::from);
    let awkward = [&awkward[..], &awkward, &[OsString::from_vec(vec![0xff])]].concat();
    let entry = CustomAgent {
        command: vec!["mine".into(), "it's $HOME".into()],
        yolo_args: vec!["--go".into(), "a 'b'".into()],
        ..CustomAgent::default()
    };
    let custom = BTreeMap::from([("mine".into(), entry)]);
    for (name, typed, _) in CASES.iter().chain(&[("mine", "x", ""), ("mine", "--go", "")]) {
        let agent = Agent::find(name, &custom).unwrap();
        for args in [words(typed), [words(typed), awkward.clone()].concat()] {
            let expected =
                placed(&agent, &args).into_iter().flat_map(|arg| [arg.into_vec(), vec![0]].concat());
            assert_eq!(run_wrapper(&agent, &args, true).stdout, Vec::from_iter(expected), "{name} {args:?}");
        }
    }
}

#[test]
fn the_wrapper_says_how_to_install_a_missing_agent() {
    let output = run_wrapper(&agent("codex"), &[], false);
    assert_eq!(output.status.code(), Some(127));
    assert_eq!(output.stderr, b"error: codex is not installed\n  hint: npm install -g @openai/codex\n");
}
