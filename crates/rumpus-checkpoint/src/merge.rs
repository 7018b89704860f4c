//! Works out what a project should hold once a run is taken back. It touches nothing on the disk.
//!
//! What the run did not change stays as it is now, and so does whatever was left out. Where later work changed
//! the same thing there is a conflict, and the later work stays unless the merge is forced.

mod index;
mod refs;
mod repository;

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use rumpus_error::Result;
use serde::Serialize;

use crate::checkpoint::Places;
use crate::git::{GitFolder, Zone};
use crate::names::{self, as_path};
use crate::node::{Node, Slot, Tree, align};
use crate::objects::Objects;
use crate::{LeftOut, Reason};

/// Something that both the run and later work changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Conflict {
    pub kind: ConflictKind,
    /// The file or folder; for a ref or a staged file, the git folder.
    #[serde(serialize_with = "names::path")]
    pub path: PathBuf,
    /// The ref, or the staged file.
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ConflictKind {
    File,
    Ref,
    Staged,
}

/// One path at three times.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub before: Option<Node>,
    pub after: Option<Node>,
    pub now: Option<Node>,
}

impl Times {
    fn all(self) -> [Option<Node>; 3] {
        [self.before, self.after, self.now]
    }
}

pub(crate) struct Merger<'a> {
    pub objects: &'a Objects,
    pub places: &'a Places,
    /// Absolute paths. If there are any, nothing else is taken back.
    pub only: &'a [PathBuf],
    pub force: bool,
    /// A run is taken back, and not an undo, which sets aside what it replaces.
    pub is_run: bool,
    pub conflicts: Vec<Conflict>,
    /// What the run changed, but is left out now and so cannot be replaced.
    pub untouchable: Vec<LeftOut>,
}

