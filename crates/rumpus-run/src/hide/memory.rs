//! What earlier runs of a project hid, and where it is now.
//!
//! A box cannot rename a hidden file, only a folder above it. So one that has moved is found again by
//! its name and inode.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rumpus_error::{Context, Error, Result};
use rumpus_tree::{Folder, Kind};
use serde::{Deserialize, Serialize};

use super::Rules;
use crate::Plan;

pub(super) struct Memory {
    file: PathBuf,
    entries: Vec<Entry>,
}

#[derive(PartialEq, Serialize, Deserialize)]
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
    pub(super) fn load(plan: &Plan) -> Result<Self> {
        let file = plan.project.root_state_dir(&plan.dirs).join("hidden.json");
        let entries = match std::fs::read(&file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            // A file cut short by a power loss must not stop every later run.
            bytes => serde_json::from_slice(&bytes.at("read", &file)?).unwrap_or_default(),
        };
        Ok(Self { file, entries })
    }

    /// The present path of each entry that is still to be hidden, with the path that was matched.
    pub(super) fn locate(&self, root: &Folder, rules: &Rules) -> Result<BTreeMap<PathBuf, PathBuf>> {
        let (mut found, mut lost) = (BTreeMap::new(), Vec::new());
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
            match there {
                Some(there) if there.inode == entry.inode => _ = found.insert(now, matched),
                _ => lost.push((now, matched, entry.inode)),
            }
        }
        if lost.is_empty() {
            return Ok(found);
        }

        let found = Mutex::new(found);
        let unread = rumpus_tree::walk(root, |listing| {
            for (name, _) in &listing.entries {
                for (_, matched, inode) in lost.iter().filter(|(was, ..)| was.file_name() == Some(name)) {
                    if listing.metadata(name).is_ok_and(|metadata| metadata.inode == *inode) {
                        found
                            .lock()
                            .unwrap_or_else(PoisonError::into_inner)
                            .insert(listing.path.join(name), matched.clone());
                    }
                }
            }
        });
        // The next box could open a folder that the last one closed.
        let is_users = |folder: &Path| {
            root.metadata(folder).is_ok_and(|found| {
                found.is_some_and(|found| found.uid == rustix::process::geteuid().as_raw())
            })
        };
        match unread.iter().find(|unread| is_users(&unread.path)) {
            None => Ok(found.into_inner().unwrap_or_else(PoisonError::into_inner)),
            Some(unread) => Err::<_, _>(&unread.cause)
                .cannot(format_args!(
                    "look for the hidden {} in {}",
                    lost[0].0.display(),
                    unread.path.display()
                ))
                .map_err(|error: Error| error.hint("make that folder readable, or remove it")),
        }
    }

    pub(super) fn save(&self, root: &Folder, hidden: &BTreeMap<PathBuf, PathBuf>) -> Result<()> {
        let bytes = |path: &PathBuf| path.as_os_str().as_encoded_bytes().to_vec();
        let entry = |(now, matched)| {
            Some(Entry { inode: root.metadata(now).ok()??.inode, path: bytes(now), matched: bytes(matched) })
        };
        let entries: Vec<_> = hidden.iter().filter_map(entry).collect();
        let Some((folder, name)) =
            self.file.parent().zip(self.file.file_name()).filter(|_| entries != self.entries)
        else {
            return Ok(());
        };
        Folder::create(folder)?.write(name, &serde_json::to_vec(&entries).at("write", &self.file)?, 0o600)
    }
}
