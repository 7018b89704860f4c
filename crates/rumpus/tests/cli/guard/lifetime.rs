//! When the guard acts: as soon as it sees, after a crash, and among overlapping runs.

use rumpus_testkit::{Background, Runs, World, eventually};
use rustix::process::Signal;

use super::{marks, prepared};

const PLANT: &str = "git config core.fsmonitor $PWD/mark.sh";

/// A box that waits for the file `go`, and then plants behind the back of its stopped supervisor.
fn planted_unseen(world: &World) -> Background {
    let script = format!("touch up; until [ -e go ]; do sleep 0.01; done; {PLANT}; touch done; sleep 600");
    let mut run = world.boxed(&[], &script).start();
    eventually("the box is up", || world.path("up").exists());
    run.signal(Signal::STOP);
    world.write("go", "");
    eventually("the box has planted", || world.path("done").exists());
    assert!(marks(world, "git status"));
    run
}

#[test]
fn the_next_start_clears_up_after_a_crash() {
    let world = prepared("");
    drop(planted_unseen(&world));
    world.in_box("true").says("core.fsmonitor").ok();
    assert!(!marks(&world, "git status"));
    assert_eq!(world.in_box("true").stderr, "");
}

#[test]
fn undo_and_redo_bring_no_plant_back() {
    let world = prepared("");
    drop(planted_unseen(&world));
    world.on_host("$RUMPUS undo && $RUMPUS redo").says("taken out").ok();
    assert!(world.path("done").exists() && !marks(&world, "git status"));
}

#[test]
fn undo_leaves_a_setting_that_the_user_has_made_anew() {
    let world = prepared("");
    world.in_box(PLANT).says("taken out").ok();
    world.on_host(PLANT).ok();
    world.in_box("touch new").ok();
    world.on_host("$RUMPUS undo").ok();
    assert!(!world.path("new").exists() && marks(&world, "git status"));
}

#[test]
fn an_overlapping_run_launders_nothing() {
    let world = prepared("git worktree add -q ../w");
    let _first = planted_unseen(&world);
    let plant = format!("git config core.fsmonitor {}/mark.sh", world.project.display());
    world.boxed(&[], &plant).current_dir(world.path("~/src/w")).run().says("taken out").ok();
    assert!(!marks(&world, "git status"));
}

#[test]
fn the_users_own_setting_can_be_put_back_while_a_box_is_live() {
    let world = prepared("");
    let run = world.boxed(&["--no-checkpoint"], "touch up; until [ -e go ]; do sleep 0.01; done").start();
    eventually("the box is up", || world.path("up").exists());
    world.on_host(PLANT).ok();
    eventually("the setting is out", || !world.read(".git/config").contains("fsmonitor"));
    let listed: serde_json::Value = serde_json::from_str(world.on_host("$RUMPUS guard --json").ok()).unwrap();
    let id = listed[0]["id"].as_str().unwrap();
    assert!(world.rumpus(["guard", "show", id]).run().ok().contains("fsmonitor = "));
    world.rumpus(["guard", "restore", id]).run().ok();
    world.write("go", "");
    assert!(!run.wait().stderr.contains("taken out"));
    assert!(marks(&world, "git status"));
    assert_eq!(world.on_host("$RUMPUS guard").ok(), "");
}

#[test]
fn a_crashed_runs_files_are_named_at_the_next_start() {
    let world = prepared("git config core.hooksPath ci");
    let script = "mkdir ci; cp mark.sh ci/pre-commit; touch .envrc done; sleep 600";
    let run = world.boxed(&[], script).start();
    eventually("the box has written", || world.path("done").exists());
    drop(run);
    world.in_box("true").says("ci/pre-commit").says(".envrc").ok();
    assert_eq!(world.in_box("true").stderr, "");
}

#[test]
fn what_a_short_runs_walk_takes_out_is_no_conflict_for_undo() {
    let world = prepared("nest node_modules/n; hook node_modules/n/.git/hooks/pre-commit");
    world.in_box("exec mv node_modules/n n").says("taken out").ok();
    world.on_host("$RUMPUS undo").ok();
    assert!(!world.path("n/.git/HEAD").exists());
}
