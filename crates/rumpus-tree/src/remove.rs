//! Removing a tree of any depth, with few descriptors, in time that grows with its size alone.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::AtFlags;
use rustix::io::Errno;

use crate::{Kind, at};

/// A folder this far down is moved to the top of the tree, and removed from there.
const DEEPEST: usize = 32;

pub(crate) fn all(parent: BorrowedFd<'_>, name: &OsStr) -> io::Result<()> {
    let Some(top) = unlink_or_open(parent, name)? else { return Ok(()) };
    let mut waiting: Vec<_> = at::list(&top)?.into_iter().map(|(name, _)| name).collect();
    while let Some(name) = waiting.pop() {
        below(top.as_fd(), &name, 0, &top, &mut waiting)?;
    }
    Ok(rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR)?)
}

fn below(
    parent: BorrowedFd<'_>,
    name: &OsStr,
    depth: usize,
    top: &OwnedFd,
    waiting: &mut Vec<OsString>,
) -> io::Result<()> {
    let Some(folder) = unlink_or_open(parent, name)? else { return Ok(()) };
    if depth == DEEPEST {
        let moved = at::temporary_name();
        rustix::fs::renameat(parent, name, top, &moved)?;
        waiting.push(moved.into());
        return Ok(());
    }
    for (child, _) in at::list(&folder)? {
        below(folder.as_fd(), &child, depth + 1, top, waiting)?;
    }
    Ok(rustix::fs::unlinkat(parent, name, AtFlags::REMOVEDIR)?)
}

/// Removes anything but a folder. A folder is made writable and opened.
fn unlink_or_open(parent: BorrowedFd<'_>, name: &OsStr) -> io::Result<Option<OwnedFd>> {
    let refusal = match rustix::fs::unlinkat(parent, name, AtFlags::empty()) {
        Ok(()) | Err(Errno::NOENT) => return Ok(None),
        Err(refusal) => refusal,
    };
    let metadata = at::metadata(parent, name)?;
    if metadata.kind != Kind::Folder {
        return Err(refusal.into());
    }
    if metadata.mode & 0o700 != 0o700 {
        at::set_mode(parent, name, 0o700)?;
    }
    at::open_folder(parent, name.as_ref()).map(Some)
}
