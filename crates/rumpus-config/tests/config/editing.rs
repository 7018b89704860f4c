use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use rumpus_config::edit::{add, remove, set};
use rumpus_error::Result;

use crate::{Scene, write};

type Edit = fn(&Path, &str, &str) -> Result<bool>;

#[test]
fn an_edit_keeps_comments_and_layout() {
    let lines = "hide = [\n  'a', # one\n  # two\n  'b', # three\n]\n";
    let cases: &[(&str, Edit, &str, &str, &str)] = &[
        ("", set, "network.mode", "None", "[network]\nmode = \"none\"\n"),
        ("# mine", set, "yolo", "false", "# mine\nyolo = false\n"),
        ("# why\nyolo  = true # so\n", set, "yolo", "false", "# why\nyolo  = false # so\n"),
        ("[limits]\ncpus = 2\n", set, "agent", "codex", "agent = \"codex\"\n[limits]\ncpus = 2\n"),
        (
            "\u{feff}# é\r\nyolo = true\r\n",
            set,
            "limits.cpus",
            "0.5",
            "\u{feff}# é\r\nyolo = true\r\n\r\n[limits]\r\ncpus = 0.5\r\n",
        ),
        ("", set, "environment", "A=1", "[environment]\nA = \"1\"\n"),
        ("", set, "secrets", "KEY", "[secrets]\nKEY = []\n"),
        (
            "network.local = true\n",
            add,
            "network.host_ports",
            "80",
            "network.local = true\nnetwork.host_ports = [80]\n",
        ),
        ("hide = [ 'a' ] # so\n", add, "hide", "b", "hide = [ 'a', \"b\" ] # so\n"),
        (lines, add, "hide", "c", "hide = [\n  'a', # one\n  # two\n  'b', # three\n  \"c\",\n]\n"),
        ("hide = [\n  'a' # one\n]\n", add, "hide", "b", "hide = [\n  'a', # one\n  \"b\"\n]\n"),
        (lines, remove, "hide", "a", "hide = [\n  # two\n  'b', # three\n]\n"),
        (lines, remove, "hide", "b", "hide = [\n  'a', # one\n  # two\n]\n"),
        ("hide = ['a', 'b', 'a']\n", remove, "hide", "a", "hide = ['b']\n"),
        ("network.deny = ['A.example.']\n", remove, "network.deny", "a.example", "network.deny = []\n"),
        ("network.deny = ['A.example.']", add, "network.deny", "a.example", "network.deny = ['A.example.']"),
        ("yolo = true", remove, "network.allow", "a.example", "yolo = true"),
    ];
    let scene = Scene::new();
    let file = scene.dirs.config_file();
    for (before, edit, key, text, after) in cases {
        scene.user_file(before);
        let changed = edit(&file, key, text).unwrap();
        assert_eq!((&*fs::read_to_string(&file).unwrap(), changed), (*after, before != after));
    }
}

#[test]
fn a_new_key_fits_into_an_inline_table() {
    let scene = Scene::new();
    let file = scene.user_file("network = { mode = 'none' }").dirs.config_file();
    set(&file, "network.vm.host", "vm.example").unwrap();
    assert_eq!(scene.policy().network.vm, None);
    set(&file, "network.vm.enabled", "true").unwrap();
    assert_eq!(scene.policy().network.vm.unwrap().host, "vm.example");
}

#[test]
fn a_refused_edit_changes_nothing() {
    let scene = Scene::new();
    let file = scene.dirs.config_file();
    let cases: [(&str, Edit, &str, &str); 4] = [
        ("yolo = true", set, "yolo", "maybe"),
        ("yolo = true", set, "yoloo", "true"),
        ("", add, "yolo", "true"),
        ("yolo = ", add, "hide", "a"),
    ];
    for (before, edit, key, text) in cases {
        scene.user_file(before);
        assert!(edit(&file, key, text).is_err(), "{key}");
        assert_eq!(fs::read_to_string(&file).unwrap(), before);
    }
}

#[test]
fn a_linked_file_stays_linked_and_keeps_its_mode() {
    let scene = Scene::new();
    let (link, real) = (scene.dirs.config_file(), scene.dirs.home.join("dotfiles/rumpus.toml"));
    write(&real, "");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    fs::create_dir_all(&scene.dirs.config).unwrap();
    symlink(&real, &link).unwrap();
    set(&link, "yolo", "false").unwrap();
    assert!(link.is_symlink() && !scene.policy().yolo);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(scene.load().own_files, [real]);
}

#[test]
fn writers_side_by_side_lose_nothing() {
    let scene = Scene::new();
    let file = &scene.project.private_file(&scene.dirs);
    std::thread::scope(|threads| {
        for writer in 0..8 {
            threads
                .spawn(move || (0..5).for_each(|n| _ = add(file, "hide", &format!("{writer}-{n}")).unwrap()));
        }
    });
    assert_eq!(scene.policy().hide.len(), 40);
}
