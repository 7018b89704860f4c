//! Listing the runs of a project, and showing what one of them did.

use std::fs::File;
use std::path::PathBuf;

use rumpus_error::{Error, Result};
use serde::Serialize;

use crate::node::Id;
use crate::objects::Objects;
use crate::record::{Record, reverted};
use crate::{Action, Diff, LeftOut, State, Store, Totals, left_out, names};

/// A run, an undo or a redo.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    pub id: String,
    pub action: Action,
    pub state: State,
    pub command: Vec<String>,
    /// Seconds since 1970.
    pub started: i64,
    pub ended: Option<i64>,
    /// `None` while it is live.
    pub totals: Option<Totals>,
    /// All its changes have been taken back.
    pub undone: bool,
    /// Its checkpoints cannot be read, so what they left out is unknown.
    pub damaged: bool,
    /// For an undo or a redo, the id of what it took back, if that is still kept.
    pub reverts: Option<String>,
    /// Not covered.
    pub left_out: Vec<LeftOut>,
    /// Not covered.
    #[serde(serialize_with = "names::paths")]
    pub writable_mounts: Vec<PathBuf>,
    /// The ids of others that went on at the same time. Their changes cannot be told from this one's.
    pub overlapping: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunDiff {
    pub run: Run,
    pub totals: Totals,
    pub diff: Diff,
}

impl Store {
    pub fn has_history(&self) -> Result<bool> {
        Ok(!self.records()?.is_empty())
    }

    /// Live runs, runs that changed something, undos and redos: the one that ended last first.
    pub fn history(&self) -> Result<Vec<Run>> {
        let _lock = self.lock(File::lock_shared)?;
        // A crashed run that cannot be closed, as on a full disk, is listed as it is.
        let records = self.closed_records().or_else(|_| self.records())?;
        let (objects, undone) = (self.objects(), reverted(&records));
        let describe = |record: &Record| {
            let undone = undone.contains(&*record.name);
            describe(&objects, &records, record, record.end.map(|end| end.after), undone)
                .unwrap_or_else(|_| Run { damaged: true, ..outline(&records, record, undone) })
        };
        Ok(records.iter().map(describe).collect())
    }

    /// What a run changed, so far if it is live. `run` is an id or the start of one; by default, the run that
    /// `undo` would take. `None` if there is no such default.
    pub fn diff(&self, run: Option<&str>) -> Result<Option<RunDiff>> {
        let _lock = self.lock(File::lock_shared)?;
        let records = self.closed_records()?;
        let Some((record, after)) = self.choose(&records, run)? else { return Ok(None) };
        let diff = self.compare(record.before, after)?;
        let undone = reverted(&records).contains(&*record.name);
        let run = describe(&self.objects(), &records, record, Some(after), undone)?;
        Ok(Some(RunDiff { run, totals: diff.totals(), diff }))
    }

    /// Every record, after giving crashed runs an end.
    pub(crate) fn closed_records(&self) -> Result<Vec<Record>> {
        let mut records = self.records()?;
        if records.iter().any(|record| record.state == State::Crashed && record.end.is_none()) {
            records.retain(|record| record.state == State::Crashed && record.end.is_none());
            records.into_iter().try_for_each(|record| self.close_crashed(record))?;
            return self.records();
        }
        Ok(records)
    }

    /// The record that `run` names, or else the last run that changed anything and is not undone. With it
    /// comes its "after" checkpoint, which for a live run is the present.
    pub(crate) fn choose<'a>(
        &self,
        records: &'a [Record],
        run: Option<&str>,
    ) -> Result<Option<(&'a Record, Id)>> {
        let after = |record: &Record| record.end.map_or_else(|| self.present(record), |end| Ok(end.after));
        if let Some(run) = run {
            let record = named(records, run)?;
            return Ok(Some((record, after(record)?)));
        }
        let undone = reverted(records);
        for record in
            records.iter().filter(|record| record.action == Action::Run && !undone.contains(&*record.name))
        {
            let after = after(record)?;
            let totals = record
                .end
                .map_or_else(|| Ok(self.compare(record.before, after)?.totals()), |end| Ok(end.totals));
            if !totals?.is_empty() {
                return Ok(Some((record, after)));
            }
        }
        Ok(None)
    }
}

fn named<'a>(records: &'a [Record], id: &str) -> Result<&'a Record> {
    let begin: Vec<_> = records.iter().filter(|record| !id.is_empty() && record.id.starts_with(id)).collect();
    let problem = match (begin.iter().find(|record| record.id == id), begin.as_slice()) {
        (Some(record), _) | (None, [record]) => return Ok(record),
        (None, []) => format!("no run `{id}` has changed this project"),
        (None, _) => format!("more than one run begins with `{id}`"),
    };
    Err(Error::new(problem).hint("`rumpus history` lists the runs"))
}

pub(crate) fn describe(
    objects: &Objects,
    records: &[Record],
    record: &Record,
    after: Option<Id>,
    undone: bool,
) -> Result<Run> {
    let [before, after] = [record.before, after.unwrap_or(record.before)].map(|id| objects.decode(id));
    Ok(Run { left_out: left_out::list(objects, &before?, &after?)?, ..outline(records, record, undone) })
}

/// What the records alone tell.
fn outline(records: &[Record], record: &Record, undone: bool) -> Run {
    let seconds = |nanos: i64| nanos / 1_000_000_000;
    let overlaps = |other: &&Record| {
        other.name != record.name && other.started < record.ended() && record.started < other.ended()
    };
    let reverts = |other: &&Record| record.reverts.as_ref().is_some_and(|(name, _)| *name == other.name);
    Run {
        id: record.id.clone(),
        action: record.action,
        state: record.state,
        command: record.command.clone(),
        started: seconds(record.started),
        ended: record.end.map(|end| seconds(end.time)),
        totals: record.end.map(|end| end.totals),
        undone,
        reverts: records.iter().find(reverts).map(|other| other.id.clone()),
        damaged: false,
        left_out: Vec::new(),
        writable_mounts: record.mounts.iter().map(PathBuf::from).collect(),
        overlapping: records.iter().filter(overlaps).map(|other| other.id.clone()).collect(),
    }
}
