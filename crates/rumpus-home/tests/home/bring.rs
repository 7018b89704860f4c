use rumpus_config::Policy;
use rumpus_home::{Brought, Home, Scope, has_own_instructions};
use serde_json::json;

use crate::{User, agent, link, read, read_json, write};

fn bring(user: &User, home: &Home, name: &str, scope: Scope) -> Brought {
    home.bring(&agent(name), scope, &Policy::defaults(&user.dirs)).unwrap()
}

fn token() -> String {
    format!("ghp_{}", "a1B2c3".repeat(6))
}

#[test]
fn a_file_is_copied_only_when_the_hosts_has_changed() {
    let user = User::new();
    let home = user.home("a");
    let copy = home.path().join(".claude/CLAUDE.md");
    write(user.path(".claude/settings.json"), "{}");
    assert!(!has_own_instructions(&agent("claude"), &user.dirs.home));
    write(user.path(".claude/CLAUDE.md"), "one");
    assert!(has_own_instructions(&agent("claude"), &user.dirs.home));
    assert_eq!(bring(&user, &home, "claude", Scope::Instructions).copied, [user.path(".claude/CLAUDE.md")]);

    write(copy.clone(), "edited in the box");
    assert!(bring(&user, &home, "claude", Scope::Instructions).copied.is_empty());
    assert_eq!(read(copy.clone()), "edited in the box");
    assert_eq!(read(user.path(".claude/CLAUDE.md")), "one");

    write(user.path(".claude/CLAUDE.md"), "one, two");
    bring(&user, &home, "claude", Scope::Instructions);
    assert_eq!(read(copy.with_added_extension("replaced")), "edited in the box");
    assert_eq!(read(copy.clone()), "one, two");

    Home::reset(&user.dirs, &user.project("a")).unwrap();
    bring(&user, &user.home("a"), "claude", Scope::Instructions);
    assert_eq!(read(copy), "one, two");
}

#[test]
fn no_token_is_copied_and_each_omission_is_named() {
    let user = User::new();
    let home = user.home("a");
    write(user.path(".claude/settings.json"), json!({"model": "large", "env": {"A": "b"}, "note": token()}));
    write(user.path(".claude/keybindings.json"), "{ not json");
    write(user.path(".claude/commands/deploy.md"), format!("Use {}.", token()));
    write(user.path(".claude/hooks/.env"), "A=b");
    write(user.path(".claude/.credentials.json"), "{}");
    link(user.path(".claude/commands/login.md"), "../.credentials.json");

    let brought = bring(&user, &home, "claude", Scope::Settings);
    assert_eq!(brought.copied, [user.path(".claude/settings.json")]);
    assert_eq!(read_json(home.path().join(".claude/settings.json")), json!({"model": "large"}));
    let told = format!("{:?}", brought.left_out);
    for name in ["`env`", "`note`", "keybindings.json", "deploy.md", "hooks/.env", "login.md"] {
        assert!(told.contains(name), "{name} in {told}");
    }
    assert!(!told.contains(&token()));
}

#[test]
fn toml_settings_lose_comments_secrets_and_other_projects() {
    let user = User::new();
    let home = user.home("a");
    let config =
        "model = 'large'\n[projects.'/src/other']\na = 1\n[mcp_servers.x]\ncommand = 'x'\nenv = { A = 'b' }";
    write(user.path(".codex/config.toml"), format!("# {}\n{config}", token()));
    bring(&user, &home, "codex", Scope::Settings);
    let copy = read(home.path().join(".codex/config.toml"));
    assert_eq!(copy, "model = \"large\"\n\n[mcp_servers.x]\ncommand = \"x\"\n");
}

#[test]
fn links_are_followed_but_never_through_what_a_box_can_write() {
    let user = User::new();
    let home = user.home("a");
    write(user.path("dotfiles/commands/good.md"), "good");
    write(user.path("private.md"), "private");
    write(user.path("a/inside.md"), "planted");
    link(user.path("a/way-out"), "../private.md");
    link(user.home("b").path().join("way-out"), user.path("private.md"));
    link(user.path(".claude/commands"), "../dotfiles/commands");
    link(user.path("dotfiles/commands/into.md"), "../../a/inside.md");
    link(user.path("dotfiles/commands/through.md"), user.path("a/way-out"));
    link(user.path("dotfiles/commands/other-home.md"), user.home("b").path().join("way-out"));
    link(user.path("dotfiles/commands/self.md"), "self.md");

    let brought = bring(&user, &home, "claude", Scope::Instructions);
    assert_eq!(brought.copied, [user.path(".claude/commands/good.md")]);
    assert_eq!(brought.left_out.len(), 4);
    assert_eq!(bring(&user, &home, "claude", Scope::Instructions).left_out, []);
}

#[test]
fn a_link_in_the_home_is_not_written_through() {
    let user = User::new();
    let home = user.home("a");
    write(user.path(".claude/commands/x.md"), "x");
    write(user.path("outside/x.md"), "the host's");
    link(home.path().join(".claude/commands"), user.path("outside"));
    assert_eq!(bring(&user, &home, "claude", Scope::Instructions).left_out.len(), 1);
    assert_eq!(read(user.path("outside/x.md")), "the host's");
}

#[test]
fn skills_are_shared_and_never_replace_the_users() {
    let user = User::new();
    let shared = Policy::defaults(&user.dirs).skills_dir;
    write(shared.join("taken/SKILL.md"), "mine");
    let names = ["taken/SKILL.md", "taken/more.md", "new/SKILL.md", "edited/SKILL.md"];
    let save_all = |text| names.map(|name| write(user.path(".claude/skills").join(name), text));
    save_all("one");
    bring(&user, &user.home("a"), "claude", Scope::Instructions);
    write(shared.join("edited/SKILL.md"), "mine");
    save_all("one, two");
    bring(&user, &user.home("b"), "claude", Scope::Instructions);
    assert_eq!(names.map(|name| read(shared.join(name))), ["mine", "", "one, two", "mine"]);
}

#[test]
fn a_skills_folder_that_the_hosts_agents_read_is_not_written() {
    let user = User::new();
    write(user.path(".claude/skills/x/SKILL.md"), "x");
    let policy = Policy { skills_dir: user.path(".agents/skills"), ..Policy::defaults(&user.dirs) };
    user.home("a").bring(&agent("claude"), Scope::Instructions, &policy).unwrap();
    assert!(!user.path(".agents").exists());
}
