//! What an undo has written and not yet made durable.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

/// Up to this many entries are synced one by one, so that a small undo does not wait for what other programs have
/// written. Each makes the disk flush its cache, so beyond that the file system is synced once.
const FEW: usize = if cfg!(target_os = "linux") { 8 } else { 64 };

pub(super) struct Unsynced {
    entries: Vec<OwnedFd>,
    many: bool,
}

impl Unsynced {
    /// When `resuming`, the earlier attempt may have left anything unsynced.
    pub(super) fn new(resuming: bool) -> Self {
        Self { entries: Vec::new(), many: resuming }
    }

    pub(super) fn add(&mut self, entry: OwnedFd) {
        self.many |= self.entries.len() == FEW;
        if self.many {
            return self.entries.clear();
        }
        // Starts the writing, so that one commit of the file system's journal serves all.
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fadvise(&entry, 0, None, rustix::fs::Advice::DontNeed);
        self.entries.push(entry);
    }

    /// `folder` is on the same file system as the entries.
    pub(super) fn sync(self, folder: impl AsFd) -> io::Result<()> {
        if self.many {
            #[cfg(target_os = "linux")]
            rustix::fs::syncfs(&folder)?;
            #[cfg(not(target_os = "linux"))]
            rustix::fs::sync();
        }
        self.entries.iter().try_for_each(rustix::fs::fsync)?;
        Ok(rustix::fs::fsync(folder)?)
    }
}
