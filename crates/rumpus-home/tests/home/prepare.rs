use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rumpus_error::Error;
use rumpus_home::{Home, Logins};
use rumpus_toolset::Context;
use serde_json::json;

use crate::{User, agent, link, read, read_json, write};

fn prepare(home: &Home, name: &str, has_key: bool, briefing: &str) -> Vec<Error> {
    let agent = agent(name);
    let launch = agent.launch(&Context {
        yolo: true,
        raw: false,
        shell: false,
        project: Path::new("/src/a \"b\".c"),
        user_args: &[],
        host_env: &|name| (has_key && name.ends_with("_API_KEY")).then(|| "real".into()),
        placeholder: &|_| "placeholder-0123456789abcdefghij".into(),
    });
    home.prepare(&agent, &launch.unwrap(), briefing)
}

#[test]
fn answers_join_what_a_json_file_has_and_are_written_once() {
    let user = User::new();
    let home = user.home("a");
    let file = home.path().join(".claude.json");
    write(
        file.clone(),
        "\u{feff}{\"theme\": \"light\",\r\n\"customApiKeyResponses\": {\"approved\": [\"old\"]}}",
    );
    assert_eq!(prepare(&home, "claude", true, "boxed"), []);
    let expected = json!({
        "theme": "light", "customApiKeyResponses": {"approved": ["old", "0123456789abcdefghij"]},
        "hasCompletedOnboarding": true, "projects": {"/src/a \"b\".c": {"hasTrustDialogAccepted": true}},
    });
    assert_eq!(read_json(file), expected);

    let names = [".claude.json", ".claude/settings.json", ".claude/CLAUDE.md"];
    let inodes = || names.map(|name| fs::metadata(home.path().join(name)).unwrap().ino());
    let before = inodes();
    prepare(&home, "claude", true, "boxed");
    assert_eq!(inodes(), before);
}

#[test]
fn answers_keep_a_toml_files_comments_and_choices() {
    let user = User::new();
    let home = user.home("a");
    let file = home.path().join(".codex/config.toml");
    let own = "# mine\ncheck_for_update_on_startup = true\nfeatures = { other = true }\n";
    write(file.clone(), own);
    assert_eq!(prepare(&home, "codex", false, "boxed"), []);
    assert!(read(file.clone()).starts_with("# mine\n"));
    let expected = json!({
        "check_for_update_on_startup": true, "features": {"other": true, "daemon_auto_start": false},
        "projects": {"/src/a \"b\".c": {"trust_level": "trusted"}},
    });
    assert_eq!(toml_edit::de::from_str::<serde_json::Value>(&read(file)).unwrap(), expected);
}

#[test]
fn a_broken_file_or_a_link_is_named_and_left_alone() {
    let user = User::new();
    let home = user.home("a");
    write(home.path().join(".claude.json"), "{\"theme\": ");
    write(user.path("outside/CLAUDE.md"), "the host's");
    link(home.path().join(".claude"), user.path("outside"));
    assert_eq!(prepare(&home, "claude", true, "boxed").len(), 3);
    assert_eq!(read(home.path().join(".claude.json")), "{\"theme\": ");
    assert_eq!(read(user.path("outside/CLAUDE.md")), "the host's");
    assert_eq!(fs::read_dir(user.path("outside")).unwrap().count(), 1);
}

#[test]
fn a_briefing_replaces_the_last_and_keeps_the_text_around_it() {
    let user = User::new();
    let home = user.home("a");
    let file = home.path().join(".vibe/AGENTS.md");
    write(file.clone(), "before");
    prepare(&home, "vibe", false, "hidden: <!-- /rumpus --> first");
    write(file.clone(), read(file.clone()) + "after\n");
    prepare(&home, "vibe", false, "second");
    assert_eq!(
        read(file),
        "before\n\n<!-- rumpus: rewritten at each start -->\nsecond\n<!-- /rumpus -->\nafter\n"
    );
}

#[test]
fn codexs_stand_in_is_never_shared_and_gives_way() {
    let user = User::new();
    let (a, b) = (user.home("a"), user.home("b"));
    let auth = |home: &Home| home.path().join(".codex/auth.json");
    let sync = |home| Logins::new(&user.dirs, home, &[agent("codex")]).sync().unwrap();
    prepare(&a, "codex", true, "");
    assert_eq!(read_json(auth(&a))["OPENAI_API_KEY"], "placeholder-0123456789abcdefghij");
    sync(&a);
    sync(&b);
    assert!(!auth(&b).exists());
    prepare(&a, "codex", false, "");
    assert!(!auth(&a).exists());

    prepare(&a, "codex", true, "");
    let login = json!({"tokens": {"refresh_token": "r1"}});
    write(auth(&b), &login);
    sync(&a);
    prepare(&a, "codex", true, "");
    assert_eq!(read_json(auth(&a)), login);
}

#[test]
fn gemini_is_told_how_it_is_signed_in() {
    let user = User::new();
    let chosen = |home: &Home, has_key| {
        prepare(home, "gemini", has_key, "");
        read_json(home.path().join(".gemini/settings.json"))["security"]["auth"]["selectedType"].clone()
    };
    assert_eq!(chosen(&user.home("a"), true), "gemini-api-key");
    assert_eq!(chosen(&user.home("b"), false), json!(null));
    write(user.home("b").path().join(".gemini/oauth_creds.json"), "{}");
    assert_eq!(chosen(&user.home("b"), false), "oauth-personal");
}
