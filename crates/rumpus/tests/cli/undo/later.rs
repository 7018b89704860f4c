//! Work done after a run, or beside it, survives its undo or is named.

use rumpus_testkit::Runs;

use super::{json, last_run, rumpus, squeezed};
use crate::world;

#[test]
fn later_files_and_commits_survive() {
    let world = world();
    world.in_box("git checkout -qb agent; echo bad > bad; git add bad; git commit -qm bad; git checkout -q main; echo junk > junk").ok();
    world.on_host("echo good > good; git add good; git commit -qm good; echo more >> README.md").ok();
    rumpus(&world, "undo").ok();
    assert_eq!(
        world
            .on_host("git branch; git log --format=%s; git status --short; git fsck --no-dangling 2>&1")
            .ok(),
        "* main\ngood\nfirst\n M README.md"
    );
}

#[test]
fn a_conflict_changes_nothing_until_forced_and_redo_brings_the_later_work_back() {
    let world = world();
    world.in_box("echo agent > README.md; echo junk > junk; git commit -qam agent").ok();
    world.on_host("echo user > README.md; git commit -qam user").ok();
    let state = || world.on_host("cat README.md; ls; git log --format=%s").ok().to_owned();
    let later = state();
    for words in ["undo", "undo --dry-run", "undo --json"] {
        let said = squeezed(rumpus(&world, words).says("--force").fails(125));
        assert!(said.contains("conflict README.md ") && said.contains("conflict refs/heads/main "), "{said}");
        assert_eq!(state(), later);
    }
    rumpus(&world, "undo --force").says("overwritten").ok();
    assert_eq!(state(), "# Shop\nREADME.md\nfirst");
    rumpus(&world, "redo").ok();
    assert_eq!(state(), later);
}

#[test]
fn overlapping_runs_and_a_live_box_are_named() {
    let world = world();
    let up = rumpus(&world, "up").ok().to_owned();
    rumpus(&world, "exec touch from-up").ok();
    let ran = world.in_box("touch from-run");
    let history = json(&world, "history");
    assert_eq!((&history[0]["id"], &history[0]["state"]), (&up.as_str().into(), &"live".into()));

    let run = history[1]["id"].as_str().unwrap();
    ran.says(&format!("rumpus undo {run}")).ok();
    let said = squeezed(&rumpus(&world, &format!("undo {run}")).stderr);
    assert!(said.contains(&format!("overlap {up} ")) && said.contains(&format!("live box {up} ")), "{said}");
    assert_eq!(rumpus(&world, "exec ls").ok(), "README.md\nfrom-up");
    assert!(squeezed(&rumpus(&world, "down").stderr).contains("changed 1 file rumpus diff | rumpus undo\n"));
    rumpus(&world, "undo").ok();
    assert!(!world.path("from-up").exists());
}

#[test]
fn undo_does_not_show_a_hidden_file_to_a_live_box() {
    let world = world();
    world.write("web/.env", "canary");
    rumpus(&world, "up").ok();
    rumpus(&world, "exec mv web moved").ok();
    rumpus(&world, "undo").says("web/.env").says("rumpus down").fails(125);
    assert!(!world.path("web").exists());
    rumpus(&world, "down").ok();
    rumpus(&world, "undo").ok();
    assert_eq!(world.read("web/.env"), "canary");
}

#[test]
fn the_users_saves_beside_a_read_only_run_are_not_the_runs() {
    let world = world();
    world.in_box("touch made").ok();
    let first = last_run(&world);
    rumpus(&world, "up --readonly-project").ok();
    world.write("README.md", "mine");
    assert!(!rumpus(&world, "down").stderr.contains("changed"));
    rumpus(&world, "undo").says(&first).ok();
    assert_eq!(world.read("README.md"), "mine");

    world.write("out/kept", "");
    world.boxed(&["--readonly-project", "--mount=out"], "rm out/kept").run().says("rumpus undo").ok();
    rumpus(&world, "undo").ok();
    assert!(world.path("out/kept").exists());
}

#[test]
fn a_linked_worktree_gets_its_branch_back_and_leaves_the_others() {
    let world = world();
    world.on_host("git worktree add -q ../linked -b side").ok();
    let there = |script: &str| world.on_host(&format!("cd ../linked && {script}"));
    there("$RUMPUS run sh -c 'echo x > x; git add x; git commit -qm agent'").says("1 commit on side").ok();
    world.on_host("git commit -qm user --allow-empty").ok();
    assert_eq!(
        there("$RUMPUS undo && git status --short && git log --format=%s side && git log --format=%s main")
            .ok(),
        "first\nuser\nfirst"
    );
}

#[test]
fn an_undo_claims_only_what_it_does() {
    let world = world();
    world.in_box("touch one two; git commit -qm agent --allow-empty").ok();
    world.on_host("ln -s \"$PWD\" ../link && cd ../link && $RUMPUS undo \"$PWD/one\"").says("1 file").ok();
    assert!(!world.path("one").exists());
    let again = rumpus(&world, "undo one");
    assert!(again.stderr.contains("nothing was left") && !again.stderr.contains("redo"), "{}", again.stderr);
    let listed = rumpus(&world, "undo --dry-run").ok().to_owned();
    assert!(listed.contains("main") && !listed.contains("pruned"), "{listed}");
    rumpus(&world, "undo .git").says(": 1 ref").ok();
    world.in_box("rm -r .git/objects/??").ok();
    rumpus(&world, "undo").says("git's objects").ok();
    world.on_host("git fsck --full").ok();
}
