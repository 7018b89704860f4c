//! What must be closed when root starts the box.
//!
//! The work then has no capabilities, but it is still the owner of root's files, so their modes alone
//! would let it read `/etc/shadow` and write the kernel's settings.

use std::path::Path;

use rumpus_error::{Context, Result};
use rumpus_tree::{Folder, Kind, at};
use rumpus_wire::Content;

use super::private_files::{self, is_public};
use crate::Cover;

const SETTINGS: [&str; 2] = ["/etc", "/usr/local/etc"];

pub(super) fn covers(cache: &Path) -> Result<Vec<Cover>> {
    let mut covers = kernel_files()?;
    covers.push(Cover::blank("/sys/firmware"));
    covers.extend(private_files::find(&SETTINGS.map(Path::new), cache).into_iter().map(Cover::blank));
    Ok(covers)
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
