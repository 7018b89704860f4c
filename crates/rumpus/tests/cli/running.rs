//! `up`, `exec`, `ps` and `down`.

use rumpus_testkit::{Runs, World, eventually, is_running};
use rustix::process::Signal;
use serde_json::Value;

use crate::world;

fn boxes(world: &World) -> Vec<Value> {
    serde_json::from_str(world.rumpus(["ps", "--json"]).run().ok()).unwrap()
}

#[test]
fn a_box_that_is_up_keeps_its_files_and_processes_until_down() {
    let world = world();
    world.rumpus(["exec", "true"]).run().says("rumpus up").fails(125);
    let id = world.rumpus(["up", "--env", "MODE=up"]).run().ok().to_owned();
    assert_eq!(world.rumpus(["up"]).run().ok(), id);
    world.rumpus(["up", "--no-network"]).run().says("already up").fails(125);
    assert_eq!((&boxes(&world)[0]["id"], &boxes(&world)[0]["state"]), (&id.as_str().into(), &"up".into()));

    world
        .rumpus([
            "exec",
            "sh",
            "-c",
            "echo kept > /tmp/note; (while echo more; do sleep 0.01; done) & sleep 7401 &",
        ])
        .run()
        .ok();
    world.write("sub/file", "");
    let ran = world
        .rumpus(["exec", "sh", "-c", "cat /tmp/note; echo $MODE; ls; exit 4"])
        .current_dir(world.path("sub"))
        .run();
    assert_eq!((ran.stdout.as_str(), ran.status), ("kept\nup\nfile\n", Some(4)));
    eventually("the background process runs", || is_running("sleep 7401"));

    world.rumpus(["down"]).run().says("MODE").ok();
    assert!(!is_running("sleep 7401") && boxes(&world).is_empty());
}

#[test]
fn up_reports_a_box_that_cannot_start() {
    let world = world();
    world.rumpus(["up", "--hide", "README.md"]).run().says("git tracks it").fails(125);
    assert!(boxes(&world).is_empty());
}

#[test]
fn exec_joins_a_run_and_takes_no_option_that_it_could_not_enforce() {
    let world = world();
    let run = world.in_background("echo inside > /tmp/note; exec sleep 60");
    eventually("exec sees the note", || {
        world.rumpus(["exec", "cat", "/tmp/note"]).run().stdout == "inside\n"
    });
    assert_eq!(world.rumpus(["--exec", "--", "cat", "/tmp/note"]).run().ok(), "inside");
    world.rumpus(["exec", "--no-network", "true"]).run().says("none of the options").fails(125);
    world.rumpus(["exec", "no-such-program"]).run().fails(127);
    world.rumpus(["down"]).run().ok();
    run.wait().fails(137);
}

#[test]
fn a_killed_exec_takes_its_process_along_and_leaves_the_box() {
    let world = world();
    world.rumpus(["up"]).run().ok();
    let mut exec = world.rumpus(["exec", "sleep", "7402"]).start();
    eventually("it runs", || is_running("sleep 7402"));
    exec.signal(Signal::KILL);
    eventually("it has ended", || !is_running("sleep 7402"));
    world.rumpus(["exec", "true"]).run().ok();
}

#[test]
fn down_keeps_to_its_project_and_ends_a_suspended_run() {
    let world = world();
    world.write("~/other/file", "");
    world.rumpus(["--workdir", "~/other", "up"]).run().ok();
    let mut run = world.in_background("exec sleep 60");
    run.signal(Signal::STOP);
    assert_eq!(boxes(&world).iter().map(|row| &row["state"]).collect::<Vec<_>>(), ["up", "suspended"]);
    world.rumpus(["exec", "true"]).run().says("is suspended").fails(125);
    world.rumpus(["down"]).run().ok();
    assert_eq!(boxes(&world).len(), 1);
    world.rumpus(["down", "--all"]).run().ok();
    assert!(boxes(&world).is_empty());
}

#[test]
fn two_ups_at_once_make_one_box_that_holds_no_lock_of_the_caller() {
    let world = world();
    let ran = world.on_host("(flock 9; \"$RUMPUS\" up & XDG_RUNTIME_DIR=$HOME \"$RUMPUS\" up; wait) 9> ~/lock && flock -n ~/lock true");
    assert_eq!((ran.ok().lines().count(), boxes(&world).len()), (2, 1));
}
