use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rumpus_config::PROJECT_FILE;

use crate::{EVERY_KEY, Scene};

fn error(scene: &Scene) -> String {
    scene.with_options(&[]).unwrap_err().to_string()
}

#[test]
fn a_mistake_names_its_line_and_the_fix() {
    let scene = Scene::new();
    for (text, line, words) in [
        ("\nmount = []", 2, "did you mean `mounts`?"),
        ("Yolo = false", 1, "did you mean `yolo`?"),
        ("readonly-project = true", 1, "did you mean `readonly_project`?"),
        ("[netwrok]\nmode = 'none'", 1, "did you mean `network`?"),
        ("\u{feff}[network]\r\n\r\nalow = []", 3, "did you mean `allow`?"),
        ("[agents.mine]\ncomand = ['x']", 2, "did you mean `command`?"),
        ("[network]\nhide = []", 2, "`hide` is a top-level key"),
        ("[limits]\ntools = {}", 2, "`tools` is a top-level key"),
        ("[environment]\nyolo = false", 2, "`yolo` is a top-level key"),
        ("[tools]\npassthrough_vars = ['A']", 2, "`passthrough_vars` is a top-level key"),
        ("[environment]\nno_yolo = true", 2, "yolo = false"),
        ("memory = '4g'", 1, "`memory` belongs under [limits]"),
        ("no_network = true", 1, "network.mode = \"none\""),
        ("no_yolo = true", 1, "yolo = false"),
        ("env = ['A=1']", 1, "under [environment]"),
        ("\n[[volumes]]\nhost = '~/.aws'", 2, "mounts = ["),
        ("network = 'none'", 1, "write [network]"),
        ("network.mode = 'alowlist'", 1, "did you mean `allowlist`?"),
        ("runtime = 'dokcer'", 1, "did you mean `docker`?"),
        ("yolo = 'no'", 1, "use true or false"),
        ("agent = 5", 1, "one text in quotes"),
        ("agent = ['a']", 1, "one text in quotes"),
        ("hide = '*.pem'", 1, "a list of texts"),
        ("hide = [\n'a',\n'!.env']", 3, "go in `reveal`"),
        ("hide = [\"a\\n!.env\"]", 1, "one pattern"),
        ("hide = ['a[']", 1, "unclosed"),
        ("hide = ['~/.ssh']", 1, "not inside the project"),
        ("mounts = ['a:b']", 1, "not an absolute path"),
        ("mounts = ['a:/b:readonly']", 1, "SOURCE[:TARGET]"),
        ("mounts = ['$HOME/a']", 1, "only `~`"),
        ("trusted_dirs = ['.']", 1, "not an absolute path"),
        ("network.host_ports = [65536]", 1, "1 to 65535"),
        ("limits.cpus = 0", 1, "at least 0.01"),
        ("environment.A = \"\\u0000\"", 1, "NUL"),
        ("image = '--privileged'", 1, "no leading `-`"),
        ("\n\nagent = claude", 3, "invalid TOML"),
        ("agent\u{a0}= 'claude'", 1, "U+00A0"),
        ("agent = “claude”", 1, "U+201C"),
        ("yolo = true\nyolo = false", 2, "duplicate"),
    ] {
        let error = error(scene.project_file(text));
        assert!(
            error.contains(words) && error.contains(&format!("from: .rumpus.toml:{line}")),
            "{text}: {error}"
        );
    }
}

#[test]
fn an_error_does_not_repeat_a_secret() {
    let (scene, token) = (Scene::new(), "tok_0123456789abcdefghijklmnop");
    for key in ["secrets", "passthrough_vars"] {
        let error = scene.with_options(&[(key, &format!("KEY={token}"))]).unwrap_err();
        assert_eq!(error.origin.as_deref(), Some("--option"));
        assert!(!error.to_string().contains("tok_"), "{error}");
    }
    for text in [format!("secrets.KEY = '{token}'"), format!("secrets.KEY = ['{token}']")] {
        assert!(!error(scene.user_file(&text)).contains("tok_"));
    }
}

#[test]
fn the_projects_file_must_be_a_small_plain_file() {
    let scene = Scene::new();
    let (file, outside) = (scene.project.root.join(PROJECT_FILE), scene.dirs.home.join("outside"));
    fs::write(&outside, "yolo = false").unwrap();
    symlink(&outside, &file).unwrap();
    assert!(error(&scene).contains("symlink"));
    fs::remove_file(&file).unwrap();
    assert!(Command::new("mkfifo").arg(&file).status().unwrap().success());
    assert!(error(&scene).contains(PROJECT_FILE));
    fs::remove_file(&file).unwrap();
    assert!(error(scene.project_file(&"#\n".repeat(100_000))).contains("larger than"));
    assert!(error(scene.project_file(&format!("a = {}", "[".repeat(50_000)))).contains("invalid TOML"));
    assert!(error(scene.project_file(&format!("{}a = 1", "a.".repeat(50_000)))).contains("invalid TOML"));
}

#[test]
fn a_dangling_link_is_not_taken_for_no_settings() {
    let scene = Scene::new();
    fs::create_dir_all(&scene.dirs.config).unwrap();
    symlink("moved", scene.dirs.config_file()).unwrap();
    assert!(error(&scene).contains("config.toml"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_file_loads_or_names_a_line(at in 0..EVERY_KEY.len() - 9, cut in 0..9usize, junk in "[\\[\\]\"'=.,:~*é\n a1]{0,3}") {
        let (before, after) = (EVERY_KEY.get(..at), EVERY_KEY.get(at + cut..));
        prop_assume!(before.and(after).is_some());
        let scene = Scene::new();
        if let Err(error) = scene.user_file(&[before.unwrap(), &junk, after.unwrap()].concat()).with_options(&[]) {
            prop_assert!(error.origin.as_ref().is_some_and(|origin| origin.contains("config.toml:")), "{error}");
        }
    }
}
