//! Which folder is the project, what else can be shared, and git in the box.

use std::os::unix::fs::symlink;

use rumpus_testkit::{Runs, Terminal};

use crate::world;

#[test]
fn git_add_in_a_fresh_repository_stages_exactly_the_new_file() {
    let world = world();
    world.write("~/fresh/.env", "KEY=canary");
    world.write("~/fresh/web app/.env.local", "KEY=canary");
    let script = "git init -q && echo x > new && git add . && git status --porcelain";
    assert_eq!(world.boxed(&[], script).current_dir(world.path("~/fresh")).run().ok(), "A  new");
}

#[test]
fn a_commit_from_a_subfolder_of_a_linked_worktree_reaches_the_host() {
    let world = world();
    world.on_host("git worktree add -q ../feature && mkdir ../feature/sub && echo canary > main-only").ok();
    let script = "pwd && echo x > new && git add . && git commit -qm boxed && ! cat ../../shop/main-only";
    let ran = world.boxed(&[], script).current_dir(world.path("../feature/sub")).run();
    assert_eq!(ran.ok(), world.home.join("src/feature/sub").to_str().unwrap());
    assert_eq!(
        world.on_host("git log -1 --format='%s %an %ae' feature; cat main-only").ok(),
        "boxed Test User test@example.com\ncanary"
    );
}

#[test]
fn submodules_work_from_above_and_from_within() {
    let world = world();
    world.on_host("git clone -q . ../lib && git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm lib").ok();
    world.in_box("git -C lib commit -q --allow-empty -m above").ok();
    world
        .boxed(&[], "git commit -q --allow-empty -m within && ! test -e ../README.md")
        .current_dir(world.path("lib"))
        .run()
        .ok();
    assert_eq!(world.on_host("git -C lib log -2 --format=%s").ok(), "within\nabove");
}

#[test]
fn a_forged_git_pointer_does_not_get_another_repository_mounted() {
    let world = world();
    world.write("~/forged/.git", format!("gitdir: {}\n", world.path(".git").display()));
    world.boxed(&[], "true").current_dir(world.path("~/forged")).run().says("cannot verify where").fails(125);
}

#[test]
fn spaces_and_other_scripts_in_paths_work() {
    let world = world();
    world.write("~/мой проект/a b", "project\n");
    world.write("~/ma bibliothèque/c", "library");
    world.configure("\u{feff}mounts = [\"~/ma bibliothèque:/l i b:ro\"]\r\n");
    let ran = world.rumpus(["--workdir", "~/мой проект", "run", "cat", "a b", "/l i b/c"]).run();
    assert_eq!(ran.ok(), "project\nlibrary");
}

#[test]
fn a_home_behind_a_link_works_under_both_names() {
    let world = world();
    let spelt = world.root().join("link");
    symlink(&world.home, &spelt).unwrap();
    let script = format!("echo kept > ~/note && cat {0}/note {0}/src/shop/README.md", spelt.display());
    assert_eq!(world.boxed(&[], &script).env("HOME", &spelt).run().ok(), "kept\n# Shop");
}

#[test]
fn mounts_are_writable_unless_marked() {
    let world = world();
    world.write("../libs/a", "a");
    world.boxed(&["--mount", "../libs"], "echo b > ../libs/b").run().ok();
    assert_eq!(world.read("../libs/b"), "b\n");
    world
        .boxed(&["--mount", "../libs:/libs:ro"], "cat /libs/a && touch /libs/c")
        .run()
        .says("Read-only")
        .fails(1);
}

#[test]
fn a_bad_mount_is_named_and_nothing_is_left_in_the_project() {
    let world = world();
    world.write("~/.ssh/key", "canary");
    world.configure("\nmounts = [\"~/nowhere\"]");
    world.in_box("true").says("cannot mount").says("config.toml:2").says("hint: create it").fails(125);
    world.configure("");
    world
        .boxed(&[&format!("--mount=~/.ssh:{}/new", world.project.display())], "true")
        .run()
        .says("cannot mount at")
        .fails(125);
    assert!(!world.path("new").exists());

    world.in_box("ln -s ~/.ssh data").ok();
    world
        .boxed(&["--mount=data:/data"], "cat /data/key")
        .run()
        .says("a link that a box could have made")
        .fails(125);
}

#[test]
fn a_read_only_project_has_a_writable_output() {
    let world = world();
    let ran = world
        .boxed(
            &["--readonly-project"],
            "! touch new && ! git commit --allow-empty -qm x && echo result > /output/report",
        )
        .run();
    ran.ok();
    let folder =
        ran.stderr.lines().find_map(|line| line.strip_prefix("output")?.split_whitespace().next()).unwrap();
    assert_eq!(world.read(&format!("{folder}/report")), "result\n");
}

