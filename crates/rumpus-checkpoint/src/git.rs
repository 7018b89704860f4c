//! What the files in a git folder mean, so that diff and undo can treat them by meaning.
//!
//! All is read from checkpoints, with no git and no trust in the content.

pub(crate) mod index;
pub(crate) mod refs;

use std::path::{Path, PathBuf};

use rumpus_error::Result;
use rumpus_tree::Folder;
use rumpus_tree::git::resolve_pointer;

pub use self::refs::{RefChange, RefStep};
use crate::checkpoint::Places;
use crate::names::{as_bytes, as_path};
use crate::node::{Node, Slot, align};
use crate::objects::Objects;

const LARGEST_POINTER: u64 = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Zone {
    /// Treated like any file: settings, hooks, the state of a rebase.
    Plain,
    /// Only ever added back, since later work may need any of it.
    Objects,
    /// `refs` and `packed-refs`, compared ref by ref.
    Refs,
    /// Compared entry by entry, whatever `git status` has refreshed in it.
    Index,
    /// What git notes in passing. It is reverted along with the rest, unless it has changed again.
    Trace,
    /// Belongs to another worktree.
    Foreign,
}

pub(crate) struct GitFolder {
    pub path: PathBuf,
    /// The folders, branches and reflogs of other worktrees, relative to `path`.
    foreign: Vec<PathBuf>,
    /// The project is a linked worktree, so `HEAD` and its like in this folder are the main worktree's.
    borrowed: bool,
    /// The branch that the user has switched to since the run.
    pub switched_to: Option<Vec<u8>>,
    /// The branches that the run switched from and to, if the user has not switched since.
    pub switched_by_run: Vec<Vec<u8>>,
}

impl GitFolder {
    /// Recognises a git folder from its versions: the older, the newer, and the present.
    pub(crate) fn at(
        objects: &Objects,
        places: &Places,
        outer: Option<&Self>,
        path: &Path,
        versions: [Option<Node>; 3],
    ) -> Result<Option<Self>> {
        if !versions.iter().any(|version| version.is_folder()) {
            return Ok(None);
        }
        let inside = outer.and_then(|outer| path.strip_prefix(&outer.path).ok());
        let mut is_git = path.ends_with(".git")
            || Some(path) == places.common_dir()
            || inside.is_some_and(|inside| inside.parent() == Some(Path::new("worktrees")));
        if inside.is_some_and(|inside| inside.starts_with("modules")) {
            for version in versions {
                is_git |= matches!(objects.below(version, b"HEAD")?, Some(Node::File { .. }));
            }
        }
        if !is_git {
            return Ok(None);
        }
        let borrowed = Some(path) == places.common_dir() && Some(path) != places.git_dir();
        let mut git = Self {
            path: path.to_owned(),
            foreign: Vec::new(),
            borrowed,
            switched_to: None,
            switched_by_run: Vec::new(),
        };
        git.find_other_worktrees(objects, places, versions)?;
        Ok(Some(git))
    }

    fn find_other_worktrees(
        &mut self,
        objects: &Objects,
        places: &Places,
        versions: [Option<Node>; 3],
    ) -> Result<()> {
        let [older, newer, present] = versions.map(|version| objects.below(version, b"worktrees"));
        let (mut own, mut others) = (versions, Vec::new());
        // A bare repository has a `HEAD` too, but no index.
        if self.borrowed && objects.below(versions[0], b"index")?.is_some() {
            others.extend(versions);
        }
        for (name, versions) in align(&objects.trees([older?, newer?, present?])?) {
            let relative = Path::new("worktrees").join(as_path(name));
            let path = self.path.join(&relative);
            if Some(path.as_path()) == places.git_dir() {
                own = versions;
                continue;
            }
            let pointer = objects.below(versions.into_iter().flatten().next(), b"gitdir")?;
            let Some(pointer) = objects.file(pointer, LARGEST_POINTER)? else { continue };
            let work_tree = resolve_pointer(&path, &pointer);
            // A worktree that came or went during the run is the user's doing only if the host agrees.
            let is_foreign = !work_tree.starts_with(places.root())
                && match (versions[0].is_folder(), versions[1].is_folder()) {
                    (false, true) => points_to(&work_tree, &path),
                    (true, false) => !points_to(&work_tree, &path),
                    _ => true,
                };
            if is_foreign {
                self.foreign.push(relative);
                others.extend(versions);
            }
        }

        let [older, newer, present] = own.map(|version| branch(objects, version));
        let ours = [older?, newer?];
        match present? {
            present if present != ours[1] => self.switched_to = present,
            _ if ours[0] != ours[1] => self.switched_by_run.extend(ours.iter().flatten().cloned()),
            _ => {}
        }
        for version in others {
            if let Some(branch) =
                branch(objects, version)?.filter(|branch| !ours.iter().flatten().any(|own| own == branch))
            {
                self.foreign.extend([as_path(&branch).to_owned(), Path::new("logs").join(as_path(&branch))]);
            }
        }
        Ok(())
    }

