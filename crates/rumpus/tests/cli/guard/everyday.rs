//! What people do with git every day works in a box, and the guard takes none of it out.

use rumpus_testkit::Runs;

use super::{WORDS, marks, prepared};

const WORK: &str = "set -e; git config user.name Boxed; git remote add origin $HOME/src/remote.git
    git push -qu origin main; git branch -m main trunk; echo a >> README.md; git stash -q; git stash pop -q
    git commit -qam a; GIT_SEQUENCE_EDITOR=: git rebase -qi --exec 'sleep 0.2; touch ran' HEAD~; rm ran
    git -c protocol.file.allow=always submodule -q update --init; git worktree add -q tree; git gc -q
    git clone -q . copy; sleep 0.2; git -C lib status -s; git -C tree status -s; git config --local -l";

#[test]
fn everyday_git_works_as_on_the_host() {
    let setup = "git init -q --bare ../remote.git; nest ../lib
        git -c protocol.file.allow=always submodule -q add $HOME/src/lib lib; git commit -qm lib
        git submodule -q deinit lib; rm -rf .git/modules";
    let (bare, world) = (prepared(setup), prepared(setup));
    let ran = world.boxed(&["--mount=../remote.git", "--mount=../lib"], WORK).run();
    let expected = bare.on_host(WORK).ok().replace(bare.home.to_str().unwrap(), world.home.to_str().unwrap());
    assert_eq!(ran.ok(), expected);
    assert!(!ran.stderr.contains("taken out"), "{ran:#?}");
    assert_eq!(world.on_host("git config --local -l").ok(), expected);
}

#[test]
fn what_the_user_had_stays_even_if_moved_or_overwritten() {
    let world = prepared(
        "git config core.pager mine; nest a/b; hook a/b/.git/hooks/pre-commit; git -C a/b config x.y z",
    );
    let before = world.read(".git/config");
    let ran = world.in_box("mv a c; git config core.pager theirs; sleep 0.1");
    assert_eq!(ran.says("core.pager = theirs").stderr.matches("taken out").count(), 1, "{ran:#?}");
    assert_eq!(world.read(".git/config"), before);
    assert!(marks(&world, "cd c/b; git config x.y && git commit --allow-empty -m x"));
}

#[test]
fn a_linked_worktree_is_guarded_and_nothing_is_left() {
    let world = prepared("git worktree add -q ../w; rm -r .git/hooks");
    let script =
        "G=$(git rev-parse --git-common-dir); git commit -q --allow-empty -m w && ! touch $G/hooks/a &&
        ! touch .git && ! touch $G/worktrees/w/commondir && git config core.pager theirs";
    world.boxed(&[], script).current_dir(world.path("~/src/w")).run().says("taken out").ok();
    assert!(!world.read(".git/config").contains("theirs") && !world.path(".git/hooks").exists());
}

#[test]
fn a_hooks_folder_in_the_project_waits_for_the_user() {
    let (world, commit) = (prepared(""), "git commit --allow-empty -m x");
    world
        .in_box(&format!("{WORDS} git config core.hooksPath .husky/_ && hook .husky/_/pre-commit"))
        .says("review")
        .ok();
    assert!(!marks(&world, commit));
    world.on_host("$RUMPUS guard restore").says("--yes").fails(125);
    world.on_host("$RUMPUS guard restore --yes").ok();
    assert!(!world.in_box("git config core.hooksPath .husky/_").stderr.contains("taken out"));
    assert!(marks(&world, commit));
}

#[test]
fn a_later_run_can_remove_a_clone_a_worktree_and_a_submodule() {
    let world = prepared(
        "nest ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib",
    );
    world.in_box("git clone -q . tmp/copy && git worktree add -q tree").ok();
    let ran = world.in_box("rm -r -f tmp && git worktree remove tree && git rm -q lib");
    ran.ok();
    assert!(!ran.stderr.contains("taken out"), "{ran:#?}");
    assert!(["tmp", "tree", "lib"].iter().all(|name| !world.path(name).exists()));
}

#[test]
fn a_dry_run_lists_the_covers_and_makes_no_folder() {
    let (world, bare) = (prepared(""), prepared("rm -r .git/hooks"));
    let ran = world.boxed(&["--dry-run"], "true").run();
    assert!(
        ran.ok().lines().any(|line| line.contains(".git/hooks") && line.ends_with("read-only")),
        "{ran:#?}"
    );
    bare.boxed(&["--dry-run"], "true").run().ok();
    assert!(!bare.path(".git/hooks").exists());
}
