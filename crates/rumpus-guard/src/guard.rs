//! The guard of one run, from its baseline to its last sweep.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rumpus_error::{Error, Result};

use crate::baseline::{Baseline, Scope};
use crate::disk::Disk;
use crate::kept::{Finding, Kept};
use crate::record::{Event, Record, Records};
use crate::review::Concern;
use crate::search;
use crate::sweep::{Cover, Moment, Seen, Sweep};

/// What a box has planted behind its first plant comes to light one sweep later.
const MOST_PASSES: usize = 8;
/// A crashed run's project may lie on a disk that is not mounted today.
const AWAIT_PROJECT_NANOS: i64 = 30 * 86_400 * 1_000_000_000;

/// What the user must be told.
#[derive(Debug, Default)]
pub struct Report {
    pub taken: Vec<Finding>,
    /// Changed files that the host runs, by absolute paths.
    pub concerns: Vec<Concern>,
    /// What may still be planted.
    pub problems: Vec<Error>,
}

/// Dropping it without [`Guard::close`] counts as a crash, and leaves the last sweep to the next start.
#[derive(Clone)]
pub struct Guard(Arc<Mutex<State>>);

pub(crate) struct State {
    records: Records,
    pub record: Record,
    /// Set once the box is empty.
    pub last: Option<Report>,
}

pub struct Started {
    pub guard: Guard,
    /// A folder comes before what it holds.
    pub covers: BTreeMap<PathBuf, Cover>,
    /// What crashed runs had left.
    pub report: Report,
}

impl Guard {
    /// Call before the box starts. `state` is the guard's own folder, for all projects. `nested` are the `.git`
    /// entries in the project, relative to it.
    pub fn start(state: &Path, run_id: &str, scope: &Scope, nested: &[PathBuf]) -> Result<Started> {
        let (records, frame) = (Records::open(state)?, frame(scope, nested));
        let lock = records.lock()?;
        let (mut others, mut report) = clear_up(&records)?;
        let seen = Sweep::run(Moment::Start, false, &frame, &mut others, state)?;
        report.taken.extend(seen.taken);
        report.problems.extend(seen.problems);
        let record = records.create(run_id, seen.learned)?;
        drop(lock);
        let guard = Self(Arc::new(Mutex::new(State { records, record, last: None })));
        Ok(Started { guard, covers: seen.covers, report })
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Call once no process of the box is left. With `searches` it also walks the project, for new repositories
    /// that no index names. Says whether it took anything out.
    pub fn sweep(&self, searches: bool) -> bool {
        let state = &mut *self.state();
        if state.last.is_none() {
            state.empty();
        }
        let last = settle(&state.records, &mut state.record, searches);
        !state.last.insert(last).taken.is_empty()
    }

    /// For a run whose box never started.
    pub fn abandon(self) {
        let state = self.state();
        state.empty();
        state.records.remove(&state.record.name);
    }

    /// Call after [`Guard::sweep`].
    pub fn close(self) -> Report {
        let state = &mut *self.state();
        conclude(&state.records, &mut state.record, state.last.replace(Report::default()).unwrap_or_default())
    }
}

fn frame(scope: &Scope, nested: &[PathBuf]) -> Baseline {
    let mounted = search::mounted_repositories(&scope.root, &scope.writable);
    let gits = nested.iter().map(|git| scope.root.join(git)).chain(mounted);
    Baseline { nested: gits.map(Into::into).collect(), ..Baseline::new(scope) }
}

/// The covers that [`Guard::start`] would ask for, but for hooks folders that it would make. Writes nothing.
pub fn covers(state: &Path, scope: &Scope, nested: &[PathBuf]) -> Result<BTreeMap<PathBuf, Cover>> {
    Ok(Sweep::preview(&frame(scope, nested), state)?.covers)
}

impl State {
    fn empty(&self) {
        _ = self.record.append(&Event::Emptied);
        if !self.record.baseline.made.is_empty() {
            let _lock = self.records.lock();
            tidy(&self.records, &self.record.baseline);
        }
    }

