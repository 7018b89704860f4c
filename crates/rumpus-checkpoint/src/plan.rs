//! What an undo or a redo would do. Planning checkpoints the present, and changes nothing in the project.

use std::fs::File;
use std::path::{Component, Path, PathBuf};

use rumpus_error::{Error, Result};
use serde::Serialize;

use crate::checkpoint::{Checkpoint, Places};
use crate::history::describe;
use crate::merge::{Merger, Times};
use crate::names::as_bytes;
use crate::node::{Id, Slot};
use crate::objects::{Objects, encode};
use crate::record::{Record, reverted};
use crate::{Action, Conflict, Diff, LeftOut, RefChange, Run, State, Store, Totals, diff};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanKind {
    Undo,
    Redo,
    /// An undo or a redo was interrupted, and must be finished before anything else is taken back.
    Finish,
}

#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    pub kind: PlanKind,
    /// What is taken back, or finished. It names what is not covered, and the runs that overlapped it.
    pub run: Run,
    /// From the present to what the project will hold. Lines are not counted.
    pub diff: Diff,
    pub totals: Totals,
    /// Nothing on the disk will change. An empty `diff` does not say so: git's objects come back unlisted.
    pub is_idle: bool,
    /// Unless the plan is forced, one conflict is enough for it to be refused. Forced, these are overwritten.
    pub conflicts: Vec<Conflict>,
    pub forced: bool,
    /// What the run changed, but checkpoints leave out now. It stays as it is.
    pub untouchable: Vec<LeftOut>,
    /// Branches of other worktrees that moved during the run. They stay where they are.
    pub other_worktrees: Vec<RefChange>,
    /// The ids of the live runs, whose boxes may go on changing the project.
    pub live: Vec<String>,
    #[serde(skip)]
    pub(crate) name: String,
    #[serde(skip)]
    pub(crate) paths: Vec<PathBuf>,
}

impl Plan {
    pub fn is_blocked(&self) -> bool {
        !self.forced && !self.conflicts.is_empty()
    }
}

/// A plan, with what it takes to carry it out.
pub(crate) struct Worked {
    pub plan: Plan,
    /// Holds the goal's new objects as drafts.
    pub objects: Objects,
    pub present: Id,
    pub goal: Id,
    /// Nothing of the run will be left to take back.
    pub whole: bool,
}

impl Store {
    /// Plans to take back what a run changed, or only what it changed at or below `paths`, which are absolute
    /// or relative to the project. `run` is an id or the start of one; by default, the last run that changed
    /// anything and is not undone. `None` if there is no such default.
    pub fn plan_undo(&self, run: Option<&str>, paths: &[PathBuf], force: bool) -> Result<Option<Plan>> {
        self.plan(PlanKind::Undo, paths, force, |records| {
            Ok(self.choose(records, run)?.map(|(record, _)| record))
        })
    }

    /// Plans to take back the last undo that still stands. `None` if there is none.
    pub fn plan_redo(&self, force: bool) -> Result<Option<Plan>> {
        self.plan(PlanKind::Redo, &[], force, |records| {
            let redone = reverted(records);
            let stands = |record: &&Record| !redone.contains(&*record.name);
            let did_something = |record: &&Record| record.end.is_some_and(|end| end.after != record.before);
            Ok(records
                .iter()
                .filter(|record| record.action == Action::Undo)
                .filter(did_something)
                .find(stands))
        })
    }

    fn plan(
        &self,
        kind: PlanKind,
        paths: &[PathBuf],
        force: bool,
        choose: impl FnOnce(&[Record]) -> Result<Option<&Record>>,
    ) -> Result<Option<Plan>> {
        let _lock = self.lock(File::lock_shared)?;
        let records = self.closed_records()?;
        let worked = match records.iter().find(|record| record.state == State::Interrupted) {
            Some(record) => Some(self.work_out(PlanKind::Finish, &records, record, &[], false)),
            None => choose(&records)?.map(|record| self.work_out(kind, &records, record, paths, force)),
        };
        Ok(worked.transpose()?.map(|worked| worked.plan))
    }

