//! Taking back what a run did to a git folder.

use std::path::Path;

use rumpus_error::{Error, Result};

use super::{Merger, Times};
use crate::diff::repository_differs;
use crate::git::{GitFolder, Zone, is_damage};
use crate::names::as_path;
use crate::node::{Node, Slot, Tree, align};

impl Merger<'_> {
    pub(super) fn repository(&mut self, git: &GitFolder, times: Times) -> Result<Option<Node>> {
        let (path, Times { before, after, now }) = (&*git.path, times);
        if !self.selects(path) {
            let path = self.places.show(path);
            let error = Error::new(format_args!("cannot undo a part of {}", path.display()));
            return Err(error.hint("its files depend on each other, so name the whole folder"));
        }
        let agree = |a: Option<Node>, b: Option<Node>| {
            Ok::<_, Error>(
                a.is_folder()
                    && b.is_folder()
                    && !repository_differs(self.objects, self.places, git, [a, b])?,
            )
        };
        if agree(before, after)? {
            return Ok(now);
        }
        if !(before.is_folder() && now.is_folder()) {
            // A repository comes back, or goes, as a whole.
            let untouched = now.same(after) || agree(after, now)?;
            if !untouched && !self.overrules(path, None) {
                return Ok(now);
            }
            return self.plain(path, Times { after: now, ..times }, None);
        }

        let trees = self.objects.trees(times.all())?;
        let is_gone = |name: &str| !trees[2].contains_key(name.as_bytes());
        if ["HEAD", "objects", "refs"].into_iter().all(is_gone) && now.same(after) {
            // The run emptied it, but for what a box cannot remove. So no other worktree has work in it either.
            return self.bring_back(path, times);
        }
        let mut merged = Tree::new();
        for (name, [before, after, now]) in align(&trees) {
            let path = path.join(as_path(name));
            let node = match git.zone(&path) {
                Zone::Refs => continue,
                Zone::Index => self.index(git, &trees)?,
                _ => self.entry(&path, Times { before, after, now }, Some(git))?,
            };
            merged.extend(node.map(|node| (name.to_vec(), node)));
        }
        if let Some(access) = before.and_then(Node::access) {
            let [loose, packed] = self.refs(git, &trees, access)?;
            merged.extend(loose.map(|node| (b"refs".to_vec(), node)));
            merged.extend(packed.map(|node| (b"packed-refs".to_vec(), node)));
        }
        self.folder(self.with_mode(path, times), &merged)
    }

    /// Adds back what is missing, mends what the run altered, and removes nothing.
    pub(super) fn objects_entry(
        &mut self,
        path: &Path,
        times: Times,
        git: Option<&GitFolder>,
    ) -> Result<Option<Node>> {
        let Times { before, after, now } = times;
        if now.is_folder() && (before.is_folder() || before.is_none()) {
            let tree = self.children(path, times, git)?;
            self.folder(self.with_mode(path, times), &tree)
        } else if before.is_some() && (now.is_none() || now.same(after)) {
            self.plain(path, Times { after: now, ..times }, None)
        } else {
            Ok(now)
        }
    }

    /// Leaves another worktree's files alone, except to mend what the run broke.
    pub(super) fn foreign_entry(
        &mut self,
        path: &Path,
        times: Times,
        git: Option<&GitFolder>,
    ) -> Result<Option<Node>> {
        if times.all().iter().all(|node| node.is_folder()) {
            let tree = self.children(path, times, git)?;
            self.folder(times.now, &tree)
        } else if times.now.same(times.after) && is_damage(path, times.after) {
            self.plain(path, times, None)
        } else {
            Ok(times.now)
        }
    }
}