    pub(crate) fn sweep_live(&mut self) -> Result<Seen> {
        sweep_once(&self.records, &mut self.record, Moment::Live, false)
    }
}

fn sweep_once(records: &Records, record: &mut Record, moment: Moment, searches: bool) -> Result<Seen> {
    let frame = record.baseline.clone();
    let seen = Sweep::run(moment, searches, &frame, std::slice::from_mut(record), &records.state)?;
    for finding in &seen.taken {
        if record.append(&Event::Taken(finding.name.clone())).is_err() {
            record.taken.push(finding.name.clone());
        }
    }
    Ok(seen)
}

/// Sweeps until nothing more turns up.
fn settle(records: &Records, record: &mut Record, searches: bool) -> Report {
    let mut report = Report::default();
    for _ in 0..MOST_PASSES {
        let seen = match sweep_once(records, record, Moment::End, searches) {
            Ok(seen) => seen,
            Err(error) => return Report { problems: vec![error], ..report },
        };
        report.taken.extend(seen.taken);
        report.concerns = seen.concerns;
        for problem in seen.problems {
            if !report.problems.contains(&problem) {
                report.problems.push(problem);
            }
        }
        if !seen.unsettled {
            return report;
        }
    }
    report
        .problems
        .push(Error::new("the guard could not clear git's files").hint("it tries again at the next start"));
    report
}

/// Removes the hooks folders that were made to be covered, unless another box still has a cover there.
fn tidy(records: &Records, baseline: &Baseline) {
    let Ok(disk) = Disk::new(baseline.writable()) else { return };
    for made in &baseline.made {
        if !records.live_boxes().iter().any(|other| other.made.contains(made)) {
            disk.remove_if_empty(Path::new(made));
        }
    }
}

/// A record stays for as long as its sweep fails.
fn conclude(records: &Records, record: &mut Record, last: Report) -> Report {
    record.refresh();
    if last.problems.is_empty() {
        records.remove(&record.name);
    }
    let (kept, mut named) = (Kept::new(&records.state), BTreeSet::new());
    let taken = record.taken.iter().filter(|name| named.insert(*name)).filter_map(|name| kept.get(name));
    Report { taken: taken.filter(|finding| !finding.restored).collect(), ..last }
}

/// Gives crashed runs their last sweep, and returns the records that are left. Call under the lock.
fn clear_up(records: &Records) -> Result<(Vec<Record>, Report)> {
    let (all, problems) = records.all()?;
    let (mut left, mut report) = (Vec::new(), Report { problems, ..Report::default() });
    for mut record in all {
        let is_awaited = |baseline: &Baseline| {
            Baseline::new(&Scope::default()).since - baseline.since < AWAIT_PROJECT_NANOS
                && !Path::new(&baseline.root).exists()
        };
        if record.crashed && !is_awaited(&record.baseline) {
            let last = settle(records, &mut record, true);
            tidy(records, &record.baseline);
            let Report { taken, concerns, problems } = conclude(records, &mut record, last);
            report.concerns.extend(concerns);
            report
                .concerns
                .extend(search::concerns_since(Path::new(&record.baseline.root), record.baseline.since));
            report.taken.extend(taken);
            if problems.is_empty() {
                continue;
            }
            report.problems.extend(problems);
        }
        left.push(record);
    }
    Ok((left, report))
}

/// Gives crashed runs their last sweep.
pub fn recover(state: &Path) -> Result<Report> {
    let records = Records::open(state)?;
    let _lock = records.lock()?;
    Ok(clear_up(&records)?.1)
}

/// Call before a checkpoint is written back. What was taken out once and is there now, the user has made anew,
/// so [`sweep`] must leave it.
pub fn adopt(state: &Path, scope: &Scope) -> Result<Report> {
    let (records, kept) = (Records::open(state)?, Kept::new(state));
    let _lock = records.lock()?;
    let (mut others, mut report) = clear_up(&records)?;
    let mut findings = kept.list(&scope.root, &scope.writable)?;
    findings.retain(|finding| !finding.restored);
    if !findings.is_empty() {
        let seen = Sweep::run(Moment::Start, true, &Baseline::new(scope), &mut others, state)?;
        tidy(&records, &seen.learned);
        let is_there = |finding: &Finding| {
            finding.facts.iter().any(|fact| seen.learned.facts.contains(&(finding.path.clone(), *fact)))
        };
        for finding in findings.into_iter().filter(is_there) {
            kept.keep(&Finding { restored: true, ..finding })?;
        }
        report.taken.extend(seen.taken);
        report.problems.extend(seen.problems);
    }
    Ok(report)
}

/// For commands that start no box. It clears up after crashed runs, and takes out again what was taken out
/// before and has come back, as from a checkpoint. All else stays.
pub fn sweep(state: &Path, scope: &Scope) -> Result<Report> {
    let mut report = recover(state)?;
    if Kept::new(state).list(&scope.root, &scope.writable)?.iter().any(|finding| !finding.restored) {
        let seen = Sweep::run(Moment::Again, true, &Baseline::new(scope), &mut [], state)?;
        report.taken.extend(seen.taken);
        report.problems.extend(seen.problems);
    }
    Ok(report)
}
