use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rumpus_config::{Dirs, Project};

use crate::{Scene, write};

fn find(scene: &Scene, cwd: &str, workdir: Option<&str>) -> Project {
    let cwd = scene.dirs.home.join(cwd);
    fs::create_dir_all(&cwd).unwrap();
    Project::find(&scene.dirs, &cwd, workdir.map(Path::new), None).unwrap()
}

#[test]
fn folders_follow_xdg_but_not_a_relative_value() {
    let dirs = Dirs::resolve("/h".into(), |name| match name {
        "XDG_CONFIG_HOME" => Some("/c".into()),
        "XDG_STATE_HOME" => Some("relative".into()),
        _ => None,
    });
    let expected = ["/c", "/h/.local/state", "/h/.cache", "/h/.local/share"];
    assert_eq!(dirs.runtime, dirs.state.join("run"));
    let found = [dirs.config, dirs.state, dirs.cache, dirs.data];
    assert_eq!(found, expected.map(|base| Path::new(base).join("rumpus")));
}

#[test]
fn the_project_is_the_nearest_work_tree() {
    let scene = Scene::new();
    let root = &scene.project.root;
    symlink(root, scene.dirs.home.join("link")).unwrap();
    let found = find(&scene, "link/a/b", None);
    assert_eq!(found, Project { cwd: root.join("a/b"), ..scene.project.clone() });
    write(&root.join("a/.git"), "gitdir: elsewhere");
    assert_eq!(find(&scene, "link/a/b", None).root, root.join("a"));
}

#[test]
fn the_search_stops_below_the_home_and_shared_folders() {
    let scene = Scene::new();
    let home = &scene.dirs.home;
    for dir in [".git", "../.git", "shared/.git"] {
        fs::create_dir_all(home.join(dir)).unwrap();
    }
    assert_eq!(find(&scene, "notes", None).root, home.join("notes"));
    assert_eq!(find(&scene, "../beside", None).root, home.with_file_name("beside"));
    for (mode, root) in [(0o755, "shared"), (0o1777, "shared/mine")] {
        fs::set_permissions(home.join("shared"), Permissions::from_mode(mode)).unwrap();
        assert_eq!(find(&scene, "shared/mine", None).root, home.join(root));
    }
}

#[test]
fn a_workdir_is_taken_as_it_is() {
    let scene = Scene::new();
    let root = &scene.project.root;
    let inside = find(&scene, "src/my app/a/b", Some(".."));
    assert_eq!((inside.root, inside.cwd), (root.join("a"), root.join("a/b")));
    let outside = find(&scene, "elsewhere", Some("~/src/my app"));
    assert_eq!(outside, scene.project);
    write(&root.join("file"), "");
    for workdir in ["absent", "file"] {
        let error = Project::find(&scene.dirs, root, Some(Path::new(workdir)), None).unwrap_err();
        assert!(error.message.contains(workdir), "{error}");
    }
}

#[test]
fn ids_are_readable_and_distinct() {
    let scene = Scene::new();
    let (id, twin) = (&scene.project.id, find(&scene, "other/my app", None).id);
    assert!(id.starts_with("my-app-") && twin.starts_with("my-app-") && *id != twin);
    assert!(find(&scene, &"long".repeat(50), None).id.len() < 40);
    assert!(find(&scene, "日本", None).id.starts_with("project-"));
    let named = |name| Project::find(&scene.dirs, &scene.project.root, None, Some(name));
    assert_ne!(&named(id).unwrap().id, id);
    for name in ["", "..", "a/b", "-a", "a b"] {
        assert!(named(name).is_err(), "{name}");
    }
}

#[test]
fn broad_folders_are_recognised() {
    let scene = Scene::new();
    let dirs = Dirs::resolve("/home/me".into(), |_| None);
    let is_broad =
        |root: &str| Project { root: PathBuf::from(root), ..scene.project.clone() }.is_broad(&dirs);
    assert!(["/", "/home", "/home/me", "/home/me/Documents"].into_iter().all(is_broad));
    assert!(!["/home/m", "/home/me/src", "/home/me/Documents/app"].into_iter().any(is_broad));
}
