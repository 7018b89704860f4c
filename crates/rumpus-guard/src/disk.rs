//! Reading and replacing files that a box can write, by absolute paths that hold no link.
//!
//! A box gains nothing by closing a file or folder to its owner: within the writable places, the owner's
//! access is given back.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rumpus_error::{Context, Result};
use rumpus_tree::{Folder, Kind, Metadata, at};
use rustix::fs::{AtFlags, renameat, symlinkat, unlinkat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::fact::Fact;

const LARGEST: u64 = 4 << 20;
/// Git holds a lock for a moment. One that lasts longer is stale, or a box's way to keep its plant.
const LOCK_PATIENCE: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Entry {
    Absent,
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    Link(OsString),
    /// A folder, a FIFO or a file too large to read.
    Other {
        inode: u64,
        size: u64,
        modified: i64,
    },
}

impl Entry {
    pub(crate) fn fact(&self) -> Fact {
        match self {
            Self::Absent => Fact::new("absent", &[]),
            Self::File { bytes, mode } => Fact::new("file", &[bytes, &[u8::from(mode & 0o100 != 0)]]),
            Self::Link(target) => Fact::new("link", &[target.as_encoded_bytes()]),
            Self::Other { inode, size, modified } => {
                Fact::new("other", &[&inode.to_le_bytes(), &size.to_le_bytes(), &modified.to_le_bytes()])
            }
        }
    }

    pub(crate) fn bytes(&self) -> Option<&[u8]> {
        if let Self::File { bytes, .. } = self { Some(bytes) } else { None }
    }

    /// A file of the same mode.
    pub(crate) fn holding(&self, bytes: Vec<u8>) -> Self {
        Self::File { bytes, mode: if let Self::File { mode, .. } = self { *mode } else { 0o644 } }
    }
}

pub(crate) struct Disk {
    top: Folder,
    writable: Vec<PathBuf>,
    lock_deadline: std::cell::OnceCell<Instant>,
}

fn relative(path: &Path) -> &Path {
    path.strip_prefix("/").unwrap_or(path)
}

fn split(path: &Path) -> (&Path, &OsStr) {
    (path.parent().unwrap_or(path), path.file_name().unwrap_or_default())
}

impl Disk {
    pub(crate) fn new(writable: Vec<PathBuf>) -> Result<Self> {
        Ok(Self { top: Folder::open(Path::new("/"))?, writable, lock_deadline: Default::default() })
    }

    pub(crate) fn is_writable(&self, path: &Path) -> bool {
        self.writable.iter().any(|place| path.starts_with(place))
    }

    /// Tries again, if access is denied, once the way to `path` is open to its owner.
    fn insist<T>(&self, path: &Path, act: impl Fn() -> io::Result<T>) -> io::Result<T> {
        act().or_else(|error| {
            if error.kind() != ErrorKind::PermissionDenied {
                return Err(error);
            }
            let steps: Vec<_> = path.ancestors().take_while(|step| self.is_writable(step)).collect();
            for (above, name) in steps.into_iter().rev().map(split) {
                let parent = at::open_folder(&self.top, relative(above))?;
                let found = at::metadata(&parent, name)?;
                let needed = if found.kind == Kind::Folder { 0o700 } else { 0o400 };
                if found.mode & needed != needed {
                    _ = at::set_mode(&parent, name, found.mode | needed);
                }
            }
            act()
        })
    }

    fn open(&self, folder: &Path) -> io::Result<OwnedFd> {
        self.insist(folder, || at::open_folder(&self.top, relative(folder)))
    }

    pub(crate) fn folder(&self, path: &Path) -> Option<OwnedFd> {
        self.open(path).ok()
    }

    /// When a folder was made, in nanoseconds since 1970, if its file system tells.
    pub(crate) fn birth(&self, folder: &Path) -> Option<i64> {
        let born = std::fs::File::from(self.folder(folder)?).metadata().ok()?.created().ok()?;
        Some(born.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos() as i64)
    }

    /// `Ok(None)` if it is absent, and an error if it lies behind a link.
    pub(crate) fn inspect(&self, path: &Path) -> io::Result<Option<Metadata>> {
        let (above, name) = split(path);
        match self.insist(above, || at::metadata(at::open_folder(&self.top, relative(above))?, name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    pub(crate) fn metadata(&self, path: &Path) -> Option<Metadata> {
        self.inspect(path).ok().flatten()
    }

    pub(crate) fn list(&self, folder: &Path) -> Vec<(OsString, Kind)> {
        self.open(folder).and_then(at::list).unwrap_or_default()
    }

    pub(crate) fn read(&self, path: &Path, limit: u64) -> io::Result<Entry> {
        let (file, found) = self.insist(path, || at::open_file(&self.top, relative(path)))?;
        let mut bytes = Vec::new();
        if found.size <= limit {
            bytes.reserve_exact(found.size as usize + 1);
            file.take(limit + 1).read_to_end(&mut bytes)?;
        }
        let fits = found.size.max(bytes.len() as u64) <= limit;
        fits.then_some(Entry::File { bytes, mode: found.mode & 0o777 }).ok_or(ErrorKind::FileTooLarge.into())
    }

    pub(crate) fn entry(&self, path: &Path) -> Entry {
        match self.read(path, LARGEST) {
            Ok(file) => file,
            Err(error) if error.kind() == ErrorKind::NotFound => Entry::Absent,
            Err(_) => match (self.metadata(path), self.top.read_link(relative(path))) {
                (_, Ok(Some(target))) => Entry::Link(target.into()),
                (Some(Metadata { inode, size, modified, .. }), _) => Entry::Other { inode, size, modified },
                (None, _) => Entry::Absent,
            },
        }
    }

    /// Runs `act` on the folder and the name of `path`.
    fn change<T>(&self, path: &Path, act: impl Fn(&OwnedFd, &OsStr) -> io::Result<T>) -> io::Result<T> {
        let (above, name) = split(path);
        self.insist(above, || act(&at::open_folder(&self.top, relative(above))?, name))
    }

    pub(crate) fn make_folder(&self, path: &Path) -> io::Result<()> {
        self.change(path, |parent, name| Ok(rustix::fs::mkdirat(parent, name, 0o777.into())?))
    }

    pub(crate) fn remove_if_empty(&self, path: &Path) {
        _ = self.change(path, |parent, name| Ok(unlinkat(parent, name, AtFlags::REMOVEDIR)?));
    }

    pub(crate) fn rename(&self, path: &Path, new_name: &OsStr) -> Result<()> {
        self.change(path, |parent, name| Ok(renameat(parent, name, parent, new_name)?)).at("move", path)
    }

    /// Puts `new` in place of `old` in one step, under git's own lock. False if `old` is no longer there.
    pub(crate) fn replace(&self, path: &Path, old: &Entry, new: &Entry) -> Result<bool> {
        let replace = |parent: &OwnedFd, name: &OsStr| {
            let mut lock = name.to_owned();
            lock.push(".lock");
            // All that is slow comes first, as git does not wait for a lock.
            let temporary = OsString::from(at::temporary_name() + ".lock");
            let replaced = stage(parent, &temporary, new).and_then(|()| {
                let locked = self.lock(parent, &lock);
                let replaced = match new {
                    _ if self.entry(path) != *old => Ok(false),
                    Entry::Absent => unlinkat(parent, name, AtFlags::empty()).map(|()| true),
                    _ => renameat(parent, &temporary, parent, name).map(|()| true),
                };
                if locked {
                    _ = unlinkat(parent, &lock, AtFlags::empty());
                }
                Ok(replaced?)
            });
            _ = unlinkat(parent, &temporary, AtFlags::empty());
            replaced
        };
        self.change(path, replace).at("rewrite", path)
    }

    fn lock(&self, parent: &OwnedFd, name: &OsStr) -> bool {
        loop {
            let Err(error) = at::create_file(parent, name) else { return true };
            if Errno::from_io_error(&error) != Some(Errno::EXIST)
                || Instant::now() > *self.lock_deadline.get_or_init(|| Instant::now() + LOCK_PATIENCE)
            {
                return false;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Makes `entry` under a new name, and waits until the disk has it.
pub(crate) fn stage(parent: impl std::os::fd::AsFd, name: &OsStr, entry: &Entry) -> io::Result<()> {
    match entry {
        Entry::File { bytes, mode } => {
            let mut file = at::create_file(parent, name)?;
            file.write_all(bytes)?;
            file.set_permissions(Permissions::from_mode(*mode))?;
            file.sync_all()
        }
        Entry::Link(target) => Ok(symlinkat(target, parent, name)?),
        Entry::Absent | Entry::Other { .. } => Ok(()),
    }
}
