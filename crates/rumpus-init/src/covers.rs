//! Lays covers over paths, and keeps them there.
//!
//! A mount falls off when the host renames another file over its place, as editors do. Init asks to
//! be told of new names in each covered path's folder and those above it, and lays the cover again at once.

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
    /// The folder that was at this path first, wherever it is now.
    fd: OwnedFd,
    /// The one that has taken its place.
    successor: Option<OwnedFd>,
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
        let (above, _) = mounts::split(&cover.path)?;
        let mut step = above.clone();
        while !self.folders.contains_key(&step) {
            let fd = watch(&step)?;
            // Nothing can take the place of a mount's root.
            let is_top = is_mount(&fd)?;
            self.folders.insert(step.clone(), Folder { fd, successor: None, laid: Vec::new() });
            if !is_top {
                step = mounts::split(&step)?.0;
            }
        }
        let folder = self.folders.get_mut(&above).ok_or(Errno::NOENT)?;
        // By path, since a folder on the way may have been covered after it was opened.
        let target = mounts::open_last(CWD, &cover.path)?;
        let file = match &cover.content {
            Content::Text(text) => Some(store.keep(text.as_bytes())?),
            Content::Appended(text) => Some(store.keep(&[&read(&cover.path)?, text.as_bytes()].concat())?),
            Content::ReadOnly | Content::Pinned => None,
        };
        lay(&cover, file.as_ref(), store, target.as_fd())?;
        folder.laid.push((cover, file));
        Ok(())
    }

    /// Lays again each cover whose path is no longer a mount. Folders come before what they hold.
    pub(crate) fn mend(&mut self) -> Result<()> {
        let Some(store) = &self.store else { return Ok(()) };
        for (path, folder) in &mut self.folders {
            folder.follow(path);
            for fd in [&folder.fd].into_iter().chain(&folder.successor) {
                for (cover, file) in &folder.laid {
                    let mend = || {
                        let target = mounts::open_last(fd, mounts::split(&cover.path)?.1)?;
                        if is_mount(&target)? {
                            Ok(())
                        } else {
                            lay(cover, file.as_ref(), store, target.as_fd())
                        }
                    };
                    match mend() {
                        // The name is gone again, and its return will be noticed.
                        Ok(()) | Err(Errno::NOENT) => {}
                        // The folder has left the box, or the mount that it was reached through has.
                        Err(Errno::INVAL)
                            if folder.successor.as_ref().is_some_and(|next| !core::ptr::eq(next, fd)) => {}
                        failed => return failed.at("cover", &cover.path),
                    }
                }
            }
        }
        Ok(())
    }
}

fn is_mount(fd: impl AsFd) -> io::Result<bool> {
    Ok(fs::statx(fd, c"", AtFlags::EMPTY_PATH, StatxFlags::empty())?
        .stx_attributes
        .contains(StatxAttributes::MOUNT_ROOT))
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
    /// Takes note of another folder at `path`.
    fn follow(&mut self, path: &CStr) {
        let identity = |found: fs::Statx| (found.stx_mnt_id, found.stx_ino);
        let look = |folder, path, flags| {
            fs::statx(folder, path, flags, StatxFlags::INO | StatxFlags::MNT_ID).map(identity)
        };
        let known = self.successor.as_ref().unwrap_or(&self.fd);
        if !path.is_empty()
            && look(CWD, path, AtFlags::SYMLINK_NOFOLLOW) != look(known.as_fd(), c"", AtFlags::EMPTY_PATH)
        {
            self.successor = watch(path).ok().or(self.successor.take());
        }
    }
}

fn watch(path: &CStr) -> io::Result<OwnedFd> {
    let (path, flags) = (if path.is_empty() { c"/" } else { path }, OFlags::DIRECTORY | OFlags::CLOEXEC);
    let fd = fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
    syscall::notify_of_new_names(&fd).map(|()| fd)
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
