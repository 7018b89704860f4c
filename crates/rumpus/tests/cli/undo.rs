//! Checkpoints around every run, and `history`, `diff`, `undo`, `redo` and `gc`.

mod diff;
mod failure;
mod later;
mod report;
mod restore;
mod store;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rumpus_testkit::{Ran, Runs, World};
use serde_json::Value;

type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// Every entry below `top`, with its kind and mode, and its bytes or its target.
fn tree(top: &Path) -> Tree {
    let (mut tree, mut folders) = (Tree::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let found = path.symlink_metadata().unwrap();
            let bytes = match path.read_link() {
                Ok(target) => target.into_os_string().into_vec(),
                Err(_) if found.is_file() => fs::read(&path).unwrap(),
                Err(_) => Vec::new(),
            };
            tree.insert(path.strip_prefix(top).unwrap().into(), (found.permissions().mode(), bytes));
            folders.extend(found.is_dir().then_some(path));
        }
    }
    tree
}

#[track_caller]
fn assert_holds(top: &Path, wanted: &Tree) {
    let found = tree(top);
    let differing: Vec<_> =
        found.keys().chain(wanted.keys()).filter(|path| found.get(*path) != wanted.get(*path)).collect();
    assert!(differing.is_empty(), "these differ: {differing:?}");
}

/// `rumpus WORDS`, for words without spaces.
fn rumpus(world: &World, words: &str) -> Ran {
    world.rumpus(words.split(' ')).run()
}

#[track_caller]
fn json(world: &World, words: &str) -> Value {
    serde_json::from_str(rumpus(world, &format!("{words} --json")).ok()).unwrap()
}

fn last_run(world: &World) -> String {
    json(world, "history")[0]["id"].as_str().unwrap().to_owned()
}

/// Cells are padded to their column's width, which is not what a test is about.
fn squeezed(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}