    pub(crate) fn is_foreign(&self, relative: &Path) -> bool {
        self.foreign.iter().any(|foreign| relative.starts_with(foreign))
    }

    /// Whether `path` holds refs of other worktrees that cannot be told from the project's.
    pub(crate) fn is_shared_reftable(&self, path: &Path) -> bool {
        (self.borrowed || !self.foreign.is_empty()) && path == self.path.join("reftable/tables.list")
    }

    /// The zone of a path below this folder.
    pub(crate) fn zone(&self, path: &Path) -> Zone {
        let relative = path.strip_prefix(&self.path).unwrap_or(path);
        let whole = as_bytes(relative);
        let first = whole.split(|byte| *byte == b'/').next().unwrap_or_default();
        match (first, whole) {
            (b"refs" | b"packed-refs", _) => Zone::Refs,
            _ if self.is_foreign(relative) || self.borrowed && is_per_worktree(first, whole) => Zone::Foreign,
            (_, b"objects/info/alternates" | b"logs/refs/stash" | b"reftable/tables.list") => Zone::Plain,
            (b"objects" | b"reftable" | b"lfs" | b"annex", _) => Zone::Objects,
            _ if first.starts_with(b"sharedindex.") => Zone::Objects,
            (_, b"index") => Zone::Index,
            (b"logs" | b"FETCH_HEAD" | b"ORIG_HEAD" | b"COMMIT_EDITMSG" | b"AUTO_MERGE" | b"gc.log", _) => {
                Zone::Trace
            }
            (_, b"info/refs") => Zone::Trace,
            _ => Zone::Plain,
        }
    }
}

/// Whether a change to another worktree's entry breaks that worktree, and so was not its own doing.
pub(crate) fn is_damage(path: &Path, after: Option<Node>) -> bool {
    let is_log = path.parent().is_some_and(|parent| parent.ends_with("logs"));
    let is_essential =
        !is_log && ["HEAD", "index", "gitdir", "modules"].iter().any(|name| path.ends_with(name));
    path.ends_with("commondir") || is_essential && after.is_none()
}

fn is_per_worktree(first: &[u8], whole: &[u8]) -> bool {
    let names: [&[u8]; 9] = [
        b"HEAD.lock",
        b"index",
        b"index.lock",
        b"modules",
        b"sequencer",
        b"rebase-merge",
        b"rebase-apply",
        b"AUTO_MERGE",
        b"SQUASH_MSG",
    ];
    names.contains(&first)
        || [&b"HEAD"[..], b"EDITMSG"].iter().any(|end| first.ends_with(end))
        || [&b"MERGE_"[..], b"BISECT_"].iter().any(|start| first.starts_with(start))
        || whole == b"logs/HEAD"
}

/// The branch that a git folder has checked out.
fn branch(objects: &Objects, folder: Option<Node>) -> Result<Option<Vec<u8>>> {
    let head = objects.file(objects.below(folder, b"HEAD")?, LARGEST_POINTER)?.unwrap_or_default();
    let name = head.trim_ascii_end().strip_prefix(b"ref: ").filter(|name| name.starts_with(b"refs/heads/"));
    Ok(name.filter(|name| as_path(name).iter().count() > 2).map(<[u8]>::to_vec))
}

/// Whether the `.git` file at `pointer`, on the host and now, names `git_dir`.
fn points_to(pointer: &Path, git_dir: &Path) -> bool {
    let target = || {
        let folder = Folder::open_real(pointer.parent()?).ok()??;
        let text = folder.read(".git", LARGEST_POINTER).ok()??;
        Some(resolve_pointer(folder.path(), text.strip_prefix(b"gitdir: ")?))
    };
    target().is_some_and(|target| target == git_dir)
}
