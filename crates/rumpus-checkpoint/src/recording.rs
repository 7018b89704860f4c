//! The two checkpoints of a run.
//!
//! A run that changes nothing costs two scans and one small file, makes no sync, and leaves no record.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use rumpus_error::{Context, Error, Result};
use rumpus_tree::{Folder, Kind};
use serde::Serialize;

use crate::checkpoint::{Checkpoint, Places};
use crate::names::{self, as_path};
use crate::node::{Id, Node};
use crate::record::{End, Record, now};
use crate::scan::{self, Latest, LatestFile, Moment, Request, Seen};
use crate::store::Lock;
use crate::{Action, Diff, OnProgress, Reason, RunInfo, State, Store, Totals};

#[derive(Clone, Default)]
pub struct Options {
    /// `checkpoint.exclude`: lines as in a `.gitignore` at the project's root.
    pub exclude: Vec<String>,
    pub progress: Option<OnProgress>,
}

/// A run in progress. If it is dropped, or its process dies, the run counts as crashed and can still be undone.
pub struct Recording {
    store: Store,
    record: Record,
    alive: Lock,
    places: Places,
    progress: Option<OnProgress>,
    listing: OnceLock<Option<Latest>>,
    listing_file: Option<LatestFile>,
    excluded: OnceLock<Vec<(PathBuf, Kind)>>,
    wrote_objects: bool,
}

/// Something in the project at the start of a run.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// Relative to the project.
    pub folder: &'a Path,
    pub name: &'a OsStr,
    pub kind: Kind,
}

impl Entry<'_> {
    pub fn path(&self) -> PathBuf {
        self.folder.join(self.name)
    }
}

/// What a run did, for its report.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub id: String,
    pub totals: Totals,
    pub diff: Diff,
    /// Not covered.
    #[serde(serialize_with = "names::paths")]
    pub writable_mounts: Vec<PathBuf>,
}

pub(crate) fn without_checkpoint(error: Error) -> Error {
    error.hint("if the disk is full, make room: `rumpus gc` removes old checkpoints").hint(
        "to leave large folders out, set `checkpoint.exclude`; to run with no undo, pass `--no-checkpoint`",
    )
}

impl Store {
    /// Takes the "before" checkpoint of a run in `root`. If this fails, the run must not start.
    pub fn begin(&self, root: &Path, options: &Options, run: RunInfo) -> Result<Recording> {
        let places = Places::find(root)?;
        let store = self.top.path().canonicalize().at("open", self.top.path())?;
        let recording = if places.tops().any(|top| store.starts_with(top)) {
            Err("they would lie in the project").at("keep checkpoints in", store)
        } else {
            self.start(places, options, run)
        };
        recording.map_err(without_checkpoint)
    }

    fn start(&self, places: Places, options: &Options, run: RunInfo) -> Result<Recording> {
        let _lock = self.lock(File::lock_shared)?;
        let open = self.open_records()?;
        for crashed in open.iter().filter(|record| record.state == State::Crashed) {
            // One that cannot be closed stays open, and is no reason to refuse this run.
            _ = self.close_crashed(crashed.clone());
        }
        let moment = if open.is_empty() { Moment::Quiet } else { Moment::Busy };
        let (exclude, progress) = (&options.exclude, options.progress.as_ref());
        let started = now();
        let taken = self.take(&Request { places: &places, exclude, moment, progress })?;
        let record = Record {
            id: run.id,
            command: run.command,
            mounts: run.writable_mounts.into_iter().map(PathBuf::into_os_string).collect(),
            exclude: exclude.clone(),
            ..Record::new(Action::Run, State::Live, started, taken.id)
        };
        let (listing, listing_file) = taken.listing.unzip();
        Ok(Recording {
            store: self.clone(),
            alive: record.write(&self.live, false)?,
            record,
            places,
            progress: options.progress.clone(),
            listing: listing.into(),
            listing_file,
            excluded: OnceLock::new(),
            wrote_objects: taken.wrote_objects,
        })
    }

    /// Takes the present as the end of a crashed run.
    pub(crate) fn close_crashed(&self, record: Record) -> Result<()> {
        let after = self.present(&record)?;
        self.close(record, after).map(drop)
    }

