//! What must be closed when root starts the box.
//!
//! The work then has no capabilities, but it is still the owner of root's files, so their modes alone
//! would let it read `/etc/shadow` and write the kernel's settings.

use std::path::Path;
use std::sync::Mutex;

use rumpus_error::{Context, Result};
use rumpus_tree::{Folder, Kind, Metadata, at};
use rumpus_wire::Content;

use crate::Cover;
use crate::link::lock;

const SETTINGS: [&str; 2] = ["/etc", "/usr/local/etc"];

pub(super) fn covers() -> Result<Vec<Cover>> {
    let mut covers = kernel_files()?;
    covers.push(Cover::blank("/sys/firmware"));
    for path in SETTINGS {
        if let Ok(Some(folder)) = Folder::open_real(Path::new(path)) {
            covers.extend(private_files(&folder));
        }
    }
    Ok(covers)
}

fn is_public(metadata: &Metadata) -> bool {
    let needed = if metadata.kind == Kind::Folder { 0o005 } else { 0o004 };
    metadata.mode & needed == needed && metadata.kind != Kind::Socket
}

/// With part of `/proc` covered, the kernel also refuses the work a fresh `/proc` of its own.
fn kernel_files() -> Result<Vec<Cover>> {
    let proc = Folder::open(Path::new("/proc"))?;
    let mut covers = vec![Cover::required("/proc/sys", Content::ReadOnly)];
    for (name, kind) in at::list(&proc).at("read", proc.path())? {
        if kind == Kind::Symlink || name == "sys" || name.as_encoded_bytes().iter().all(u8::is_ascii_digit) {
            continue;
        }
        let Ok(metadata) = at::metadata(&proc, &name) else { continue };
        if !is_public(&metadata) || name == "keys" {
            covers.push(Cover::blank(proc.path().join(name)));
        } else if kind == Kind::Folder || metadata.mode & 0o200 != 0 {
            covers.push(Cover::if_present(proc.path().join(name), Content::ReadOnly));
        }
    }
    Ok(covers)
}

fn private_files(folder: &Folder) -> Vec<Cover> {
    let covers = Mutex::new(Vec::new());
    let unread = rumpus_tree::walk(folder, |listing| {
        let mut entries = std::mem::take(&mut listing.entries);
        entries.retain(|(name, kind)| {
            let public =
                *kind == Kind::Symlink || listing.metadata(name).is_ok_and(|found| is_public(&found));
            if !public {
                lock(&covers).push(Cover::blank(folder.path().join(&listing.path).join(name)));
            }
            public
        });
        listing.entries = entries;
    });
    let mut covers = std::mem::take(&mut *lock(&covers));
    covers.extend(unread.iter().map(|unread| Cover::blank(folder.path().join(&unread.path))));
    covers
}
