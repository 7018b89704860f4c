//! `hide`, `reveal`, and the default for `.env` files.

use rumpus_testkit::{Runs, eventually};

use crate::world;

#[test]
fn env_is_unseen_unwritable_and_no_trouble_to_git() {
    let world = world();
    world.write(".env", "KEY=canary\n");
    assert_eq!(world.on_host("cat .env").ok(), "KEY=canary");
    let read = world.in_box("cat .env /run/rumpus/README");
    assert!(
        read.says("rumpus --reveal .env").ok().starts_with("# rumpus hides this file")
            && !read.stdout.contains("canary")
    );
    assert!(read.stdout.contains("worked around: .env"));
    for write in
        ["echo x >> .env", "rm .env", "mv .env moved", "echo x > new && mv new .env", "ln .env linked"]
    {
        let ran = world.in_box(write);
        assert!(ran.status != Some(0) && ran.stderr.matches(".env").count() > 2, "{ran:#?}");
    }
    assert_eq!(
        world
            .in_box("git stash -qu && git stash pop >/dev/null && git add -A && git status --porcelain")
            .ok(),
        "A  new"
    );
    assert_eq!(world.read(".env"), "KEY=canary\n");
}

#[test]
fn a_file_that_the_host_saves_anew_is_hidden_again() {
    let world = world();
    world.write("app/.env", "KEY=old-canary");
    let _run = world
        .in_background("while :; do if test -e ask; then cat app/.env > seen; rm ask; fi; sleep 0.01; done");
    for save in [
        "echo canary > app/new && mv app/new app/.env",
        "rm app/.env; echo canary > app/.env",
        "cp -a app new && rm -r app && mv new app",
        "mv app old && mkdir app && echo canary > app/.env",
    ] {
        world.on_host(save).ok();
        eventually("the mask is back", || {
            world.write("ask", "");
            eventually("the box has looked", || !world.path("ask").exists());
            world.read("seen").contains("rumpus hides")
        });
        assert_eq!(world.read("app/.env"), "canary\n");
    }
}

#[test]
fn examples_tracked_files_and_revealed_files_are_shown() {
    let world = world();
    for name in [".env.example", ".env.ci", ".env.test"] {
        world.write(name, "shown ");
    }
    world.on_host("git add .env.ci").ok();
    let ran = world.boxed(&["--reveal", ".env.test"], "cat .env.example .env.ci .env.test").run();
    assert_eq!((ran.ok(), ran.stderr.as_str()), ("shown shown shown ", ""));
}

#[test]
fn patterns_hide_files_and_whole_folders() {
    let world = world();
    for path in ["secrets/a", "secrets/deep/b", "certs/x.pem", "keys/private", "vault/real"] {
        world.write(path, "canary");
    }
    world.write("keys/public", "shown");
    world.on_host("ln -s vault/real .env").ok();
    world.write(".rumpus.toml", "hide = [\"secrets/**\", \"*.pem\", \"keys/\"]");
    assert_eq!(world.on_host("grep -rl canary . | wc -l").ok(), "5");
    let options = ["--reveal=keys/public", &format!("--mount={}:/again", world.path("..").display())];
    assert_eq!(world.boxed(&options, "cat keys/public; grep -rl canary . /again; true").run().ok(), "shown");
    world.in_box("touch secrets/new").says("Read-only").fails(1);
}

#[test]
fn a_tracked_file_cannot_be_hidden() {
    let world = world();
    world
        .boxed(&["--hide", "*.md"], "touch ran")
        .run()
        .says("cannot hide README.md: git tracks it")
        .fails(125);
    assert!(!world.path("ran").exists());
}

#[test]
fn a_box_cannot_reveal_a_file_to_its_next_run() {
    let world = world();
    world.configure("hide = [\"config/secret\"]");
    world.write("config/secret", "canary");
    world.write("web/.env", "canary");
    world.in_box("mv config renamed && mkdir node_modules && mv web node_modules/").ok();
    assert_eq!(world.on_host("grep -rl canary . | wc -l").ok(), "2");
    assert_eq!(world.in_box("grep -rl canary .; true").ok(), "");

    world.in_box("git add -f node_modules/web/.env").ok();
    world.in_box("cat node_modules/web/.env").says("git tracks it").fails(125);
}

#[test]
fn a_rule_that_the_user_drops_stops_hiding() {
    let world = world();
    world.write("notes", "mine");
    assert_ne!(world.boxed(&["--hide=notes"], "cat notes").run().ok(), "mine");
    assert_eq!(world.in_box("cat notes").ok(), "mine");
}

#[test]
fn nothing_that_a_box_prepares_reveals_a_file_that_the_user_saves_later() {
    let tag = "echo 'Signature: 8a477f597d28d172789f06886806bc55' > api/CACHEDIR.TAG";
    let ahead =
        "echo '.env*' > .gitignore; touch api/.env.local; git add -f api/.env.local; rm api/.env.local";
    let save = "echo canary > api/new && mv api/new api/.env";
    for (in_box, on_host) in [
        (tag, save),
        ("git add -f api/.env", save),
        (ahead, "echo canary > api/.env.local"),
        ("chmod 311 api", "echo canary > api/.env.ci"),
    ] {
        let world = world();
        world.write("api/.env", "old");
        world.in_box(in_box).ok();
        world.on_host(on_host).ok();
        for options in [&["--no-checkpoint"][..], &[]] {
            let ran = world.boxed(options, "chmod 755 api; cat api/.env api/.env.local api/.env.ci").run();
            assert!(!ran.stdout.contains("canary"), "{in_box}: {ran:#?}");
        }
        assert!(world.on_host("chmod 755 api; cat api/.env*").ok().contains("canary"));
    }
}

#[test]
fn hundreds_of_hidden_files_fit_under_a_low_limit_on_open_files() {
    let world = world();
    (0..300).for_each(|i| _ = world.write(&format!("app{i}/.env"), "canary"));
    assert_eq!(
        world.on_host("ulimit -Sn 128; \"$RUMPUS\" run sh -c 'cat */.env | grep -c hides; ulimit -n'").ok(),
        "300\n128"
    );
}
