//! Taking back what a run staged, and keeping what was staged since.

use std::collections::BTreeSet;

use rumpus_error::Result;

use super::{ConflictKind, Merger, clashes};
use crate::git::GitFolder;
use crate::git::index::{Staged, agree, node, read, same, staged, write};
use crate::node::{Node, Slot, Tree};

impl Merger<'_> {
    /// The new index of a git folder, given its entries before, after and now.
    pub(super) fn index(&mut self, git: &GitFolder, trees: &[Tree; 3]) -> Result<Option<Node>> {
        let [before, after, now] = trees.each_ref().map(node);
        if [before, now].iter().any(|node| node.is_left_out()) || before.same(after) {
            return Ok(now);
        }
        if agree(self.objects, &trees[1], &trees[2])? {
            return Ok(before);
        }
        if agree(self.objects, &trees[0], &trees[1])? || agree(self.objects, &trees[0], &trees[2])? {
            return Ok(now);
        }
        let indexes =
            trees.each_ref().map(|tree| read(self.objects, tree)).into_iter().collect::<Result<Vec<_>>>()?;
        if let ([Some(old), Some(new), Some(present)], Some(Node::File { access, .. })) = (&indexes[..], now)
            && [old, new, present].iter().flat_map(|index| index.entries()).all(|entry| {
                // A sparse index stands for files that it does not list.
                entry.id.len() == present.id_length() && !entry.path.ends_with(b"/")
            })
        {
            let merged = self.entries(git, &staged(old), &staged(new), staged(present));
            let content = self.objects.draft_content(&write(&merged, present.id_length())?)?;
            return Ok(Some(Node::File { access, content }));
        }
        Ok(if self.overrules(&git.path.join("index"), None) { before } else { now })
    }

    fn entries<'i>(
        &mut self,
        git: &GitFolder,
        before: &Staged<'i>,
        after: &Staged<'i>,
        mut now: Staged<'i>,
    ) -> Staged<'i> {
        let agree_on = |path: &[u8], a: &Staged<'i>, b: &Staged<'i>| {
            same(a.get(path).into_iter().flatten().copied(), b.get(path).into_iter().flatten().copied())
        };
        let paths = before.keys().chain(after.keys()).copied();
        let mut returning = Vec::new();
        for path in paths.filter(|path| !agree_on(path, before, after)).collect::<BTreeSet<_>>() {
            if !agree_on(path, before, &now)
                && (agree_on(path, after, &now) || self.conflict(ConflictKind::Staged, &git.path, Some(path)))
            {
                now.remove(path);
                returning.extend(before.get_key_value(path));
            }
        }
        for (path, entries) in returning {
            let clashing: Vec<_> = clashes(&now, path).into_iter().copied().collect();
            if clashing.is_empty() || self.conflict(ConflictKind::Staged, &git.path, Some(path)) {
                clashing.into_iter().for_each(|other| _ = now.remove(other));
                now.insert(path, entries.clone());
            }
        }
        now
    }
}
