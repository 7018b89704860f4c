use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

use rumpus_home::Home;

use crate::{User, link, read, write};

#[test]
fn a_new_home_comes_from_the_template_and_then_persists() {
    let user = User::new();
    let template = user.dirs.config.join("template");
    write(template.join("common/notes.md"), "notes");
    write(template.join(".bashrc"), "alias mine=true\n");
    write(user.path("dotfiles/vimrc"), "set number");
    link(template.join(".vimrc"), user.path("dotfiles/vimrc"));
    link(template.join("loop"), ".");
    link(template.join("dangling"), "nowhere");

    let home = user.home("a");
    assert_eq!(read(home.common().join("notes.md")), "notes");
    assert_eq!(read(home.path().join(".vimrc")), "set number");
    let bashrc = read(home.path().join(".bashrc"));
    assert!(bashrc.starts_with("HISTFILE") && bashrc.ends_with("alias mine=true\n"));
    assert!(!home.path().join("common").exists() && !home.path().join("loop").exists());
    assert!(home.left_out.len() == 1 && home.left_out[0].message.contains("dangling"));

    write(home.path().join(".vimrc"), "changed");
    assert_eq!(read(user.home("a").path().join(".vimrc")), "changed");
}

#[test]
fn first_runs_that_race_get_one_whole_home() {
    let user = User::new();
    write(user.dirs.config.join("template/file"), "whole");
    let open = || {
        let home = user.home("a");
        assert_eq!(read(home.path().join("file")), "whole");
        [home.path(), &home.common()].map(|path| fs::metadata(path).unwrap().ino())
    };
    let inodes =
        std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(open)).map(|run| run.join().unwrap()));
    assert_eq!(inodes, [open(); 8]);
    assert_eq!(fs::read_dir(user.project("a").state_dir(&user.dirs)).unwrap().count(), 2);
}

#[test]
fn reset_forgets_the_home_and_nothing_else() {
    let user = User::new();
    assert!(!Home::reset(&user.dirs, &user.project("a")).unwrap());
    let home = user.home("a");
    write(home.path().join("transcript"), "old");
    write(home.common().join("notes"), "mine");
    write(user.path("outside/file"), "mine");
    link(home.path().join("way-out"), user.path("outside"));

    assert!(Home::reset(&user.dirs, &user.project("a")).unwrap());
    let home = user.home("a");
    assert!(!home.path().join("transcript").exists());
    assert_eq!([read(home.common().join("notes")), read(user.path("outside/file"))], ["mine", "mine"]);
}

#[test]
#[ignore = "needs bash, zsh and setsid"]
fn history_survives_a_killed_shell() {
    let user = User::new();
    let home = user.home("a");
    for name in ["bash", "zsh"] {
        let mut command = Command::new("setsid");
        command.args(["-w", name, "-i"]).env_clear().env("HOME", home.path()).env("PATH", "/usr/bin:/bin");
        let mut shell = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        shell.stdin.take().unwrap().write_all(b": remember me\nkill -9 $$\n").unwrap();
        assert!(String::from_utf8_lossy(&shell.wait_with_output().unwrap().stderr).contains("(rumpus)"));
        assert!(read(home.path().join(format!(".{name}_history"))).contains(": remember me"), "{name}");
    }
}
