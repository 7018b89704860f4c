//! Whose store it is, and what becomes of it.

use std::os::unix::fs::PermissionsExt;

use rumpus_testkit::{Runs, Terminal};

use super::{json, rumpus, tree};
use crate::world;

#[test]
fn it_is_private_follows_the_folder_and_outlives_a_reset() {
    let world = world();
    world.boxed(&["--project=named"], "rm README.md").run().ok();
    let roots = tree(&world.path("~/.local/state/rumpus/roots"));
    assert!(roots.len() > 5 && roots.values().all(|(mode, _)| mode & 0o077 == 0), "{:?}", roots.keys());
    assert_eq!(world.path("~/.local/state/rumpus").metadata().unwrap().permissions().mode() & 0o077, 0);
    rumpus(&world, "--project=named reset --force").ok();
    rumpus(&world, "reset --force").ok();
    rumpus(&world, "undo").ok();
    assert_eq!(world.read("README.md"), "# Shop\n");
}

#[test]
fn a_run_in_the_home_is_undone_without_touching_rumpuss_own_files() {
    let world = world();
    world.write("~/thesis", "years");
    let mut terminal = Terminal::start(
        world.boxed(&[], "rm thesis; rm -rf .local/state 2>/dev/null; true").current_dir(&world.home),
    );
    terminal.expect("[y/N]");
    terminal.send("y\n");
    terminal.expect("1 file (+0 -1)");
    assert_eq!(terminal.wait(), Some(0));
    rumpus(&world, "undo").says("nothing to undo").fails(125);
    let ran = world.rumpus(["undo"]).current_dir(&world.home).run();
    assert!(ran.ok().is_empty() && !ran.stderr.contains("skipped"), "{ran:?}");
    assert_eq!(world.read("~/thesis"), "years");
}

#[test]
fn gc_frees_only_projects_that_are_gone_and_names_their_homes() {
    let world = world();
    for name in ["src/gone", "drive/away"] {
        world.write(&format!("~/{name}/file"), name);
        world.boxed(&["--workdir", &format!("~/{name}")], "rm file; touch ~/transcript").run().ok();
    }
    world.in_box("rm README.md").ok();
    world.on_host("rmdir ~/src/gone; mv ~/drive ~/unplugged").ok();
    let rows = json(&world, "gc");
    let is_kept = |n: usize| rows[n]["bytes_kept"] != 0;
    assert_eq!([is_kept(0), is_kept(1), is_kept(2)], [true, false, true], "{rows}");
    let home = std::path::Path::new(rows[1]["home"].as_str().unwrap());
    rumpus(&world, "gc").says("gc --force").ok();
    assert!(home.join("transcript").exists());

    world.on_host("mv ~/unplugged ~/drive").ok();
    rumpus(&world, "gc --force").ok();
    assert!(!home.exists());
    rumpus(&world, "--workdir=~/drive/away undo").ok();
    rumpus(&world, "undo").ok();
    assert_eq!(world.read("~/drive/away/file") + &world.read("README.md"), "drive/away# Shop\n");
}
