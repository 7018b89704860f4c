//! Folders of the `PATH` that no manager explains.

use std::os::unix::net::UnixListener;

use crate::machine::Machine;

#[test]
fn a_link_shows_its_application_and_not_its_neighbours() {
    let mut machine = Machine::new();
    machine.binaries(&[".local/share/claude/versions/2.1", ".local/share/claude/versions/2.0"]);
    machine.link(".local/bin/claude", "../share/claude/versions/2.1");
    let hidden = [".local/share/claude/history", ".local/share/keyrings/login", ".claude/projects/a"];
    machine.files(&hidden);
    let view = machine.with_path("~/.local/share/../bin");
    view.shows(&[".local/bin/claude", ".local/share/claude/versions/2.0"]).hides(&hidden);
    view.sets("PATH", "~/.local/box/bin:~/.local/bin");
}

#[test]
fn a_package_shows_the_outermost_node_modules() {
    let mut machine = Machine::new();
    machine.script(".npm-global/lib/node_modules/a/node_modules/b/bin/cli.js", "/usr/bin/env node");
    machine.link(".local/bin/b", "~/.npm-global/lib/node_modules/a/node_modules/b/bin/cli.js");
    let hidden = [".npm-global/etc/npmrc", ".npm-global/lib/node_modules/a/node_modules/b/.env"];
    machine.files(&hidden);
    machine.files(&[".npm-global/lib/node_modules/c/token.js"]);
    machine
        .with_path("~/.local/bin")
        .shows(&[".local/bin/b", ".npm-global/lib/node_modules/c/token.js"])
        .hides(&hidden);
}

#[test]
fn a_shebang_shows_its_venv_and_that_venvs_python() {
    let mut machine = Machine::new();
    machine.write("bin/tool", "#!/bin/sh\n'''exec' \"~/my envs/a/bin/python\" \"$0\"\n", 0o755);
    machine.link("my envs/a/bin/python", "~/builds/py/bin/python3");
    machine.script("bin/copied", "~/my_envs/b/bin/python");
    machine.write("my_envs/b/pyvenv.cfg", "home = ~/builds/old/bin\r\n", 0o644);
    machine.binaries(&["builds/py/bin/python3", "builds/old/bin/python3", "my_envs/b/bin/python"]);
    let shown = [
        "my envs/a/pyvenv.cfg",
        "my envs/a/lib/python3.12/site-packages/tool.py",
        "builds/py/lib/python3.12/os.py",
        "builds/old/lib/python3.9/os.py",
    ];
    let hidden = ["my envs/a/pip.conf", "my envs/c/file", "builds/py/etc/settings"];
    machine.files(&shown);
    machine.files(&hidden);
    machine
        .with_path("~/bin")
        .shows(&shown)
        .shows(&["my envs/a/bin/python", "my_envs/b/pyvenv.cfg"])
        .hides(&hidden);
}

#[test]
fn a_prefix_shows_its_parts_and_a_kit_shows_whole() {
    let mut machine = Machine::new();
    machine.binaries(&[".fly/bin/fly", "sdk/go1.22/bin/go", "go/bin/gopls", "../env/bin/python"]);
    machine.link("sdk/go", "go1.22");
    let shown = [".fly/lib/a.so", "sdk/go1.22/pkg/tool/link", "sdk/go1.22/go.env", "../env/ssl/cacert.pem"];
    let hidden = [".fly/config.yml", "go/src/private/main.go", "../env/conda-meta/state", "../env/.condarc"];
    machine.files(&shown);
    machine.files(&hidden);
    let view = machine.with_path("~/.fly/bin:~/sdk/go/bin:~/go/bin:~/../env/bin");
    view.shows(&shown).shows(&["sdk/go/bin/go", "go/bin/gopls"]).hides(&hidden);
}

#[test]
fn a_chain_of_links_is_recreated() {
    let mut machine = Machine::new();
    machine.binaries(&["opt/browser/1.0/browser"]);
    machine.files(&["opt/browser/1.0/resources.pak", "opt/other/file"]);
    machine.link("opt/browser/current", "1.0");
    machine.link(".local/alternatives/browser", "~/opt/browser/current/browser");
    machine.link("bin/browser", "../.local/alternatives/browser");
    machine
        .with_path("~/bin")
        .shows(&["bin/browser", "opt/browser/1.0/resources.pak"])
        .hides(&["opt/other/file"]);
}

