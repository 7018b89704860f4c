//! Finding the git folders of a work tree.
//!
//! A box can write every pointer that leads away from its project. So a git folder outside the project is
//! accepted only if a file in that folder, which the box could not reach before, names this work tree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rumpus_error::{Context, Error, Result};

use super::{Index, parse_config};
use crate::{Folder, Kind};

const LARGEST_POINTER: u64 = 16 << 10;
pub(super) const LARGEST_CONFIG: u64 = 16 << 20;
const LARGEST_INDEX: u64 = 1 << 30;

/// All three paths are absolute and hold no symlink.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// The work tree.
    pub root: PathBuf,
    /// Holds this work tree's `HEAD` and index.
    pub git_dir: PathBuf,
    /// Holds objects, refs and settings. It differs from `git_dir` only for a linked worktree.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The repository whose work tree is `root`, or `None` if `root` has no `.git`.
    ///
    /// A `commondir` file in a `.git` folder is never followed: git itself puts none there.
    pub fn at(root: &Path) -> Result<Option<Self>> {
        let root = root.canonicalize().at("open", root)?;
        let folder = Folder::open(&root)?;
        let git = root.join(".git");
        let (git_dir, common_dir) = match folder.metadata(".git")? {
            None => return Ok(None),
            Some(found) if found.kind == Kind::Folder => (git.clone(), git),
            Some(_) => follow(&folder).map_err(|cause| {
                Error::new(format_args!("cannot verify where {} leads: {}", git.display(), cause.message))
                    .hint("a box can rewrite this pointer, so check that it names the repository that you expect")
                    .hint("if you moved a linked worktree, run `git worktree repair` in it")
                    .hint("for a separate git folder, set its `core.worktree` to this work tree")
            })?,
        };
        Ok(Some(Self { root, git_dir, common_dir }))
    }

    /// For each path, relative to the work tree: whether it, or anything below it, is in the index.
    pub fn tracked(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<bool>> {
        let index = if paths.is_empty() { Index::default() } else { self.index()? };
        Ok(paths.iter().map(|path| index.tracks(path.as_ref())).collect())
    }

    /// The index, which is empty if its file is absent.
    pub fn index(&self) -> Result<Index> {
        let Some(folder) = Folder::open_real(&self.git_dir)? else { return Ok(Index::default()) };
        let Some(bytes) = folder.read("index", LARGEST_INDEX)? else { return Ok(Index::default()) };
        Index::parse(&bytes, |shared| folder.read(shared, LARGEST_INDEX).ok().flatten())
            .ok_or("it is damaged, or of an unknown version")
            .at("read", self.git_dir.join("index"))
    }
}

/// The path that a pointer's text names, from the real folder `base`. Links are not consulted, since a box
/// could make one that turns somebody else's pointer into its own.
pub fn resolve_pointer(base: &Path, text: &[u8]) -> PathBuf {
    let text = text.strip_suffix(b"\n").unwrap_or(text);
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    let mut path = PathBuf::new();
    for component in base.join(OsStr::from_bytes(text)).components() {
        if component == Component::ParentDir { _ = path.pop() } else { path.push(component) }
    }
    path
}

/// The git folder and the common folder that the `.git` file of `root` leads to.
fn follow(root: &Folder) -> Result<(PathBuf, PathBuf)> {
    let pointer = root.read(".git", LARGEST_POINTER)?.unwrap_or_default();
    let target = pointer.strip_prefix(b"gitdir: ").ok_or_else(|| Error::new("it has no `gitdir:` line"))?;
    let target = resolve_pointer(root.path(), target);
    let git_dir = target.canonicalize().at("open", &target)?;
    let git = open(&git_dir)?;
    let refuse = |why: &str| Err(Error::new(format_args!("{} {why}", git_dir.display())));
    let inside = |path: &Path| path.starts_with(root.path()) && path != root.path();

    let Some(common_text) = git.read("commondir", LARGEST_POINTER)? else {
        if !inside(&git_dir) && work_tree_of(&git)?.as_deref() != Some(root.path()) {
            return refuse("does not point back to this work tree");
        }
        require_repository(&git)?;
        return Ok((git_dir.clone(), git_dir));
    };
    // Where the folder really lies says whose worktree it is. `commondir` only has to agree.
    let owner = git_dir.parent().filter(|parent| parent.ends_with("worktrees")).and_then(Path::parent);
    let Some(common_dir) = owner.filter(|owner| *owner == resolve_pointer(&git_dir, &common_text)) else {
        return refuse("is not a worktree of the repository that its `commondir` names");
    };
    let back = git.read("gitdir", LARGEST_POINTER)?.map(|text| resolve_pointer(&git_dir, &text));
    let forgeable = git_dir.starts_with(root.path()) && !inside(common_dir);
    if back != Some(root.path().join(".git")) || forgeable {
        return refuse("does not point back to this work tree");
    }
    require_repository(&open(common_dir)?)?;
    Ok((git_dir.clone(), common_dir.to_owned()))
}

fn open(path: &Path) -> Result<Folder> {
    Folder::open_real(path)?.ok_or("it is gone").at("open", path)
}

fn require_repository(folder: &Folder) -> Result<()> {
    let is = |name, kind| Ok(folder.metadata(name)?.is_some_and(|found| found.kind == kind));
    if is("HEAD", Kind::File)? && is("refs", Kind::Folder)? && folder.metadata("objects")?.is_some() {
        return Ok(());
    }
    Err(Error::new(format_args!("{} is not a git repository", folder.path().display())))
}

/// What `core.worktree` names, as git sets it for a submodule.
fn work_tree_of(git: &Folder) -> Result<Option<PathBuf>> {
    let mut named = None;
    for file in ["config", "config.worktree"] {
        let text = git.read(file, LARGEST_CONFIG)?.unwrap_or_default();
        let settings = parse_config(&text, &git.path().join(file))?;
        named = settings.into_iter().rfind(|(key, _)| key == "core.worktree").or(named);
    }
    Ok(named.map(|(_, value)| resolve_pointer(git.path(), value.as_bytes())))
}
