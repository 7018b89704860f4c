use std::collections::BTreeMap;

use rumpus_config::CustomAgent;
use rumpus_toolset::{Agent, Context, builtin_names, is_builtin, skills_paths};

use crate::{agent, context};

#[test]
fn every_file_parses_and_launches() {
    let agents = Agent::all(&BTreeMap::new()).unwrap();
    let names: Vec<_> = agents.iter().flat_map(Agent::names).collect();
    assert_eq!(names, Vec::from_iter(builtin_names()));
    for name in
        ["claude", "codex", "gemini", "copilot", "opencode", "antigravity", "agy", "kiro", "vibe", "n8n"]
    {
        assert!(is_builtin(name), "{name}");
    }
    for agent in &agents {
        assert!(!agent.launch(&context()).unwrap().install_hint.is_empty(), "{}", agent.name);
        assert!(agent.skills.iter().all(|path| skills_paths().contains(&path.as_str())));
    }
    assert_eq!(agent("agy").name, "antigravity");
}

#[test]
fn an_unknown_name_earns_the_nearest_or_the_list() {
    let hints = |name| Agent::find(name, &BTreeMap::new()).unwrap_err().hints;
    assert_eq!(hints("Cluade"), ["did you mean `claude`?"]);
    assert_eq!(hints("python")[1], "to start any other program, use `rumpus run python`");
}

#[test]
fn a_custom_agent_has_its_flags_keys_and_hosts() {
    let entry = CustomAgent {
        command: vec!["my-agent".into(), "--fast".into()],
        yolo_args: vec!["--allow={all}".into()],
        secrets: vec!["MY_KEY".into(), "UNSET_KEY".into()],
        hosts: vec!["api.example.com".parse().unwrap()],
    };
    let mine = Agent::find("mine", &BTreeMap::from([("mine".into(), entry)])).unwrap();
    let host_env = &|name: &str| (name == "MY_KEY").then(|| "real".to_owned());
    let launch = mine.launch(&Context { host_env, user_args: &["go".into()], ..context() }).unwrap();
    assert_eq!(launch.program, "my-agent");
    assert_eq!(launch.args, ["--fast", "--allow={all}", "go"]);
    assert_eq!(launch.env, BTreeMap::from([("MY_KEY".into(), "placeholder-of-MY_KEY".into())]));
    assert_eq!(launch.secrets[0].endpoints, ["api.example.com".parse().unwrap()]);
    assert_eq!(mine.launch(&Context { yolo: false, ..context() }).unwrap().args, ["--fast"]);
}

#[test]
fn a_custom_entry_changes_only_what_it_names() {
    let with = |name: &str, command: &[&str]| {
        let entry =
            CustomAgent { command: command.iter().map(|&word| word.into()).collect(), ..Default::default() };
        Agent::find(name, &BTreeMap::from([(name.into(), entry)])).unwrap().launch(&context())
    };
    assert_eq!(with("copilot", &["npx", "copilot"]).unwrap().args, ["copilot", "--yolo"]);
    assert_eq!(with("copilot", &["copilot", "--yolo"]).unwrap().args, ["--yolo"]);
    assert_eq!(with("copilot", &[]).unwrap().program, "copilot");
    assert_eq!(with("mine", &[]).unwrap_err().message, "the agent `mine` has no command");
}