#[test]
fn a_shared_or_personal_folder_shows_only_its_programs() {
    for folder in ["", "Downloads/", "Téléchargements/", ".local/share/", ".codex/", ".config/gh/", "src/"]
    {
        let mut machine = Machine::new();
        let [tool, letter, scan] = ["tool", "letter", "scan.pdf"].map(|name| format!("{folder}{name}"));
        machine.binaries(&[&tool]);
        machine.files(&[&letter]);
        machine.write(&scan, "%PDF", 0o777);
        machine.with_path(&format!("~/{folder}")).shows(&[&tool]).hides(&[&letter, &scan]);
        machine.link(".local/bin/tool", &format!("~/{tool}"));
        machine.with_path("~/.local/bin").shows(&[".local/bin/tool"]).hides(&[&letter]);
    }
}

#[test]
fn the_rest_of_another_project_stays_unseen() {
    for mark in ["src/other/.git/HEAD", "src/other/Gemfile"] {
        let mut machine = Machine::new();
        machine.binaries(&["src/other/bin/a", "src/other/b", "src/other/target/release/c"]);
        machine.link(".local/bin/c", "~/src/other/target/release/c");
        let hidden = [mark, "src/other/lib/source.rb", "src/other/notes", "src/other/target/release/c.d"];
        machine.files(&hidden);
        let view = machine.with_path("~/src/other/bin:~/src/other:~/.local/bin");
        view.shows(&["src/other/bin/a", "src/other/b", ".local/bin/c"]).hides(&hidden);
    }
}

#[test]
fn credentials_and_sockets_beside_programs_are_masked() {
    let mut machine = Machine::new();
    machine.binaries(&["bin/tool", "bin/git-credential-store"]);
    let shown = ["bin/token.py", "bin/functions.sh", "bin/data/table.csv"];
    let hidden =
        ["bin/.env", "bin/credentials.json", "bin/data/deep/auth.json", "bin/.git/config", "bin/clone/a"];
    machine.files(&shown);
    machine.files(&hidden);
    machine.files(&["bin/clone/.git/HEAD", "bin/mine/file"]);
    machine.chmod("bin", 0o755);
    machine.chmod("bin/mine", 0o700);
    machine.write("bin/notes", "", 0o600);
    machine.write("bin/token", "abc", 0o755);
    machine.write("bin/own-script", "#!/bin/sh", 0o700);
    machine.write("bin/server.pem", "-----BEGIN EC PRIVATE KEY-----", 0o644);
    machine.write("bin/ca.pem", "-----BEGIN CERTIFICATE-----", 0o644);
    let _socket = UnixListener::bind(machine.at("bin/control")).unwrap();
    let view = machine.with_path("~/bin");
    view.shows(&shown).shows(&["bin/git-credential-store", "bin/own-script", "bin/ca.pem"]);
    view.hides(&hidden).hides(&["bin/notes", "bin/token", "bin/server.pem", "bin/control", "bin/mine/file"]);
}

#[test]
fn an_install_made_under_a_strict_umask_is_not_masked() {
    let mut machine = Machine::new();
    machine.binaries(&[".app/bin/app"]);
    machine.write(".app/share/table", "", 0o600);
    machine.chmod(".app/share", 0o700);
    machine.with_path("~/.app/bin").shows(&[".app/share/table"]);
}

#[test]
fn odd_entries_are_harmless_and_rumpus_is_left_out() {
    let mut machine = Machine::new();
    machine.binaries(&[".local/share/rumpus/shims/claude", "bin/tool", "file"]);
    machine.link("loop", "loop");
    machine.link("alias", ".local/share/rumpus/shims");
    machine.link("bin/loop", "loop");
    machine.link("bin/shim", std::env::current_exe().unwrap().to_str().unwrap());
    machine.script("bin/itself", "~/bin/itself");
    machine.set("WSL_DISTRO_NAME", "Ubuntu");
    let path = "~/.local/share/rumpus/shims:~/alias:~/src/project/bin:rel::~/no:~/loop:~/file:/mnt/c/bin:~/bin:~/bin/";
    machine.set("PATH", path);
    let view = machine.find();
    view.sets("PATH", "~/src/project/bin:rel:~/.local/box/bin:~/no:~/loop:~/file:~/bin");
    assert_eq!(view.programs.mounts, [machine.at("bin")]);
}
