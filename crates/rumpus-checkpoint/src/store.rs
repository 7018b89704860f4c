//! The store of one project: its folders, its format and its lock.
//!
//! ```text
//! format   the version, and the lock: shared to read or to take a checkpoint, exclusive for undo and gc
//! packs/   objects, and the listing of the latest checkpoint
//! live/    a record for each run in progress, locked by its process
//! runs/    a record for each run that changed something, and for each undo and redo
//! ```

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use rumpus_error::{Context, Error, Result};
use rumpus_tree::{Folder, at};

use crate::Contents;
use crate::objects::Objects;
use crate::scan::{self, Latest, LatestFile, Request, Taken};

const FORMAT: &str = "rumpus checkpoints 1\n";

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
        let (file, _) = match top.file("format")? {
            Some(found) => found,
            None => set_up(&top)?,
        };
        let mut format = Vec::new();
        file.take(100).read_to_end(&mut format).at("read", dir.join("format"))?;
        if format != FORMAT.as_bytes() {
            let message = format!(
                "the checkpoints in {} are in a format that this rumpus does not know",
                dir.display()
            );
            return Err(
                Error::new(message).hint("run `rumpus upgrade`, or move that folder away to start afresh")
            );
        }
        let open = |name| match top.folder(name)? {
            Some(folder) => Ok(Arc::new(folder)),
            None => Folder::create(&dir.join(name)).map(Arc::new),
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
        let file = File::options().read(true).write(true).open(self.top.path().join("format"));
        let file = file.at("lock", self.top.path())?;
        how(&file).at("lock", self.top.path())?;
        Ok(Lock(file))
    }

    /// Takes a checkpoint against the latest one, which it replaces. Gives its listing too.
    pub(crate) fn take(&self, request: &Request<'_>) -> Result<(Taken, Option<(Latest, LatestFile)>)> {
        let earlier = LatestFile::open(&self.packs).and_then(|file| Some((file.read()?, file)));
        let mut taken = scan::take(&self.objects(), request, earlier.as_ref().map(|(latest, _)| latest))?;
        let listing = match taken.latest.take() {
            Some(latest) => Some(latest.save(&self.packs).map(|file| (latest, file))?),
            None => earlier,
        };
        Ok((taken, listing))
    }
}

fn set_up(top: &Folder) -> Result<(File, rumpus_tree::Metadata)> {
    let temporary = at::temporary_name();
    let write = || {
        rustix::fs::fchmod(top, rustix::fs::Mode::RWXU)?;
        for name in ["packs", "live", "runs"] {
            _ = rustix::fs::mkdirat(top, name, rustix::fs::Mode::RWXU);
        }
        let mut file = at::create_file(top, temporary.as_ref())?;
        file.write_all(FORMAT.as_bytes())?;
        file.sync_all()?;
        // A link, unlike a rename, cannot replace the file that another process has just made and locked.
        match rustix::fs::linkat(top, &temporary, top, "format", rustix::fs::AtFlags::empty()) {
            Ok(()) | Err(rustix::io::Errno::EXIST) => at::open_file(top, Path::new("format")),
            Err(error) => Err(error.into()),
        }
    };
    let written = write();
    top.remove_all(&temporary)?;
    written.at("set up", top.path()).map_err(crate::recording::without_checkpoint)
}

pub(crate) fn list(folder: &Folder) -> Result<Vec<OsString>> {
    let entries = at::open_folder(folder, Path::new("")).and_then(at::list).at("list", folder.path())?;
    Ok(entries.into_iter().map(|(name, _)| name).collect())
}
