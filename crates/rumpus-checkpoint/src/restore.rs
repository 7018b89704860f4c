//! Makes the disk go from one checkpoint to another.
//!
//! An entry is replaced or removed only after its content has been read and found to be the saved one. Each
//! step works in an open folder and ends in a rename, so no symlink or hard link is written through, and no
//! file is ever half there. Running the same steps again is safe, which is how an interrupted undo finishes.

mod leaf;
mod unsynced;

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rumpus_error::{Context, Result};
use rumpus_tree::{Folder, Kind, Metadata, at};
use rustix::fs::{AtFlags, Mode};
use rustix::io::Errno;
use serde::Serialize;

use self::unsynced::Unsynced;
use crate::checkpoint::{Checkpoint, Places};
use crate::names::{self, as_path};
use crate::node::{Node, Slot, align};
use crate::objects::Objects;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    /// The id of this undo or redo in the history.
    pub id: String,
    /// What stays as it was, such as a file that was saved again meanwhile. If this is empty, all went as planned.
    pub not_reverted: Vec<Remark>,
    /// The new names of things that were in the way, and could not be removed because they are not covered.
    #[serde(serialize_with = "names::paths")]
    pub set_aside: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Remark {
    #[serde(serialize_with = "names::path")]
    pub path: PathBuf,
    pub message: String,
}

/// Fails only where going on is pointless, as on a full disk. All is durable when it returns.
pub(crate) fn restore(
    objects: &Objects,
    from: &Checkpoint,
    to: &Checkpoint,
    id: &str,
    resuming: bool,
) -> Result<Outcome> {
    let outcome = Outcome { id: id.to_owned(), ..Outcome::default() };
    let temporary = format!(".rumpus-undo-{id}");
    let (places, unsynced) = (&from.places, Unsynced::new(resuming));
    let mut restorer =
        Restorer { objects, places, temporary, resuming, outcome, unsynced, buffer: Vec::new() };
    for (side, path) in
        from.places.tops().enumerate().filter(|(side, _)| !from.tops[*side].same(to.tops[*side]))
    {
        let (above, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or(".".as_ref()));
        let (parent, name) = match Folder::open_real(above) {
            Ok(Some(parent)) => (parent, name),
            Ok(None) => (Folder::create(above)?, name),
            // The folder above may be closed to us.
            Err(error) => (Folder::open_real(path)?.ok_or(error)?, ".".as_ref()),
        };
        restorer.entry(Spot { parent: parent.as_fd(), name, path }, from.tops[side], to.tops[side])?;
        let top = at::open_folder(&parent, Path::new(name));
        let unsynced = std::mem::replace(&mut restorer.unsynced, Unsynced::new(resuming));
        unsynced.sync(top.as_ref().map_or(parent.as_fd(), AsFd::as_fd)).at("write to", path)?;
    }
    Ok(restorer.outcome)
}

/// An entry of an open folder.
#[derive(Clone, Copy)]
struct Spot<'a> {
    parent: BorrowedFd<'a>,
    name: &'a OsStr,
    path: &'a Path,
}

impl Spot<'_> {
    fn look(self) -> io::Result<Option<Metadata>> {
        match at::metadata(self.parent, self.name) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }
}

struct Restorer<'a> {
    objects: &'a Objects,
    places: &'a Places,
    /// The name of a file while it is being written. It is known, so that one left by a kill can be removed.
    temporary: String,
    resuming: bool,
    outcome: Outcome,
    unsynced: Unsynced,
    buffer: Vec<u8>,
}

fn changed_meanwhile() -> io::Error {
    io::Error::other("it has changed meanwhile")
}

fn from_store(error: rumpus_error::Error) -> io::Error {
    io::Error::other(error.message)
}

