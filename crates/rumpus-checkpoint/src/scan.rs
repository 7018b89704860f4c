//! Takes a checkpoint: one `stat` for each file, and a read only of those that may have changed.
//!
//! The project may be changing meanwhile. Each file is then saved as it was read, and read again next time.

mod fold;
mod latest;
mod rules;
mod save;
mod visit;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rumpus_error::Result;
use rumpus_tree::{Folder, Ignores, Patterns, at};

pub(crate) use self::latest::{Latest, LatestFile, NAME as LATEST, View};
pub use self::rules::LARGEST_IGNORED;
pub(crate) use self::rules::Moment;
use self::rules::Rules;
use self::save::Saver;
pub(crate) use self::save::open_unlocking;
pub use self::save::{OnProgress, Progress};
use self::visit::{Job, Visitor, Worker};
use crate::checkpoint::Places;
use crate::node::Id;
use crate::objects::{Objects, Writer};

pub(crate) struct Request<'a> {
    pub places: &'a Places,
    pub exclude: &'a [String],
    pub moment: Moment,
    pub progress: Option<&'a OnProgress>,
}

pub(crate) struct Taken {
    pub id: Id,

    /// `None` if the earlier listing still serves.
    pub listing: Option<(Latest, LatestFile)>,
    pub wrote_objects: bool,
}

/// When this returns, the checkpoint is durable and is the latest. `earlier` must be safe from `gc` meanwhile.
pub(crate) fn take(objects: &Objects, request: &Request<'_>, earlier: Option<&Latest>) -> Result<Taken> {
    let view = earlier.and_then(Latest::view);
    let writer = Writer::new(objects);
    let saver = Saver::new(&writer, request.progress);
    let exclude = Patterns::parse(request.exclude.join("\n").as_bytes());
    let mut workers = Vec::new();
    for (side, path) in request.places.tops().enumerate() {
        let locks = Locks::default();
        let Some((top, mode)) = locks.open_top(path, request.moment)? else { continue };
        let ignores = Ignores::new(&top);
        let rules = Rules::new(request, side, &exclude, &ignores, view.as_ref());
        let visitor = Visitor::new(&top, side, &rules, &saver, &locks, view.as_ref())?;
        workers.extend(rumpus_tree::spread(Job::top(mode), |worker: &mut Worker<'_>, job, below| {
            visitor.visit(worker, job, below)
        }));
        if let Some(error) = workers.iter_mut().find_map(|worker| worker.error.take()) {
            return Err(error);
        }
    }

    let count: usize = workers.iter().map(|worker| worker.visited.len()).sum();
    let stale: u64 = workers.iter().map(|worker| worker.stale).sum();
    let same = view.as_ref().filter(|view| {
        view.checkpoint.places == *request.places
            && view.all().count() == count
            && workers.iter().all(|worker| worker.visited.iter().all(|visited| !visited.changed))
    });
    // Reading a little again each time is cheaper than writing a large listing anew.
    if let Some(view) = same.filter(|_| stale <= earlier.map_or(0, Latest::size) / 8) {
        return Ok(Taken { id: view.id, listing: None, wrote_objects: false });
    }
    let visited = workers.into_iter().flat_map(|worker| worker.visited).collect();
    let (id, latest) = fold::fold(&writer, request.places, visited, view.as_ref())?;
    let wrote_objects = writer.commit()?;
    let listing = match latest.save(&objects.folder) {
        // Fresher stamps are not worth failing for on a full disk.
        Err(_) if same.is_some() => None,
        file => Some((latest, file?)),
    };
    Ok(Taken { id, listing, wrote_objects })
}

/// Folders that a box closed to their owner. They are opened for the scan, and closed again on drop.
#[derive(Default)]
struct Locks(Mutex<Vec<(PathBuf, u32)>>);

impl Locks {
    /// Opens the project or its common folder, and gives its mode if that had to be widened.
    fn open_top(&self, path: &Path, moment: Moment) -> Result<Option<(Folder, Option<u32>)>> {
        let mut mode = None;
        if moment != Moment::Quiet && rustix::fs::access(path.join("."), rustix::fs::Access::READ_OK).is_err()
        {
            mode = self.unlock(path);
        }
        Ok(Folder::open_real(path)?.map(|top| (top, mode)))
    }

    /// Lets the owner read a folder, and gives the mode that it had.
    fn unlock(&self, path: &Path) -> Option<u32> {
        let (parent, name) = (Folder::open_real(path.parent()?).ok()??, path.file_name()?);
        let found = at::metadata(&parent, name).ok().filter(|found| found.mode & 0o500 != 0o500)?;
        at::set_mode(&parent, name, found.mode | 0o500).ok()?;
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((path.to_owned(), found.mode));
        Some(found.mode)
    }
}

impl Drop for Locks {
    fn drop(&mut self) {
        for (path, mode) in self.0.get_mut().unwrap_or_else(PoisonError::into_inner).iter().rev() {
            if let (Some(Ok(Some(parent))), Some(name)) =
                (path.parent().map(Folder::open_real), path.file_name())
            {
                // Failing leaves the folder readable to its owner, which loses nothing.
                _ = at::set_mode(parent, name, *mode);
            }
        }
    }
}
