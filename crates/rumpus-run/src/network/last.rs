//! The ledger of a project's last run, kept for `rumpus net`.

use std::fs;
use std::path::Path;

use rumpus_config::{Dirs, Project};
use rumpus_error::{Context, Result};
use rumpus_gateway::Entry;
use rumpus_tree::Folder;
use serde::{Deserialize, Serialize};

const NAME: &str = "network.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Ledger {
    pub run: String,
    pub entries: Vec<Entry>,
}

impl Ledger {
    /// `None` if the last run used no network.
    pub fn of_last_run(dirs: &Dirs, project: &Project) -> Option<Self> {
        serde_json::from_slice(&fs::read(project.state_dir(dirs).join(NAME)).ok()?).ok()
    }

    pub(super) fn keep(&self, state: &Path) -> Result<()> {
        let path = state.join(NAME);
        if self.entries.is_empty() {
            let _ = fs::remove_file(path);
            return Ok(());
        }
        Folder::open(state)?.write(NAME, &serde_json::to_vec(self).at("write", path)?, 0o600)
    }
}
