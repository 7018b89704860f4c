//! A boxed command with no terminal: its streams, its status, its signals and its end.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rumpus_testkit::{Runs, eventually, is_running};
use rustix::process::Signal;

use crate::world;

#[test]
fn every_byte_passes_through_unchanged() {
    let world = world();
    let bytes: Vec<u8> = (0..5_000_000u32).map(|i| (i.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    world.write("~/input", &bytes);
    world.on_host("\"$RUMPUS\" up").ok();
    for command in ["run", "exec"] {
        world.on_host(&format!("\"$RUMPUS\" {command} tee /dev/stderr < ~/input 2> ~/errors | cmp - ~/input && cmp ~/errors ~/input")).ok();
    }
}

#[test]
fn a_line_is_answered_before_the_next_is_sent() {
    let world = world();
    let mut run = world.rumpus(["run", "cat"]).stdin(Stdio::piped()).start();
    let (mut input, output) = (run.child().stdin.take().unwrap(), run.child().stdout.take().unwrap());
    let mut lines = BufReader::new(output).lines();
    for message in [r#"{"id":1}"#, r#"{"id":2}"#] {
        writeln!(input, "{message}").unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), message);
    }
    drop(input);
    assert_eq!(run.wait().fails(0), "");
}

#[test]
fn output_and_errors_keep_their_order_in_one_file() {
    let ran = world().on_host("\"$RUMPUS\" run sh -c 'for i in 1 2 3; do echo o$i; echo e$i >&2; done' 2>&1");
    assert_eq!(ran.ok(), "o1\ne1\no2\ne2\no3\ne3");
}

#[test]
fn arguments_arrive_byte_for_byte() {
    let ran = world().on_host(r#""$RUMPUS" run -- printf '%s|' '' '$(x) *' ---safe -- "$(printf '\377')" | od -An -c | tr -d ' \n'"#);
    assert_eq!(ran.ok(), "|$(x)*|---safe|--|377|");
}

#[test]
fn the_status_is_the_commands_own() {
    let world = world();
    world.in_box("exit 42").fails(42);
    world.in_box("kill -TERM $$").fails(143);
    world.rumpus(["run", "no-such-program"]).run().says("cannot run no-such-program").fails(127);
    world.rumpus(["run", "./README.md"]).run().says("Permission denied").fails(126);
    world.rumpus(["--no-such-option", "run", "true"]).run().fails(125);
    world.on_host("echo 'exit 9' > plain && chmod +x plain && \"$RUMPUS\" run ./plain").fails(9);
}

#[test]
fn a_reader_that_leaves_ends_the_writer_quietly() {
    let ran = world().on_host("{ \"$RUMPUS\" run yes; echo $? >&2; } | head -n 1");
    assert_eq!((ran.ok(), ran.stderr.as_str()), ("y", "141\n"));
}

#[test]
fn signals_are_passed_on() {
    let world = world();
    for (signal, name) in [(Signal::TERM, "TERM"), (Signal::HUP, "HUP"), (Signal::USR1, "USR1")] {
        let mut run = world.in_background(&format!(
            "trap 'exit 5' {name}; touch trapped-{name}; while :; do sleep 0.01; done"
        ));
        eventually("the trap is set", || world.path(&format!("trapped-{name}")).exists());
        run.signal(signal);
        run.wait().fails(5);
    }
}

#[test]
fn what_a_command_leaves_running_ends_with_the_run() {
    assert_eq!(world().in_box("setsid sleep 7301 & yes >&2 & echo ok").ok(), "ok");
    assert!(!is_running("sleep 7301"));
}

#[test]
fn sigkill_ends_every_process_and_leaves_nothing_in_the_project() {
    let world = world();
    world.write(".env", "KEY=1");
    let listing = || world.on_host("find . | sort").stdout;
    let before = listing();
    let mut run = world.in_background("setsid sh -c 'trap \"\" HUP TERM; sleep 7302' & sleep 7303");
    eventually("both run", || is_running("sleep 7302") && is_running("sleep 7303"));
    run.signal(Signal::KILL);
    eventually("both have ended", || !is_running("sleep 7302") && !is_running("sleep 7303"));
    assert_eq!(listing(), before);
    assert_eq!(world.rumpus(["ps", "--json"]).run().ok(), "[]");
}

#[test]
fn many_first_runs_of_one_project_go_side_by_side() {
    let world = world();
    world.write(".env", "KEY=1");
    let script =
        |i| format!("touch ~/here-{i}; until test $(ls ~ | grep -c here-) = 16; do sleep 0.02; done");
    let runs: Vec<_> = (0..16).map(|i| world.boxed(&[], &script(i)).start()).collect();
    runs.into_iter().for_each(|run| _ = run.wait().ok());
}

#[test]
fn output_is_never_lost_in_silence() {
    let world = world();
    world.on_host("\"$RUMPUS\" run echo lost > /dev/full").says("No space left").fails(125);
    assert_eq!(world.rumpus(["run", "bash", "-c", "exec > >(cat); echo late"]).run().ok(), "late");
}
