//! The two checkpoints of a run.
//!
//! A run that changes nothing costs two scans and one small file, makes no sync, and leaves no record.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rumpus_error::{Context, Error, Result};
use serde::Serialize;

use crate::checkpoint::{Checkpoint, Places};
use crate::node::Id;
use crate::record::{End, Record, now};
use crate::scan::{self, Latest, LatestFile, Moment, Request};
use crate::store::Lock;
use crate::{Action, Diff, Listings, OnProgress, RunInfo, State, Store, Totals};

#[derive(Clone, Default)]
pub struct Options {
    /// `checkpoint.exclude`: lines as in a `.gitignore` at the project's root.
    pub exclude: Vec<String>,
    /// Real paths that the box cannot reach even if the project holds them, such as rumpus's own state.
    pub out_of_reach: Vec<PathBuf>,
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
    wrote_objects: bool,
}

/// What a run did, for its report.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub id: String,
    pub totals: Totals,
    pub diff: Diff,
    /// Another run is still open, so `undo` would by default take that one.
    pub others_open: bool,
}

/// Adds the ways out to an error that keeps a run from starting.
pub fn without_checkpoint(error: Error) -> Error {
    error.hint("if the disk is full, make room: `rumpus gc` removes old checkpoints").hint(
        "to leave large folders out, set `checkpoint.exclude`; to run with no undo, pass `--no-checkpoint`",
    )
}

impl Store {
    /// Takes the "before" checkpoint of a run in `root`. If this fails, the run must not start.
    pub fn begin(&self, root: &Path, options: &Options, run: RunInfo) -> Result<Recording> {
        let places = Places::find(root, &options.out_of_reach)?;
        let store = self.top.path().canonicalize().at("open", self.top.path())?;
        let recording = if places.covers(&store) {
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
    pub fn listings(&self) -> Listings<'_> {
        Listings(self.listing().and_then(Latest::view))
    }

    /// Forgets a run whose box never started.
    pub fn abandon(self) {
        // If this fails, the run counts as crashed, which loses nothing.
        _ = self.store.live.remove_all(&self.record.name);
    }

    /// Call once the box has run for a moment, off the launch path. It frees the listing's memory, and syncs
    /// the run's record, which the file system otherwise does within seconds.
    pub fn settle(&mut self) -> Result<()> {
        self.listing = OnceLock::new();
        let synced = self.alive.0.sync_data().and_then(|()| Ok(rustix::fs::fsync(&*self.store.live)?));
        synced.at("write to", self.store.live.path())
    }

    /// Takes the "after" checkpoint. If this fails, the run counts as crashed.
    pub fn finish(self) -> Result<Summary> {
        self.finish_with(|| false)
    }

    /// If the run changed anything, `amend` is called. It says whether it has changed the project too, which
    /// then counts as the run's work.
    pub fn finish_with(self, amend: impl FnOnce() -> bool) -> Result<Summary> {
        let lock = self.store.lock(File::lock_shared)?;
        let (exclude, progress) = (&self.record.exclude, self.progress.as_ref());
        let request = Request { places: &self.places, exclude, moment: Moment::After, progress };
        let keep_going = |error: Error| error.hint("the run can still be undone, once this is put right");
        let take = || scan::take(&self.store.objects(), &request, self.listing()).map_err(keep_going);
        let mut taken = take()?;
        if taken.id != self.record.before && amend() {
            let wrote_objects = taken.wrote_objects;
            taken = take()?;
            taken.wrote_objects |= wrote_objects;
        }
        drop((self.listing, taken.listing));
        let id = self.record.id.clone();
        let diff = self
            .store
            .close(Record { state: State::Finished, ..self.record }, taken.id)
            .map_err(keep_going)?;
        drop(lock);
        if self.wrote_objects || taken.wrote_objects {
            self.store.tidy();
        }
        let others_open = !diff.is_empty() && self.store.open_records().is_ok_and(|open| !open.is_empty());
        Ok(Summary { id, totals: diff.totals(), diff, others_open })
    }

    fn listing(&self) -> Option<&Latest> {
        self.listing.get_or_init(|| self.listing_file.as_ref()?.read()).as_ref()
    }
}
