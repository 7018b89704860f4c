use std::fs;
use std::os::unix::fs::PermissionsExt;

use rumpus_config::{NetworkMode, PROJECT_FILE, Policy, trust};

use crate::{Scene, texts, with_origins};

const NARROW: &str = "hide = ['key']\nnetwork.mode = 'none'\nlimits.memory = '1g'";

#[test]
fn a_box_cannot_remove_or_loosen_a_narrowing_key() {
    for changed in [None, Some(""), Some("hide = ['other']\nnetwork.mode = 'public'\nlimits.memory = '9g'")] {
        let scene = Scene::new();
        let run = scene.project_file(NARROW).start("run");
        match changed {
            Some(text) => _ = scene.project_file(text),
            None => fs::remove_file(scene.project.root.join(PROJECT_FILE)).unwrap(),
        }
        let while_live = scene.policy();
        assert!(run.release().unwrap());
        let settings = scene.load();
        assert_eq!(settings.policy, while_live);
        assert!(while_live.hide.contains(&"key".to_owned()));
        assert_eq!((while_live.network.mode, while_live.limits.memory), (NetworkMode::None, Some(1 << 30)));
        assert_eq!(with_origins(&settings.held)[1], "network.mode = \"none\" @ .rumpus.toml:2");

        assert_eq!(trust::pending(&scene.dirs, &scene.project).unwrap().released, settings.held);
        assert_eq!((scene.trust().load().held, scene.policy().network.mode), (vec![], NetworkMode::Public));
    }
}

#[test]
fn a_broken_file_stops_the_next_run_and_stays_held() {
    let scene = Scene::new();
    let run = scene.project_file(NARROW).start("run");
    scene.project_file("[");
    assert!(run.release().unwrap());
    assert!(scene.with_options(&[]).is_err());
    assert_eq!(scene.project_file("").load().held.len(), 3);
}

#[test]
fn an_edit_between_runs_applies_at_once() {
    let scene = Scene::new();
    let run = scene.project_file(NARROW).start("run");
    assert_eq!(scene.load().held, []);
    assert_eq!(scene.dirs.state.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    scene.project_file(&format!("# reworded\n{}", NARROW.replace("1g", "1024M")));
    assert!(!run.release().unwrap());
    assert_eq!(scene.project_file("").policy(), Policy::defaults(&scene.dirs));
}

#[test]
fn a_crash_keeps_the_keys_and_the_next_whole_run_tidies_up() {
    let scene = Scene::new();
    drop(scene.project_file(NARROW).start("crashed"));
    assert_eq!(scene.project_file("").load().held.len(), 3);
    for run in ["second", "third"] {
        assert!(scene.start(run).release().unwrap());
        assert_eq!(scene.load().held.len(), 3);
    }
    assert!(!scene.project_file(NARROW).start("whole").release().unwrap());
    assert_eq!(scene.project_file("").load().held, []);
}

#[test]
fn two_boxes_cannot_hand_a_key_off_between_them() {
    let scene = Scene::new();
    let first = scene.project_file(NARROW).start("first");
    let second = scene.project_file("").start("second");
    scene.project_file(NARROW);
    assert!(!first.release().unwrap());
    scene.project_file("");
    assert!(second.release().unwrap());
    assert_eq!(scene.policy().network.mode, NetworkMode::None);
}

#[test]
fn trusting_during_a_run_lets_go_of_only_what_was_shown() {
    let scene = Scene::new();
    let _run = scene.project_file("yolo = false\nnetwork.mode = 'none'").start("run");
    assert!(scene.project_file("network.mode = 'none'").trust().policy().yolo);
    assert_eq!(texts(&scene.project_file("").load().held), ["network.mode = \"none\""]);
}

#[test]
fn the_users_later_layers_win_over_a_hold() {
    let scene = Scene::new();
    let _run = scene.project_file(NARROW).start("run");
    let settings = scene.project_file("").with_options(&[("network.mode", "lan")]).unwrap();
    assert_eq!(settings.policy.network.mode, NetworkMode::Lan);
}

#[test]
fn a_trusted_key_is_held_if_losing_it_would_widen() {
    for (below, before, after) in [
        ("", "trusted_dirs = ['/elsewhere']", ""),
        ("runtime = 'host'", "runtime = 'native'", ""),
        ("", "mounts = ['data:ro']", ""),
        ("mounts = ['/data']", "mounts = ['/data:ro']", ""),
        ("", "mounts = ['/data/keys:ro', '/data']", "mounts = ['/data']"),
        ("secrets.KEY = ['*.example.com']", "secrets.KEY = ['api.example.com']", ""),
        ("link = ['claude']", "claude_config = false", "link = ['claude']"),
    ] {
        let scene = Scene::new();
        let shape = |mut policy: Policy| {
            policy.mounts.iter_mut().for_each(|mount| mount.origin.clear());
            policy.mounts.sort_by(|a, b| a.target.cmp(&b.target));
            policy
        };
        let expected = shape(scene.user_file(below).project_file(before).trust().policy());
        let run = scene.start("run");
        scene.project_file(after);
        assert!(run.release().unwrap(), "{before}");
        assert_eq!(shape(scene.policy()), expected, "{before}");
        assert_ne!(shape(scene.trust().policy()), expected, "{before}");
    }
}

#[test]
fn a_key_that_only_widens_is_not_held() {
    let scene = Scene::new();
    let _run = scene.project_file("mounts = ['~/.aws:ro']\nssh_agent = true").trust().start("run");
    assert_eq!(scene.project_file("").policy(), Policy::defaults(&scene.dirs));
}
