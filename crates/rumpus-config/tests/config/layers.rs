use std::collections::BTreeSet;
use std::fs;

use rumpus_config::{NetworkMode, Policy, Project, Runtime};
use serde_json::json;

use crate::{EVERY_KEY, Scene, texts, with_origins};

#[test]
fn with_no_files_the_defaults_apply_and_nothing_is_written() {
    let scene = Scene::new();
    let settings = scene.load();
    assert_eq!(settings.policy, Policy::defaults(&scene.dirs));
    let listed = texts(&settings.entries());
    for line in ["agent = (not set)", "yolo = true", "network.mode = \"public\"", "agents = {}", "hide = []"]
    {
        assert_eq!(listed.iter().filter(|entry| *entry == line).count(), 1, "{line} in {listed:?}");
    }
    assert!(!scene.start("run").release().unwrap());
    assert_eq!(fs::read_dir(&scene.dirs.home).unwrap().count(), 1);
}

#[test]
fn every_key_reaches_the_policy() {
    let scene = Scene::new();
    let settings = scene.user_file(EVERY_KEY).load();
    let home = |path| scene.dirs.home.join(path);
    let origin = format!("{}:7", scene.dirs.config_file().display());
    let expected = json!({
        "agent": "claude", "runtime": "native", "image": "example.com/base:1", "yolo": false,
        "outside_trusted_dirs": false, "trusted_dirs": [home("src")], "readonly_project": true,
        "mounts": [
            {"source": home("src/shared libs"), "target": "/libs", "read_only": true, "origin": origin},
            {"source": home("données"), "target": home("données"), "read_only": false, "origin": origin},
        ],
        "environment": {"DEBUG": "1"}, "passthrough_vars": ["AWS_PROFILE"],
        "hide": ["secrets/**"], "reveal": [".env.test"],
        "network": {
            "mode": "allowlist", "allow": ["*.example.com", "db.corp.example:5432"], "deny": ["ads.example.com"],
            "host_ports": [11434], "publish": ["3000", "8080:80"], "local": true,
            "vm": {"host": "vm.example", "ports": [22]},
        },
        "secrets": {"GH_TOKEN": ["example.com", "api.example.com"], "KNOWN": []},
        "limits": {"cpus": 1.5, "memory": 4u64 << 30, "processes": 512},
        "checkpoint": {"enabled": false, "exclude": ["pgdata/"]},
        "ssh_agent": true, "ssh_identity": true, "git_config": true, "nested_sandboxes": true, "link": ["claude", "codex"],
        "bring_instructions": true, "skills_dir": home("skills"),
        "agents": {"mine": {
            "command": ["my-agent", "--fast"], "yolo_args": ["--yes"], "secrets": ["MY_KEY"],
            "hosts": ["api.example.com"],
        }},
        "tools": {"python": "3.12", "uv": ""},
        "build": {"packages": ["jq"], "root_steps": ["RUN one \\\n  && two"], "custom_steps": ["RUN three"]},
        "backlog": {"setup": "npm ci", "verify": "npm test"},
    });
    assert_eq!(serde_json::to_value(&settings.policy).unwrap(), expected);
    assert!(settings.entries().iter().all(|entry| entry.origin != "default"), "the sample lacks a key");
    assert_eq!(settings.own_files, [scene.dirs.config_file()]);

    let as_windows_saves_it = format!("\u{feff}{}", EVERY_KEY.replace('\n', "\r\n"));
    assert_eq!(scene.user_file(&as_windows_saves_it).policy(), settings.policy);
}

#[test]
fn the_manual_has_every_key_and_its_example_loads() {
    let manual = include_str!("../../../../docs/settings.md");
    let scene = Scene::new();
    let keys: BTreeSet<_> = scene.load().entries().into_iter().map(|entry| entry.key).collect();
    for key in keys {
        assert!(
            manual.contains(&format!("| `{key}`")) || manual.contains(&format!("| `{key}.NAME")),
            "{key}"
        );
    }
    let example = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(scene.user_file(example).policy().network.host_ports, [11434]);
}

