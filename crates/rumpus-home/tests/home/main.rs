#![allow(clippy::unwrap_used, reason = "the lint does not know that these functions are tests")]

mod bring;
mod home;
mod logins;
mod prepare;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rumpus_config::{Dirs, Project};
use rumpus_home::Home;
use rumpus_toolset::Agent;
use serde_json::Value;

/// A scratch user, with projects below their home.
struct User {
    dirs: Dirs,
    _scratch: tempfile::TempDir,
}

impl User {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        Self { dirs: Dirs::resolve(scratch.path().canonicalize().unwrap(), |_| None), _scratch: scratch }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.dirs.home.join(relative)
    }

    fn project(&self, name: &str) -> Project {
        fs::create_dir_all(self.path(name)).unwrap();
        Project::find(&self.dirs, &self.path(name), Some(Path::new(".")), None).unwrap()
    }

    fn home(&self, name: &str) -> Home {
        Home::open(&self.dirs, &self.project(name)).unwrap()
    }
}

fn agent(name: &str) -> Agent {
    Agent::find(name, &BTreeMap::new()).unwrap()
}

fn write(path: PathBuf, text: impl ToString) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text.to_string()).unwrap();
}

fn link(path: PathBuf, target: impl AsRef<Path>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, path).unwrap();
}

/// Empty if the file is absent.
fn read(path: PathBuf) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn read_json(path: PathBuf) -> Value {
    serde_json::from_str(&read(path)).unwrap_or_default()
}
