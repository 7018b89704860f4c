//! Compares one folder with its earlier listing, and saves what is new in it.

mod entry;

use std::borrow::Cow;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rumpus_error::{Context, Error, Result};
use rumpus_tree::{Folder, Kind, Metadata, at};

use self::entry::left_out;
use super::Locks;
use super::latest::{Item, Mark, Seen, Stamp, View, What};
use super::rules::{Rules, Verdict};
use super::save::Saver;
use crate::content::Failure;
use crate::names::as_path;
use crate::node::{Id, Node};

/// What opening a file costs, and listing a name, in bytes read.
const OPENING: u64 = 4096;
const LISTING: u64 = 128;

pub(super) struct Job {
    path: PathBuf,
    depth: usize,
    /// The file or symlink that had this path in the earlier listing.
    was_leaf: Option<Mark>,
    /// The folder's own mode, if it has been widened already.
    mode: Option<u32>,
}

impl Job {
    pub(super) fn top(mode: Option<u32>) -> Self {
        Self { path: PathBuf::new(), depth: 0, was_leaf: None, mode }
    }
}

/// A folder as the scan found it. Its node still names the tree that it had earlier.
pub(super) struct Visited<'a> {
    pub side: usize,
    pub path: PathBuf,
    pub mark: Mark,
    pub listing: Cow<'a, [u8]>,
    /// More than stamps differ from the earlier listing.
    pub changed: bool,
}

#[derive(Default)]
pub(super) struct Worker<'a> {
    pub visited: Vec<Visited<'a>>,
    /// The work, in bytes read, that an up-to-date listing would have saved.
    pub stale: u64,
    pub error: Option<Error>,
    buffer: Vec<u8>,
}

pub(super) struct Visitor<'v, 'a> {
    top: &'v Folder,
    side: usize,
    rules: &'v Rules<'v>,
    saver: &'v Saver<'v>,
    locks: &'v Locks,
    earlier: Option<&'a View<'a>>,
    now: i64,
    /// The device, if its folders' times are known to change with every entry.
    exact_device: Option<u64>,
    failed: AtomicBool,
}

impl<'v, 'a> Visitor<'v, 'a> {
    pub(super) fn new(
        top: &'v Folder,
        side: usize,
        rules: &'v Rules<'v>,
        saver: &'v Saver<'v>,
        locks: &'v Locks,
        earlier: Option<&'a View<'a>>,
    ) -> Result<Self> {
        let device = Metadata::from(rustix::fs::fstat(top).at("inspect", top.path())?).device;
        // ext4, XFS, Btrfs and tmpfs.
        let is_exact = |kind| matches!(kind, 0xef53 | 0x5846_5342 | 0x9123_683e | 0x0102_1994);
        let exact =
            cfg!(target_os = "linux") && rustix::fs::fstatfs(top).is_ok_and(|fs| is_exact(fs.f_type as u32));
        let (now, exact_device) = (crate::record::now(), exact.then_some(device));
        Ok(Self { top, side, rules, saver, locks, earlier, now, exact_device, failed: false.into() })
    }

    /// Gives its effort, in entries looked at.
    pub(super) fn visit(&self, worker: &mut Worker<'a>, job: Job, below: &mut Vec<Job>) -> usize {
        if self.failed.load(Relaxed) {
            return 0;
        }
        let seen = self.seen(&job.path);
        let was = seen.map(|seen| seen.mark).or(job.was_leaf);
        let stale = worker.stale;
        let (mark, listing, changed) = match self.folder(worker, &job, seen, was, below) {
            Ok(found) => found,
            Err(failure) => match self.unread(&job.path, failure, true) {
                Ok(Some(mark)) if job.depth > 0 => (mark, Cow::default(), false),
                Ok(None) => return 1,
                other => {
                    let closed = Error::new(format_args!("cannot read {}", self.top.path().display()));
                    worker.error = Some(other.err().unwrap_or(closed));
                    self.failed.store(true, Relaxed);
                    return 0;
                }
            },
        };
        let effort = 2 + listing.len() / 100 + ((worker.stale - stale) / 1024) as usize;
        let changed = changed || seen.is_none_or(|seen| differ(What::Leaf(seen.mark), What::Leaf(mark)));
        worker.visited.push(Visited { side: self.side, path: job.path, mark, listing, changed });
        effort
    }

    fn seen(&self, path: &Path) -> Option<&'a Seen<'a>> {
        self.earlier?.folders[self.side].get(path.as_os_str().as_bytes())
    }

