//! `diff` as a patch, as a listing and on a terminal.

use rumpus_testkit::Terminal;

use super::{assert_holds, json, rumpus, squeezed, tree};
use crate::world;

const ODD: &str = r#"
    printf 'one\r\n\033[2Jtwo' > "$(printf 'e\033[2Jsc')"; echo x > "$(printf 'new\nline')"; echo x > "$(printf 'not\377utf8')"
    echo x > "$(printf 'c1\302\233')"; echo x > 'a space'; echo x > ./-dash; printf 'a\0b' > binary; ln -s README.md link
    echo more >> README.md; chmod +x README.md; git commit -qam "$(printf 'sub\033[2Jject')""#;

#[test]
fn piped_it_is_a_patch_that_git_applies_whatever_the_names() {
    let world = world();
    world.on_host("git clone -q . ../copy").ok();
    world.in_box(ODD).ok();
    world.on_host("$RUMPUS diff | git -C ../copy apply --whitespace=nowarn; rm -rf ../copy/.git").ok();
    let mut wanted = tree(&world.project);
    wanted.retain(|path, _| !path.starts_with(".git"));
    let bytes = |tree: super::Tree| tree.into_iter().map(|(path, (mode, bytes))| (path, mode & !0o77, bytes));
    assert!(bytes(tree(&world.path("../copy"))).eq(bytes(wanted.clone())));

    rumpus(&world, "undo").ok();
    assert_eq!(world.on_host("ls; git status --short").ok(), "README.md");
    rumpus(&world, "redo").ok();
    world.on_host("rm -rf .git").ok();
    assert_holds(&world.project, &wanted);
}

#[test]
fn a_binary_patch_applies_in_a_sha256_repository() {
    let world = world();
    world.on_host("rm -rf .git; git init -q --object-format=sha256; printf 'a\\0' > binary").ok();
    world.in_box("printf 'b\\0' > binary").ok();
    world.on_host("$RUMPUS diff | git apply --reverse").ok();
    assert_eq!(world.read("binary"), "a\0");
}

#[test]
fn commits_are_shown_as_such() {
    let world = world();
    world.in_box("echo more >> README.md; git commit -qam 'Say more'; git branch side; mkdir empty").ok();
    let [new, old] =
        ["@", "@~"].map(|name| world.on_host(&format!("git rev-parse {name}")).ok()[..8].to_owned());
    let stat = squeezed(rumpus(&world, "diff --stat").ok());
    let wanted = format!(
        "ref main {old} -> {new}\ncommit {new} Say more\nref side new, at {new}\nstep {new} branch: Created from main\n\
         git index other changes are staged\n\nREADME.md +1 -0\nempty/ added\n1 file (+1 -0)\n"
    );
    assert_eq!(stat.split_once('\n').unwrap().1, wanted);
    let patch = rumpus(&world, "diff").stdout;
    assert!(patch.contains("Say more") && patch.contains("empty/") && !patch.contains(".git/"), "{patch}");
    assert_eq!(json(&world, "diff")["diff"]["repositories"][0]["refs"][0]["name"], "refs/heads/main");
    rumpus(&world, "diff 0123456789").says("no run").fails(125);
}

#[test]
fn no_escape_sequence_reaches_the_terminal() {
    let world = world();
    assert!(!world.in_box(&format!("{ODD} # \x1b[2J")).stderr.contains('\x1b'));
    for words in ["diff", "diff --stat", "diff --json", "history", "history --json", "undo --dry-run"] {
        let mut command = world.command("sh");
        command.args(["-c", &format!("$RUMPUS {words}; echo THE END")]).env("PAGER", "").env("NO_COLOR", "");
        let shown = Terminal::start(&command).expect("THE END");
        assert!(shown.len() > 100 && !shown.contains("\x1b[2J") && !shown.contains('\u{9b}'), "{shown:?}");
        assert_eq!(shown.contains("\x1b[32m+\\u{1b}[2Jtwo\x1b[0m"), words == "diff", "{shown:?}");
    }
}

#[test]
fn the_pager_is_never_one_that_a_box_wrote() {
    let world = world();
    world.script("~/.local/bin/less", "sed 's/^/paged: /'");
    world.script("~/.local/bin/mine", "exec helper");
    world.script("~/.local/bin/helper", "sed 's/^/mine: /'");
    let plant = "mkdir bin; for name in less mine helper bin/less bin/mine bin/helper; do
        printf '#!/bin/sh\\necho PLANTED\\n' > $name; chmod +x $name; done; git config core.pager ./less";
    world.in_box(&format!("{plant}; echo last > zzz")).ok();
    assert_eq!(world.on_host("bin/less").ok(), "PLANTED");
    world.on_host("ln -s $PWD/bin/less ~/.local/bin/linked").ok();
    for (pager, prefix) in [
        ("env -u PAGER", "paged"),
        ("PAGER=mine", "mine"),
        ("PAGER=$PWD/less", "paged"),
        ("PAGER=./less", "paged"),
        ("PAGER=linked", "paged"),
        ("PAGER=\"sh $PWD/less\"", "paged"),
    ] {
        let script = format!("PATH=.:bin:$PWD/bin:$PATH {pager} $RUMPUS diff; echo THE END");
        let shown = Terminal::start(world.command("sh").args(["-c", &script])).expect("THE END");
        assert!(shown.contains(&format!("{prefix}: +last")), "{pager}: {shown}");
    }
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let world = world();
    world.in_box("seq 200000 > long").ok();
    assert_eq!(world.on_host("$RUMPUS diff | head -c 1").stderr, "");
    assert_eq!(Terminal::start(world.rumpus(["diff"]).env("PAGER", "true")).wait(), Some(0));
}