impl Merger<'_> {
    /// What `path` should hold. `git` is the git folder that it lies in.
    pub(crate) fn entry(
        &mut self,
        path: &Path,
        times: Times,
        git: Option<&GitFolder>,
    ) -> Result<Option<Node>> {
        // What the run put in the place of something left out is new. An unreadable entry's kind is not certain.
        let is_replaced = matches!(times.before, Some(Node::LeftOut { reason, .. }) if reason != Reason::Unreadable)
            && !(times.after.is_left_out() || times.now.is_left_out() || times.before.may_be(times.after))
            && times.after.is_some()
            && self.is_run;
        let times = Times { before: times.before.filter(|_| !is_replaced), ..times };
        let Times { before, after, now } = times;
        let zone = git.map_or(Zone::Plain, |git| git.zone(path));
        // Objects that went missing after the run are needed too.
        let unchanged = now.same(before) || after.same(before) && zone != Zone::Objects;
        let wanted = self.selects(path) || self.only.iter().any(|only| only.starts_with(path));
        if unchanged || !wanted || before.is_left_out() || before.is_none() && after.is_left_out() {
            return Ok(now);
        }
        if now.is_left_out() && (before.is_none() || before.may_be(now)) {
            self.untouchable.extend(LeftOut::between(self.places.show(path), after, now));
            return Ok(now);
        }
        match zone {
            Zone::Objects => self.objects_entry(path, times, git),
            Zone::Foreign => self.foreign_entry(path, times, git),
            _ => match GitFolder::at(
                self.objects,
                self.places,
                git.filter(|_| zone == Zone::Plain),
                path,
                times.all(),
            )? {
                Some(inner) => self.repository(&inner, times),
                None => self.plain(path, times, git),
            },
        }
    }

    fn plain(&mut self, path: &Path, times: Times, git: Option<&GitFolder>) -> Result<Option<Node>> {
        let Times { before, after, now } = times;
        match (before.is_folder(), now.is_folder()) {
            (true, true) => {
                let tree = self.children(path, times, git)?;
                self.folder(self.with_mode(path, times), &tree)
            }
            (true, false) if after.is_folder() && now.is_none() => {
                let tree = self.children(path, times, git)?;
                self.folder(before.filter(|_| !tree.is_empty()), &tree)
            }
            (true, false) if now.same(after) || self.overrules(path, git) => self.bring_back(path, times),
            (false, true) if after.is_folder() => self.take_away(path, times, git),
            (false, true) if self.overrules(path, git) => {
                self.take_away(path, Times { after: now, ..times }, git)
            }
            (false, false) if self.selects(path) => {
                let only_the_run = now.same(after) && !git.is_some_and(|git| git.is_shared_reftable(path));
                Ok(if only_the_run || self.overrules(path, git) { before } else { now })
            }
            _ => Ok(now),
        }
    }

    /// A folder as it was before, in place of whatever is there.
    fn bring_back(&mut self, path: &Path, Times { before, now, .. }: Times) -> Result<Option<Node>> {
        if self.selects(path) && !before.has_gaps() {
            return Ok(before);
        }
        let tree = self.children(path, Times { before, after: None, now: None }, None)?;
        if tree.is_empty() && !self.selects(path) { Ok(now) } else { self.folder(before, &tree) }
    }

    /// Removes a folder that the run made, except for what it holds of later work or of what is left out.
    fn take_away(&mut self, path: &Path, times: Times, git: Option<&GitFolder>) -> Result<Option<Node>> {
        if self.selects(path) && times.now.same(times.after) && !times.now.has_gaps() && git.is_none() {
            return Ok(times.before);
        }
        let rest = self.children(path, times, git)?;
        // A file that needs the place gets it, and what is left out is then set aside.
        let gives_way = self.selects(path)
            && (rest.is_empty()
                || times.before.is_some() && (self.only_gaps(&rest)? || self.overrules(path, git)));
        if gives_way { Ok(times.before) } else { self.folder(times.now, &rest) }
    }

    fn children(&mut self, path: &Path, times: Times, git: Option<&GitFolder>) -> Result<Tree> {
        let mut tree = Tree::new();
        for (name, [before, after, now]) in align(&self.objects.trees(times.all())?) {
            let node = if now.same(before) {
                now
            } else {
                self.entry(&path.join(as_path(name)), Times { before, after, now }, git)?
            };
            tree.extend(node.map(|node| (name.to_vec(), node)));
        }
        Ok(tree)
    }

    /// The version of a folder whose mode it should get. A later change of mode stays, and is no conflict.
    fn with_mode(&self, path: &Path, Times { before, after, now }: Times) -> Option<Node> {
        let changed_later = after.mode() != now.mode() && !(self.force && before.mode() != after.mode());
        if self.selects(path) && before.is_folder() && !changed_later { before } else { now }
    }

    /// A folder with these entries and the access of `like`. Nothing if `like` is nothing.
    fn folder(&self, like: Option<Node>, tree: &Tree) -> Result<Option<Node>> {
        like.and_then(Node::access).map(|access| self.objects.draft_folder(access, tree)).transpose()
    }

    fn only_gaps(&self, tree: &Tree) -> Result<bool> {
        for node in tree.values().copied().map(Some) {
            if !node.has_gaps() || !self.only_gaps(&self.objects.tree(node)?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn selects(&self, path: &Path) -> bool {
        self.only.is_empty() || self.only.iter().any(|only| path.starts_with(only))
    }

    /// Notes a conflict over a file, and says whether to revert it all the same.
    fn overrules(&mut self, path: &Path, git: Option<&GitFolder>) -> bool {
        git.is_none_or(|git| git.zone(path) != Zone::Trace) && self.conflict(ConflictKind::File, path, None)
    }

    /// Notes a conflict, and says whether to revert all the same.
    fn conflict(&mut self, kind: ConflictKind, path: &Path, name: Option<&[u8]>) -> bool {
        self.conflicts.push(Conflict { kind, path: self.places.show(path), name: name.map(names::text) });
        self.force
    }
}

/// The paths that cannot exist beside `name`, since one would be a folder of the other.
fn clashes<'a, K: Borrow<[u8]> + Ord, V>(paths: &'a BTreeMap<K, V>, name: &[u8]) -> Vec<&'a K> {
    let (first, past) = ([name, b"/"].concat(), [name, b"0"].concat());
    let below = paths.range::<[u8], _>((Bound::Included(&first[..]), Bound::Excluded(&past[..])));
    let above =
        (0..name.len()).filter(|at| name[*at] == b'/').filter_map(|at| paths.get_key_value(&name[..at]));
    below.chain(above).map(|(path, _)| path).collect()
}
