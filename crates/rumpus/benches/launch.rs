//! Times the start of a box beside its peers, and measures what a running box costs.
//!
//! Peers are looked up on the `PATH`, and left out if they are missing; only bubblewrap is needed.
//! `RUMPUS_BENCH_IMAGE` names a local image for Docker and Podman.

#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use rumpus_testkit::timing::medians;
use rumpus_testkit::{Runs, World, offline};

fn main() {
    if !offline::enter() {
        return;
    }
    let world = World::new(env!("CARGO_BIN_EXE_rumpus"));
    for i in 1..250 {
        let function = |n| {
            format!("int f{i}_{n}(int x) {{ for (int k = 0; k < {n}; k++) x = x * 31 + k; return x; }}\n")
        };
        world.write(
            &format!("src/{}/file{i}.c", i % 25),
            "#include <stdio.h>\n".to_owned() + &(0..10).map(function).collect::<String>(),
        );
    }
    world.write(".gitignore", "*.o\n");
    world.on_host("git add . && git commit -qm files && git gc -q").ok();
    launches(&world);
    supervisor(&world);
    build(&world);
}

/// A command line of words without spaces; `P` is the project.
fn command(world: &World, line: &str) -> Command {
    let mut words =
        line.split(' ').map(|word| if word == "P" { world.project.as_os_str() } else { word.as_ref() });
    let program = words.next().filter(|program| *program != "rumpus").unwrap_or(world.program.as_os_str());
    let mut command = world.command(program);
    command.args(words).envs(
        ["PATH", "DOCKER_HOST", "CONTAINERS_CONF", "CONTAINERS_STORAGE_CONF"]
            .into_iter()
            .filter_map(|name| Some((name, env::var_os(name)?))),
    );
    command
}

fn launches(world: &World) {
    world.script("~/.local/bin/claude", "");
    let image = env::var("RUMPUS_BENCH_IMAGE").unwrap_or_default();
    let engine = |name| format!("{name} run --rm --pull never --network none {image} true");
    let lines = [
        "bwrap --ro-bind / / --dev /dev --proc /proc --tmpfs /home --bind P P --unshare-all --die-with-parent true",
        "rumpus run true",
        "rumpus --no-checkpoint run true",
        "rumpus exec true",
        "rumpus shell -c true",
        "rumpus claude",
        "codex sandbox true",
        "nono run --silent --allow-cwd -- true",
        "srt true",
        &engine("podman"),
        &engine("docker"),
    ];
    command(world, "rumpus up").run().ok();
    let path = format!("{}:{}", world.path("~/.local/bin").display(), env::var("PATH").unwrap_or_default());
    let mut found = Vec::new();
    for line in lines {
        let mut command = command(world, line);
        if line == "rumpus claude" {
            command.env("PATH", &path).env("ANTHROPIC_API_KEY", "sk-made-up-key");
        }
        match command.output().is_ok_and(|output| output.status.success()) {
            true => found.push((line.split(" --r").next().unwrap_or(line), command)),
            false => println!("{line}: left out, as it does not run here"),
        }
    }
    assert_eq!(found[0].0, "bwrap", "bubblewrap is the yardstick");
    let (names, mut commands): (Vec<_>, Vec<_>) =
        found.iter_mut().map(|(name, command)| (*name, command)).unzip();
    let times = medians(&mut commands, 300, Duration::from_secs(4));
    for (name, time) in names.iter().zip(&times) {
        println!("{name:40} {:7.2} ms {:6.2}x", time.as_secs_f64() * 1e3, time.div_duration_f64(times[0]));
    }
}

/// Of the box that is up, after all those `exec`s.
fn supervisor(world: &World) {
    let boxes: serde_json::Value =
        serde_json::from_str(world.rumpus(["ps", "--json"]).run().ok()).expect("a list");
    let process = format!("/proc/{}", boxes[0]["pid"]);
    let read = |path: &str| fs::read_to_string(path).expect("the supervisor's files");
    let busy = || -> u64 {
        let threads = fs::read_dir(format!("{process}/task")).expect("the supervisor's threads").flatten();
        threads
            .filter_map(|thread| {
                read(&format!("{}/schedstat", thread.path().display())).split(' ').next()?.parse::<u64>().ok()
            })
            .sum()
    };
    thread::sleep(Duration::from_secs(1));
    let before = busy();
    thread::sleep(Duration::from_secs(5));
    let status = read(&format!("{process}/status"));
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    println!(
        "supervisor: {:.1} MiB at its peak, {} ns of CPU in 5 idle seconds",
        peak.unwrap_or(f64::NAN) / 1024.0,
        busy().saturating_sub(before)
    );
    world.rumpus(["down"]).run().ok();
}

fn build(world: &World) {
    let script = "for file in src/*/*.c; do cc -O2 -c $file -o out.o || exit; done";
    let (mut outside, mut inside) = (world.command("sh"), world.boxed(&[], script));
    let times = medians(&mut [outside.args(["-c", script]), &mut inside], 7, Duration::MAX);
    println!(
        "compiling 249 C files: {:.2?} outside, {:.2?} inside, {:.3}x",
        times[0],
        times[1],
        times[1].div_duration_f64(times[0])
    );
}
