//! Lays covers over paths, and keeps them there.
//!
//! A mount falls off when the host renames another file over its place, as editors do. Init asks to
//! be told of new names in each covered path's folder, and lays the cover again at once.

use crate::failure::{Context, Result};
use crate::{mounts, syscall};
use alloc::collections::BTreeMap;
use alloc::ffi::CString;
use alloc::format;
use alloc::vec::Vec;
use core::ffi::CStr;
use rumpus_wire::{Content, Cover};
use rustix::buffer::spare_capacity;
use rustix::fd::{AsFd, BorrowedFd, OwnedFd};
use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, StatxAttributes, StatxFlags};
use rustix::io::{self, Errno};
use rustix::mount::MountAttrFlags;

/// Where the files that covers show are kept, on the box's read-only root.
const STORE: &CStr = c"/run/rumpus/covers/empty";

#[derive(Default)]
pub(crate) struct Covers {
    folders: BTreeMap<CString, Folder>,
    store: Option<Store>,
}

struct Folder {
    fd: OwnedFd,
    laid: Vec<(Cover, Option<OwnedFd>)>,
}

struct Store {
    folder: OwnedFd,
    empty_folder: OwnedFd,
    files: usize,
}

impl Covers {
    pub(crate) fn add(&mut self, cover: Cover) -> Result<()> {
        let path = cover.path.clone();
        let optional = cover.optional;
        match self.try_add(cover) {
            Err(Errno::NOENT | Errno::LOOP | Errno::NOTDIR) if optional => Ok(()),
            result => result.at("cover", &path),
        }
    }

    fn try_add(&mut self, cover: Cover) -> io::Result<()> {
        let store = match &mut self.store {
            Some(store) => store,
            none => none.insert(Store::new()?),
        };
        let (above, name) = mounts::split(&cover.path)?;
        if !self.folders.contains_key(&above) {
            self.folders.insert(above.clone(), Folder::watch(&above)?);
        }
        let folder = self.folders.get_mut(&above).ok_or(Errno::NOENT)?;
        let target = mounts::open_last(&folder.fd, name)?;
        let file = match &cover.content {
            Content::Text(text) => Some(store.keep(text.as_bytes())?),
            Content::Appended(text) => Some(store.keep(&[&read(&cover.path)?, text.as_bytes()].concat())?),
            Content::ReadOnly | Content::Pinned => None,
        };
        lay(&cover, file.as_ref(), store, target.as_fd())?;
        folder.laid.push((cover, file));
        Ok(())
    }

    /// Lays again each cover whose path is no longer a mount.
    pub(crate) fn mend(&self) -> Result<()> {
        let Some(store) = &self.store else { return Ok(()) };
        for folder in self.folders.values() {
            for (cover, file) in &folder.laid {
                let mend = || {
                    let target = mounts::open_last(&folder.fd, mounts::split(&cover.path)?.1)?;
                    let status = fs::statx(&target, c"", AtFlags::EMPTY_PATH, StatxFlags::empty())?;
                    if status.stx_attributes.contains(StatxAttributes::MOUNT_ROOT) {
                        return Ok(());
                    }
                    lay(cover, file.as_ref(), store, target.as_fd())
                };
                match mend() {
                    // The name is gone again, and its return will be noticed.
                    Ok(()) | Err(Errno::NOENT) => {}
                    failed => return failed.at("cover", &cover.path),
                }
            }
        }
        Ok(())
    }
}

fn lay(cover: &Cover, file: Option<&OwnedFd>, store: &Store, target: BorrowedFd<'_>) -> io::Result<()> {
    let tree = match (file, &cover.content) {
        (Some(_), _) if mounts::is_folder(target)? => mounts::copy(&store.empty_folder, mounts::READ_ONLY),
        (Some(file), _) => mounts::copy(file, mounts::READ_ONLY),
        (None, Content::Pinned) => mounts::copy(target, MountAttrFlags::empty()),
        (None, _) => mounts::copy(target, mounts::READ_ONLY),
    };
    mounts::attach(tree?, target)
}

impl Folder {
    fn watch(path: &CStr) -> io::Result<Self> {
        let (path, flags) = (if path.is_empty() { c"/" } else { path }, OFlags::DIRECTORY | OFlags::CLOEXEC);
        let fd = fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
        syscall::notify_of_new_names(&fd)?;
        Ok(Self { fd, laid: Vec::new() })
    }
}

impl Store {
    fn new() -> io::Result<Self> {
        let root = mounts::open_last(CWD, c"/")?;
        let (folder, name) = mounts::parent(root.as_fd(), STORE)?;
        let empty_folder = mounts::find_or_make(folder.as_fd(), name, FileType::Directory)?;
        Ok(Self { folder, empty_folder, files: 0 })
    }

    fn keep(&mut self, bytes: &[u8]) -> io::Result<OwnedFd> {
        self.files += 1;
        let name = CString::new(format!("{}", self.files)).map_err(|_| Errno::INVAL)?;
        mounts::write_new(&self.folder, &name, bytes, 0o444)?;
        mounts::open_last(&self.folder, &name)
    }
}

fn read(path: &CStr) -> io::Result<Vec<u8>> {
    let file = fs::open(path, OFlags::CLOEXEC | OFlags::NONBLOCK, Mode::empty())?;
    let mut bytes = Vec::with_capacity(fs::fstat(&file)?.st_size as usize);
    while bytes.len() < bytes.capacity() && io::read(&file, spare_capacity(&mut bytes))? > 0 {}
    Ok(bytes)
}