impl Restorer<'_> {
    /// A failure that concerns only this entry is noted, and the rest goes on.
    fn entry(&mut self, spot: Spot<'_>, old: Option<Node>, new: Option<Node>) -> Result<()> {
        if old.same(new) || new.is_left_out() || old.is_left_out() && new.is_none() {
            return Ok(());
        }
        match self.replace(spot, old, new)? {
            Err(error) if !is_fatal(&error) => {
                let path = self.places.show(spot.path);
                let message = rumpus_error::Error::at("restore", &path, error).message;
                self.outcome.not_reverted.push(Remark { path, message });
                Ok(())
            }
            done => done.at("restore", spot.path),
        }
    }

    /// The outer error is a fatal one from further down; the inner one is this entry's own.
    fn replace(&mut self, spot: Spot<'_>, old: Option<Node>, new: Option<Node>) -> Result<io::Result<()>> {
        let is_folder = spot.look().is_ok_and(|found| found.is_some_and(|found| found.kind == Kind::Folder));
        let descends = new.is_folder() || old.is_folder() && is_folder;
        if !descends {
            return Ok(self.leaf(spot, old, new));
        }
        let (folder, found) = match self.enter(spot, old, is_folder) {
            Ok(entered) => entered,
            Err(error) => return Ok(Err(error)),
        };
        let trees = self.objects.trees([old, new])?;
        let mut rows: Vec<_> = align(&trees).into_iter().filter(|(_, [old, new])| !old.same(*new)).collect();
        // Removals come first: they free room, and names that differ only in case may be one name.
        rows.sort_by_key(|(_, [_, new])| new.is_some());
        for (name, [old, new]) in rows {
            let name = as_path(name).as_os_str();
            self.entry(Spot { parent: folder.as_fd(), name, path: &spot.path.join(name) }, old, new)?;
        }
        Ok(match new {
            Some(Node::Folder { access, .. }) => {
                leaf::set_access(&folder, access, !old.is_folder()).map(|()| self.unsynced.add(folder))
            }
            _ => self.remove_folder(spot, &folder, found.mode, new),
        })
    }

    /// Opens a folder with the right to change it, first making it if something else is there.
    fn enter(&mut self, spot: Spot<'_>, old: Option<Node>, exists: bool) -> io::Result<(OwnedFd, Metadata)> {
        if !exists {
            self.leaf(spot, old, None)?;
            rustix::fs::mkdirat(spot.parent, spot.name, Mode::RWXU)?;
        }
        let found = at::metadata(spot.parent, spot.name)?;
        if found.mode & 0o700 != 0o700 {
            // If this is refused, the step that needs it says so.
            _ = at::set_mode(spot.parent, spot.name, found.mode | 0o700);
        }
        let folder = at::open_folder(spot.parent, Path::new(spot.name))?;
        if self.resuming {
            _ = rustix::fs::unlinkat(&folder, &self.temporary, AtFlags::empty());
        }
        Ok((folder, found))
    }

    /// Removes a folder whose saved entries are gone, and puts `new` in its place.
    fn remove_folder(
        &mut self,
        spot: Spot<'_>,
        folder: &OwnedFd,
        mode: u32,
        new: Option<Node>,
    ) -> io::Result<()> {
        let rest = at::list(folder)?;
        if rest.iter().all(|(_, kind)| matches!(kind, Kind::Socket | Kind::Fifo)) {
            rest.iter().try_for_each(|(name, _)| rustix::fs::unlinkat(folder, name, AtFlags::empty()))?;
            rustix::fs::unlinkat(spot.parent, spot.name, AtFlags::REMOVEDIR)?;
        } else {
            rustix::fs::fchmod(folder, Mode::from_raw_mode(mode as _))?;
            if new.is_none() {
                return Ok(());
            }
            self.set_aside(spot)?;
        }
        self.leaf(spot, None, new)
    }

    fn set_aside(&mut self, spot: Spot<'_>) -> io::Result<()> {
        let name = format!("set-aside-{}-{}", self.outcome.id, self.outcome.set_aside.len() + 1);
        let path = spot.path.with_file_name(&name);
        if (Spot { name: name.as_ref(), ..spot }).look()?.is_some() {
            return Err(Errno::EXIST.into());
        }
        rustix::fs::renameat(spot.parent, spot.name, spot.parent, &name)?;
        self.outcome.set_aside.push(self.places.show(&path));
        Ok(())
    }
}

fn is_fatal(error: &io::Error) -> bool {
    let fatal =
        [Errno::NOSPC, Errno::DQUOT, Errno::FBIG, Errno::IO, Errno::NOMEM, Errno::MFILE, Errno::NFILE];
    Errno::from_io_error(error).is_some_and(|errno| fatal.contains(&errno))
}
