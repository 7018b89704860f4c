//! The lines of a report that tell what the run changed. A run that changed nothing gets none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rumpus_checkpoint::{Diff, LeftOutChange, Reason, RefChange, Totals, VersionKind};
use rumpus_config::Dirs;
use rumpus_guard::{Changed, Now};
use rumpus_tree::Kind;
use rumpus_tree::git::Repository;

use super::touched::Touched;
use crate::report::some_of;
use crate::{Line, quote};

/// Of one kind of finding, this many get a line each.
const MOST_LINES: usize = 5;

/// `1 file`, `2 files`
pub fn count(number: u64, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// `14 files (+412 -87)`, or else what there is to say.
pub fn totals_text(totals: &Totals) -> String {
    match *totals {
        Totals { files: files @ 1.., added: 0, removed: 0, .. } => count(files, "file"),
        Totals { files: files @ 1.., added, removed, .. } => {
            format!("{} (+{added} -{removed})", count(files, "file"))
        }
        Totals { folders: folders @ 1.., .. } => count(folders, "folder"),
        Totals { repositories: 1.., .. } => "only git's data".into(),
        _ => "nothing".into(),
    }
}

/// `run` is the id to put in the commands, where they would otherwise take another run.
pub(super) fn changed(diff: &Diff, run: Option<&str>) -> Vec<Line> {
    if diff.is_empty() {
        return Vec::new();
    }
    let mut events = Vec::new();
    for repository in &diff.repositories {
        let name = quote(&repository.path);
        if repository.created || repository.removed {
            events.push(format!("{name} {}", if repository.created { "made" } else { "removed" }));
            continue;
        }
        let is_nested = repository.path.is_relative() && repository.path != Path::new(".git");
        let place = if is_nested { format!(" in {name}") } else { String::new() };
        events.extend(repository.refs.iter().map(|change| ref_event(change) + &place));
    }
    let git = (!events.is_empty()).then(|| Line::note("git", some_of(events.iter(), 3), ""));
    let run = run.map(|id| format!(" {id}")).unwrap_or_default();
    let changed =
        Line::note("changed", totals_text(&diff.totals()), format!("rumpus diff{run} | rumpus undo{run}"));
    [changed].into_iter().chain(git).collect()
}

fn ref_event(change: &RefChange) -> String {
    let name = change.short_name();
    let commits = change.steps.iter().filter(|step| step.message.starts_with("commit")).count() as u64;
    match (&change.before, change.after.as_deref()) {
        (_, None) => format!("{name} deleted"),
        (_, Some(after)) if let Some(branch) = after.strip_prefix("ref: refs/heads/") => {
            format!("{name} now at {branch}")
        }
        _ if commits > 0 => format!("{} on {name}", count(commits, "commit")),
        (None, _) => format!("{name} made"),
        _ => format!("{name} moved"),
    }
}

/// Every changed file that the host's tools run by themselves.
pub fn review(
    dirs: &Dirs,
    root: &Path,
    repository: Option<&Repository>,
    diff: &Diff,
    touched: &[Touched],
) -> Vec<Line> {
    let mut changes = Vec::new();
    for change in &diff.files {
        let now = match &change.after {
            None => Now::Removed,
            Some(after) if after.kind == VersionKind::Folder => Now::Folder,
            Some(after) => after.target.as_deref().map_or(Now::File, Now::Link),
        };
        changes.push(Changed { path: &change.path, added: change.before.is_none(), now });
    }
    let made = diff.repositories.iter().filter(|repository| repository.created);
    changes.extend(made.map(|repository| Changed { path: &repository.path, added: true, now: Now::Folder }));
    for left in diff.left_out.iter().filter(|left| left.change != Some(LeftOutChange::Removed)) {
        let now = if left.is_folder { Now::Folder } else { Now::File };
        changes.push(Changed { path: &left.path, added: left.change == Some(LeftOutChange::Created), now });
    }
    for Touched { path, kind, target, is_new } in touched {
        let now =
            if *kind == Kind::Folder { Now::Folder } else { target.as_deref().map_or(Now::File, Now::Link) };
        changes.push(Changed { path, added: *is_new, now });
    }
    if changes.is_empty() {
        return Vec::new();
    }

    let xdg = dirs.config.parent().unwrap_or(&dirs.home);
    let settings = rumpus_guard::git_settings(&dirs.home, xdg, repository);
    let concerns = rumpus_guard::review(&changes, root, &settings);
    crate::guard::review_lines(concerns.iter().map(|concern| (quote(&concern.path), concern.why)))
}

/// What changed and cannot be undone. `watched` are the folders that `touched` comes from.
pub(super) fn skipped(diff: &Diff, watched: &[PathBuf], touched: &[Touched]) -> Vec<Line> {
    let mut found = BTreeMap::new();
    for folder in watched.iter().filter(|folder| folder.file_name().is_some()) {
        if touched.iter().any(|touched| touched.path.starts_with(folder)) {
            found.insert(folder, (LeftOutChange::Changed, Reason::Excluded));
        }
    }
    found.extend(diff.left_out.iter().filter_map(|left| Some((&left.path, (left.change?, left.reason)))));
    let line = |(path, (change, reason)): (&&PathBuf, &(LeftOutChange, Reason))| {
        Line::note("skipped", format!("{} {change}", quote(path)), format!("cannot be undone: {reason}"))
    };
    let more = found.len().checked_sub(MOST_LINES + 1).map(|more| {
        Line::note("skipped", format!("and {} more", more + 1), "`rumpus history --json` names them")
    });
    found.iter().take(MOST_LINES).map(line).chain(more).collect()
}

pub fn uncovered(mounts: &[PathBuf]) -> Option<Line> {
    let paths = some_of(mounts.iter().map(quote), 3);
    (!mounts.is_empty()).then(|| Line::note("uncovered", paths, "undo does not reach a writable mount"))
}
