use std::collections::BTreeMap;

use rumpus_error::Result;
use rumpus_toolset::{Agent, Context, Launch};
use serde_json::json;

use crate::{agent, context};

fn launch_with(name: &str, vars: &[(&str, &str)], context: Context<'_>) -> Result<Launch> {
    let host_env =
        &|name: &str| vars.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
    agent(name).launch(&Context { host_env, ..context })
}

fn secrets(launch: &Launch) -> Vec<String> {
    let each = launch.secrets.iter().flat_map(|secret| secret.endpoints.iter().map(|to| (&secret.name, to)));
    each.map(|(name, to)| format!("{name} {to}")).collect()
}

#[test]
fn no_key_reaches_a_launch_or_a_wrapper() {
    let host_env =
        &|name: &str| (name.ends_with("_KEY") || name.ends_with("_TOKEN")).then(|| "CANARY".into());
    for agent in Agent::all(&BTreeMap::new()).unwrap() {
        let launch = agent.launch(&Context { host_env, ..context() }).unwrap();
        assert_eq!(launch.secrets.is_empty(), agent.name == "n8n");
        assert!(!format!("{launch:?}{}", agent.wrapper(&launch)).contains("CANARY"), "{}", agent.name);
    }
}

#[test]
fn a_key_goes_to_the_vendor_or_else_to_the_base_url_alone() {
    let key = ("ANTHROPIC_API_KEY", "real");
    let vendor = launch_with("claude", &[key, ("ANTHROPIC_BASE_URL", " ")], context()).unwrap();
    assert_eq!(secrets(&vendor), ["ANTHROPIC_API_KEY api.anthropic.com"]);
    assert_eq!(vendor.grants, []);

    let url = ("ANTHROPIC_BASE_URL", "http://localhost:4000/v1");
    let local = launch_with("claude", &[key, url], context()).unwrap();
    assert_eq!(secrets(&local), ["ANTHROPIC_API_KEY http://localhost:4000"]);
    let keyless = launch_with("claude", &[url], context()).unwrap();
    assert_eq!(keyless.grants, ["http://localhost:4000".parse().unwrap()]);
    assert_eq!(keyless.env["ANTHROPIC_BASE_URL"], url.1);
}

#[test]
fn codex_gets_the_variables_that_it_ignores_in_forms_that_it_takes() {
    let vars = [("OPENAI_API_KEY", "real"), ("OPENAI_BASE_URL", "https://proxy.example.com/v1")];
    let launch = launch_with("codex", &vars, Context { yolo: false, ..context() }).unwrap();
    assert_eq!(launch.args, ["-c", "openai_base_url=https://proxy.example.com/v1"]);
    assert_eq!(launch.env["CODEX_API_KEY"], "placeholder-of-OPENAI_API_KEY");
    assert_eq!(secrets(&launch), ["OPENAI_API_KEY proxy.example.com"]);
    assert_eq!(launch.login_ports, [1455]);
}

#[test]
fn credentials_in_a_url_stay_outside() {
    let launch = |url| launch_with("codex", &[("OPENAI_BASE_URL", url)], context());
    let stripped = launch("https://me:CANARY@example.com/v1?api-version=2&api_key=CANARY#CANARY").unwrap();
    assert_eq!(stripped.env["OPENAI_BASE_URL"], "https://example.com/v1?api-version=2");
    assert!(stripped.notes.len() == 1 && !format!("{stripped:?}").contains("CANARY"));
    for url in ["https://me:12/CANARY@example.com", "https://example.com/sk-CANARY0123456789abc/v1", "CANARY"]
    {
        let error = launch(url).unwrap_err().to_string();
        assert!(error.contains("$OPENAI_BASE_URL") && !error.contains("CANARY"), "{error}");
    }
}

#[test]
fn vibes_providers_get_their_own_keys() {
    let providers = r#"[{"name": "mistral", "api_base": "http://me:CANARY@127.0.0.1:9/v1",
        "api_key_env_var": "MISTRAL_API_KEY", "extra_headers": {"x-pass": "CANARY"}}]"#;
    let launch =
        launch_with("vibe", &[("VIBE_PROVIDERS", providers), ("MISTRAL_API_KEY", "CANARY")], context());
    let launch = launch.unwrap();
    assert_eq!(secrets(&launch), ["MISTRAL_API_KEY http://127.0.0.1:9"]);
    assert!(launch.env["VIBE_PROVIDERS"].contains("http://127.0.0.1:9/v1"));
    assert!(!format!("{launch:?}").contains("CANARY"));
    for broken in ["{", "{}", "[1]"] {
        assert!(launch_with("vibe", &[("VIBE_PROVIDERS", broken)], context()).is_err());
    }
}

#[test]
fn a_general_github_token_is_copilots_last_resort() {
    let names = |vars: &[(&str, &str)], shell| {
        let launch = launch_with("copilot", vars, Context { shell, ..context() }).unwrap();
        Vec::from_iter(launch.secrets.into_iter().map(|secret| secret.name))
    };
    let general = ("GH_TOKEN", "real");
    assert_eq!(names(&[general, ("GITHUB_TOKEN", "real")], false), ["GH_TOKEN"]);
    assert!(names(&[general], true).is_empty());
    assert!(names(&[general, ("COPILOT_PROVIDER_BASE_URL", "http://localhost:1")], false).is_empty());
    assert_eq!(names(&[general, ("COPILOT_GITHUB_TOKEN", "real")], true), ["COPILOT_GITHUB_TOKEN"]);
}

#[test]
fn raw_adds_nothing() {
    let vars = [("OPENAI_API_KEY", "real"), ("OPENAI_BASE_URL", "http://localhost:1")];
    let launch = launch_with("codex", &vars, Context { raw: true, ..context() }).unwrap();
    assert!(launch.args.is_empty() && launch.env.is_empty() && launch.answers.is_empty());
    assert!(launch.secrets.is_empty() && launch.grants.is_empty() && launch.stand_in.is_none());
}

#[test]
fn the_project_is_trusted_only_with_autonomy() {
    let trust = json!({"projects": {"/src/my {project}": {"hasTrustDialogAccepted": true}}});
    for yolo in [true, false] {
        let launch = launch_with("claude", &[], Context { yolo, ..context() }).unwrap();
        assert_eq!(launch.answers.iter().any(|answer| answer.set == trust), yolo);
    }
}

#[test]
fn n8n_is_published_unless_it_is_only_available_in_a_shell() {
    assert_eq!(launch_with("n8n", &[], context()).unwrap().publish, [5678]);
    assert!(launch_with("n8n", &[], Context { shell: true, ..context() }).unwrap().publish.is_empty());
}
