//! Taking back the refs that a run moved, and no others.

use rumpus_error::Result;

use super::{ConflictKind, Merger, clashes};
use crate::git::GitFolder;
use crate::git::refs::{LARGEST_PACKED, holders, is_sound, mend, moved, packed_line, read, same_holders};
use crate::names::as_path;
use crate::node::{Access, Node, Slot, Tree};

/// A path below some folder, and what it should hold.
type Edit<'a> = (&'a [u8], Option<Node>);

impl Merger<'_> {
    /// The new `refs` and `packed-refs` of a git folder, given its entries before, after and now.
    pub(super) fn refs(
        &mut self,
        git: &GitFolder,
        trees: &[Tree; 3],
        access: Access,
    ) -> Result<[Option<Node>; 2]> {
        if same_holders(&trees[0], &trees[1]) && git.switched_by_run.is_empty() {
            return Ok(holders(&trees[2]));
        }
        let [before, after, now] = trees.each_ref().map(|tree| read(self.objects, tree));
        let (before, after, mut now) = (before?, after?, now?);
        // If either branch has moved since, switching back would stage those commits, or their reverse.
        let moved_later =
            |name: &Vec<u8>| before.get(name) == after.get(name) && after.get(name) != now.get(name);
        if git.switched_by_run.iter().any(moved_later) {
            self.conflict(ConflictKind::Ref, &git.path, Some(b"HEAD"));
        }
        if same_holders(&trees[0], &trees[1]) {
            return Ok(holders(&trees[2]));
        }
        let mut exact = same_holders(&trees[1], &trees[2]);
        let mut reverted = Vec::new();
        for name in moved(&before, &after) {
            let strands_head = !before.contains_key(name) && git.switched_to.as_deref() == Some(name);
            let untouched = now.get(name) == after.get(name) && !strands_head;
            let stays = now.get(name) == before.get(name)
                || git.is_foreign(as_path(name)) && (after.contains_key(name) || now.contains_key(name))
                || !untouched && !self.conflict(ConflictKind::Ref, &git.path, Some(name));
            if stays {
                exact = false;
            } else {
                now.remove(name);
                reverted.push(name);
            }
        }
        if exact {
            return Ok(holders(&trees[0]));
        }

        let (mut edits, mut removed) = (Vec::new(), Vec::new());
        for name in reverted {
            let Some(value) = before.get(name) else {
                removed.push(name.to_vec());
                continue;
            };
            let clashing = clashes(&now, name);
            if clashing.is_empty() || self.conflict(ConflictKind::Ref, &git.path, Some(name)) {
                removed.extend(clashing.into_iter().cloned());
                edits.push((name, Some(value.file(self.objects, access)?)));
            }
        }
        removed.sort_unstable();
        edits.extend(removed.iter().map(|name| (name.as_slice(), None)));
        edits.sort_by_key(|(name, _)| as_path(name));
        let edits: Vec<_> = edits.into_iter().map(|(name, node)| (&name["refs/".len()..], node)).collect();
        let [loose, packed] = holders(&trees[2]);
        let tree = self.edit(self.objects.tree(loose)?, &edits, access)?;
        let like = loose.filter(|_| loose.is_folder()).and_then(Node::access).unwrap_or(access);
        let is_broken = !is_sound(self.objects, holders(&trees[1])[1])?
            && !is_sound(self.objects, packed)?
            && is_sound(self.objects, holders(&trees[0])[1])?;
        Ok([Some(self.objects.draft_folder(like, &tree)?), self.unpack(packed, &removed, is_broken)?])
    }

    /// Applies edits that are sorted by path. New folders get `access`.
    fn edit(&self, mut tree: Tree, edits: &[Edit<'_>], access: Access) -> Result<Tree> {
        fn first(path: &[u8]) -> &[u8] {
            path.split(|byte| *byte == b'/').next().unwrap_or_default()
        }
        for group in edits.chunk_by(|a, b| first(a.0) == first(b.0)) {
            let name = first(group[0].0);
            let mut node = tree.remove(name);
            let below: Vec<_> =
                group.iter().filter_map(|(path, node)| Some((path.get(name.len() + 1..)?, *node))).collect();
            match group.iter().find(|(path, _)| *path == name) {
                Some((_, Some(file))) => {
                    tree.insert(name.to_vec(), *file);
                    continue;
                }
                Some((_, None)) if !node.is_folder() => node = None,
                _ => {}
            }
            if node.is_folder() || below.iter().any(|(_, node)| node.is_some()) {
                let inner = self.edit(self.objects.tree(node)?, &below, access)?;
                let like = node.filter(|_| node.is_folder()).and_then(Node::access).unwrap_or(access);
                node = Some(self.objects.draft_folder(like, &inner)?);
            }
            tree.extend(node.map(|node| (name.to_vec(), node)));
        }
        Ok(tree)
    }

    /// `packed-refs` without these sorted names, and without the peeled lines that follow them.
    fn unpack(&self, packed: Option<Node>, names: &[Vec<u8>], is_broken: bool) -> Result<Option<Node>> {
        let (Some(Node::File { access, .. }), Some(text)) =
            (packed, self.objects.file(packed, LARGEST_PACKED)?)
        else {
            return Ok(packed);
        };
        let text = if is_broken { mend(&text) } else { text };
        let (mut rest, mut dropping) = (Vec::new(), false);
        for line in text.split_inclusive(|byte| *byte == b'\n') {
            let named = packed_line(line)
                .is_some_and(|(_, name)| names.binary_search_by(|n| n[..].cmp(name)).is_ok());
            dropping = named || dropping && line.starts_with(b"^");
            if !dropping {
                rest.extend_from_slice(line);
            }
        }
        Ok(Some(Node::File { access, content: self.objects.draft_content(&rest)? }))
    }
}
