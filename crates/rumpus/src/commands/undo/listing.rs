//! What an undo or a redo tells its user: what it will do, what to beware of, and how it went.

use std::path::PathBuf;

use rumpus_checkpoint::{Change, ConflictKind, Outcome, Plan, PlanKind, RepositoryChange};
use rumpus_run::checkpoint::{count, totals_text};
use rumpus_run::{Line, quote, some_of};

use crate::past::rows;

const UNLISTED: &str = "git's objects or reflogs";

pub(super) fn title(plan: &Plan) -> Line {
    let label = match plan.kind {
        PlanKind::Undo => "undo",
        PlanKind::Redo => "redo",
        PlanKind::Finish => "finish",
    };
    Line::note(label, &plan.run.id, rows::command(&plan.run))
}

pub(super) fn question(plan: &Plan) -> &'static str {
    match plan.kind {
        PlanKind::Undo => "Revert these, with any saves of your own during that run?",
        PlanKind::Redo => "Make these changes again?",
        PlanKind::Finish => "That was interrupted. Finish it?",
    }
}

pub(super) fn steps(plan: &Plan) -> Vec<Line> {
    let step = |change: &Change| {
        let verb = match (&change.before, &change.after) {
            (None, _) => "restore",
            (_, None) => "remove",
            _ => "revert",
        };
        Line::note(verb, rows::path(change), "")
    };
    let mut lines = Vec::new();
    for repository in &plan.diff.repositories {
        if repository.created || repository.removed {
            let verb = if repository.created { "restore" } else { "remove" };
            lines.push(Line::note(verb, quote(&repository.path), "the whole repository"));
        } else {
            // An undo shortens the reflog, but prunes no object.
            let repository = &RepositoryChange { pruned: false, ..repository.clone() };
            // The reflog's entries tell how a run went, not what an undo does.
            lines.extend(
                rows::repository(repository)
                    .into_iter()
                    .filter(|line| ["ref", "git"].contains(&&*line.label)),
            );
        }
    }
    lines.extend(is_unlisted(plan).then(|| Line::note("restore", UNLISTED, "")));
    lines.extend(plan.diff.files.iter().map(step));
    lines
}

/// Whether all that changes is what a diff does not list.
fn is_unlisted(plan: &Plan) -> bool {
    plan.diff.is_empty() && !plan.is_idle
}

/// The hidden paths that would be written anew. A running box's mask covers only the old file.
pub(super) fn exposed(plan: &Plan, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let is_written = |path: &&PathBuf| {
        let is_it = |change: &Change| change.path == **path && change.after.is_some();
        plan.diff.files.iter().any(is_it)
    };
    hidden.iter().filter(is_written).cloned().collect()
}

pub(super) fn cautions(plan: &Plan, live: &[String], exposed: &[PathBuf]) -> Vec<Line> {
    let mut lines = rows::doubts(&plan.run);
    if !live.is_empty() {
        let subject = format!("box {} is still running", some_of(live.iter(), 3));
        lines.push(Line::urgent("live", subject, "it can change the project again; `rumpus down` stops it"));
    }
    lines.extend(
        exposed.iter().map(|path| Line::urgent("exposed", quote(path), "its mask falls off in that box")),
    );
    lines.extend(rows::uncovered([&plan.run].into_iter()));
    lines.extend(plan.untouchable.iter().map(|left| {
        Line::urgent(
            "stays",
            quote(&left.path),
            format_args!("the run changed it, but it is skipped now: {}", left.reason),
        )
    }));
    lines.extend(
        plan.other_worktrees
            .iter()
            .map(|moved| Line::note("stays", moved.short_name(), "another worktree's branch")),
    );
    lines.extend(plan.conflicts.iter().map(|conflict| {
        let name = conflict.name.as_deref().unwrap_or_default();
        let subject = match conflict.kind {
            ConflictKind::File => quote(&conflict.path),
            ConflictKind::Ref => format!("{name} in {}", quote(&conflict.path)),
            ConflictKind::Staged => format!("{name}, as staged in {}", quote(&conflict.path)),
        };
        Line::urgent(
            "conflict",
            subject,
            if plan.forced { "later work is overwritten" } else { "changed again later" },
        )
    }));
    lines
}

pub(super) fn outcome(plan: &Plan, outcome: &Outcome) -> Vec<Line> {
    let mut what = if is_unlisted(plan) { UNLISTED.into() } else { totals_text(&plan.totals) };
    if plan.totals.refs > 0 && plan.diff.repositories.iter().all(|it| !it.created && !it.removed) {
        let refs = count(plan.totals.refs, "ref");
        what = if plan.totals.files + plan.totals.folders == 0 { refs } else { format!("{what}, {refs}") };
    }
    if !outcome.not_reverted.is_empty() {
        what = format!("{what}, but for {}", count(outcome.not_reverted.len() as u64, "failure"));
    }
    let done = match plan.kind {
        // `redo` passes over an undo that did nothing.
        PlanKind::Undo if plan.is_idle => {
            Line::note("undone", format!("{}: nothing was left to revert", plan.run.id), "")
        }
        PlanKind::Undo => Line::note("undone", format!("{}: {what}", plan.run.id), "rumpus redo"),
        PlanKind::Redo => Line::note("redone", what, "rumpus undo"),
        PlanKind::Finish => {
            Line::urgent("finished", format!("the interrupted {}", rows::command(&plan.run)), what)
        }
    };
    let failed = outcome.not_reverted.iter().map(|remark| Line::urgent("failed", &remark.message, ""));
    let aside = |path| Line::urgent("set aside", quote(path), "it was in the way, and is in no checkpoint");
    [done].into_iter().chain(failed).chain(outcome.set_aside.iter().map(aside)).collect()
}
