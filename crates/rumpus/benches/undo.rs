//! Times checkpoints and undo beside `git status` and `cp -a`, and measures their memory.
//!
//! What a run adds is counted from a launch in an empty project with `--no-checkpoint`, so it includes the
//! search for files to hide. Numbers as arguments replace the usual project sizes.

#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use rumpus_testkit::timing::{medians, time};
use rumpus_testkit::{Runs, World};

const STORES: &str = "~/.local/state/rumpus/roots";
const MOST_MIB: f64 = 150.0;

fn main() {
    let asked: Vec<usize> = env::args().filter_map(|word| word.parse().ok()).collect();
    for files in if asked.is_empty() { vec![250, 13_000, 130_000] } else { asked } {
        println!("{files} files");
        let world = project(files);
        let first = first_checkpoint(&world, files);
        let idle = idle_run(&world);
        undo(&world, files, idle);
        memory(&world, first);
    }
    large_file();
}

fn path(file: usize) -> String {
    format!("src/{}/{}/file{file}.c", file / 400, file / 16 % 25)
}

/// Distinct files of 0.5 to 4 KiB, 16 to a folder, in a packed repository with an ignored `target`.
fn project(files: usize) -> World {
    let world = World::new(env!("CARGO_BIN_EXE_rumpus"));
    for file in 0..files {
        let line = |n| format!("int f{file}_{n}(int x) {{ return x * {} + {n}; }}\n", file * 7919 % 10_007);
        world.write(&path(file), (0..10 + file % 80).map(line).collect::<String>());
    }
    world.write(".gitignore", "target\n");
    world.write("target/out", "");
    world.write("~/empty/file", "");
    // With this threshold git writes one pack, and no loose objects.
    world
        .on_host(
            "git -c core.bigFileThreshold=1 add . && git -c gc.auto=0 commit -qm files && git repack -dq",
        )
        .ok();
    // An index that is no newer than its files makes `git status` read them.
    thread::sleep(Duration::from_millis(1100));
    world.on_host("git status && $RUMPUS --workdir ~/empty --no-checkpoint run true").ok();
    world
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn row(what: &str, figure: f64, unit: &str, target: f64, basis: &str) {
    let verdict = if figure <= target { "met" } else { "MISSED" };
    println!("  {what:24} {figure:9.1} {unit:3}  {verdict:6} at most {target:.1}{basis}");
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    millis(times[times.len() / 2])
}

/// Gives the peak memory of one.
fn first_checkpoint(world: &World, files: usize) -> f64 {
    let (mut copies, mut firsts) = (Vec::new(), Vec::new());
    let forget = || world.on_host(&format!("rm -rf {STORES} && sync -f .")).ok().len();
    for turn in 0..(40_000 / files).clamp(1, 9) {
        forget();
        firsts.push(time(&mut world.rumpus(["run", "true"])));
        copies.push(time(world.command("cp").args(["-a", ".", &format!("../copy{turn}")])));
    }
    world.on_host("rm -rf ../copy*").ok();
    let copy = median(copies);
    row("first run", median(firsts), "ms", 1.5 * copy, &format!(" = 1.5 x cp -a, {copy:.1}"));
    forget();
    peak(&mut world.rumpus(["run", "true"]))
}

/// Gives the time of a whole run.
fn idle_run(world: &World) -> f64 {
    let mut commands = [
        &mut world.rumpus(["run", "true"]),
        &mut world.rumpus(["--workdir", "~/empty", "--no-checkpoint", "run", "true"]),
        &mut world.command("git"),
    ];
    commands[2].arg("status");
    let times = medians(&mut commands, 200, Duration::from_secs(2));
    let [idle, launch, status] = [0, 1, 2].map(|n| millis(times[n]));
    let basis = format!(" = 1.5 x git status, {status:.1}, + 3");
    row("an idle run adds", idle - launch, "ms", 1.5 * status + 3.0, &basis);
    idle
}

fn edit_100(world: &World, files: usize) {
    let paths: Vec<_> = (0..100).map(|n| path(n * (files / 100))).collect();
    world
        .in_box(&format!("for file in {}; do echo // >> $file; done", paths.join(" ")))
        .says("100 files")
        .ok();
}

fn undo(world: &World, files: usize, idle: f64) {
    let turn = |_| {
        edit_100(world, files);
        time(&mut world.rumpus(["undo"]))
    };
    let basis = format!(" = 2 x an idle run, {idle:.1}, + 50");
    row("undoing 100 files", median((0..5).map(turn).collect()), "ms", 2.0 * idle + 50.0, &basis);
    assert_eq!(world.on_host("git status --short").ok(), "");
}

fn memory(world: &World, first: f64) {
    row("memory, first run", first, "MiB", MOST_MIB, "");
    row("memory, deleting all", peak(&mut world.boxed(&[], "rm -r src")), "MiB", MOST_MIB, "");
    row("memory, undoing that", peak(&mut world.rumpus(["undo"])), "MiB", MOST_MIB, "");
    assert!(world.path(&path(0)).exists());
}

fn large_file() {
    println!("one file of 512 MiB");
    let world = World::new(env!("CARGO_BIN_EXE_rumpus"));
    world.on_host("head -c 536870912 /dev/urandom > large").ok();
    row("memory, deleting it", peak(&mut world.boxed(&[], "rm large")), "MiB", MOST_MIB, "");
    row("memory, undoing that", peak(&mut world.rumpus(["undo"])), "MiB", MOST_MIB, "");
}

/// The kernel's high-water mark of resident memory in MiB, as last read before the command ended.
fn peak(command: &mut Command) -> f64 {
    let mut process = command.start();
    let (status, mut peak) = (format!("/proc/{}/status", process.child().id()), 0.0);
    let read = || {
        let text = fs::read_to_string(&status).ok()?;
        text.lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok())
    };
    while let Some(kib) = read() {
        peak = kib / 1024.0;
        thread::sleep(Duration::from_micros(500));
    }
    process.wait().ok();
    peak
}
