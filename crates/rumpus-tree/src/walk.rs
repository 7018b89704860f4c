//! The walker. It follows no symlink, holds one descriptor per thread, and stats nothing unless asked.
//!
//! An entry that vanishes during the walk is passed over. Any other folder that is not read is reported.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::{CACHE_TAG, Folder, Ignores, Kind, Metadata, at, is_recreated, spread};

/// Folders more than this many levels down are not read: the lengths of their paths grow without bound.
pub const DEEPEST: usize = 100;

/// One folder's entries, in no order.
pub struct Listing {
    /// Relative to the root of the walk.
    pub path: PathBuf,
    /// The walk goes on into the folders that are still here when the visitor returns.
    pub entries: Vec<(OsString, Kind)>,
    fd: OwnedFd,
}

impl Listing {
    pub fn metadata(&self, name: &OsStr) -> io::Result<Metadata> {
        at::metadata(&self.fd, name)
    }
}

/// A folder that the walk could not read.
#[derive(Debug)]
pub struct Unread {
    pub path: PathBuf,
    pub cause: io::Error,
}

/// Shows `visit` each folder from `root` down, a parent before its children, perhaps from several threads.
pub fn walk(root: &Folder, visit: impl Fn(&mut Listing) + Sync) -> Vec<Unread> {
    let read = |path: &Path, depth| {
        if depth > DEEPEST {
            return Err(io::Error::other(format!("it lies more than {DEEPEST} folders down")));
        }
        let fd = at::open_folder(root, path)?;
        Ok(Listing { path: path.to_owned(), entries: at::list(&fd)?, fd })
    };
    let unread = spread((PathBuf::new(), 0), |unread: &mut Vec<_>, (path, depth), below| {
        let mut listing = match read(&path, depth) {
            Ok(listing) => listing,
            Err(cause) => {
                if cause.kind() != io::ErrorKind::NotFound {
                    unread.push(Unread { path, cause });
                }
                return 1;
            }
        };
        // Opening and listing a folder costs about as much as looking at four entries.
        let effort = 4 + listing.entries.len() / 4;
        visit(&mut listing);
        let folders = listing.entries.iter().filter(|(_, kind)| *kind == Kind::Folder);
        below.extend(folders.map(|(name, _)| (path.join(name), depth + 1)));
        effort
    });
    unread.into_iter().flatten().collect()
}

/// The entries of a project that `wanted` picks by folder, name and kind, sorted, and the folders that could
/// not be read. What a build recreates is not searched.
pub fn find(
    root: &Folder,
    wanted: impl Fn(&Path, &OsStr, Kind) -> bool + Sync,
) -> (Vec<(PathBuf, Kind)>, Vec<Unread>) {
    let ignores = Ignores::new(root);
    let found = Mutex::new(Vec::new());
    let unread = walk(root, |Listing { path, entries, .. }| {
        if is_recreated(&ignores, path, entries.iter().any(|(name, _)| name == CACHE_TAG)) {
            entries.clear();
        }
        for (name, kind) in entries.iter().filter(|(name, kind)| wanted(path, name, *kind)) {
            found.lock().unwrap_or_else(PoisonError::into_inner).push((path.join(name), *kind));
        }
    });
    let mut found = found.into_inner().unwrap_or_else(PoisonError::into_inner);
    found.sort_by(|a, b| a.0.cmp(&b.0));
    (found, unread)
}
