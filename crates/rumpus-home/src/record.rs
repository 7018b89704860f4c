//! Small JSON files of our own in the state folder, which no box can reach.

use std::os::fd::OwnedFd;

use rumpus_error::{Context, Result};
use rumpus_tree::Folder;
use rustix::fs::{FlockOperation, Mode};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Excludes other threads and processes that lock `folder`, until dropped.
pub(crate) struct Lock(OwnedFd);

pub(crate) fn lock(folder: &Folder) -> Result<Lock> {
    let flags = rustix::fs::OFlags::DIRECTORY | rustix::fs::OFlags::CLOEXEC;
    let fd = rustix::fs::openat(folder, ".", flags, Mode::empty()).at("lock", folder.path())?;
    rustix::io::retry_on_intr(|| rustix::fs::flock(&fd, FlockOperation::LockExclusive))
        .at("lock", folder.path())?;
    Ok(Lock(fd))
}

/// Closing would not be enough: a child that was forked meanwhile shares the lock.
impl Drop for Lock {
    fn drop(&mut self) {
        _ = rustix::fs::flock(&self.0, FlockOperation::Unlock);
    }
}

/// A record that a power cut has damaged counts as empty.
pub(crate) fn read<T: DeserializeOwned + Default>(folder: &Folder, name: &str) -> Result<T> {
    let bytes = folder.read(name, u64::MAX)?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
}

pub(crate) fn write(folder: &Folder, name: &str, record: &impl Serialize) -> Result<()> {
    folder.write(name, &serde_json::to_vec(record).at("write", folder.path().join(name))?, 0o600)
}
