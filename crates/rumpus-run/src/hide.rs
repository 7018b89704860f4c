//! Which files of the project the box may not see: untracked `.env` files, those that `hide` names,
//! and sockets on which a host process listens.
//!
//! What was hidden once is remembered outside the box. So a box cannot reveal a file to its next run
//! by moving the folder around it, or by adding its name to git's index.

mod memory;
mod rules;
mod search;

use std::collections::BTreeMap;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};

use rumpus_config::{Dirs, Project};
use rumpus_error::{Error, Result};
use rumpus_sandbox::{Content, Cover};
use rumpus_tree::git::Index;
use rumpus_tree::{Folder, Ignores, Kind};

use crate::checkpoint::Before;
use crate::report::some_of;
use crate::{Line, Plan, quote};
use memory::Memory;
use rules::{Reason, Rules};
use search::Search;

pub struct Hidden {
    /// Relative to the project: each path, and the one that a rule matched when it was first hidden.
    files: BTreeMap<PathBuf, PathBuf>,
    /// Live sockets, and folders that cannot be searched but that the box could open.
    for_now: Vec<PathBuf>,
    memory: Memory,
    /// The `.git` entries that the search met.
    pub(crate) repositories: Vec<PathBuf>,
}

impl Hidden {
    /// Changes nothing. What the checkpoint has just listed is not listed again.
    pub(crate) fn find(plan: &Plan, before: Option<&Before>) -> Result<Self> {
        let root = Folder::open(&plan.project.root)?;
        let (rules, ignores) = (Rules::new(plan.policy()), Ignores::new(&root));
        let memory = Memory::load(&plan.dirs, &plan.project)?;
        let files = memory.locate(&root, &rules)?;
        let mut hidden = Self { files, for_now: Vec::new(), memory, repositories: Vec::new() };
        if let Some(path) = hidden.files.keys().find(|path| ignores.is_tracked(path)) {
            return Err(tracked(path));
        }
        let met = std::sync::Mutex::default();
        let found = Search { root: &root, rules: &rules, ignores: &ignores, repositories: &met }.run(before);
        hidden.repositories = met.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        for (path, kind, reason) in found {
            let Some(reason) = reason else {
                hidden.for_now.extend((kind == Kind::Folder || has_listener(&root, &path)).then_some(path));
                continue;
            };
            let Some(real) = (if kind == Kind::Symlink {
                target_inside(&root, &path, &rules, reason)
            } else {
                Some(path.clone())
            }) else {
                continue;
            };
            match (ignores.is_tracked(&real), reason) {
                (false, _) => _ = hidden.files.insert(real, path),
                (true, Reason::Named) => return Err(tracked(&real)),
                (true, Reason::Default) => {
                    // An index that cannot be read makes everything look tracked, and must not reveal the file.
                    let index = plan.repository.as_ref().map(|repository| repository.index()).transpose()?;
                    // A box can put a name in the index before the user writes secrets under it.
                    if ignores.is_ignored(&real, false)
                        && index.is_some_and(|index| has_grown_or_shrunk(&root, &index, &real))
                    {
                        return Err(tracked(&real));
                    }
                }
            }
        }
        Ok(hidden)
    }

    /// Call before and after an undo, which writes files anew and so gives them other inodes. Returns every
    /// path at which a hidden file is or has been.
    pub fn trace(dirs: &Dirs, project: &Project) -> Result<Vec<PathBuf>> {
        // An undo can bring back a project that is gone or closed.
        let Ok(root) = Folder::open(&project.root) else { return Ok(Vec::new()) };
        Memory::load(dirs, project)?.trace(&root)
    }

    pub(crate) fn remember(&self, plan: &Plan) -> Result<()> {
        self.memory.save(&Folder::open(&plan.project.root)?, &self.files)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        let is_outermost =
            |path: &&Path| !path.ancestors().skip(1).any(|above| self.files.contains_key(above));
        self.files.keys().chain(&self.for_now).map(PathBuf::as_path).filter(is_outermost)
    }

    /// A mask reads as a comment in most formats, and tells whoever opens it what to do.
    pub(crate) fn covers(&self, plan: &Plan) -> Vec<Cover> {
        let mut covers = Vec::new();
        for path in self.paths() {
            let text = format!(
                "# rumpus hides this file. The user can show it with: rumpus --reveal {}\n",
                rumpus_error::printable(&quote(path))
            );
            let real = plan.project.root.join(path);
            covers.extend(
                plan.places_of(&real).map(|(place, _)| Cover::required(place, Content::Text(text.clone()))),
            );
        }
        covers
    }

    /// The first few paths, for a sentence.
    pub(crate) fn summary(&self, most: usize) -> Option<String> {
        let paths: Vec<_> = self.paths().map(quote).collect();
        (!paths.is_empty()).then(|| some_of(paths.iter(), most))
    }

    pub(crate) fn notice(&self) -> Option<Line> {
        Some(Line::note(
            "hidden",
            self.summary(3)?,
            format_args!("rumpus --reveal {}", quote(self.paths().next()?)),
        ))
    }
}

fn tracked(path: &Path) -> Error {
    Error::new(format_args!("cannot hide {}: git tracks it, and would show it", path.display()))
        .hint(format_args!("stop tracking it: git rm -r --cached -- {}", quote(path)))
        .hint(format_args!("or let the box see it: rumpus --reveal {}", quote(path)))
}

fn has_grown_or_shrunk(root: &Folder, index: &Index, path: &Path) -> bool {
    let entry = index.entries().find(|entry| entry.path == path.as_os_str().as_encoded_bytes());
    let size = root.metadata(path).ok().flatten().map(|found| found.size as u32);
    entry.zip(size).is_some_and(|(entry, size)| !entry.stat.ends_with(&size.to_be_bytes()))
}

/// Where a link leads, if that is in the project and worth hiding. Anywhere else, the box cannot follow.
fn target_inside(root: &Folder, link: &Path, rules: &Rules, reason: Reason) -> Option<PathBuf> {
    let real = root.path().join(link).canonicalize().ok()?;
    let inside = real.strip_prefix(root.path()).ok().filter(|inside| !inside.as_os_str().is_empty())?;
    let kind = root.metadata(inside).ok()??.kind;
    let is_harmless =
        reason == Reason::Default && (kind == Kind::Folder || rules::is_example(inside.file_name()?));
    (!is_harmless && !rules.reveal(inside, kind)).then(|| inside.to_owned())
}

/// A dead socket stays, so that a server in the box can replace it. Connecting a datagram socket tells
/// the two apart, and reaches nobody.
fn has_listener(root: &Folder, path: &Path) -> bool {
    let Some((folder, name)) = path.parent().zip(path.file_name()) else { return true };
    let Ok(folder) = rumpus_tree::at::open_folder(root, folder) else { return true };
    let short = Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name);
    let result = UnixDatagram::unbound().and_then(|probe| probe.connect(short));
    !result.is_err_and(|error| {
        matches!(error.kind(), std::io::ErrorKind::ConnectionRefused | std::io::ErrorKind::NotFound)
    })
}
