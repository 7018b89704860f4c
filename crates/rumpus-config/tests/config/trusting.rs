use std::fs;

use rumpus_config::{Layer, NetworkMode, PROJECT_FILE, Policy, Project, Settings, trust};

use crate::{EVERY_KEY, Scene, texts, with_origins, write};

#[test]
fn of_every_key_only_the_narrowing_ones_apply_untrusted() {
    let scene = Scene::new();
    let mut expected = Policy::defaults(&scene.dirs);
    (expected.yolo, expected.readonly_project, expected.hide) = (false, true, vec!["secrets/**".into()]);
    (expected.network.mode, expected.network.deny) =
        (NetworkMode::Allowlist, vec!["ads.example.com".parse().unwrap()]);
    expected.limits = rumpus_config::Limits { cpus: Some(1.5), memory: Some(4 << 30), processes: Some(512) };
    assert_eq!(scene.project_file(EVERY_KEY).policy(), expected);

    let trusted = scene.trust().load();
    assert_eq!(trusted.untrusted, []);
    assert!(trusted.entries().iter().all(|entry| entry.origin.starts_with(".rumpus.toml:")));
}

#[test]
fn a_value_is_judged_against_the_layers_below() {
    for (narrow, wide) in [
        ("yolo = false", "yolo = true"),
        ("readonly_project = true", "readonly_project = false"),
        ("ssh_agent = false", "ssh_agent = true"),
        ("ssh_identity = false", "ssh_identity = true"),
        ("git_config = false", "git_config = true"),
        ("claude_config = false", "claude_config = true"),
        ("bring_instructions = false", "bring_instructions = true"),
        ("network.local = false", "network.local = true"),
        ("network.mode = 'none'", "network.mode = 'allowlist'"),
        ("network.mode = 'public'", "network.mode = 'lan'"),
        ("limits.cpus = 2", "limits.cpus = 10"),
        ("limits.memory = '512m'", "limits.memory = '1g'"),
        ("limits.processes = 99", "limits.processes = 100"),
        ("checkpoint.enabled = true", "checkpoint.enabled = false"),
    ] {
        let scene = Scene::new();
        let narrowed = scene.user_file(narrow).policy();
        let widened = scene.project_file(wide).load();
        assert_eq!((&widened.policy, widened.untrusted.len()), (&narrowed, 1), "{wide}");
        assert_ne!(scene.trust().policy(), narrowed, "{wide}");
        let settings = scene.user_file(wide).project_file(narrow).load();
        assert_eq!((settings.policy, settings.untrusted), (narrowed, vec![]), "{narrow}");
    }
}

#[test]
fn a_key_that_changes_nothing_needs_no_trust() {
    let scene = Scene::new();
    scene.user_file("agent = 'codex'\npassthrough_vars = ['A']").project_file(
        "agent = 'codex'\npassthrough_vars = ['A']\nruntime = 'auto'\nyolo = true\n\
         network = { mode = 'public', deny = [] }\nbuild.root_steps = []",
    );
    assert_eq!(scene.load().untrusted, []);
}

#[test]
fn trust_survives_reformatting_but_not_a_new_value() {
    let scene = Scene::new();
    scene.project_file("mounts = ['/a:ro']\nnetwork.allow = ['a.example']\nenvironment.A = '1'").trust();
    scene.project_file(
        "# tidied\nyolo = false\nmounts = [\n  \"/a:/a:RO\",\n  '/b',\n]\n\
         [network]\nallow = ['A.example']\n[environment]\nA = '2'",
    );
    let settings = scene.load();
    assert_eq!(
        with_origins(&settings.untrusted),
        ["mounts = [\"/b:rw\"] @ .rumpus.toml:5", "environment.A = \"2\" @ .rumpus.toml:10"]
    );
    assert_eq!((settings.policy.mounts.len(), settings.policy.environment.len()), (1, 0));
    assert_eq!(texts(&settings.policy.network.allow), ["a.example"]);
}

#[test]
fn steps_and_commands_are_trusted_as_a_whole() {
    let scene = Scene::new();
    scene.project_file("build.root_steps = ['get', 'check', 'run']\nagents.a.command = ['x', 'y z']").trust();
    let settings =
        scene.project_file("build.root_steps = ['get', 'run']\nagents.a.command = ['x y', 'z']").load();
    assert_eq!((settings.untrusted.len(), settings.policy), (2, Policy::defaults(&scene.dirs)));
}

#[test]
fn approving_stores_what_was_shown() {
    let scene = Scene::new();
    let pending = trust::pending(&scene.dirs, &scene.project_file("mounts = ['/shown']").project).unwrap();
    assert_eq!(texts(&pending.asked), ["mounts = [\"/shown:rw\"]"]);
    scene.project_file("mounts = ['/shown', '/slipped-in']");
    pending.approve().unwrap();
    assert_eq!(texts(&scene.load().untrusted), ["mounts = [\"/slipped-in:rw\"]"]);
}

#[test]
fn a_box_cannot_bring_back_what_the_user_took_out() {
    let scene = Scene::new();
    let both = "ssh_agent = true\ngit_config = true";
    assert!(scene.project_file(both).trust().policy().ssh_agent);
    let run = scene.project_file("git_config = true").start("run");
    scene.project_file(both);
    run.release().unwrap();
    assert_eq!(texts(&scene.load().untrusted), ["ssh_agent = true"]);
}

#[test]
fn trust_follows_the_root_and_not_the_name() {
    let mut scene = Scene::new();
    let (root, other) = (scene.project.root.clone(), scene.dirs.home.join("other"));
    scene.project = Project::find(&scene.dirs, &root, None, Some("shared")).unwrap();
    scene.project_file("ssh_agent = true").trust();
    write(&other.join(PROJECT_FILE), &fs::read_to_string(root.join(PROJECT_FILE)).unwrap());
    for (folder, name, trusted) in [(&root, None, true), (&other, Some("shared"), false)] {
        let project = Project::find(&scene.dirs, folder, None, name).unwrap();
        assert_eq!(
            Settings::load(&scene.dirs, &project, Layer::default()).unwrap().policy.ssh_agent,
            trusted
        );
    }
}

#[test]
fn what_is_asked_cannot_drive_the_terminal() {
    let scene = Scene::new();
    let shown =
        scene.project_file(r#"environment.A = "\u001b[2J\n\u009b\u202e""#).load().untrusted[0].to_string();
    assert!(shown.chars().all(|c| c == ' ' || c.is_ascii_graphic()), "{shown:?}");
}
