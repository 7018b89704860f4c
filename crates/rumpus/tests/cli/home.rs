//! The home of a project, and what is shared between projects.

use rumpus_testkit::{Runs, Terminal, World, eventually};

use crate::world;

fn in_other_project(world: &World, arguments: &[&str]) -> std::process::Command {
    world.write("~/src/other/file", "");
    let mut command = world.rumpus(arguments);
    command.current_dir(world.path("~/src/other"));
    command
}

#[test]
fn a_file_saved_by_lock_temp_and_rename_is_there_next_time_and_only_here() {
    let world = world();
    world.in_box("cd && echo old > .state && mkdir .state.lock && echo new > .state.tmp && mv .state.tmp .state && rmdir .state.lock").ok();
    assert_eq!(world.in_box("cat ~/.state").ok(), "new");
    assert!(!world.path("~/.state").exists());
    in_other_project(&world, &["run", "sh", "-c", "cat ~/.state"]).run().fails(1);
}

#[test]
fn a_named_project_has_one_home_for_any_folder() {
    let world = world();
    world.boxed(&["--project", "shared"], "echo x > ~/note").run().ok();
    assert_eq!(
        in_other_project(&world, &["--project=shared", "run", "sh", "-c", "cat ~/note"]).run().ok(),
        "x"
    );
}

#[test]
fn the_template_and_the_skills_reach_every_new_project() {
    let world = world();
    world.write("~/.config/rumpus/template/.vimrc", "template ");
    world.write("~/.config/rumpus/template/common/notes", "common ");
    world.write("~/.config/rumpus/skills/review/SKILL.md", "skill ");
    let ran = world
        .in_box("cd; cat .vimrc project/notes .claude/skills/review/SKILL.md .agents/skills/review/SKILL.md");
    assert_eq!(ran.ok(), "template common skill skill ");
    world.in_box("touch ~/.agents/skills/planted").says("Read-only").fails(1);
}

#[test]
fn shell_history_outlives_the_box() {
    let world = world();
    let mut terminal = Terminal::start(&world.rumpus(["shell"]));
    terminal.expect("(rumpus)");
    terminal.send("echo remember-$((1+1))\nexit\n");
    terminal.expect("remember-2");
    assert_eq!(terminal.wait(), Some(0));
    world.in_box("grep -q remember ~/.bash_history").ok();
}

#[test]
fn reset_asks_and_forgets_the_home_but_not_the_common_folder() {
    let world = world();
    world.in_box("mkdir ~/cache && touch ~/cache/x ~/project/notes && chmod 500 ~/cache").ok();
    world.rumpus(["reset"]).run().says("--force").fails(125);
    let running = world.in_background("exec sleep 60");
    world.rumpus(["reset", "--force"]).run().says("rumpus down").fails(125);
    drop(running);

    let mut terminal = Terminal::start(&world.rumpus(["reset"]));
    terminal.expect("[y/N]");
    terminal.send("yes\n");
    assert_eq!(terminal.wait(), Some(0));
    world.in_box("! test -e ~/cache && test -e ~/project/notes").ok();
}

#[test]
fn a_link_that_a_box_left_in_its_home_redirects_no_mount() {
    let world = world();
    world.in_box("cd && mv src old && ln -s /etc src").ok();
    world.in_box("test -e README.md && test -L ~/src.set-aside-*").ok();
}

#[test]
fn programs_keep_working_when_the_host_swaps_a_folder_and_a_link() {
    let world = world();
    world.script("~/.tool/bin/tool", "echo works");
    let path = format!("{}:/usr/bin:/bin", world.path("~/.tool/bin").display());
    for change in ["true", "mv ~/.tool ~/.moved && ln -s .moved ~/.tool", "rm ~/.tool && mv ~/.moved ~/.tool"]
    {
        world.on_host(change).ok();
        assert_eq!(world.boxed(&[], "tool").env("PATH", &path).run().ok(), "works");
    }
}

/// The agent is a script: a real login needs an account.
#[test]
fn two_boxes_refresh_a_single_use_login_in_turn() {
    let world = world();
    let login = |token: &str, expires: u64| {
        format!(r#"{{"claudeAiOauth":{{"accessToken":"a","refreshToken":"{token}","expiresAt":{expires}}}}}"#)
    };
    world.write("~/.claude/.credentials.json", login("host", 1));
    world.script(
        "~/.local/bin/claude",
        r#"shift; file=~/.claude/.credentials.json
        while test $# -gt 0; do
          if test -n "$1"; then until grep -qs "\"$1\"" $file; do sleep 0.01; done; fi
          if test -n "$2"; then echo "$2" > $file.new && mv $file.new $file; fi
          shift 2
        done"#,
    );
    world.rumpus(["claude", "", &login("one", 4e12 as u64)]).run().ok();
    let mut first = world
        .rumpus(["claude", "one", &login("two", 5e12 as u64), "three", &login("four", 7e12 as u64)])
        .start();
    let mut second =
        in_other_project(&world, &["claude", "two", &login("three", 6e12 as u64), "four", ""]).start();
    eventually("both have had their turns", || {
        [&mut first, &mut second].iter_mut().all(|run| run.child().try_wait().unwrap().is_some())
    });
    first.wait().ok();
    second.wait().ok();
    assert_eq!(world.read("~/.claude/.credentials.json"), login("host", 1));
}

#[test]
fn a_home_that_a_box_closed_opens_again() {
    let world = world();
    world.in_box("echo kept > ~/note; chmod 0 ~").ok();
    assert_eq!(world.in_box("cat ~/note").ok(), "kept");
}
