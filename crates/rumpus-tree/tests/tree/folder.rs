use std::fs;
use std::os::unix::fs::PermissionsExt;

use rumpus_tree::Kind;

use crate::scratch::Scratch;

#[test]
fn no_link_is_followed_in_any_component() {
    let scratch = Scratch::new();
    scratch.sh(
        "mkdir -p box/a out; echo secret >out/file; ln -s ../../out box/a/dir; ln -s ../out/file box/link",
    );
    assert_eq!(fs::read(scratch.path("box/a/dir/file")).unwrap(), b"secret\n");
    let folder = scratch.folder("box");
    for path in ["link", "a/dir/file", "../out/file", scratch.path("out/file").to_str().unwrap()] {
        assert!(folder.read(path, 100).is_err(), "{path}");
    }
    assert!(folder.write("a/dir/new", b"x", 0o600).is_err());
    assert!(folder.make_dirs("a/dir/new").is_err());
    assert!(folder.metadata("a/dir/file").is_err());
    assert!(folder.remove_all("a/dir/file").is_err());
    assert_eq!(folder.metadata("link").unwrap().unwrap().kind, Kind::Symlink);
    folder.write("link", b"mine", 0o640).unwrap();
    folder.remove_all("a").unwrap();
    assert_eq!(scratch.sh("ls -A box out; cat out/file box/link"), "box:\nlink\n\nout:\nfile\nsecret\nmine");
}

#[test]
fn only_small_regular_files_are_read() {
    let scratch = Scratch::new();
    scratch.sh("mkfifo fifo; printf 12345 >five");
    let folder = scratch.folder("");
    assert!(folder.read("fifo", 9).unwrap_err().message.ends_with("fifo: it is not a regular file"));
    assert!(folder.read("five", 4).unwrap_err().message.ends_with("five: it is larger than 4 bytes"));
    assert_eq!(folder.read("five", 5).unwrap().unwrap(), b"12345");
    assert_eq!(folder.read("no/such", 5).unwrap(), None);
}

#[test]
fn write_makes_parents_and_sets_the_mode() {
    let scratch = Scratch::new();
    scratch.folder("new/home").write("a/b/c", b"text", 0o751).unwrap();
    let mode = |path| fs::metadata(scratch.path(path)).unwrap().permissions().mode() & 0o7777;
    assert_eq!((mode("new"), mode("new/home"), mode("new/home/a/b/c")), (0o700, 0o700, 0o751));
}

#[test]
fn closed_and_very_deep_trees_are_removed() {
    let scratch = Scratch::new();
    scratch.dig("top/deep", 5000);
    scratch
        .sh("mkdir -p top/ro/none; touch top/ro/f top/ro/none/f; chmod 0 top/ro/none; chmod 555 top/ro top");
    scratch.folder("").remove_all("top").unwrap();
    scratch.folder("").remove_all("top").unwrap();
    assert_eq!(scratch.sh("ls -A"), "");
}
