//! Kills and full disks lose nothing.

use std::time::{Duration, Instant};

use rumpus_testkit::{Runs, Terminal, World, eventually};
use rustix::process::Signal;

use super::{assert_holds, json, rumpus, tree};
use crate::world;

fn fill(world: &World) {
    (0..300).for_each(|n| _ = world.write(&format!("src/{}/{n}", n % 10), n.to_string().repeat(500)));
}

fn kill_after(world: &World, words: &[&str], wait: Duration) {
    let mut process = world.rumpus(words).start();
    std::thread::sleep(wait);
    process.signal(Signal::KILL);
    process.wait();
}

#[test]
fn a_run_whose_rumpus_was_killed_can_be_undone() {
    let world = world();
    world.write("untracked", "mine");
    let before = tree(&world.project);
    let mut run = world.in_background(
        "rm -rf untracked .git/objects; echo bad > README.md; touch .envrc done; exec sleep 60",
    );
    eventually("the damage is done", || world.path("done").exists());
    run.signal(Signal::KILL);
    run.wait();
    assert_eq!(json(&world, "history")[0]["state"], "crashed");
    assert!(super::squeezed(rumpus(&world, "diff --stat").ok()).contains("\nreview .envrc "));
    rumpus(&world, "undo").says("was cut off").ok();
    assert_holds(&world.project, &before);
}

#[test]
fn what_a_killed_run_planted_is_no_conflict_and_redo_leaves_it_out() {
    let world = world();
    let script = "while [ ! -e go ]; do sleep 0.01; done
        git config user.name Agent; git config core.fsmonitor 'touch marker'; touch done; exec sleep 60";
    let mut run = world.in_background(script);
    // Stopped, the guard cannot take the setting out while the run lasts.
    run.signal(Signal::STOP);
    world.write("go", "");
    eventually("it is planted", || world.path("done").exists());
    run.signal(Signal::KILL);
    run.wait();
    assert!(world.read(".git/config").contains("fsmonitor"));
    rumpus(&world, "history").says("taken out").ok();
    for (command, name) in [("undo", "Test User"), ("redo", "Agent"), ("undo", "Test User")] {
        rumpus(&world, command).ok();
        assert_eq!(world.on_host("git status >/dev/null; git config user.name").ok(), name);
        assert!(!world.path("marker").exists());
    }
}

#[test]
fn a_kill_at_any_point_of_a_checkpoint_or_an_undo_loses_nothing() {
    let world = world();
    fill(&world);
    let before = tree(&world.project);
    for millis in (0..60).step_by(6) {
        kill_after(&world, &["run", "true"], Duration::from_millis(millis));
    }
    world.in_box("rm -r src; echo bad > README.md").ok();
    let started = Instant::now();
    rumpus(&world, "undo").ok();
    let whole = started.elapsed();
    for tenth in 1..10 {
        rumpus(&world, "redo").ok();
        kill_after(&world, &["undo"], whole * tenth / 10);
        // It either finishes the one that was cut short, starts afresh, or finds nothing left to do.
        rumpus(&world, "undo");
        assert_holds(&world.project, &before);
    }
}

#[test]
fn a_long_checkpoint_shows_progress_and_ctrl_c_starts_nothing() {
    let world = world();
    // 64 GB to read, in 32 MB of disk.
    let file = world.write("huge/0", vec![1; 32 << 20]);
    (1..2000).for_each(|n| std::fs::hard_link(&file, world.path(&format!("huge/{n}"))).unwrap());
    for command in [world.boxed(&[], "touch ran"), world.rumpus(["up"])] {
        let mut terminal = Terminal::start(&command);
        terminal.expect("saved so far");
        terminal.send("\x03");
        assert_eq!(terminal.wait(), None);
    }
    let supervisor = format!("{} up --supervise", world.program.display());
    let is_ours = |process: std::fs::DirEntry| {
        let line = std::fs::read_to_string(process.path().join("cmdline")).unwrap_or_default();
        line.replace('\0', " ").trim() == supervisor
            && process.path().join("cwd").read_link().is_ok_and(|cwd| cwd == world.project)
    };
    eventually("the supervisor has ended", || !std::fs::read_dir("/proc").unwrap().flatten().any(is_ours));
    std::fs::remove_dir_all(world.path("huge")).unwrap();
    assert_eq!(world.in_box("ls").ok(), "README.md");
    assert_eq!(json(&world, "history"), serde_json::json!([]));
}

/// Runs a script with a file system of 2 MiB at `place`.
fn on_a_small_disk(world: &World, place: &str, script: &str) -> rumpus_testkit::Ran {
    let script = format!("mkdir -p {place}; mount -t tmpfs -o size=2m small {place} || exit; {script}");
    world.command("unshare").args(["-Urm", "sh", "-c", &script]).run()
}

#[test]
#[ignore = "needs unshare"]
fn with_no_room_for_a_checkpoint_the_run_does_not_start() {
    let world = world();
    let script = "head -c 3000000 /dev/urandom > big; $RUMPUS run touch ran; echo $?; ls
        $RUMPUS --no-checkpoint run echo ran; rm big; $RUMPUS run rm README.md && $RUMPUS undo && cat README.md";
    let ran = on_a_small_disk(&world, "~/.local/state", script);
    assert_eq!(ran.says("No space left").says("--no-checkpoint").ok(), "125\nREADME.md\nbig\nran\n# Shop");
}

#[test]
#[ignore = "needs unshare"]
fn a_run_that_fills_the_stores_disk_can_be_undone_once_there_is_room() {
    let world = world();
    let script = "head -c 1200000 /dev/zero > ~/.local/state/filler
        $RUMPUS run sh -c 'rm README.md; head -c 1200000 /dev/urandom > big'; $RUMPUS undo; echo $?
        rm ~/.local/state/filler; $RUMPUS undo; ls";
    let ran = on_a_small_disk(&world, "~/.local/state", script);
    assert_eq!(ran.says("can still be undone").ok(), "125\nREADME.md");
}

#[test]
#[ignore = "needs unshare"]
fn an_undo_that_fills_the_projects_disk_can_be_finished() {
    let world = world();
    let script = "cd ~/small; mkdir p; cd p; for name in a b c; do head -c 500000 /dev/urandom > $name; done
        cksum * > ~/sums; $RUMPUS run rm a b c; head -c 1200000 /dev/zero > ../filler
        $RUMPUS undo; echo $?; rm ../filler; $RUMPUS undo; cksum $(ls -A) | cmp - ~/sums";
    assert_eq!(on_a_small_disk(&world, "~/small", script).says("to finish").says("finished").ok(), "125");
}

#[test]
fn a_damaged_store_is_named_and_later_runs_are_still_covered() {
    let world = world();
    fill(&world);
    world.in_box("rm src/0/0").ok();
    world.on_host("truncate -s 100 ~/.local/state/rumpus/roots/*/checkpoints/packs/*").ok();
    let before = tree(&world.project);
    world.rumpus(["undo"]).run().says("damaged").fails(125);
    world.in_box("rm -r src").ok();
    world.rumpus(["undo"]).run().ok();
    assert_holds(&world.project, &before);
    assert_eq!(world.rumpus(["history"]).run().ok().matches("damaged").count(), 1);
}
