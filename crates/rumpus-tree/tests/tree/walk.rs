use std::sync::atomic::{AtomicUsize, Ordering};

use rumpus_tree::{DEEPEST, Kind, find, walk};

use crate::scratch::Scratch;

#[test]
fn find_passes_over_links_and_what_a_build_recreates() {
    let scratch = Scratch::new();
    scratch.sh("git init -q; git init -q nested; printf '\\357\\273\\277node_modules\\r\\ntarget/\\r\\n!lib/target\\r\\n' >.gitignore
        for d in node_modules app/node_modules target src/target lib/target .venv py/.venv cache fake \\
            nested/node_modules; do mkdir -p $d; touch $d/.env; done
        echo '*' >py/.venv/.gitignore; touch src/target/code fake/CACHEDIR.TAG; git add -f src/target/code
        echo 'Signature: 8a477f597d28d172789f06886806bc55' | tee CACHEDIR.TAG >cache/CACHEDIR.TAG
        ln -s lib link; mkfifo fifo");
    let (found, unread) = find(&scratch.folder(""), |_, name, kind| name == ".env" || kind == Kind::Fifo);
    let found: Vec<_> = found.iter().map(|(path, _)| path.to_str().unwrap()).collect();
    assert_eq!(
        found,
        [".venv/.env", "fake/.env", "fifo", "lib/target/.env", "nested/node_modules/.env", "src/target/.env"]
    );
    assert!(unread.is_empty());
}

#[test]
fn a_large_tree_is_walked_once_and_can_be_pruned() {
    let scratch = Scratch::new();
    for at in 0..900 {
        scratch.folder("").write(format!("{}/{}/file", at / 30, at % 30), b"x", 0o644).unwrap();
    }
    let bytes = AtomicUsize::new(0);
    walk(&scratch.folder(""), |listing| {
        listing.entries.retain(|(name, _)| name != "7");
        for (name, _) in listing.entries.iter().filter(|(_, kind)| *kind == Kind::File) {
            bytes.fetch_add(listing.metadata(name).unwrap().size as usize, Ordering::Relaxed);
        }
    });
    assert_eq!(bytes.into_inner(), 29 * 29);
}

#[test]
fn deep_and_changing_trees_are_survived() {
    let scratch = Scratch::new();
    scratch.dig("deep", 3000);
    scratch.sh("mkdir gone swapped");
    let root = scratch.folder("");
    let mut unread = walk(&root, |listing| {
        assert!(!listing.path.starts_with("swapped"));
        if listing.path.as_os_str().is_empty() {
            scratch.sh("rmdir gone swapped; ln -s deep swapped");
        }
    });
    unread.sort_by(|a, b| a.path.cmp(&b.path));
    assert_eq!(unread.iter().map(|folder| folder.path.iter().count()).collect::<Vec<_>>(), [DEEPEST + 1, 1]);
    root.remove_all("deep").unwrap();
}
