//! A throw-away home and project, in which `demo` and `doctor` run rumpus itself.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use rumpus_error::{Context, Result};
use rumpus_tree::Folder;

pub(crate) struct Scratch {
    folder: tempfile::TempDir,
    pub(crate) program: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("rumpus-").tempdir().cannot("make a scratch folder")?;
        let home = folder.path().canonicalize().at("open", folder.path())?.join("home");
        let project = home.join("shop");
        fs::create_dir_all(&project).at("create", &project)?;
        Ok(Self { folder, program: env::current_exe().cannot("find rumpus itself")?, home, project })
    }

    /// `path` is relative to the home.
    pub(crate) fn write(&self, path: impl AsRef<Path>, text: &str) -> Result<()> {
        Folder::open(&self.home)?.write(path, text.as_bytes(), 0o600)
    }

    /// rumpus, with none of the user's settings, variables or keys.
    pub(crate) fn rumpus(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().env("HOME", &self.home).current_dir(&self.project).stdin(Stdio::null());
        command.envs(
            ["PATH", "TERM", "NO_COLOR"].into_iter().filter_map(|name| Some((name, env::var_os(name)?))),
        );
        command
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A box may have left read-only folders, which `TempDir` cannot remove.
        let _ = Folder::open(self.folder.path()).and_then(|folder| folder.remove_all("home"));
    }
}
