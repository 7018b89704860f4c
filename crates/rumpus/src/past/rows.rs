//! Runs and their changes as rows of text, for `history`, `diff` and `undo`. Whoever prints a row makes it
//! printable.

use std::path::Path;

use rumpus_checkpoint::{
    Action, Change, LeftOut, Reason, RefChange, RepositoryChange, Run, State, VersionKind,
};
use rumpus_run::{Line, quote, some_of};

const LONGEST_COMMAND: usize = 60;
const MOST_NAMED: usize = 8;

pub(crate) fn command(run: &Run) -> String {
    let target = run.reverts.as_deref().unwrap_or_default();
    let text = match run.action {
        Action::Run => run.command.iter().map(quote).collect::<Vec<_>>().join(" "),
        Action::Undo => format!("undo {target}"),
        Action::Redo => "redo".into(),
    };
    text.char_indices().nth(LONGEST_COMMAND).map_or(text.clone(), |(at, _)| format!("{}...", &text[..at]))
}

/// A folder's ends in a slash.
pub(crate) fn path(change: &Change) -> String {
    let is_folder =
        change.after.as_ref().or(change.before.as_ref()).is_some_and(|it| it.kind == VersionKind::Folder);
    format!("{}{}", quote(&change.path), if is_folder { "/" } else { "" })
}

/// What happened to a repository: its refs and commits as such, and the rest in a word.
pub(crate) fn repository(change: &RepositoryChange) -> Vec<Line> {
    let name = quote(&change.path);
    if change.created || change.removed {
        return vec![Line::note("git", name, if change.created { "new repository" } else { "removed" })];
    }
    let is_nested = change.path.is_relative() && change.path != Path::new(".git");
    let place = if is_nested { format!(" in {name}") } else { String::new() };
    let mut lines = Vec::new();
    for moved in &change.refs {
        lines.push(Line::note("ref", format!("{}{place}", moved.short_name()), movement(moved)));
        // The log of `HEAD` repeats those of the branches.
        let is_repeated = |id: &str| {
            let mut others = change.refs.iter().filter(|other| other.name != "HEAD");
            moved.name == "HEAD" && others.any(|other| other.steps.iter().any(|step| step.id == id))
        };
        for step in moved.steps.iter().filter(|step| !is_repeated(&step.id)) {
            lines.push(match step.message.split_once(": ").filter(|(kind, _)| kind.starts_with("commit")) {
                Some((_, subject)) => Line::note("commit", short(&step.id), subject),
                None => Line::note("step", short(&step.id), &step.message),
            });
        }
    }
    lines
        .extend(change.index.then(|| Line::note("git", format!("index{place}"), "other changes are staged")));
    lines.extend(
        change.pruned.then(|| Line::note("git", format!("objects or reflogs{place}"), "repacked or pruned")),
    );
    lines.extend(change.files.iter().map(|file| {
        let what = match (&file.before, &file.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        let inside = file.path.strip_prefix(&change.path).ok().filter(|inside| inside.file_name().is_some());
        Line::note("git", format!("{}{place}", quote(inside.unwrap_or(&file.path))), what)
    }));
    lines
}

fn movement(change: &RefChange) -> String {
    match (change.before.as_deref().map(short), change.after.as_deref().map(short)) {
        (Some(before), Some(after)) => format!("{before} -> {after}"),
        (Some(before), None) => format!("deleted, from {before}"),
        (None, after) => format!("new, at {}", after.unwrap_or_default()),
    }
}

fn short(value: &str) -> &str {
    let branch = value.strip_prefix("ref: ").map(|name| name.strip_prefix("refs/heads/").unwrap_or(name));
    branch.or(value.get(..8)).unwrap_or(value)
}

/// Whose changes cannot be told from this run's.
pub(crate) fn doubts(run: &Run) -> Vec<Line> {
    let mut lines = Vec::new();
    if run.state == State::Crashed {
        let subject = format!("run {} was cut off", run.id);
        lines.push(Line::urgent(
            "crashed",
            subject,
            "your changes up to the next rumpus command count as its own",
        ));
    }
    if !run.overlapping.is_empty() {
        let subject = format!("{} ran at the same time", some_of(run.overlapping.iter(), MOST_NAMED));
        lines.push(Line::urgent(
            "overlap",
            subject,
            format!("those changes cannot be told from {}'s", run.id),
        ));
    }
    lines
}

/// What checkpoints leave out, by reason, and the writable mounts.
pub(crate) fn uncovered<'a>(runs: impl Iterator<Item = &'a Run> + Clone) -> Vec<Line> {
    let mut left_out: Vec<&LeftOut> = runs.clone().flat_map(|run| &run.left_out).collect();
    left_out.retain(|left| left.reason != Reason::OutOfReach);
    left_out.sort_by_key(|left| (left.reason as u8, &left.path));
    left_out.dedup_by_key(|left| (left.reason, &left.path));
    let line = |group: &[&LeftOut]| {
        Line::note(
            "skipped",
            some_of(group.iter().map(|left| quote(&left.path)), MOST_NAMED),
            group[0].reason,
        )
    };
    let mut mounts: Vec<_> = runs.flat_map(|run| run.writable_mounts.clone()).collect();
    mounts.sort();
    mounts.dedup();
    let mounts = rumpus_run::checkpoint::uncovered(&mounts);
    left_out.chunk_by(|a, b| a.reason == b.reason).map(line).chain(mounts).collect()
}
