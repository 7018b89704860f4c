//! Undo brings back what a run destroyed, from wherever the user stands.

use rumpus_testkit::{Runs, Terminal};

use super::{assert_holds, json, last_run, rumpus, squeezed, tree};
use crate::world;

#[test]
fn all_that_a_run_deleted_comes_back_and_redo_deletes_it_again() {
    let world = world();
    world
        .on_host(
            "mkdir -p src/deep empty; echo code > src/deep/a.c; echo '*.log' > .gitignore; echo run > run.sh
            chmod 751 run.sh; git add .; git commit -qm second; git tag v1; git gc -q; git branch loose
            echo note > untracked; echo log > ignored.log; chmod 400 ignored.log; ln -s src/deep link
            git init -q lib; echo x > lib/x; git -C lib add x; git -C lib commit -qm x; chmod 550 src/deep",
        )
        .ok();
    let before = tree(&world.project);
    // A box can empty `.git`, but not remove it or its hooks.
    world.in_box("chmod -R u+w . 2>/dev/null; rm -rf * .[a-z]* 2>/dev/null; true").says("rumpus undo").ok();
    assert!(!world.path("run.sh").exists() && !world.path(".git/objects").exists());
    let wrecked = tree(&world.project);

    rumpus(&world, "undo").says("rumpus redo").ok();
    assert_holds(&world.project, &before);
    assert_eq!(world.on_host("git fsck --strict 2>&1 && git -C lib fsck --strict 2>&1").ok(), "");
    rumpus(&world, "redo").ok();
    // Git's objects are only ever added back.
    let mut now = tree(&world.project);
    now.retain(|path, _| !path.to_string_lossy().contains(".git/objects"));
    assert!(now == wrecked);
    rumpus(&world, "undo").ok();
    assert_holds(&world.project, &before);
    rumpus(&world, "undo").says("nothing to undo").fails(125);
    world.on_host("chmod -R u+w .").ok();
}

#[test]
fn a_shared_git_folder_that_a_linked_worktree_emptied_comes_back_whole() {
    let world = world();
    world.on_host("git worktree add -q ../linked; git worktree add -q ../other; git bisect start").ok();
    let before = tree(&world.path("~/src"));
    world.on_host("cd ../linked; $RUMPUS run rm -rf ~/src/shop/.git; $RUMPUS undo").says("undone").ok();
    assert_holds(&world.path("~/src"), &before);
}

#[test]
fn it_works_from_a_subfolder_with_git_gone_and_the_settings_broken() {
    let world = world();
    world.write("sub/file", "mine");
    world.write(".rumpus.toml", "yolo = false\n");
    let before = tree(&world.project);
    let mut run = world
        .in_background("git init -q sub; rm sub/file; echo '[[[' > .rumpus.toml; touch done; exec sleep 60");
    rumpus_testkit::eventually("the run is done", || world.path("done").exists());
    world.on_host("rm -rf .git").ok();
    run.signal(rustix::process::Signal::TERM);
    run.wait();
    world.rumpus(["undo"]).current_dir(world.path("sub")).run().says("src/shop").ok();
    assert_eq!(world.read("sub/file") + &world.read(".rumpus.toml"), "mineyolo = false\n");
    assert_holds(&world.project, &before);
}

#[test]
fn it_works_from_a_folder_that_the_run_replaced_with_a_link() {
    let world = world();
    world.write("sub/file", "mine");
    world.write("~/outside/file", "not the project's");
    let script = "cd sub; $RUMPUS run sh -c 'cd ..; rm -r sub; ln -s ~/outside sub' && $RUMPUS undo file";
    world.on_host(script).ok();
    assert_eq!([world.read("sub/file"), world.read("~/outside/file")], ["mine", "not the project's"]);
    assert!(!world.path("sub").is_symlink());
}

#[test]
fn a_project_that_is_gone_comes_back_by_its_path() {
    let world = world();
    let mut run = world.in_background("exec sleep 60");
    world.on_host("rm -rf $PWD").ok();
    run.signal(rustix::process::Signal::TERM);
    run.wait();
    world.rumpus(["--workdir", "src/shop", "undo"]).current_dir(&world.home).run().ok();
    assert_eq!(world.on_host("git status --short; cat README.md").ok(), "# Shop");
}

#[test]
fn paths_are_relative_to_the_current_folder_and_runs_go_back_one_by_one() {
    let world = world();
    world.write("sub/a", "a0");
    world.in_box("printf a1 > sub/a; printf b1 > sub/b; printf c1 > c").ok();
    let first = last_run(&world);
    world.in_box("printf d2 > d").ok();
    world.in_box("git status").ok();
    world.rumpus(["undo", &first[..5], "a", "../c"]).current_dir(world.path("sub")).run().ok();
    assert_eq!(world.on_host("cat sub/* d; ls").ok(), "a0b1d2README.md\nd\nsub");
    rumpus(&world, "undo README.md").says("changed nothing").fails(125);
    rumpus(&world, "undo 0123abcd").says("no run").fails(125);
    rumpus(&world, "undo ../other").says("not in the project").fails(125);

    let listed = rumpus(&world, "undo --dry-run");
    assert!(squeezed(listed.ok()).ends_with("\nremove d\n") && world.path("d").exists(), "{listed:?}");
    assert_eq!(json(&world, "undo --dry-run")["outcome"], serde_json::Value::Null);
    assert_eq!(json(&world, "undo")["plan"]["diff"]["files"][0]["path"], "d");
    rumpus(&world, "undo").says(&first).ok();
    assert_eq!(world.on_host("ls . sub").ok(), ".:\nREADME.md\nsub\n\nsub:\na");
}

#[test]
fn at_a_terminal_it_lists_and_asks() {
    let world = world();
    world.in_box("rm README.md").ok();
    for (answer, status, is_back) in [("\n", 125, false), ("y\n", 0, true)] {
        let mut terminal = Terminal::start(&world.rumpus(["undo"]));
        assert!(squeezed(&terminal.expect("[y/N]")).contains("restore README.md\n"));
        terminal.send(answer);
        assert_eq!((terminal.wait(), world.path("README.md").exists()), (Some(status), is_back));
    }
    assert_eq!(Terminal::start(&world.rumpus(["redo", "--yes"])).wait(), Some(0));
    assert!(!world.path("README.md").exists());
}

#[test]
fn a_hidden_file_stays_hidden_wherever_undo_and_redo_put_it() {
    let world = world();
    world.configure("hide = [\"a/key\"]\n");
    world.write("a/key", "canary");
    let seen = || world.in_box("cat */key").ok().to_owned();
    world.in_box("mv a b").ok();
    rumpus(&world, "undo").ok();
    assert!(seen().contains("rumpus hides"));
    rumpus(&world, "redo").ok();
    assert!(seen().contains("rumpus hides"));
    world.in_box("mv b c").ok();
    assert!(seen().contains("rumpus hides"));
    rumpus(&world, "undo").ok();
    assert!(seen().contains("rumpus hides"));
    assert_eq!(world.read("b/key"), "canary");
}

#[test]
fn what_checkpoints_skip_is_still_searched_for_files_to_hide() {
    let world = world();
    world.configure("hide = [\"target/key\"]\n[checkpoint]\nexclude = [\"data/\"]\n");
    world.write(".gitignore", "target\n");
    world.write("data/deep/.env", "canary");
    world.write("target/key", "canary");
    let ran = world.in_box("cat data/deep/.env target/key");
    assert_eq!(ran.ok().matches("rumpus hides").count(), 2, "{ran:?}");
}
