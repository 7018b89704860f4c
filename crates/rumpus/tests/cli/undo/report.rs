//! What a run says when it ends.

use rumpus_testkit::Runs;

use super::{json, rumpus, squeezed};
use crate::world;

#[test]
fn a_run_with_nothing_to_tell_prints_nothing_and_leaves_no_history() {
    let world = world();
    world.write(".gitignore", "target\n");
    let ran = world.in_box("git status; git log; mkdir target; touch target/out");
    assert_eq!((ran.status, ran.stderr.as_str()), (Some(0), ""));
    world.rumpus(["--hide=README.md", "run", "true"]).run().fails(125);
    world.write("later", "the user's work, which a run that never started must not claim");
    assert_eq!(json(&world, "history"), serde_json::json!([]));
    assert_eq!(rumpus(&world, "diff").ok(), "");
}

#[test]
fn changes_commits_and_files_to_review_are_reported() {
    let world = world();
    let script = "printf 'a\\nb\\n' > README.md; git commit -qam one; git tag v1; mkdir .vscode; echo {} > .vscode/tasks.json";
    assert_eq!(
        squeezed(&world.in_box(script).stderr),
        "changed 2 files (+3 -1) rumpus diff | rumpus undo\n\
         git 1 commit on main, tags/v1 made\n\
         review .vscode/tasks.json your editor runs this file\n"
    );
    let quiet = world.boxed(&["--quiet"], "ln -s /etc/passwd link").run();
    assert_eq!(squeezed(&quiet.stderr), "review link this link leaves the project\n");
}

#[test]
fn what_undo_cannot_reach_is_named() {
    let world = world();
    world.configure("[checkpoint]\nexclude = [\"data/\"]\n");
    world.write("data/deep/table", "1");
    world.write("~/libs/lib", "1");
    let script = "echo 2 | tee README.md data/deep/table data/deep/.envrc ~/libs/lib";
    let said = squeezed(&world.boxed(&["--mount=~/libs"], script).run().stderr);
    assert!(said.contains("skipped data changed ") && said.contains("review data/deep/.envrc "), "{said}");
    let mount = format!("uncovered {} ", world.path("~/libs").display());
    assert!(said.contains(&mount), "{said}");
    for said in [rumpus(&world, "history").stdout, rumpus(&world, "undo").stderr].map(|said| squeezed(&said))
    {
        assert!(said.contains("skipped data in checkpoint.exclude") && said.contains(&mount), "{said}");
    }
    assert_eq!(world.read("README.md") + &world.read("data/deep/table"), "# Shop\n2\n");
}

#[test]
fn with_no_checkpoint_files_that_the_host_runs_are_still_named() {
    let world = world();
    world.write("prepared/tasks.json", "{}");
    world.write(".github/workflows/old.yml", "");
    // Change times are only as fine as the kernel's tick.
    std::thread::sleep(std::time::Duration::from_millis(30));
    let script =
        "mv prepared .vscode; echo > .envrc; touch -d 2001-01-01 .envrc .github/notes; git init -q lib";
    let said = squeezed(&world.boxed(&["--no-checkpoint"], script).run().stderr);
    let mut named: Vec<_> =
        said.lines().filter_map(|line| line.strip_prefix("review ")?.split(' ').next()).collect();
    named.sort_unstable();
    assert_eq!(named, [".envrc", ".vscode/tasks.json", "lib"], "{said}");
    rumpus(&world, "undo").says("nothing to undo").fails(125);
}

#[test]
fn the_demo_ends_with_an_undo() {
    let world = world();
    let ran = rumpus(&world, "demo");
    assert!(
        squeezed(ran.says("rumpus diff | rumpus undo").says("Every file is back").ok())
            .contains("src/cart.py removed")
    );
}
