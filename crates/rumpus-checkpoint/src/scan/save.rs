//! Reads one file or symlink into the store.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use rumpus_tree::{Metadata, at};

use crate::content::{Failure, split_bytes, split_file};
use crate::node::{Content, Node};
use crate::objects::Writer;

/// Below this size, a reflink costs more than a copy.
const WORTH_SHARING: u64 = 256 << 10;
const QUIET_MILLIS: u64 = 300;
const BETWEEN_REPORTS_MILLIS: u64 = 100;

/// How much a checkpoint has read so far.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub files: u64,
    pub bytes: u64,
}

/// Called from any thread, ten times a second, once a checkpoint has taken 0.3 seconds.
pub type OnProgress = Arc<dyn Fn(Progress) + Send + Sync>;

pub(super) struct Saver<'a> {
    writer: &'a Writer<'a>,
    reflinks: AtomicBool,
    progress: Option<&'a OnProgress>,
    started: Instant,
    next_report: AtomicU64,
    files: AtomicU64,
    bytes: AtomicU64,
}

impl<'a> Saver<'a> {
    pub(super) fn new(writer: &'a Writer<'a>, progress: Option<&'a OnProgress>) -> Self {
        let (files, bytes, next_report) = (0.into(), 0.into(), QUIET_MILLIS.into());
        Self { writer, reflinks: true.into(), progress, started: Instant::now(), next_report, files, bytes }
    }

    /// `known` is content that the store is sure to have.
    pub(super) fn file(
        &self,
        file: &File,
        size: u64,
        known: Option<Content>,
        buffer: &mut Vec<u8>,
    ) -> Result<Content, Failure> {
        self.files.fetch_add(1, Relaxed);
        // The reflink cannot change, so the blocks that go into the pack are the very ones that were hashed.
        let frozen = if size >= WORTH_SHARING { self.reflink(file) } else { None };
        split_file(frozen.as_ref().unwrap_or(file), size, buffer, &mut |id, bytes, offset| {
            self.report(bytes.len());
            if known.is_some_and(|known| known.id == id) {
                return Ok(());
            }
            self.writer.put(id, bytes, frozen.as_ref().zip(offset))
        })
    }

    pub(super) fn symlink(
        &self,
        parent: BorrowedFd<'_>,
        name: &OsStr,
        known: Option<Content>,
    ) -> Result<Node, Failure> {
        let target =
            rustix::fs::readlinkat(parent, name, Vec::new()).map_err(|error| Failure::Read(error.into()))?;
        let target = split_bytes(target.as_bytes(), &mut |id, bytes, _| {
            if known.is_some_and(|known| known.id == id) { Ok(()) } else { self.writer.put(id, bytes, None) }
        })?;
        Ok(Node::Symlink { target })
    }

    /// A nameless copy in the store that shares the file's blocks. After one refusal, none is tried again.
    fn reflink(&self, file: &File) -> Option<File> {
        #[cfg(target_os = "linux")]
        if self.reflinks.load(Relaxed) {
            use rustix::fs::{Mode, OFlags};
            let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
            let copy = rustix::fs::openat(self.writer.folder(), ".", flags, Mode::RUSR | Mode::WUSR);
            match copy.and_then(|copy| rustix::fs::ioctl_ficlone(&copy, file).map(|()| copy)) {
                Ok(copy) => return Some(copy.into()),
                Err(_) => self.reflinks.store(false, Relaxed),
            }
        }
        None
    }

    fn report(&self, read: usize) {
        let Some(progress) = self.progress else { return };
        let bytes = self.bytes.fetch_add(read as u64, Relaxed) + read as u64;
        let now = self.started.elapsed().as_millis() as u64;
        let claim = |next| (now >= next).then_some(now + BETWEEN_REPORTS_MILLIS);
        if self.next_report.fetch_update(Relaxed, Relaxed, claim).is_ok() {
            progress(Progress { files: self.files.load(Relaxed), bytes });
        }
    }
}

/// Opens a file that its owner may not read, and leaves its mode as it was.
pub(crate) fn open_unlocking(
    parent: BorrowedFd<'_>,
    name: &OsStr,
    mode: u32,
) -> io::Result<(File, Metadata)> {
    at::set_mode(parent, name, mode | 0o400)?;
    let opened = at::open_file(parent, Path::new(name));
    at::set_mode(parent, name, mode)?;
    let (file, _) = opened?;
    let found = rustix::fs::fstat(&file)?.into();
    Ok((file, found))
}