#[test]
fn later_wins_and_lists_and_tables_merge() {
    let scene = Scene::new();
    let file = |n: u8, more: &str| {
        format!(
            "agent = 'a{n}'\npassthrough_vars = ['V{n}', 'ALL']\nmounts = ['/s{n}:/same', '/own{n}']\n\
             environment = {{ ALL = {n}, E{n} = true }}\nbuild.root_steps = ['step']\n{more}"
        )
    };
    scene.user_file(&file(1, "tools.python = 3.10\ntools.go = '1'\nsecrets.KEY = ['a.example']"));
    scene.project_file(&file(2, "tools.go = '2'\nsecrets.KEY = ['b.example']")).trust();
    scene.private_file(&file(3, ""));
    let settings = scene.with_options(&[("environment", "ALL=a=b"), ("tools", "uv")]).unwrap();
    let policy = &settings.policy;
    assert_eq!(policy.agent.as_deref(), Some("a3"));
    assert_eq!(policy.passthrough_vars, ["V1", "ALL", "V2", "V3"]);
    let sources: Vec<_> = policy.mounts.iter().map(|mount| mount.source.to_str().unwrap()).collect();
    assert_eq!(sources, ["/own1", "/own2", "/s3", "/own3"]);
    assert_eq!(json!(policy.environment), json!({"ALL": "a=b", "E1": "true", "E2": "true", "E3": "true"}));
    assert_eq!(json!(policy.tools), json!({"go": "2", "python": "3.10", "uv": ""}));
    assert_eq!(texts(&policy.secrets["KEY"]), ["b.example"]);
    assert_eq!(policy.build.root_steps, ["step"; 3]);

    let listed = with_origins(&settings.entries()).join("\n");
    assert!(listed.contains("mounts = [\"/own2:rw\"] @ .rumpus.toml:3"), "{listed}");
    assert!(listed.contains("environment.ALL = \"a=b\" @ --option"), "{listed}");
    assert!(!listed.contains("/s2") && !listed.contains("a1"), "{listed}");
}

#[test]
fn options_are_relative_to_where_the_user_stands() {
    let mut scene = Scene::new();
    let root = scene.project.root.clone();
    fs::create_dir(root.join("[id]")).unwrap();
    scene.project = Project::find(&scene.dirs, &root.join("[id]"), None, None).unwrap();
    scene.user_file("mounts = ['../x:~/x:RO']\nhide = ['./key']");
    let absolute = format!("{}/a/*.pem", root.display());
    let options =
        [("mounts", "../x"), ("hide", "./key"), ("hide", "../top/"), ("hide", &absolute), ("hide", "/b")];
    let policy = scene.with_options(&options).unwrap().policy;
    let mounts: Vec<_> = policy.mounts.into_iter().map(|m| (m.source, m.target, m.read_only)).collect();
    let from_file = (scene.dirs.home.join("src/x"), scene.dirs.home.join("x"), true);
    assert_eq!(mounts, [from_file, (root.join("x"), root.join("x"), false)]);
    assert_eq!(policy.hide, ["/key", "/\\[id\\]/key", "/top/", "/a/*.pem", "/b"]);
}

#[test]
fn options_take_their_own_forms() {
    let options = [
        ("secrets", "A=a.example,http://localhost:4000"),
        ("secrets", "A=b.example:8443"),
        ("secrets", "B"),
        ("tools", "python:3.12-slim"),
        ("network.mode", "NONE"),
        ("runtime", "Native"),
        ("yolo", "False"),
        ("network.vm.ports", "22"),
    ];
    let policy = Scene::new().with_options(&options).unwrap().policy;
    assert_eq!(
        json!(policy.secrets),
        json!({"A": ["a.example", "http://localhost:4000", "b.example:8443"], "B": []})
    );
    assert_eq!(policy.tools["python"], "3.12-slim");
    assert_eq!(
        (policy.network.mode, policy.runtime, policy.yolo),
        (NetworkMode::None, Runtime::Native, false)
    );
    assert_eq!(policy.network.vm, None);
}

#[test]
fn memory_takes_the_usual_units() {
    let scene = Scene::new();
    let memory =
        |text| scene.with_options(&[("limits.memory", text)]).ok().and_then(|s| s.policy.limits.memory);
    for (text, mib) in [("4g", 4096), ("512M", 512), ("2GiB", 2048), ("1.5 GB", 1536), ("2097152", 2)] {
        assert_eq!(memory(text), Some(mib << 20), "{text}");
    }
    for text in ["", "512", "-1g", "0g", "4x", "g", "nan", "inf", "1e99g", "4 gigs", "4é"] {
        assert_eq!(memory(text), None, "{text}");
    }
}

#[test]
fn autonomy_is_off_outside_trusted_dirs() {
    let scene = Scene::new();
    std::os::unix::fs::symlink("src", scene.dirs.home.join("link")).unwrap();
    for (dir, inside) in [("~/src", true), ("~/link/", true), ("~/src/my", false), ("~/absent", false)] {
        let settings = scene.with_options(&[("trusted_dirs", dir), ("yolo", "true")]).unwrap();
        assert_eq!((settings.policy.yolo, settings.policy.outside_trusted_dirs), (inside, !inside), "{dir}");
        assert!(texts(&settings.entries()).contains(&format!("yolo = {inside}")));
    }
}

#[test]
fn claude_config_is_a_link() {
    let scene = Scene::new();
    let settings = scene.user_file("link = ['claude', 'codex']").private_file("claude_config = false").load();
    assert_eq!(settings.policy.link, ["codex"]);
    assert!(!texts(&settings.entries()).contains(&"link = [\"claude\"]".to_owned()));
    assert_eq!(scene.with_options(&[("link", "Claude")]).unwrap().policy.link, ["codex", "claude"]);
}
