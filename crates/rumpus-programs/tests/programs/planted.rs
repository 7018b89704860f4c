//! Pointers that a box wrote into a folder that is on the `PATH`.

use std::fs;

use crate::machine::Machine;

const PRIVATE: &[&str] = &[
    "private/bin/run",
    "private/bin/python3",
    "private/lib/plans",
    ".local/share/app/run",
    ".local/share/app/data",
    ".app/venv/lib/plans",
];

fn with_private_files() -> Machine {
    let machine = Machine::new();
    machine.files(PRIVATE);
    machine.script("private/bin/run", "/bin/sh");
    machine.binaries(&["private/bin/python3"]);
    machine.script(".local/share/app/run", "/bin/sh");
    machine.files(&[".app/venv/pyvenv.cfg"]);
    machine.link(".app/venv/bin/python", "/bin/sh");
    machine
}

fn plant(machine: &Machine, venv: &str) {
    let targets = [
        "~/.ssh/id_rsa",
        "~/private",
        "~/private/bin/run",
        "~/private/bin/python3",
        "~/.local/share/app/run",
        "~/.app/venv/bin/python",
    ];
    for (index, target) in targets.iter().enumerate() {
        machine.link(&format!("{venv}/bin/link{index}"), target);
        machine.script(&format!("{venv}/bin/script{index}"), target);
    }
    machine.link(&format!("{venv}/lib"), "~/private/lib");
    machine.link(&format!("{venv}/envs"), "~/private");
    machine.write(&format!("{venv}/pyvenv.cfg"), "home = ~/private/bin", 0o644);
}

#[test]
fn the_same_pointers_work_where_only_the_user_writes() {
    let mut machine = with_private_files();
    plant(&machine, ".tools");
    machine.with_path("~/.tools/bin").shows(PRIVATE).hides(&[]);
}

#[test]
fn another_projects_box_cannot_get_private_files_shown() {
    for (project, in_git) in [("src/other", true), ("other", false), ("../other", false), (".dotfiles", true)]
    {
        let mut machine = with_private_files();
        if in_git {
            machine.files(&[&format!("{project}/.git/HEAD")]);
        }
        let venv = format!("{project}/.venv");
        plant(&machine, &venv);
        machine.with_path(&format!("~/{venv}/bin")).shows(&[&format!("{venv}/bin/script0")]).hides(PRIVATE);
        machine.files(&[&format!("{venv}/conda-meta/history")]);
        machine.find().hides(PRIVATE);

        fs::remove_dir_all(machine.at(&venv)).unwrap();
        machine.link(&format!("{venv}/bin"), "~/private/bin");
        machine.find().hides(PRIVATE);
        fs::remove_dir_all(machine.at(&venv)).unwrap();
        machine.link(&venv, "~/private");
        machine.set("JAVA_HOME", &format!("~/{venv}"));
        machine.find().hides(PRIVATE);
    }
}

#[test]
fn nothing_is_followed_in_this_project() {
    let mut machine = with_private_files();
    machine.project = ".tools";
    plant(&machine, ".tools");
    machine.link("bin/mine", "~/.tools/bin/link2");
    let view = machine.with_path("~/.tools/bin:~/bin:~/.tools/envs/bin");
    view.hides(PRIVATE).sets("PATH", "~/.tools/bin:~/.local/box/bin:~/bin:~/.tools/envs/bin");
}

#[test]
fn another_projects_active_tools_still_work() {
    let mut machine = Machine::new();
    machine.binaries(&[".pyenv/versions/3.12/bin/python", ".local/share/claude/versions/2"]);
    machine.link("src/other/.venv/bin/python", "~/.pyenv/versions/3.12/bin/python");
    machine.script("src/other/node_modules/jest/cli.js", "/usr/bin/env node");
    machine.link("src/other/node_modules/.bin/jest", "../jest/cli.js");
    machine.link("src/other/bin/claude", "~/.local/share/claude/versions/2");
    let hidden = ["src/other/.git/HEAD", "src/other/main.py", ".local/share/claude/versions/notes"];
    machine.files(&hidden);
    machine.files(&["src/other/.venv/pyvenv.cfg", "src/other/.venv/lib/a.py"]);
    let view = machine.with_path("~/src/other/.venv/bin:~/src/other/node_modules/.bin:~/src/other/bin");
    view.shows(&[
        "src/other/.venv/bin/python",
        "src/other/.venv/lib/a.py",
        "src/other/node_modules/.bin/jest",
    ]);
    view.shows(&["src/other/bin/claude"]).hides(&hidden);
}