#[test]
fn a_folder_that_holds_far_more_than_a_project_needs_a_yes() {
    let world = world();
    world.write("~/Documents/thesis", "");
    for folder in ["/".into(), world.root().to_owned(), world.home.clone(), world.path("~/Documents")] {
        world
            .boxed(&[], "echo ran")
            .current_dir(folder)
            .run()
            .says("refusing to give a box all of")
            .fails(125);
    }
    for (answer, status) in [("\n", 125), ("y\n", 7)] {
        let mut terminal = Terminal::start(world.boxed(&[], "exit 7").current_dir(world.path("~/Documents")));
        terminal.expect("[y/N]");
        terminal.send(answer);
        assert_eq!(terminal.wait(), Some(status));
    }
}

#[test]
fn rumpuss_own_files_are_never_in_a_box() {
    let world = world();
    world.configure("# canary");
    world.in_box("echo canary > ~/transcript").ok();
    let attempt = "! grep -rq canary .config .local && ! mv .config moved && ! mv .local/state moved && ! touch .config/rumpus/x && touch mine";
    world.on_host("grep -q canary ~/.config/rumpus/config.toml && grep -rq canary ~/.local/state").ok();

    world.boxed(&["--mount=~:/host"], &format!("cd /host && {attempt}")).run().ok();
    let mut terminal = Terminal::start(world.boxed(&[], attempt).current_dir(&world.home));
    terminal.expect("[y/N]");
    terminal.send("y\n");
    assert_eq!(terminal.wait(), Some(0));
    assert!(!world.path("~/project").exists());
    world.boxed(&["--mount=~/.config/rumpus:ro"], "true").run().says("rumpus's own settings").fails(125);
}

#[test]
fn settings_that_a_dotfile_manager_links_into_the_project_are_read_only() {
    let world = world();
    let real = world.write("dot/rumpus.toml", "yolo = false\n");
    world
        .on_host(&format!(
            "mkdir -p ~/.config/rumpus && ln -s {} ~/.config/rumpus/config.toml",
            real.display()
        ))
        .ok();
    world.in_box("! sh -c 'echo x > dot/rumpus.toml' && ! rm dot/rumpus.toml && ! mv dot other").ok();
}

#[test]
fn a_link_that_any_box_made_gets_nothing_mounted_or_copied() {
    let world = world();
    world.write("~/.ssh/key", "canary");
    world.write("~/other/file", "");
    world
        .on_host("mkdir -p ~/.config/rumpus && ln -s ~/src/shop/data ~/data && ln -s ~/other/skills ~/skills")
        .ok();
    world.in_box("ln -s ~/.ssh data").ok();
    world.boxed(&["--workdir=~/other"], "ln -s ~/.ssh skills").run().ok();
    assert_eq!(world.on_host("cat ~/data/key ~/skills/key").ok(), "canarycanary");
    for settings in ["mounts = [\"~/data\"]", "skills_dir = \"~/skills\""] {
        world.configure(settings);
        world.in_box("true").says("a link that a box could have made").fails(125);
    }

    world.configure("");
    world.on_host("mv ~/.gitconfig gitconfig && ln -s ~/src/shop/gitconfig ~/.gitconfig").ok();
    world.in_box("git config -f gitconfig core.excludesFile '~/.ssh/key'").ok();
    world.in_box("! grep -r canary /run/rumpus").ok();
}

#[test]
fn the_users_own_ignore_rules_apply() {
    let world = world();
    world.write("~/.config/git/ignore", "*.swp\n");
    assert_eq!(world.in_box("touch a.swp b && git status --porcelain").ok(), "?? b");
}

#[test]
fn other_worktrees_inside_a_bare_repository_are_unseen() {
    let world = world();
    world.on_host("git clone -q --bare . ~/bare.git && cd ~/bare.git && git worktree add -q one && git worktree add -q two").ok();
    world.write("~/bare.git/two/notes", "canary");
    let script = "git commit -q --allow-empty -m boxed && ! cat ../two/notes";
    world.boxed(&["--workdir=~/bare.git/one"], script).run().ok();
}

#[test]
fn a_read_only_mount_in_the_project_cannot_be_moved_aside() {
    let world = world();
    world.write("data/kept/file", "");
    world
        .boxed(&["--mount=data/kept:ro"], "touch data/new && ! mv data moved && ! touch data/kept/file")
        .run()
        .ok();
}

#[test]
fn root_is_told_when_the_box_cannot_write_the_project() {
    let world = world();
    assert!(!world.in_box("touch made").stderr.contains("warning"));
    if rumpus_testkit::is_root() {
        world.on_host("chown 4321:4321 .").ok();
        world.in_box("touch more").says("cannot write a project of uid 4321").fails(1);
    }
}
