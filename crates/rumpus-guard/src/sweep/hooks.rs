//! Hooks. Those that are there at the start are read-only in the box, so a change to them is the user's.
//! Those of a new git folder, or of one that a box has swapped for its own, are taken out.
//!
//! A nested repository with no hook gets no cover, so that a box can delete it. A cover there would add
//! nothing: a box can always make a new repository in its place.

use std::path::Path;

use rumpus_tree::Kind;

use super::folders::is_lock;
use super::{Cover, Moment, Sweep};

impl Sweep<'_> {
    pub(super) fn hooks(&mut self, git: &Path, spelt: &Path) {
        let Some(folder) = self.reach(spelt) else { return };
        if !self.is_first("hooks", &folder, None) {
            return;
        }
        let mut hooks = self.disk.list(&folder);
        hooks.retain(|(name, kind)| {
            *kind != Kind::Folder && !name.as_encoded_bytes().ends_with(b".sample") && !is_lock(name)
        });
        self.watch_folder(&folder);
        if self.is_nested(git) {
            if hooks.is_empty() {
                return;
            }
            self.cover(git, Cover::Pinned);
        }
        if self.moment == Moment::Start && !self.is_preview {
            self.make_room(&folder, folder == spelt);
        }
        let is_sealed = self.seal(&folder, &folder);
        for (name, kind) in hooks {
            let path = folder.join(name);
            if is_sealed && kind != Kind::Symlink && self.moment != Moment::Start {
                continue;
            }
            let entry = self.disk.entry(&path);
            if is_sealed {
                self.seen.learned.facts.insert((path.clone().into(), entry.fact()));
            } else if !self.vet(&path, &entry, "a hook") {
                continue;
            }
            if kind == Kind::Symlink {
                self.linked_hook(&path, is_sealed);
            }
        }
    }

    /// A cover needs a folder to lie on.
    fn make_room(&mut self, folder: &Path, is_in_git_folder: bool) {
        let is_made = self.judges_of(folder).any(|judge| judge.made.contains(folder.as_os_str()));
        let may_make = is_in_git_folder && self.disk.is_writable(folder) && !self.exists(folder);
        if may_make && self.disk.make_folder(folder).is_ok() || is_made {
            self.seen.learned.made.insert(folder.into());
        }
    }

    /// Covers `path`, and says whether no box has been able to write it. A box can swap a folder on the way,
    /// and then `anchor` is another folder than it was.
    fn seal(&mut self, path: &Path, anchor: &Path) -> bool {
        let Some(found) = self.disk.metadata(anchor) else { return false };
        self.cover(path, Cover::ReadOnly);
        // A new folder may get the inode of one that was removed.
        let born = self.disk.birth(anchor);
        self.seen.learned.sealed.insert((path.into(), found.inode, born));
        let seal = (self.former(path), found.inode, born);
        !self.disk.is_writable(path)
            || self.moment != Moment::Again && self.judges_of(path).all(|judge| judge.sealed.contains(&seal))
    }

    /// A hook that is a link to a script in the project.
    fn linked_hook(&mut self, link: &Path, is_sealed: bool) {
        // A link that the user has made on the host during the run.
        let fact = (self.former(link), self.disk.entry(link).fact());
        if is_sealed && !self.judges_of(link).all(|judge| judge.facts.contains(&fact)) {
            return;
        }
        let Some(script) = self.reach(link).filter(|script| self.disk.is_writable(script)) else { return };
        let entry = self.disk.entry(&script);
        if entry != crate::disk::Entry::Absent && self.seal(&script, script.parent().unwrap_or(&script)) {
            self.seen.learned.facts.insert((script.into(), entry.fact()));
        } else {
            self.vet(&script, &entry, "the script of a hook");
        }
    }
}
