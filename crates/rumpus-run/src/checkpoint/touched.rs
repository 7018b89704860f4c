//! What a run changed where no checkpoint looks, told by change times, which only the kernel sets.
//!
//! Moving a folder leaves the times of all that it holds alone. So the folders are noted at the start, and
//! everything in one that has come to a new place counts as changed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rumpus_tree::{CACHE_TAG, Folder, Ignores, Kind, Listing, is_recreated};
use rustix::time::ClockId;

use crate::Plan;

pub(crate) struct Watch {
    /// Nanoseconds since 1970.
    since: i64,
    /// The path and inode of each folder at the start.
    known: Mutex<HashSet<(PathBuf, u64)>>,
    /// Where to look, relative to the project.
    pub(super) folders: Vec<PathBuf>,
}

/// An entry that a run changed, or that came to its place during the run.
pub struct Touched {
    pub path: PathBuf,
    pub kind: Kind,
    pub target: Option<PathBuf>,
    /// A folder that was not here at the start.
    pub is_new: bool,
}

impl Watch {
    pub(super) fn new() -> Self {
        // Files are stamped by the coarse clock, which lags the exact one.
        #[cfg(target_os = "linux")]
        let now = rustix::time::clock_gettime(ClockId::RealtimeCoarse);
        #[cfg(not(target_os = "linux"))]
        let now = rustix::time::clock_gettime(ClockId::Realtime);
        Self { since: now.tv_sec * 1_000_000_000 + now.tv_nsec, known: Mutex::default(), folders: Vec::new() }
    }

    /// Notes the folder at `path`, met on a walk before the box starts.
    pub(crate) fn note(&self, path: &Path, listing: &Listing) {
        if let Ok(found) = listing.metadata(".".as_ref()) {
            self.known.lock().unwrap_or_else(PoisonError::into_inner).insert((path.to_owned(), found.inode));
        }
    }

    pub(super) fn touched(&mut self, plan: &Plan) -> Vec<Touched> {
        let Some(root) = self.folders.first().and_then(|_| Folder::open(&plan.project.root).ok()) else {
            return Vec::new();
        };
        self.folders.sort();
        self.folders.dedup_by(|inner, outer| inner.starts_with(outer));
        let known = &*self.known.get_mut().unwrap_or_else(PoisonError::into_inner);
        let (ignores, since, own_folders) = (Ignores::new(&root), self.since, &plan.own_folders);
        let (touched, moved) = (Mutex::new(Vec::new()), Mutex::new(HashSet::new()));
        // Some file systems keep whole seconds only, or every second one.
        let is_recent = |time: i64| time >= since - if time % 1_000_000_000 == 0 { 2_000_000_000 } else { 0 };
        let visit = |top: &Path, listing: &mut Listing| {
            let folder: PathBuf = top.iter().chain(&listing.path).collect();
            let is_new = {
                let mut moved = moved.lock().unwrap_or_else(PoisonError::into_inner);
                let is_new = folder.parent().is_some_and(|above| moved.contains(above))
                    || listing.metadata(".".as_ref()).is_ok_and(|found| {
                        is_recent(found.changed) && !known.contains(&(folder.clone(), found.inode))
                    });
                moved.extend(is_new.then(|| folder.clone()));
                is_new
            };
            let mut found = Vec::new();
            let tagged = listing.entries.iter().any(|(name, _)| name == CACHE_TAG);
            // A tag would otherwise keep a `.vscode` out of the report.
            let may_be_tools = folder.file_name().is_some_and(|name| {
                name.as_encoded_bytes().starts_with(b".") && !name.to_string_lossy().contains("venv")
            });
            if own_folders.contains(&root.path().join(&folder))
                || folder.ends_with("node_modules")
                || !may_be_tools && is_recreated(&ignores, &folder, tagged)
            {
                return listing.entries.clear();
            }
            if folder.ends_with(".git") {
                listing.entries.clear();
            }
            for (name, kind) in listing.entries.iter().filter(|(_, kind)| *kind != Kind::Folder) {
                if is_new || listing.metadata(name).is_ok_and(|found| is_recent(found.changed)) {
                    let path = folder.join(name);
                    let target = (*kind == Kind::Symlink).then(|| root.read_link(&path).ok()?).flatten();
                    found.push(Touched { path, kind: *kind, target, is_new: false });
                }
            }
            found.extend(is_new.then_some(Touched {
                path: folder,
                kind: Kind::Folder,
                target: None,
                is_new,
            }));
            touched.lock().unwrap_or_else(PoisonError::into_inner).extend(found);
        };
        for top in &self.folders {
            if let Ok(Some(folder)) = root.folder(top) {
                rumpus_tree::walk(&folder, |listing| visit(top, listing));
            }
        }
        touched.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
