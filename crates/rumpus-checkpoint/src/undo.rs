//! Carrying out a plan.
//!
//! The present and the goal are both durable, with a record that names them, before the first file changes.
//! So an undo that is cut short can be finished, and a finished one can be taken back.

use std::fs::File;

use rumpus_error::{Error, Result};

use crate::plan::Worked;
use crate::record::{End, Record, now};
use crate::restore::restore;
use crate::{Action, Outcome, Plan, PlanKind, State, Store};

impl Store {
    /// Does exactly what `plan` shows, or else nothing: a plan that is blocked, or that the project has moved
    /// on from, is refused. A plan with no changes still marks its run as undone.
    pub fn apply(&self, plan: &Plan) -> Result<Outcome> {
        let _lock = self.lock(File::lock)?;
        let stale = || {
            Error::new("the project changed after this was planned, so nothing was done").hint("try again")
        };
        let records = self.closed_records()?;
        let target = records.iter().find(|record| record.name == plan.name).ok_or_else(stale)?;
        let interrupted = records.iter().any(|record| record.state == State::Interrupted);
        if interrupted != (plan.kind == PlanKind::Finish) {
            return Err(stale());
        }
        if interrupted {
            return self.carry_out(target.clone(), true);
        }

        let Worked { plan: fresh, objects, present, goal, whole } =
            self.work_out(plan.kind, &records, target, &plan.paths, plan.forced)?;
        if fresh.is_blocked() {
            let first = &fresh.conflicts[0];
            let name = first.name.clone().unwrap_or_else(|| first.path.display().to_string());
            let error = Error::new(format_args!("later work also changed {name}, so nothing was done"));
            return Err(error.hint("name other paths, or pass `--force`, which can itself be taken back"));
        }
        if (&fresh.diff, &fresh.conflicts) != (&plan.diff, &plan.conflicts) {
            return Err(stale());
        }
        objects.save_drafts()?;
        drop(objects);
        let (action, time) = (if plan.kind == PlanKind::Redo { Action::Redo } else { Action::Undo }, now());
        let record = Record {
            exclude: target.exclude.clone(),
            end: Some(End { time, after: goal, totals: fresh.totals }),
            reverts: Some((target.name.clone(), whole)),
            ..Record::new(action, State::Interrupted, time, present)
        };
        record.write(&self.runs, true)?;
        self.carry_out(record, false)
    }

    fn carry_out(&self, mut record: Record, resuming: bool) -> Result<Outcome> {
        let unfinished =
            |error: Error| error.hint("nothing is lost: put this right, then run `rumpus undo` to finish");
        let objects = self.objects();
        let goal = record.end.map_or(record.before, |end| end.after);
        let (from, to) = (objects.decode(record.before)?, objects.decode(goal)?);
        let outcome = restore(&objects, &from, &to, &record.id, resuming).map_err(unfinished)?;
        if let Some((_, whole)) = &mut record.reverts {
            *whole &= outcome.not_reverted.is_empty();
        }
        record.state = State::Finished;
        record.write(&self.runs, true).map_err(unfinished)?;
        Ok(outcome)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;
    use std::process::Command;

    use super::*;
    use crate::checkpoint::{Checkpoint, Places};
    use crate::objects::encode;

    /// The stored run names the folder that it was made in, so it is filed again with a scratch folder instead.
    #[test]
    fn a_run_in_a_store_of_the_first_format_is_undone() {
        let scratch = tempfile::tempdir().unwrap();
        let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checkpoint/format-1");
        let [copy, root] = ["store", "shop"].map(|name| scratch.path().join(name));
        assert!(Command::new("cp").arg("-R").args([&stored, &copy]).status().unwrap().success());
        fs::create_dir(&root).unwrap();
        let (store, places) = (Store::open(&copy).unwrap(), Places::find(&root, &[]).unwrap());

        let [undo, mut run] = store.records().unwrap().try_into().unwrap();
        let objects = store.objects();
        let moved = |id: &mut _| {
            let checkpoint = Checkpoint { places: places.clone(), ..objects.decode(*id).unwrap() };
            let (new, bytes) = encode(&checkpoint).unwrap();
            objects.draft(new, &bytes);
            *id = new;
            checkpoint
        };
        moved(&mut run.before);
        let after = moved(&mut run.end.as_mut().unwrap().after);
        objects.save_drafts().unwrap();
        run.write(&store.runs, false).unwrap();
        store.runs.remove_all(&undo.name).unwrap();
        restore(&objects, &Checkpoint { places, tops: [None; 2] }, &after, "set-up", false).unwrap();
        let head = || fs::read(root.join(".git/refs/heads/main")).unwrap();
        let second = head();

        let plan = store.plan_undo(None, &[], false).unwrap().unwrap();
        assert_eq!((plan.totals.files, plan.totals.refs), (4, 1));
        assert!(store.apply(&plan).unwrap().not_reverted.is_empty());
        assert_eq!(fs::read(root.join("link")).unwrap(), b"before\n");
        assert_eq!(fs::metadata(root.join("text")).unwrap().permissions().mode() & 0o777, 0o751);
        assert!(fs::read(root.join("sparse")).unwrap() == [&vec![0; 2 << 20][..], b"end"].concat());
        assert!(root.join("empty").is_dir() && head() != second);
    }
}
