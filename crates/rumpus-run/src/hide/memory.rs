//! What earlier runs of a project hid, and where it is now.
//!
//! A box cannot rename a hidden file, only a folder above it. So one that has moved is found again by
//! its name and inode. The places that it has moved through are kept too, since an undo or a redo can put
//! it back at any of them, with a new inode.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rumpus_config::{Dirs, Project};
use rumpus_error::{Context, Error, Result};
use rumpus_tree::{Folder, Kind, Unread};
use serde::{Deserialize, Serialize};

use super::Rules;

/// The inode of an entry whose file is not there now.
const ABSENT: u64 = 0;

/// Each path, and the one that a rule matched.
type Places = BTreeMap<PathBuf, PathBuf>;

pub(super) struct Memory {
    file: PathBuf,
    entries: Vec<Entry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    path: Vec<u8>,
    /// The path that a rule matched. The entry lapses when no rule does.
    matched: Vec<u8>,
    inode: u64,
}

fn path(bytes: &[u8]) -> PathBuf {
    OsString::from_vec(bytes.to_vec()).into()
}

impl Memory {
    pub(super) fn load(dirs: &Dirs, project: &Project) -> Result<Self> {
        let file = project.root_state_dir(dirs).join("hidden.json");
        let entries = match std::fs::read(&file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            // A file cut short by a power loss must not stop every later run.
            bytes => serde_json::from_slice(&bytes.at("read", &file)?).unwrap_or_default(),
        };
        Ok(Self { file, entries })
    }

    /// The present path of each entry that is still to be hidden, with the path that was matched.
    pub(super) fn locate(&self, root: &Folder, rules: &Rules) -> Result<Places> {
        let (mut found, mut lost) = (Places::new(), Vec::new());
        for entry in &self.entries {
            let (now, matched) = (path(&entry.path), path(&entry.matched));
            let there = root.metadata(&now).ok().flatten();
            let kind = there.map_or(Kind::Folder, |there| there.kind);
            let is_wanted = [kind, Kind::File].iter().any(|kind| rules.reason(&matched, *kind).is_some());
            if !is_wanted
                || rules.reveal(&now, kind)
                || kind == Kind::Folder && rules.reveal_within(root, &now)
            {
                continue;
            }
            let is_same = there.is_some_and(|there| there.inode == entry.inode);
            lost.extend((!is_same && entry.inode != ABSENT).then_some(entry));
            // A save by rename gives a new inode, and a box may since have kept the rule from matching.
            if (entry.inode != ABSENT || now != matched)
                && there.is_some_and(|there| there.kind != Kind::Symlink)
            {
                found.insert(now, matched);
            }
        }
        let (moved, unread) = follow(root, &lost);
        found.extend(moved);
        match unread.iter().find(|unread| super::search::could_be_opened(root, &unread.path)) {
            None => Ok(found),
            Some(unread) => Err(Error::cannot(
                format_args!(
                    "look for the hidden {} in {}",
                    path(&lost[0].path).display(),
                    unread.path.display()
                ),
                &unread.cause,
            )
            .hint("make that folder readable, or remove it")),
        }
    }

    pub(super) fn save(&self, root: &Folder, hidden: &Places) -> Result<()> {
        let mut places = self.places();
        places.retain(|was, matched| was != matched && inode(root, was) == ABSENT);
        places.extend(hidden.clone());
        self.write(root, &places, Vec::new())
    }

    /// Brings every entry up to date, whatever the rules, and gives all their paths.
    pub(super) fn trace(&self, root: &Folder) -> Result<Vec<PathBuf>> {
        let is_lost = |entry: &&Entry| ![ABSENT, inode(root, &path(&entry.path))].contains(&entry.inode);
        let lost: Vec<_> = self.entries.iter().filter(is_lost).collect();
        let (mut places, unread) = follow(root, &lost);
        places.extend(self.places());
        // One that may lie in a closed folder is still to be looked for.
        let sought = lost.into_iter().filter(|_| !unread.is_empty()).cloned().collect();
        self.write(root, &places, sought)?;
        let paths: BTreeSet<_> = places.into_iter().flat_map(|(now, matched)| [now, matched]).collect();
        Ok(paths.into_iter().collect())
    }

    fn places(&self) -> Places {
        self.entries.iter().map(|entry| (path(&entry.path), path(&entry.matched))).collect()
    }

    fn write(&self, root: &Folder, places: &Places, mut entries: Vec<Entry>) -> Result<()> {
        let bytes = |path: &PathBuf| path.as_os_str().as_encoded_bytes().to_vec();
        let entry =
            |(now, matched)| Entry { path: bytes(now), matched: bytes(matched), inode: inode(root, now) };
        entries.extend(places.iter().map(entry));
        let Some((folder, name)) =
            self.file.parent().zip(self.file.file_name()).filter(|_| entries != self.entries)
        else {
            return Ok(());
        };
        Folder::create(folder)?.write(name, &serde_json::to_vec(&entries).at("write", &self.file)?, 0o600)
    }
}

fn inode(root: &Folder, path: &Path) -> u64 {
    root.metadata(path)
        .ok()
        .flatten()
        .filter(|found| found.kind != Kind::Symlink)
        .map_or(ABSENT, |found| found.inode)
}

/// Where the `lost` entries have moved to, and the folders that could not be searched.
fn follow(root: &Folder, lost: &[&Entry]) -> (Places, Vec<Unread>) {
    if lost.is_empty() {
        return Default::default();
    }
    let lost: Vec<_> = lost.iter().map(|entry| (path(&entry.path), entry)).collect();
    let found = Mutex::new(Places::new());
    let unread = rumpus_tree::walk(root, |listing| {
        for (name, _) in &listing.entries {
            for (_, entry) in lost.iter().filter(|(was, _)| was.file_name() == Some(name)) {
                if listing.metadata(name).is_ok_and(|metadata| metadata.inode == entry.inode) {
                    let mut found = found.lock().unwrap_or_else(PoisonError::into_inner);
                    found.insert(listing.path.join(name), path(&entry.matched));
                }
            }
        }
    });
    (found.into_inner().unwrap_or_else(PoisonError::into_inner), unread)
}
