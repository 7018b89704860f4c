//! The cache never changes an answer.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use crate::machine::Machine;

const CACHE: &str = ".cache/rumpus/programs";

fn cache_files(machine: &Machine) -> Vec<PathBuf> {
    fs::read_dir(machine.at(CACHE)).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// Leaves a current answer in the cache, and gives its file. What has only just changed is not cached.
fn warm(machine: &Machine) -> PathBuf {
    cache_files(machine).iter().for_each(|file| fs::remove_file(file).unwrap());
    for _ in 0..200 {
        machine.find();
        if let Some(file) = cache_files(machine).pop() {
            return file;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    panic!("nothing was cached");
}

fn machine() -> Machine {
    let mut machine = Machine::new();
    machine.binaries(&[".one/bin/tool", ".two/bin/tool", ".three/bin/tool", ".four/bin/tool"]);
    machine.files(&[".nvm/versions/node/v20/etc/other", "bin/notes", ".one/lib/deep/file"]);
    machine.link("bin/tool", "~/.one/bin/tool");
    machine.script("bin/script", "/bin/sh");
    machine.write("bin/draft", "#!~/.four/bin/tool", 0o644);
    machine.set("PATH", "~/bin:~/.later/bin");
    machine
}

#[test]
fn an_unchanged_host_is_answered_from_the_cache() {
    let machine = machine();
    let cold = machine.find().programs;
    let file = warm(&machine);
    let inode = file.metadata().unwrap().ino();
    machine.files(&[".bash_history", "src/project/new", ".local/share/unrelated"]);
    fs::remove_dir_all(machine.at(".local")).unwrap();
    std::thread::sleep(Duration::from_millis(30));
    assert_eq!(machine.find().programs, cold);
    assert_eq!(file.metadata().unwrap().ino(), inode, "a survey would have replaced the file");
}

#[test]
fn every_change_shows_in_the_next_answer() {
    let changes: &[fn(&mut Machine)] = &[
        |machine| machine.files(&["bin/.env"]),
        |machine| fs::remove_file(machine.at("bin/.env")).unwrap(),
        |machine| machine.files(&[".one/lib/deep/auth.json"]),
        |machine| machine.link("bin/tool", "~/.two/bin/tool"),
        |machine| machine.script("bin/script", "~/.three/bin/tool"),
        |machine| machine.chmod("bin/draft", 0o755),
        |machine| machine.chmod("bin/notes", 0o600),
        |machine| machine.binaries(&[".later/bin/tool"]),
        |machine| machine.files(&[".nvm/versions/node/v20/etc/npmrc"]),
        |machine| machine.files(&[".nvm/versions/node/v22/etc/npmrc"]),
        |machine| machine.files(&[".local/share/mise/installs/go/1/VERSION"]),
        |machine| machine.write(".config/mise/config.toml", "tools.go = '1'", 0o644),
        |machine| machine.write(".config/mise/config.toml", "tools.go = '2'", 0o644),
        |machine| machine.set("MISE_ENV", "test"),
        |machine| {
            fs::rename(machine.at(".nvm"), machine.at("../moved")).unwrap();
            machine.link(".nvm", "../moved");
        },
        |machine| machine.project = ".two",
    ];
    let mut machine = machine();
    for (index, change) in changes.iter().enumerate() {
        warm(&machine);
        let before = machine.find().programs;
        change(&mut machine);
        let after = machine.find().programs;
        assert_ne!(after, before, "change {index}");
        fs::remove_dir_all(machine.at(CACHE)).unwrap();
        assert_eq!(after, machine.find().programs, "change {index}");
    }
}

#[test]
fn a_damaged_or_unwritable_cache_is_no_error() {
    let machine = machine();
    let wanted = machine.find().programs;
    let file = warm(&machine);
    let sound = fs::read(&file).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() - 1] ^= 1;
    for damaged in [&[], &sound[..sound.len() / 2], &flipped] {
        fs::write(&file, damaged).unwrap();
        assert_eq!(machine.find().programs, wanted);
        assert_ne!(fs::read(&file).unwrap(), damaged);
    }
    fs::remove_dir_all(machine.at(CACHE)).unwrap();
    machine.files(&[CACHE]);
    assert_eq!(machine.find().programs, wanted);
}

#[test]
fn the_cache_stays_bounded() {
    let mut machine = Machine::new();
    machine.set("PATH", "");
    warm(&machine);
    for index in 0..300 {
        machine.with_path(&format!("~/{index}"));
    }
    assert!((100..=256).contains(&cache_files(&machine).len()));
}
