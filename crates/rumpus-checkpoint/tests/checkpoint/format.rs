//! `format-1` is a store that the first release wrote: one run, and its undo. Every later release must read
//! it, so it is never made anew; a new format gets a folder of its own beside it.

use std::path::Path;
use std::process::Command;

use rumpus_checkpoint::{Action, Reason, Store, VersionKind};

#[test]
fn a_store_of_the_first_format_is_read() {
    let scratch = tempfile::tempdir().unwrap();
    let (stored, copy) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checkpoint/format-1"),
        scratch.path().join("store"),
    );
    assert!(Command::new("cp").arg("-R").args([&stored, &copy]).status().unwrap().success());
    let store = Store::open(&copy).unwrap();

    let [undo, run] = store.history().unwrap().try_into().unwrap();
    assert_eq!((undo.action, undo.reverts.as_ref()), (Action::Undo, Some(&run.id)));
    assert!(run.undone && run.command[..2] == ["sh", "-c"] && run.totals.unwrap().files == 4);
    assert_eq!(
        (run.left_out[0].path.to_str(), run.left_out[0].reason),
        (Some("node_modules"), Reason::Recreated)
    );

    let (diff, contents) = (store.diff(Some(&run.id)).unwrap().unwrap().diff, store.contents().unwrap());
    let saved = diff.files.iter().map(|change| {
        let before = change.before.as_ref().unwrap();
        let bytes = contents.read(before, u64::MAX).unwrap().unwrap_or_default();
        (change.path.as_os_str().as_encoded_bytes(), before.kind, before.mode, bytes)
    });
    let wanted = [
        (&b"caf\xe9"[..], VersionKind::File, 0o644, b"odd\n".to_vec()),
        (b"empty", VersionKind::Folder, 0o755, Vec::new()),
        (b"link", VersionKind::Symlink, 0o777, b"text".to_vec()),
        (b"sparse", VersionKind::File, 0o644, [&vec![0; 2 << 20][..], b"end"].concat()),
        (b"text", VersionKind::File, 0o751, b"before\n".to_vec()),
    ];
    assert!(saved.eq(wanted));
    assert_eq!(diff.repositories[0].refs[0].steps[0].message, "commit: second");
}