    fn folder(
        &self,
        worker: &mut Worker<'a>,
        job: &Job,
        seen: Option<&'a Seen<'a>>,
        was: Option<Mark>,
        below: &mut Vec<Job>,
    ) -> Result<(Mark, Cow<'a, [u8]>, bool), Failure> {
        let (folder, found, unlocked) = self.open(job, was).map_err(Failure::Read)?;
        let leave = |reason| Ok((left_out(reason, &found), Cow::default(), false));
        if let Some(reason) = self.rules.outright(&job.path, job.depth, &found, was) {
            return leave(reason);
        }
        // Most folders that are left out are known by their name, and need not be listed.
        if let Verdict::Leave(reason) = self.rules.folder(&job.path, |_| false, was) {
            return leave(reason);
        }

        let stamp = Stamp::settled(&found, self.now).filter(|_| self.exact_device == Some(found.device));
        let earlier = seen.map(Seen::items).unwrap_or_default();
        let mut listed;
        let names: Vec<(&[u8], Kind)> =
            if stamp.is_some() && seen.is_some_and(|seen| seen.mark.stamp == stamp) {
                earlier.iter().map(|item| (item.name, item.what.kind())).collect()
            } else {
                listed = at::list(&folder).map_err(Failure::Read)?;
                listed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
                listed.dedup_by(|a, b| a.0 == b.0);
                worker.stale += if stamp.is_some() { OPENING / 4 + LISTING * listed.len() as u64 } else { 0 };
                listed.iter().map(|(name, kind)| (name.as_bytes(), *kind)).collect()
            };
        let has = |wanted: &str| names.binary_search_by(|(name, _)| (*name).cmp(wanted.as_bytes())).is_ok();
        let held = match self.rules.folder(&job.path, has, was) {
            Verdict::Leave(reason) => return leave(reason),
            Verdict::Cover { held } => held || unlocked,
        };

        let mut items = Vec::with_capacity(names.len());
        let mut rest = earlier.iter().peekable();
        for (name, kind) in names {
            while rest.next_if(|item| item.name < name).is_some() {}
            let was = rest.next_if(|item| item.name == name).map(|item| item.what);
            let Some(what) = self.entry(worker, folder.as_fd(), job, name, kind, was)? else { continue };
            if what == What::Folder {
                let was_leaf = if let Some(What::Leaf(mark)) = was { Some(mark) } else { None };
                below.push(Job {
                    path: job.path.join(as_path(name)),
                    depth: job.depth + 1,
                    was_leaf,
                    mode: None,
                });
            }
            items.push(Item { name, what });
        }

        let (tree, gaps, covered) = match seen.map(|seen| seen.mark.node) {
            Some(Node::Folder { tree, gaps, .. }) => (tree, gaps, true),
            _ => (Id([0; 32]), false, false),
        };
        let mark = Mark { node: Node::Folder { access: (&found).into(), tree, gaps }, held, stamp };
        if let Some(seen) = seen.filter(|_| covered && items == earlier) {
            return Ok((mark, seen.listing.into(), false));
        }
        let changed = items.len() != earlier.len()
            || items.iter().zip(&earlier).any(|(a, b)| a.name != b.name || differ(a.what, b.what));
        Ok((mark, postcard::to_allocvec(&items).cannot("encode a checkpoint")?.into(), changed))
    }

    /// Opens a folder for reading and searching, and says whether its mode had to be widened for that.
    fn open(&self, job: &Job, was: Option<Mark>) -> io::Result<(OwnedFd, Metadata, bool)> {
        let open = |mode: Option<u32>| {
            let folder = at::open_folder(self.top, &job.path)?;
            let found = Metadata::from(rustix::fs::fstat(&folder)?);
            if found.mode & 0o100 == 0 {
                at::metadata(&folder, ".".as_ref())?;
            }
            io::Result::Ok((folder, Metadata { mode: mode.unwrap_or(found.mode), ..found }, mode.is_some()))
        };
        match open(job.mode) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && self.rules.may_unlock(was) => {
                open(Some(self.locks.unlock(&self.top.path().join(&job.path)).ok_or(error)?))
            }
            opened => opened,
        }
    }
}

/// Whether more than the stamps differ.
fn differ(a: What, b: What) -> bool {
    match (a, b) {
        (What::Leaf(a), What::Leaf(b)) => (a.node, a.held) != (b.node, b.held),
        _ => a != b,
    }
}