    /// A checkpoint of the present, with the places and exclusions of `record`.
    pub(crate) fn present(&self, record: &Record) -> Result<Id> {
        let Checkpoint { places, .. } = self.objects().decode(record.before)?;
        let moment = Moment::Busy;
        Ok(self.take(&Request { places: &places, exclude: &record.exclude, moment, progress: None })?.id)
    }

    /// Files the record of a run that has ended, unless it has nothing to tell.
    fn close(&self, mut record: Record, after: Id) -> Result<Diff> {
        let time = now();
        let diff = if after == record.before { Diff::default() } else { self.compare(record.before, after)? };
        if diff.is_empty() && diff.left_out.is_empty() {
            self.runs.remove_all(&record.name)?;
        } else {
            record.end = Some(End { time, after, totals: diff.totals() });
            record.write(&self.runs, false)?;
        }
        self.live.remove_all(&record.name)?;
        Ok(diff)
    }
}

impl Recording {
    /// Every entry of the project, in no order: sockets and what is left out too, and all that lies in excluded
    /// folders. Only the insides of folders that a build recreates, or that cannot be read, are missing.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let view = self.listing().and_then(Latest::view);
        let folders: Vec<_> = view.iter().flat_map(|view| view.folders[0].values().copied()).collect();
        let excluded =
            self.excluded.get_or_init(|| self.list_excluded(&folders)).iter().map(|(path, kind)| Entry {
                folder: path.parent().unwrap_or(path),
                name: path.file_name().unwrap_or_default(),
                kind: *kind,
            });
        let listed = folders.into_iter().flat_map(|seen| {
            let folder = as_path(seen.path);
            let items = seen.items().into_iter();
            items.map(move |item| Entry {
                folder,
                name: as_path(item.name).as_os_str(),
                kind: item.what.kind(),
            })
        });
        listed.chain(excluded)
    }

    /// Call once the box has run for a moment, off the launch path. It frees the listing's memory, and syncs
    /// the run's record, which the file system otherwise does within seconds.
    pub fn settle(&mut self) -> Result<()> {
        (self.listing, self.excluded) = Default::default();
        let synced = self.alive.0.sync_data().and_then(|()| Ok(rustix::fs::fsync(&*self.store.live)?));
        synced.at("write to", self.store.live.path())
    }

    /// Takes the "after" checkpoint. If this fails, the run counts as crashed.
    pub fn finish(self) -> Result<Summary> {
        let lock = self.store.lock(File::lock_shared)?;
        let (exclude, progress) = (&self.record.exclude, self.progress.as_ref());
        let request = Request { places: &self.places, exclude, moment: Moment::After, progress };
        let keep_going = |error: Error| error.hint("the run can still be undone, once this is put right");
        let taken = scan::take(&self.store.objects(), &request, self.listing()).map_err(keep_going)?;
        drop((self.listing, taken.listing));
        let Record { id, mounts, .. } = self.record.clone();
        let diff = self
            .store
            .close(Record { state: State::Finished, ..self.record }, taken.id)
            .map_err(keep_going)?;
        drop(lock);
        if self.wrote_objects || taken.wrote_objects {
            self.store.tidy();
        }
        let writable_mounts = mounts.into_iter().map(PathBuf::from).collect();
        Ok(Summary { id, totals: diff.totals(), diff, writable_mounts })
    }

    fn listing(&self) -> Option<&Latest> {
        self.listing.get_or_init(|| self.listing_file.as_ref()?.read()).as_ref()
    }

    fn list_excluded(&self, folders: &[Seen<'_>]) -> Vec<(PathBuf, Kind)> {
        let found = Mutex::new(Vec::new());
        for seen in folders {
            if let Node::LeftOut { reason: Reason::Excluded, .. } = seen.mark.node
                && let Ok(Some(folder)) = Folder::open_real(&self.places.root().join(as_path(seen.path)))
            {
                rumpus_tree::walk(&folder, |listing| {
                    let inside = as_path(seen.path).join(&listing.path);
                    let entries = listing.entries.iter().map(|(name, kind)| (inside.join(name), *kind));
                    found.lock().unwrap_or_else(PoisonError::into_inner).extend(entries);
                });
            }
        }
        found.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
