//! What the user's own settings make git run stays as the box left it, and the report names it once.

use super::{WORDS, marks, prepared};

const COMMIT: &str = "git commit -q --allow-empty -m host";

#[track_caller]
fn is_named(setup: &str, plant: &str, trigger: &str, path: &str) {
    let world = prepared(setup);
    assert!(!marks(&world, trigger), "{setup}");
    assert_eq!(world.in_box("true").stderr, "", "{setup}");
    let ran = world.in_box(&format!("{WORDS}{plant}"));
    let names = |line: &&str| line.split_whitespace().take(2).eq(["review", path]);
    assert_eq!(ran.stderr.lines().filter(names).count(), 1, "{setup}: {ran:#?}");
    assert!(marks(&world, trigger), "{setup}");
}

#[test]
fn a_hooks_folder_is_named_however_git_comes_to_it() {
    for (setup, hook) in [
        ("git config core.hooksPath h", "h/pre-commit"),
        (
            "git config core.hooksPath node_modules/h; echo node_modules >> .gitignore",
            "node_modules/h/pre-commit",
        ),
        (r#"git config core.hooksPath "~${PWD#$HOME}/h""#, "h/pre-commit"),
        ("git config -f more core.hooksPath h; git config include.path ../more", "h/pre-commit"),
        ("git config --global core.hooksPath .git/mine", ".git/mine/pre-commit"),
        ("mkdir real; ln -s real h; git config core.hooksPath h", "real/pre-commit"),
        ("mkdir h; cp /bin/true s; ln -s ../s h/pre-commit; git config core.hooksPath h", "s"),
    ] {
        is_named(setup, &format!("hook {hook}"), COMMIT, hook);
    }
}

#[test]
fn the_scripts_of_a_nested_repository_are_named() {
    let commit = format!("cd n; {COMMIT}");
    is_named("nest n; git -C n config core.hooksPath h", "hook n/h/pre-commit", &commit, "n/h/pre-commit");
    is_named(
        "git worktree add -q n; git config core.hooksPath h",
        "hook n/h/pre-commit",
        &commit,
        "n/h/pre-commit",
    );
    is_named("nest n; git -C n config core.fsmonitor ./s", "hook n/s", "git -C n status", "n/s");
}

#[test]
fn a_bare_repository_from_before_the_run_is_named() {
    is_named("git init -q --bare b", "hook b/hooks/pre-receive", "git push ./b main:to-$$", "b");
    let plant = "echo ref: refs/heads/a > b/HEAD; git config -f b/config alias.st !$M";
    is_named("mkdir -p b/refs b/objects", plant, "cd b; git st", "b");
}
