//! Compares one entry of a folder with its earlier mark, and reads it only if it may have changed.

use std::io::ErrorKind;
use std::os::fd::BorrowedFd;
use std::path::Path;

use rumpus_error::{Context, Result};
use rumpus_tree::{Kind, Metadata, at};
use rustix::io::Errno;

use super::{Job, OPENING, Visitor, Worker};
use crate::Reason;
use crate::content::Failure;
use crate::names::as_path;
use crate::node::{Identity, Node};
use crate::scan::latest::{Mark, Stamp, What};
use crate::scan::rules::Verdict;
use crate::scan::save::open_unlocking;

impl<'a> Visitor<'_, 'a> {
    /// `None` if the entry has vanished.
    pub(super) fn entry(
        &self,
        worker: &mut Worker<'a>,
        parent: BorrowedFd<'_>,
        job: &Job,
        name: &[u8],
        kind: Kind,
        was: Option<What>,
    ) -> Result<Option<What>> {
        if let Some(what) = without_content(kind) {
            return Ok(Some(what));
        }
        let path = || job.path.join(as_path(name));
        let saved =
            at::metadata(parent, as_path(name).as_os_str()).map_err(Failure::Read).and_then(|found| {
                let was = match was {
                    Some(What::Leaf(mark)) => Some(mark),
                    Some(What::Folder) => self.seen(&path()).map(|seen| seen.mark),
                    _ => None,
                };
                let stamp = Stamp::settled(&found, self.now);
                let unchanged = was.filter(|was| stamp.is_some() && was.stamp == stamp);
                match (without_content(found.kind), unchanged) {
                    (Some(what), _) => Ok(what),
                    (_, Some(was)) if !self.rules.may_leave(&found, was) => Ok(What::Leaf(was)),
                    _ => self
                        .leaf(worker, parent, (&path(), job.depth + 1), &found, was, unchanged)
                        .map(What::Leaf),
                }
            });
        saved.map(Some).or_else(|failure| Ok(self.unread(&path(), failure, false)?.map(What::Leaf)))
    }

    fn leaf(
        &self,
        worker: &mut Worker<'a>,
        parent: BorrowedFd<'_>,
        (path, depth): (&Path, usize),
        found: &Metadata,
        was: Option<Mark>,
        unchanged: Option<Mark>,
    ) -> Result<Mark, Failure> {
        let outright = self.rules.outright(path, depth, found, was);
        let held = match outright.map_or_else(|| self.rules.file(path, found, was), Verdict::Leave) {
            Verdict::Leave(reason) => return Ok(left_out(reason, found)),
            Verdict::Cover { held } => held,
        };
        if let Some(unchanged) = unchanged {
            return Ok(Mark { held, ..unchanged });
        }
        let (name, known) = (path.file_name().unwrap_or_default(), was.and_then(|was| was.node.content()));
        let stamp = Stamp::settled(found, self.now);
        worker.stale += if stamp.is_some() { OPENING + found.size } else { 0 };
        if found.kind == Kind::Symlink {
            return Ok(Mark { node: self.saver.symlink(parent, name, known)?, held, stamp });
        }
        let (opened, unlocked) = match at::open_file(parent, Path::new(name)) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && self.rules.may_unlock(was) => {
                (open_unlocking(parent, name, found.mode), true)
            }
            opened => (opened, false),
        };
        // The stamp is from before the read, so a change during the read shows at the next scan.
        let (file, found) = opened.map_err(Failure::Read)?;
        let content = self.saver.file(&file, found.size, known, &mut worker.buffer)?;
        let node = Node::File { access: (&found).into(), content };
        Ok(Mark { node, held: held || unlocked, stamp: Stamp::settled(&found, self.now) })
    }

    /// What a failure makes of an entry: nothing if it has vanished, and an error if the fault is not its own.
    pub(super) fn unread(&self, path: &Path, failure: Failure, is_folder: bool) -> Result<Option<Mark>> {
        let error = match failure {
            Failure::Store(error) => return Err(error),
            Failure::Read(error) => error,
        };
        match Errno::from_io_error(&error) {
            Some(Errno::NOENT) => Ok(None),
            Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM) => {
                Err(error).at("read", self.top.path().join(path))
            }
            _ => Ok(Some(match self.top.metadata(path) {
                Ok(Some(found)) => left_out(Reason::Unreadable, &found),
                _ => {
                    let identity = Identity { is_folder, ..Identity::default() };
                    let node = Node::LeftOut { reason: Reason::Unreadable, identity, changed: 0 };
                    Mark { node, held: false, stamp: None }
                }
            })),
        }
    }
}

pub(super) fn left_out(reason: Reason, found: &Metadata) -> Mark {
    Mark { node: Node::left_out(reason, found), held: false, stamp: None }
}

fn without_content(kind: Kind) -> Option<What> {
    match kind {
        Kind::File | Kind::Symlink => None,
        Kind::Folder => Some(What::Folder),
        Kind::Socket => Some(What::Socket),
        Kind::Fifo => Some(What::Fifo),
        Kind::Device => Some(What::Device),
    }
}
