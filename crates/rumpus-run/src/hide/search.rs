//! Looks through a project for what the rules match. The checkpoint's listings serve where it has them, and
//! any folder that it left out is walked, so the result is the same with and without one.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rumpus_checkpoint::{Inside, Reason as LeftOut};
use rumpus_tree::{CACHE_TAG, Folder, Ignores, Kind, is_recreated};

use super::{Reason, Rules};
use crate::checkpoint::Before;

/// An entry that a rule matches, with the reason, or with none a socket or a closed folder.
type Match = (PathBuf, Kind, Option<Reason>);

pub(super) struct Search<'a> {
    pub root: &'a Folder,
    pub rules: &'a Rules,
    pub ignores: &'a Ignores<'a>,
    /// The `.git` entries met on the way, which the guard would otherwise walk the project for.
    pub repositories: &'a Mutex<Vec<PathBuf>>,
}

impl Search<'_> {
    pub(super) fn run(&self, before: Option<&Before>) -> Vec<Match> {
        let listings = before.map(Before::listings).unwrap_or_default();
        let found = Mutex::new(Vec::new());
        let unlisted = rumpus_tree::spread(PathBuf::new(), |unlisted: &mut Vec<_>, folder, below| {
            match listings.inside(&folder) {
                Inside::Listed(mut entries) => {
                    self.visit(&folder, &mut entries, &found);
                    let folders = entries.iter().filter(|(_, kind)| *kind == Kind::Folder);
                    below.extend(folders.map(|(name, _)| folder.join(name)));
                    return entries.len() / 16;
                }
                Inside::LeftOut(LeftOut::Recreated) if !self.rules.name(&folder) => {}
                // The box has a cover there.
                Inside::LeftOut(LeftOut::OutOfReach) => {}
                Inside::LeftOut(_) | Inside::Unknown => unlisted.push(folder),
            }
            0
        });
        let mut closed = Vec::new();
        for top in unlisted.into_iter().flatten() {
            let Ok(Some(folder)) = self.root.folder(&top) else {
                closed.push(top);
                continue;
            };
            let unread = rumpus_tree::walk(&folder, |listing| {
                let path: PathBuf = top.iter().chain(&listing.path).collect();
                before.inspect(|before| before.watch.note(&path, listing));
                self.visit(&path, &mut listing.entries, &found);
            });
            let refused = unread.iter().filter(|unread| unread.cause.kind() == ErrorKind::PermissionDenied);
            closed.extend(refused.map(|unread| top.iter().chain(&unread.path).collect()));
        }
        let mut found = found.into_inner().unwrap_or_else(PoisonError::into_inner);
        closed
            .retain(|folder| could_be_opened(self.root, folder) && !self.rules.reveal(folder, Kind::Folder));
        found.extend(closed.into_iter().map(|folder| (folder, Kind::Folder, None)));
        found
    }

    /// Leaves in `entries` the folders that are still to be searched.
    fn visit(&self, folder: &Path, entries: &mut Vec<(impl AsRef<OsStr>, Kind)>, found: &Mutex<Vec<Match>>) {
        let Self { root, rules, ignores, repositories } = self;
        let tagged = entries.iter().any(|(name, _)| name.as_ref() == CACHE_TAG);
        let is_bulk = folder.ends_with(".git/objects")
            || folder.ends_with("node_modules")
            || is_recreated(ignores, folder, tagged);
        if is_bulk && !rules.name(folder) {
            return entries.clear();
        }
        entries.retain(|(name, kind)| {
            if name.as_ref().eq_ignore_ascii_case(".git") {
                repositories.lock().unwrap_or_else(PoisonError::into_inner).push(folder.join(name.as_ref()));
            }
            if *kind != Kind::Socket && !rules.may_match(name.as_ref()) {
                return true;
            }
            let path = folder.join(name.as_ref());
            let reason = rules
                .reason(&path, *kind)
                .filter(|_| *kind != Kind::Folder || !rules.reveal_within(root, &path));
            if reason.is_some() || *kind == Kind::Socket && !rules.reveal(&path, *kind) {
                found.lock().unwrap_or_else(PoisonError::into_inner).push((path, *kind, reason));
            }
            reason.is_none()
        });
    }
}

/// Whether a box, which is the user, could change the mode of a folder that is closed now.
pub(super) fn could_be_opened(root: &Folder, folder: &Path) -> bool {
    let owner = root.metadata(folder).ok().flatten().map(|found| found.uid);
    owner == Some(rustix::process::geteuid().as_raw())
}
