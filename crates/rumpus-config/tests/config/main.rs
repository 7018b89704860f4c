#![expect(clippy::unwrap_used, reason = "a failed step of a test should panic")]

mod editing;
mod errors;
mod holds;
mod layers;
mod projects;
mod trusting;

use std::fs;
use std::path::Path;

use rumpus_config::{Dirs, Entry, Hold, Layer, PROJECT_FILE, Policy, Project, Settings, trust};
use rumpus_error::Result;

/// A scratch home with a project in it.
struct Scene {
    dirs: Dirs,
    project: Project,
    _scratch: tempfile::TempDir,
}

impl Scene {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let dirs = Dirs::resolve(scratch.path().canonicalize().unwrap().join("hôme"), |_| None);
        let root = dirs.home.join("src/my app");
        fs::create_dir_all(root.join(".git")).unwrap();
        Self { project: Project::find(&dirs, &root, None, None).unwrap(), dirs, _scratch: scratch }
    }

    fn user_file(&self, text: &str) -> &Self {
        write(&self.dirs.config_file(), text);
        self
    }

    fn project_file(&self, text: &str) -> &Self {
        write(&self.project.root.join(PROJECT_FILE), text);
        self
    }

    fn private_file(&self, text: &str) -> &Self {
        write(&self.project.private_file(&self.dirs), text);
        self
    }

    fn with_options(&self, options: &[(&str, &str)]) -> Result<Settings> {
        let mut layer = Layer::default();
        options.iter().try_for_each(|(key, text)| layer.set(key, text, "--option"))?;
        Settings::load(&self.dirs, &self.project, layer)
    }

    fn load(&self) -> Settings {
        self.with_options(&[]).unwrap()
    }

    fn policy(&self) -> Policy {
        self.load().policy
    }

    fn trust(&self) -> &Self {
        trust::pending(&self.dirs, &self.project).unwrap().approve().unwrap();
        self
    }

    fn start(&self, run: &str) -> Hold {
        Hold::take(&self.dirs, &self.project, &self.load(), run).unwrap()
    }
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn texts<T: ToString>(items: &[T]) -> Vec<String> {
    items.iter().map(T::to_string).collect()
}

fn with_origins(entries: &[Entry]) -> Vec<String> {
    entries.iter().map(|entry| format!("{entry} @ {}", entry.origin.rsplit('/').next().unwrap())).collect()
}

/// Every key, each with a value that is not its default.
const EVERY_KEY: &str = include_str!("every_key.toml");
