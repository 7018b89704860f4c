//! A scratch folder, and real git run in it with none of the machine's settings.

use std::path::{Path, PathBuf};
use std::process::Command;

use rumpus_tree::{Folder, at};

pub(crate) struct Scratch(tempfile::TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap())
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative).components().collect()
    }

    pub(crate) fn folder(&self, relative: &str) -> Folder {
        Folder::create(&self.path(relative)).unwrap()
    }

    /// Runs a shell script that stops at the first failure, and gives what it printed.
    pub(crate) fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.0.path()).env_clear().env("HOME", self.path("home"));
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{role}_NAME"), "Test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Makes `levels` folders called `d`, each in the last.
    pub(crate) fn dig(&self, relative: &str, levels: usize) {
        let mut current = at::open_folder(self.folder(relative), Path::new("")).unwrap();
        for _ in 0..levels {
            rustix::fs::mkdirat(&current, "d", rustix::fs::Mode::RWXU).unwrap();
            current = at::open_folder(&current, Path::new("d")).unwrap();
        }
    }
}
