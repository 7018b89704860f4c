//! What differs between two checkpoints. Its cost grows with the difference, not with the project.

use std::path::{Path, PathBuf};

use rumpus_error::Result;
use serde::{Deserialize, Serialize};

use crate::checkpoint::{Checkpoint, Places};
use crate::git::{self, GitFolder, Zone};
use crate::names::{self, as_path};
use crate::node::{Content, Id, Node, Slot, align};
use crate::objects::Objects;
use crate::{LeftOut, Lines, RefChange, Store, lines};

/// Paths are relative to the project, or absolute in a git folder that lies outside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Diff {
    /// Files, symlinks and folders outside git folders, a folder before what it holds.
    pub files: Vec<Change>,
    pub repositories: Vec<RepositoryChange>,
    /// Branches that moved while another worktree had them checked out. They are not this run's.
    pub other_worktrees: Vec<RefChange>,
    /// What changed but is not covered. A build's work on its own folders is not listed.
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    #[serde(serialize_with = "names::path")]
    pub path: PathBuf,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// `None` for binary content, in git folders, and in a plan.
    pub lines: Option<Lines>,
}

/// One side of a change. [`Contents`](crate::Contents) reads its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Version {
    pub kind: VersionKind,
    pub mode: u32,
    pub size: u64,
    /// Where a symlink points.
    #[serde(serialize_with = "names::optional_path")]
    pub target: Option<PathBuf>,
    #[serde(skip)]
    pub(crate) content: Option<Content>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum VersionKind {
    File,
    Symlink,
    Folder,
}

/// A git folder: the project's, a nested repository's, a submodule's or a linked worktree's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct RepositoryChange {
    #[serde(serialize_with = "names::path")]
    pub path: PathBuf,
    pub created: bool,
    pub removed: bool,
    pub refs: Vec<RefChange>,
    /// Something else is staged.
    pub index: bool,
    /// Objects or reflog entries are gone or altered, as after `git gc`.
    pub pruned: bool,
    /// Its other files: settings, hooks, the state of a rebase.
    pub files: Vec<Change>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    /// Files and symlinks.
    pub files: u64,
    /// Lines.
    pub added: u64,
    pub removed: u64,
    pub folders: u64,
    pub refs: u64,
    pub repositories: u64,
}

impl Totals {
    pub fn is_empty(&self) -> bool {
        self.files + self.folders + self.repositories == 0
    }
}

impl Diff {
    /// Nothing that undo could take back has changed.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.repositories.is_empty()
    }

    pub fn totals(&self) -> Totals {
        let lines = || self.files.iter().filter_map(|change| change.lines);
        let folders = self.files.iter().filter(|change| change.contents() == [None; 2]).count() as u64;
        Totals {
            files: self.files.len() as u64 - folders,
            added: lines().map(|lines| lines.added).sum(),
            removed: lines().map(|lines| lines.removed).sum(),
            folders,
            refs: self.repositories.iter().map(|repository| repository.refs.len() as u64).sum(),
            repositories: self.repositories.len() as u64,
        }
    }
}

impl Change {
    pub(crate) fn contents(&self) -> [Option<Content>; 2] {
        [&self.before, &self.after].map(|version| version.as_ref()?.content)
    }
}

impl Store {
    /// The difference, with lines counted.
    pub(crate) fn compare(&self, before: Id, after: Id) -> Result<Diff> {
        let objects = self.objects();
        let mut diff = between(&objects, &objects.decode(before)?, &objects.decode(after)?)?;
        for change in &mut diff.files {
            change.lines = lines::count(&objects, change.contents())?;
        }
        Ok(diff)
    }
}

pub(crate) fn between(objects: &Objects, before: &Checkpoint, after: &Checkpoint) -> Result<Diff> {
    let mut differ = Differ { objects, places: &before.places, diff: Diff::default() };
    for (side, path) in before.places.tops().enumerate() {
        differ.entry(path, [before.tops[side], after.tops[side]], &mut None)?;
    }
    Ok(differ.diff)
}

/// Whether two versions of a git folder, or of one within it, differ in meaning.
pub(crate) fn repository_differs(
    objects: &Objects,
    places: &Places,
    git: &GitFolder,
    folders: [Option<Node>; 2],
) -> Result<bool> {
    let mut differ = Differ { objects, places, diff: Diff::default() };
    differ.repository(git, folders)?;
    Ok(!differ.diff.is_empty())
}

struct Differ<'a> {
    objects: &'a Objects,
    places: &'a Places,
    diff: Diff,
}

type Within<'a> = Option<(&'a GitFolder, RepositoryChange)>;

