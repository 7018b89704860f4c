//! Approval of what a project's own file asks for.
//!
//! Trust is for a key with its value, in one root. It is stored outside the project, as hashes, and lapses
//! at the first run that starts without that key, so a box cannot bring back what the user took out.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rumpus_error::Result;
use rumpus_tree::Folder;

use crate::hold::Saved;
use crate::layer::{Assignment, Entry};
use crate::settings::Review;
use crate::{Dirs, Project, Settings, file};

const APPROVED: &str = "approved";

/// What `rumpus trust` shows. Approving it reads the project's file no further time.
#[derive(Debug)]
pub struct Pending {
    /// Keys that will start to apply.
    pub asked: Vec<Entry>,
    /// Held keys, gone from the file, that will stop applying.
    pub released: Vec<Entry>,
    dir: PathBuf,
    review: Review,
    saved: Vec<Saved>,
}

pub fn pending(dirs: &Dirs, project: &Project) -> Result<Pending> {
    let Settings { untrusted, held, review, saved, .. } = Settings::load(dirs, project, Default::default())?;
    Ok(Pending { asked: untrusted, released: held, dir: project.trust_dir(dirs), review, saved })
}

impl Pending {
    /// There is nothing to ask. Approving is still worth doing: it clears what ended runs left behind.
    pub fn is_empty(&self) -> bool {
        self.asked.is_empty() && self.released.is_empty()
    }

    pub fn approve(self) -> Result<()> {
        let asked = self.review.untrusted.iter().map(Assignment::fingerprint);
        write(&self.dir, &self.review, asked)?;
        self.saved.iter().try_for_each(|saved| saved.clear(&self.review.present))
    }
}

pub(crate) fn read(dir: &Path) -> Result<HashSet<String>> {
    Ok(file::read_own(&dir.join(APPROVED))?.unwrap_or_default().lines().map(str::to_owned).collect())
}

/// Keeps the approvals whose keys were in the file, and adds `more`. Writes only if that is a change.
pub(crate) fn write(dir: &Path, review: &Review, more: impl IntoIterator<Item = String>) -> Result<()> {
    let approved: HashSet<_> = review.approved.intersection(&review.present).cloned().chain(more).collect();
    if approved == review.approved {
        return Ok(());
    }
    let lines: String = approved.into_iter().map(|fingerprint| fingerprint + "\n").collect();
    Folder::create(dir)?.write(APPROVED, lines.as_bytes(), 0o600)
}
