//! Keeps a box from widening a later run by taking narrowing keys out of the project's file.
//!
//! A run saves those keys in a folder of its own, which it locks for as long as it lives. Saved keys apply
//! to every load, until a run ends with all of them in the file or the user approves their removal.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rumpus_error::{Context, Result};
use rumpus_tree::Folder;

use crate::layer::Assignment;
use crate::{Dirs, Project, Settings, file, trust, values};

const HELD: &str = "held";
const KEYS_FILE: &str = "keys.json";

/// A key's path, its values and its origin.
type Record = (Vec<String>, Vec<String>, String);

/// Dropping it without `release` counts as a crash, and leaves the keys held.
#[derive(Debug)]
#[must_use]
pub struct Hold {
    root: PathBuf,
    saved: Option<(Saved, File)>,
}

impl Hold {
    /// Call before the box starts. `run_id` must be new, and fit for a folder's name.
    pub fn take(dirs: &Dirs, project: &Project, settings: &Settings, run_id: &str) -> Result<Self> {
        let dir = project.trust_dir(dirs);
        trust::write(&dir, &settings.review, [])?;
        let mut hold = Self { root: project.root.clone(), saved: None };
        if !settings.review.narrowing.is_empty() {
            let folder = dir.join(HELD).join(values::label(run_id)?);
            let saved = Saved { folder, keys: settings.review.narrowing.clone() };
            let folder = Folder::create(&saved.folder)?;
            let lock = File::open(&saved.folder).at("open", &saved.folder)?;
            lock.try_lock().at("lock", &saved.folder)?;
            write(&folder, &saved.keys)?;
            hold.saved = Some((saved, lock));
        }
        // This run now holds whatever still matters of what ended runs left.
        settings.saved.iter().filter(|saved| !saved.is_live()).try_for_each(Saved::remove)?;
        Ok(hold)
    }

    /// Call once no process of the box is left, and also if it never started. Returns whether the keys stay
    /// held, because the file has lost one or cannot be read.
    pub fn release(self) -> Result<bool> {
        let Some((saved, _lock)) = self.saved else { return Ok(false) };
        let now = file::read_project(&self.root).unwrap_or_default();
        let present: HashSet<_> = now.assignments.iter().map(Assignment::fingerprint).collect();
        let stay = saved.keys.iter().any(|given| !present.contains(&given.fingerprint()));
        if !stay {
            saved.remove()?;
        }
        Ok(stay)
    }
}

/// The keys that one run saved.
#[derive(Clone, Debug)]
pub(crate) struct Saved {
    folder: PathBuf,
    pub keys: Vec<Assignment>,
}

impl Saved {
    fn is_live(&self) -> bool {
        File::open(&self.folder).is_ok_and(|folder| folder.try_lock().is_err())
    }

    fn remove(&self) -> Result<()> {
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.at("remove", &self.folder),
        }
    }

    /// Lets go of the keys. A run that is still live keeps those that are `present` in the file.
    pub(crate) fn clear(&self, present: &HashSet<String>) -> Result<()> {
        if !self.is_live() {
            return self.remove();
        }
        let kept: Vec<_> =
            self.keys.iter().filter(|key| present.contains(&key.fingerprint())).cloned().collect();
        write(&Folder::create(&self.folder)?, &kept)
    }
}

fn write(folder: &Folder, keys: &[Assignment]) -> Result<()> {
    let records: Vec<_> = keys.iter().map(|given| (given.path(), &given.values, &given.origin)).collect();
    folder.write(KEYS_FILE, &serde_json::to_vec(&records).at("write", folder.path())?, 0o600)
}

pub(crate) fn read(trust_dir: &Path) -> Result<Vec<Saved>> {
    let dir = trust_dir.join(HELD);
    let runs = match fs::read_dir(&dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        runs => runs.at("read", &dir)?,
    };
    let mut saved = Vec::new();
    for run in runs {
        let folder = run.at("read", &dir)?.path();
        let path = folder.join(KEYS_FILE);
        // A run that has yet to write its keys has no box either.
        let Some(text) = file::read_own(&path)? else { continue };
        let keys = parse(&text, &path).map_err(|error| {
            error.hint(format_args!("check the project's {}, then delete this file", crate::PROJECT_FILE))
        })?;
        saved.push(Saved { folder, keys });
    }
    saved.sort_by(|a, b| a.folder.cmp(&b.folder));
    Ok(saved)
}

fn parse(text: &str, path: &Path) -> Result<Vec<Assignment>> {
    let assignment = |(key, values, origin): Record| {
        let key: Vec<_> = key.iter().map(String::as_str).collect();
        Assignment::new(&key, &values, &origin).map_err(|error| error.origin(path.display()))
    };
    serde_json::from_str::<Vec<Record>>(text).at("read", path)?.into_iter().map(assignment).collect()
}
