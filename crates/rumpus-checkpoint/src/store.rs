//! The store of one project: its folders, its format and its lock.
//!
//! ```text
//! format-1  names the version, and is the lock: shared to read or to checkpoint, exclusive for undo and gc
//! packs/    objects, and the listing of the latest checkpoint
//! live/     a record for each run in progress, locked by its process
//! runs/     a record for each run that changed something, and for each undo and redo
//! ```

use std::ffi::OsString;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use rumpus_error::{Context, Error, Result};
use rumpus_tree::{Folder, at};

use crate::Contents;
use crate::objects::Objects;
use crate::recording::without_checkpoint;
use crate::scan::{self, LatestFile, Request, Taken};

pub(crate) const FORMAT: &str = "format-1";

#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) top: Arc<Folder>,
    pub(crate) packs: Arc<Folder>,
    pub(crate) live: Arc<Folder>,
    pub(crate) runs: Arc<Folder>,
}

/// A locked file. It is unlocked by hand, since a child that is being forked holds its descriptor too.
pub(crate) struct Lock(pub File);

impl Drop for Lock {
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

impl Store {
    /// Opens the store in `dir`, which no box may reach, and makes it if need be. One for each project root.
    pub fn open(dir: &Path) -> Result<Self> {
        let top = Folder::create(dir)?;
        if top.metadata(FORMAT)?.is_none() {
            set_up(&top)?;
        }
        let open = |name| match top.folder(name)? {
            Some(folder) => Ok(Arc::new(folder)),
            None => Folder::create(&dir.join(name)).map(Arc::new).map_err(without_checkpoint),
        };
        Ok(Self { packs: open("packs")?, live: open("live")?, runs: open("runs")?, top: Arc::new(top) })
    }

    /// Opens the saved content, to read the versions in a [`Diff`](crate::Diff) or to write it as a patch.
    pub fn contents(&self) -> Result<Contents> {
        let _lock = self.lock(File::lock_shared)?;
        let objects = self.objects();
        objects.packs()?;
        Ok(Contents(objects))
    }

    /// The objects that are in the store when they are first needed.
    pub(crate) fn objects(&self) -> Objects {
        Objects::new(&self.packs)
    }

    pub(crate) fn lock<E: std::fmt::Display>(&self, how: impl Fn(&File) -> Result<(), E>) -> Result<Lock> {
        // Over NFS, each kind of lock needs the matching kind of access.
        let file = File::options().read(true).write(true).open(self.top.path().join(FORMAT));
        let file = file.at("lock", self.top.path())?;
        how(&file).at("lock", self.top.path())?;
        Ok(Lock(file))
    }

    /// Takes a checkpoint against the latest one, and gives a listing even if that is the earlier one.
    pub(crate) fn take(&self, request: &Request<'_>) -> Result<Taken> {
        let earlier = LatestFile::open(&self.packs).and_then(|file| Some((file.read()?, file)));
        let taken = scan::take(&self.objects(), request, earlier.as_ref().map(|(latest, _)| latest))?;
        Ok(Taken { listing: taken.listing.or(earlier), ..taken })
    }
}

fn set_up(top: &Folder) -> Result<()> {
    let is_other = |name: &OsString| name.as_encoded_bytes().starts_with(b"format-") && name != FORMAT;
    if list(top)?.iter().any(is_other) {
        let message = format!(
            "the checkpoints in {} are in a format that this rumpus does not know",
            top.path().display()
        );
        return Err(
            Error::new(message).hint("run `rumpus upgrade`, or move that folder away to start afresh")
        );
    }
    rustix::fs::fchmod(top, rustix::fs::Mode::RWXU).at("set up", top.path())?;
    match at::create_file(top, FORMAT.as_ref()) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => {
            Err(error).at("set up", top.path()).map_err(without_checkpoint)
        }
        _ => Ok(()),
    }
}

pub(crate) fn list(folder: &Folder) -> Result<Vec<OsString>> {
    let entries = at::open_folder(folder, Path::new("")).and_then(at::list).at("list", folder.path())?;
    Ok(entries.into_iter().map(|(name, _)| name).collect())
}
