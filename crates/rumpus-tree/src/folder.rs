//! A folder whose contents are not trusted.
//!
//! The folder's own path is trusted and opened once. Below it, no symlink is followed in any component,
//! `..` is refused, and only regular files are read.

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rumpus_error::{Context, Result};
use rustix::fs::{AtFlags, Mode};
use rustix::io::Errno;

use crate::{Metadata, at, remove};

#[derive(Debug)]
pub struct Folder {
    fd: OwnedFd,
    path: PathBuf,
}

impl Folder {
    /// `path` itself may hold symlinks: it must not be one that a box can change.
    pub fn open(path: &Path) -> Result<Self> {
        let fd = rustix::fs::open(path, at::FOLDER, Mode::empty()).at("open", path)?;
        Ok(Self { fd, path: path.to_owned() })
    }

    /// Opens an absolute path that holds no symlink, or gives `None` if it is absent.
    pub fn open_real(path: &Path) -> Result<Option<Self>> {
        Self::open(Path::new("/"))?.folder(path.strip_prefix("/").at("open", path)?)
    }

    /// Opens `path`, first making it and its missing parents with mode 0700.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).or_else(|_| {
            DirBuilder::new().recursive(true).mode(0o700).create(path).at("create", path)?;
            Self::open(path)
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder below this one, or `None` if it is absent.
    pub fn folder(&self, relative: impl AsRef<Path>) -> Result<Option<Self>> {
        let relative = relative.as_ref();
        let fd = self.found("open", relative, at::open_folder(self, relative))?;
        Ok(fd.map(|fd| Self { fd, path: self.path.join(relative) }))
    }

    /// A regular file, open for reading, or `None` if it is absent.
    pub fn file(&self, relative: impl AsRef<Path>) -> Result<Option<(File, Metadata)>> {
        self.found("read", relative.as_ref(), at::open_file(self, relative.as_ref()))
    }

    /// A regular file's bytes, or `None` if it is absent. More than `limit` bytes is an error.
    pub fn read(&self, relative: impl AsRef<Path>, limit: u64) -> Result<Option<Vec<u8>>> {
        let read = |(file, metadata): (File, Metadata)| {
            let mut bytes = Vec::new();
            if metadata.size <= limit {
                bytes.reserve_exact(metadata.size as usize + 1);
                file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
            }
            if metadata.size.max(bytes.len() as u64) > limit {
                return Err(io::Error::other(format!("it is larger than {limit} bytes")));
            }
            Ok(bytes)
        };
        self.found("read", relative.as_ref(), at::open_file(self, relative.as_ref()).and_then(read))
    }

    /// A symlink's target, or `None` if it is absent.
    pub fn read_link(&self, relative: impl AsRef<Path>) -> Result<Option<PathBuf>> {
        let target = self.in_parent(relative.as_ref(), |parent, name| {
            Ok(OsString::from_vec(rustix::fs::readlinkat(parent, name, Vec::new())?.into_bytes()).into())
        });
        self.found("read the link", relative.as_ref(), target)
    }

    /// Describes an entry, a symlink as such, or `None` if it is absent.
    pub fn metadata(&self, relative: impl AsRef<Path>) -> Result<Option<Metadata>> {
        let metadata = self.in_parent(relative.as_ref(), |parent, name| at::metadata(parent, name));
        self.found("inspect", relative.as_ref(), metadata)
    }

    /// Replaces a file, or a link in its place, in one step, making its parents. Does not sync.
    pub fn write(&self, relative: impl AsRef<Path>, bytes: &[u8], mode: u32) -> Result<()> {
        let relative = relative.as_ref();
        let write = |parent: BorrowedFd<'_>, name: &OsStr| {
            let temporary = at::temporary_name();
            let mut file = at::create_file(parent, temporary.as_ref())?;
            file.write_all(bytes)
                .and_then(|()| file.set_permissions(Permissions::from_mode(mode)))
                .and_then(|()| Ok(rustix::fs::renameat(parent, &temporary, parent, name)?))
                .inspect_err(|_| _ = rustix::fs::unlinkat(parent, &temporary, AtFlags::empty()))
        };
        let written = match self.in_parent(relative, write) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.make_dirs(relative.parent().unwrap_or(relative))?;
                self.in_parent(relative, write)
            }
            written => written,
        };
        self.explain("write", relative, written)
    }

    /// Makes a folder and its missing parents, with the mode that the umask leaves.
    pub fn make_dirs(&self, relative: impl AsRef<Path>) -> Result<()> {
        let relative = relative.as_ref();
        let make = |_| {
            let mut current = None::<OwnedFd>;
            for name in at::names(relative)? {
                let parent = current.as_ref().unwrap_or(&self.fd);
                match rustix::fs::mkdirat(parent, name, Mode::from_raw_mode(0o777)) {
                    Ok(()) | Err(Errno::EXIST) => current = Some(at::open_folder(parent, name.as_ref())?),
                    Err(error) => return Err(error.into()),
                }
            }
            Ok(())
        };
        self.explain("create", relative, at::open_folder(self, relative).map(drop).or_else(make))
    }

    /// Removes an entry and all below it, read-only folders too, at any depth. An absent one is no error.
    pub fn remove_all(&self, relative: impl AsRef<Path>) -> Result<()> {
        self.found("remove", relative.as_ref(), self.in_parent(relative.as_ref(), remove::all)).map(drop)
    }

    fn in_parent<T>(
        &self,
        relative: &Path,
        act: impl FnOnce(BorrowedFd<'_>, &OsStr) -> io::Result<T>,
    ) -> io::Result<T> {
        match at::names(relative)?.as_slice() {
            [] => Err(io::Error::new(io::ErrorKind::InvalidInput, "the path names no entry")),
            [name] => act(self.as_fd(), name),
            [folders @ .., name] => {
                act(at::open_folder(self, &folders.iter().collect::<PathBuf>())?.as_fd(), name)
            }
        }
    }

    fn found<T>(&self, verb: &str, relative: &Path, result: io::Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            result => self.explain(verb, relative, result).map(Some),
        }
    }

    fn explain<T>(&self, verb: &str, relative: &Path, result: io::Result<T>) -> Result<T> {
        result.or_else(|error| {
            let cause = match Errno::from_io_error(&error) {
                Some(Errno::LOOP) => "it is a symlink or lies behind one".to_owned(),
                Some(Errno::NOTDIR) => "a symlink or a file stands where a folder should".to_owned(),
                _ => error.to_string(),
            };
            Err(cause).at(verb, self.path.join(relative))
        })
    }
}

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}