    pub(crate) fn work_out(
        &self,
        kind: PlanKind,
        records: &[Record],
        record: &Record,
        paths: &[PathBuf],
        force: bool,
    ) -> Result<Worked> {
        // An interrupted undo is finished from its own record, so that it needs no room for a checkpoint.
        let present = if kind == PlanKind::Finish { record.before } else { self.present(record)? };
        let after_id = record.end.map_or(present, |end| end.after);
        let objects = self.objects();
        let [before, after, now] =
            [record.before, after_id, present].map(|id| objects.decode::<Checkpoint>(id));
        let (before, after, now) = (before?, after?, now?);

        let only = select(&objects, &record.id, [&before, &after], paths)?;
        let (goal, conflicts, untouchable) = match kind {
            PlanKind::Finish => (after.clone(), Vec::new(), Vec::new()),
            _ => merge(&objects, record, [&before, &after, &now], &only, force)?,
        };
        let whole = record.state != State::Live
            && (only.is_empty() || {
                let (rest, conflicts, _) = merge(&objects, record, [&before, &after, &goal], &[], false)?;
                conflicts.is_empty() && diff::between(&objects, &goal, &rest)?.is_empty()
            });
        let (goal_id, bytes) = encode(&goal)?;
        objects.draft(goal_id, &bytes);

        // One difference at a time, since each can list every file of the project.
        let other_worktrees = diff::between(&objects, &before, &after)?.other_worktrees;
        let diff = Diff { left_out: Vec::new(), ..diff::between(&objects, &now, &goal)? };
        let live =
            records.iter().filter(|record| record.state == State::Live).map(|record| record.id.clone());
        let plan = Plan {
            kind,
            run: describe(
                &objects,
                records,
                record,
                Some(after_id),
                reverted(records).contains(&*record.name),
            )?,
            totals: diff.totals(),
            is_idle: goal_id == present,
            diff,
            conflicts,
            forced: force,
            untouchable,
            other_worktrees,
            live: live.collect(),
            name: record.name.clone(),
            paths: paths.to_vec(),
        };
        Ok(Worked { plan, objects, present, goal: goal_id, whole })
    }
}

fn merge(
    objects: &Objects,
    record: &Record,
    [before, after, now]: [&Checkpoint; 3],
    only: &[PathBuf],
    force: bool,
) -> Result<(Checkpoint, Vec<Conflict>, Vec<LeftOut>)> {
    let (places, is_run) = (&before.places, record.action == Action::Run);
    let mut merger =
        Merger { objects, places, only, force, is_run, conflicts: Vec::new(), untouchable: Vec::new() };
    let mut goal = now.clone();
    for (side, path) in places.tops().enumerate() {
        let times = Times { before: before.tops[side], after: after.tops[side], now: now.tops[side] };
        goal.tops[side] = merger.entry(path, times, None)?;
    }
    Ok((goal, merger.conflicts, merger.untouchable))
}

/// The absolute paths that the user's `paths` stand for. Each must be one that the run changed.
fn select(
    objects: &Objects,
    id: &str,
    versions: [&Checkpoint; 2],
    paths: &[PathBuf],
) -> Result<Vec<PathBuf>> {
    let places = &versions[0].places;
    let mut only = Vec::new();
    for path in paths {
        let relative = in_project(places, path)?;
        let whole_project = relative.as_os_str().is_empty();
        let with_git = (whole_project || relative == Path::new(".git")) && places.tops().count() > 1;
        let [before, after] = versions.map(|version| objects.below(version.tops[0], as_bytes(&relative)));
        if !whole_project && !with_git && before?.same(after?) {
            let error = Error::new(format_args!(
                "run {id} changed nothing that checkpoints cover at {}",
                relative.display()
            ));
            return Err(error.hint(format_args!("`rumpus diff {id} --stat` lists what it changed")));
        }
        only.push(places.root().join(relative));
        only.extend(places.common_dir().filter(|_| with_git).map(Path::to_owned));
    }
    Ok(only)
}

fn in_project(places: &Places, path: &Path) -> Result<PathBuf> {
    let mut whole = PathBuf::new();
    for component in places.root().join(path).components() {
        if component == Component::ParentDir { _ = whole.pop() } else { whole.push(component) }
    }
    let outside = |_| Error::new(format_args!("cannot undo {}: it is not in the project", path.display()));
    whole.strip_prefix(places.root()).map(Path::to_owned).map_err(outside)
}
