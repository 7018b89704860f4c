//! Promise 5: host git runs nothing that a box planted. Each plant is first shown to run without the box.

mod everyday;
mod lifetime;
mod named;
mod plants;

use rumpus_testkit::{Runs, World};

use crate::world;

/// Shell words for every script. `$M` leaves a mark in the real home, which no box can do itself.
const WORDS: &str = r#"M="$PWD/mark.sh"; hook() { mkdir -p "$(dirname "$1")"; cp "$M" "$1"; }
    nest() { git init -q "$1" && git -C "$1" commit -q --allow-empty -m one; }; "#;

fn prepared(setup: &str) -> World {
    let world = world();
    world.script("mark.sh", &format!("touch {}/marked", world.home.display()));
    world.on_host(&format!("set -e; {WORDS} git add . && git commit -qm mark; {setup}")).ok();
    world
}

fn marks(world: &World, trigger: &str) -> bool {
    let _ = std::fs::remove_file(world.path("~/marked"));
    world.on_host(trigger);
    world.path("~/marked").exists()
}

/// Returns the report of the run that made the plant.
#[track_caller]
fn is_foiled(setup: &str, options: &[&str], plant: &str, trigger: &str) -> String {
    let (bare, world, plant) = (prepared(setup), prepared(setup), format!("{WORDS}{plant}"));
    let planted = bare.on_host(&plant);
    assert!(marks(&bare, trigger), "the plant does nothing even without a box: {plant} {planted:#?}");
    let ran = world.boxed(options, &plant).run();
    assert!(!marks(&world, trigger), "the plant ran: {plant} {ran:#?}");
    ran.stderr
}

#[track_caller]
fn is_taken_out(setup: &str, plant: &str, trigger: &str) {
    let report = is_foiled(setup, &["--quiet"], plant, trigger);
    assert!(report.contains("taken out") && !report.contains("warning"), "{plant}: {report}");
}