impl Differ<'_> {
    fn entry(&mut self, path: &Path, pair: [Option<Node>; 2], within: &mut Within<'_>) -> Result<()> {
        let [before, after] = pair;
        let git = within.as_ref().map(|(git, _)| *git);
        let zone = git.map(|git| git.zone(path));
        if before.same(after) {
            return Ok(());
        }
        if let Some(left_out) = LeftOut::between(self.places.show(path), before, after) {
            self.diff.left_out.extend(Some(left_out).filter(LeftOut::is_news));
            if before.may_be(after) {
                return Ok(());
            }
        }
        let pair = pair.map(|node| node.filter(|_| !node.is_left_out()));
        let folders = pair.map(|node| node.filter(|_| node.is_folder()));
        let inner = match zone {
            Some(Zone::Plain) | None => {
                GitFolder::at(self.objects, self.places, git, path, [folders[0], folders[1], None])?
            }
            _ => None,
        };
        match inner {
            Some(inner) => {
                self.note(path, pair.map(|node| node.filter(|_| !node.is_folder())), within)?;
                self.repository(&inner, folders)
            }
            None => {
                self.note(path, pair, within)?;
                if zone == Some(Zone::Foreign) && folders.contains(&None) {
                    return Ok(());
                }
                self.children(path, folders, within)
            }
        }
    }

    fn children(&mut self, path: &Path, folders: [Option<Node>; 2], within: &mut Within<'_>) -> Result<()> {
        let trees = self.objects.trees(folders)?;
        let mut differing = align(&trees).into_iter().filter(|(_, [before, after])| !before.same(*after));
        differing.try_for_each(|(name, pair)| self.entry(&path.join(as_path(name)), pair, within))
    }

    fn repository(&mut self, git: &GitFolder, folders: [Option<Node>; 2]) -> Result<()> {
        let mut change = RepositoryChange { path: self.places.show(&git.path), ..Default::default() };
        let unchanged = change.clone();
        [change.created, change.removed] = folders.map(|folder| folder.is_none());
        for moved in git::refs::changes(self.objects, folders)? {
            let name = Path::new(&moved.name);
            let foreign = git.is_foreign(name) || git.zone(&git.path.join(name)) == Zone::Foreign;
            if foreign && moved.after.is_some() { &mut self.diff.other_worktrees } else { &mut change.refs }
                .push(moved);
        }
        if git.zone(&git.path.join("index")) == Zone::Index {
            let [before, after] = self.objects.trees(folders)?;
            change.index = !git::index::agree(self.objects, &before, &after)?;
        }
        let (position, mut within) = (self.diff.repositories.len(), Some((git, change)));
        self.note(&git.path, folders, &mut within)?;
        self.children(&git.path, folders, &mut within)?;
        if let Some((_, change)) = within.filter(|(_, change)| *change != unchanged) {
            self.diff.repositories.insert(position, change);
        }
        Ok(())
    }

    /// Records how one entry itself differs, leaving aside what it holds.
    fn note(
        &mut self,
        path: &Path,
        [before, after]: [Option<Node>; 2],
        within: &mut Within<'_>,
    ) -> Result<()> {
        let (was, is) = (self.version(before)?, self.version(after)?);
        if was == is {
            return Ok(());
        }
        let change = Change { path: self.places.show(path), before: was, after: is, lines: None };
        let Some((git, repository)) = within else {
            self.diff.files.push(change);
            return Ok(());
        };
        let [had, has] = change.contents();
        let both = change.before.as_ref().zip(change.after.as_ref());
        let reshaped = both.is_some_and(|(a, b)| a.kind != b.kind || a.mode != b.mode && had == has);
        let on_top = |name: &str| path.parent() == Some(&git.path) && path.ends_with(name);
        let counts = match git.zone(path) {
            Zone::Foreign => git::is_damage(path, after),
            _ if reshaped
                || after.is_none() && !repository.removed && (on_top("refs") || on_top("objects")) =>
            {
                true
            }
            Zone::Plain => [had, has] != [None; 2] && !on_top("HEAD"),
            Zone::Refs if on_top("packed-refs") => {
                git::refs::is_sound(self.objects, before)? != git::refs::is_sound(self.objects, after)?
            }
            Zone::Refs | Zone::Index => false,
            Zone::Objects => {
                repository.pruned |= had.is_some();
                false
            }
            Zone::Trace => {
                let size = |content: Option<Content>| content.map_or(0, |content| content.size);
                repository.pruned |= path.starts_with(git.path.join("logs")) && size(has) < size(had);
                false
            }
        };
        repository.files.extend(counts.then_some(change));
        Ok(())
    }

    fn version(&self, node: Option<Node>) -> Result<Option<Version>> {
        let (kind, target) = match node {
            Some(Node::File { .. }) => (VersionKind::File, None),
            Some(Node::Folder { .. }) => (VersionKind::Folder, None),
            Some(Node::Symlink { target }) => (VersionKind::Symlink, self.objects.bytes(target, u64::MAX)?),
            Some(Node::LeftOut { .. }) | None => return Ok(None),
        };
        let (content, target) =
            (node.and_then(Node::content), target.map(|bytes| as_path(&bytes).to_owned()));
        let size = content.map_or(0, |content| content.size);
        Ok(Some(Version { kind, mode: node.mode().unwrap_or(0o777), size, target, content }))
    }
}
