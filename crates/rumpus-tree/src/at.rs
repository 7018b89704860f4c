//! System calls relative to an open folder, for callers that decide by the error's number.
//!
//! None follows a symlink in any component, and none leaves the folder.

use std::ffi::{CStr, OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

use crate::{Kind, Metadata};

pub(crate) const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

/// The names that make up `relative`. A root or `..` is refused.
pub(crate) fn names(relative: &Path) -> io::Result<Vec<&OsStr>> {
    let name = |component| match component {
        Component::Normal(name) => Some(Ok(name)),
        Component::CurDir => None,
        _ => Some(Err(io::Error::new(io::ErrorKind::InvalidInput, "the path leaves its folder"))),
    };
    relative.components().filter_map(name).collect()
}

/// Opens a path of any length. The empty path is `parent` itself.
fn open(parent: impl AsFd, relative: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    let names = names(relative)?;
    let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let (last, folders) = names.split_last().map_or((OsStr::new("."), &[][..]), |(last, rest)| (last, rest));
    #[cfg(target_os = "linux")]
    if !folders.is_empty() {
        let resolve = rustix::fs::ResolveFlags::NO_SYMLINKS;
        match rustix::fs::openat2(&parent, relative, flags, Mode::empty(), resolve) {
            // Some container runtimes filter the call out, with either of the first two.
            Err(Errno::NOSYS | Errno::PERM | Errno::NAMETOOLONG) => {}
            opened => return Ok(opened?),
        }
    }
    let mut current = None::<OwnedFd>;
    for name in folders {
        let above = current.as_ref().map_or(parent.as_fd(), AsFd::as_fd);
        current = Some(rustix::fs::openat(above, *name, FOLDER | OFlags::NOFOLLOW, Mode::empty())?);
    }
    Ok(rustix::fs::openat(current.as_ref().map_or(parent.as_fd(), AsFd::as_fd), last, flags, Mode::empty())?)
}

pub fn open_folder(parent: impl AsFd, relative: &Path) -> io::Result<OwnedFd> {
    open(parent, relative, FOLDER)
}

/// Opens a regular file for reading. Anything else is an error, and is not waited for.
pub fn open_file(parent: impl AsFd, relative: &Path) -> io::Result<(File, Metadata)> {
    let file = open(parent, relative, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY)?;
    let metadata = Metadata::from(rustix::fs::fstat(&file)?);
    if metadata.kind != Kind::File {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "it is not a regular file"));
    }
    Ok((file.into(), metadata))
}

/// Describes the entry `name`, which is one component.
pub fn metadata(parent: impl AsFd, name: &OsStr) -> io::Result<Metadata> {
    Ok(rustix::fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)?.into())
}

/// The names and kinds in a freshly opened folder, in no order.
pub fn list(folder: impl AsFd) -> io::Result<Vec<(OsString, Kind)>> {
    let mut entries = Vec::new();
    let mut add = |name: &CStr, file_type| {
        let name = OsStr::from_bytes(name.to_bytes());
        if name == "." || name == ".." {
            return Ok(());
        }
        // A few file systems give no kind with the name.
        match Kind::of(file_type).map_or_else(|| metadata(&folder, name).map(|found| found.kind), Ok) {
            Ok(kind) => entries.push((name.to_owned(), kind)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        Ok(())
    };
    #[cfg(target_os = "linux")]
    {
        let mut buffer = [std::mem::MaybeUninit::uninit(); 16 << 10];
        let mut reader = rustix::fs::RawDir::new(&folder, &mut buffer);
        while let Some(entry) = reader.next().transpose()? {
            add(entry.file_name(), entry.file_type())?;
        }
    }
    #[cfg(not(target_os = "linux"))]
    for entry in rustix::fs::Dir::read_from(&folder)? {
        let entry = entry?;
        add(entry.file_name(), entry.file_type())?;
    }
    Ok(entries)
}

/// Sets the mode of the entry `name`, even one that cannot be opened.
pub fn set_mode(parent: impl AsFd, name: &OsStr, mode: u32) -> io::Result<()> {
    let mode = Mode::from_raw_mode(mode as _);
    #[cfg(target_os = "linux")]
    {
        // Linux's `fchmodat` always follows a link, so the entry is pinned first.
        use std::os::fd::AsRawFd;
        let pinned = open(parent, Path::new(name), OFlags::PATH)?;
        if Metadata::from(rustix::fs::fstat(&pinned)?).kind == Kind::Symlink {
            return Err(Errno::LOOP.into());
        }
        Ok(rustix::fs::chmod(format!("/proc/self/fd/{}", pinned.as_raw_fd()), mode)?)
    }
    #[cfg(not(target_os = "linux"))]
    Ok(rustix::fs::chmodat(parent, name, mode, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Makes the file `name`, which must not exist, with mode 0600.
pub fn create_file(parent: impl AsFd, name: &OsStr) -> io::Result<File> {
    let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(parent, name, flags, Mode::RUSR | Mode::WUSR)?.into())
}

/// A name that no other process or thread picks.
pub fn temporary_name() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    format!(".rumpus-{time:x}-{:x}-{:x}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}
