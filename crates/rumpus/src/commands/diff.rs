//! `rumpus diff`. On a terminal it is for reading; anywhere else it is a patch that `git apply` takes.

mod screen;

use std::io::{self, BufWriter, IsTerminal, Write};

use rumpus_checkpoint::{Binary, Change, Lines, RunDiff, Version, VersionKind};
use rumpus_config::Dirs;
use rumpus_error::{Context, Error, Result};
use rumpus_run::checkpoint::{review, totals_text};
use rumpus_run::{Line, quote};
use rumpus_tree::Folder;
use rumpus_tree::git::{Repository, parse_config};

use self::screen::Screen;
use crate::invocation::Invocation;
use crate::past::{Past, rows};
use crate::{output, pager};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's id, or its start; by default, the run that `undo` would take back
    run: Option<String>,
    /// List the files, and not their lines
    #[arg(long, conflicts_with = "json")]
    stat: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let past = Past::find(invocation)?;
    let shown = past.as_ref().map(|past| past.store.diff(args.run.as_deref())).transpose()?.flatten();
    let Some((past, shown)) = past.zip(shown) else {
        return match &args.run {
            Some(run) => Err(Error::new(format_args!("no run `{run}` has changed this project"))),
            None if args.json => output::json(&()),
            None => {
                output::say("No run has changes that still stand. `rumpus history` lists past runs.");
                Ok(())
            }
        };
    };
    if args.json {
        return output::json(&shown);
    }
    if !io::stdout().is_terminal() {
        let mut out = BufWriter::with_capacity(64 << 10, Pipe);
        let binary = if past.repository.as_ref().is_some_and(uses_sha256) {
            Binary::CarrySha256
        } else {
            Binary::Carry
        };
        write(&invocation.dirs, &past, &shown, args.stat, binary, &mut out)?;
        return out.flush().cannot("write the output");
    }

    let mounts = past.store.history()?.into_iter().flat_map(|run| run.writable_mounts);
    let git = past.repository.as_ref().map(|repository| repository.common_dir.clone());
    let writable: Vec<_> = mounts.chain(git).chain([past.project.root.clone()]).collect();
    let mut screen = Screen::new(pager::start(&invocation.dirs, &writable));
    let written = write(&invocation.dirs, &past, &shown, args.stat, Binary::Mention, &mut screen);
    screen.close(written)
}

fn write(
    dirs: &Dirs,
    past: &Past,
    shown: &RunDiff,
    stat: bool,
    binary: Binary,
    out: &mut dyn Write,
) -> Result<()> {
    let RunDiff { run, totals, diff } = shown;
    let mut put = |text: String| out.write_all(text.as_bytes()).cannot("write the output");
    let mut lines = vec![Line::note("run", &run.id, rows::command(run))];
    lines.extend(rows::doubts(run));
    lines.extend(diff.repositories.iter().flat_map(rows::repository));
    // A run that was killed, or whose terminal closed, has had no other way to name these.
    lines.extend(review(dirs, &past.project.root, past.repository.as_ref(), diff, &[]));
    lines.extend(diff.left_out.iter().filter_map(|left| {
        Some(Line::note("skipped", format!("{} {}", quote(&left.path), left.change?), left.reason))
    }));
    if stat {
        put(output::columns(&lines) + "\n")?;
        put(output::table(diff.files.iter().map(|change| [rows::path(change), detail(change)])))?;
        return put(format!("{}\n", totals_text(totals)));
    }

    for (at, change) in diff.files.iter().enumerate() {
        let is_empty = diff.files.get(at + 1).is_none_or(|next| !next.path.starts_with(&change.path));
        let is_beyond_a_patch = match (&change.before, &change.after) {
            (Some(before), Some(after)) => {
                before.kind == after.kind && (before.mode ^ after.mode) & !0o111 != 0
            }
            (before, after) => {
                is_empty && before.iter().chain(after).all(|it| it.kind == VersionKind::Folder)
            }
        };
        lines.extend(is_beyond_a_patch.then(|| Line::note("also", rows::path(change), detail(change))));
    }
    // `git apply` passes over these lines, and none can begin a patch of its own.
    put(output::columns(&lines).lines().map(|line| format!("# {line}\n")).collect())?;
    let contents = past.store.contents()?;
    diff.files.iter().try_for_each(|change| contents.write_patch(change, binary, out))
}

fn detail(change: &Change) -> String {
    let mut parts = Vec::new();
    match (&change.before, &change.after) {
        (None, _) => parts.push("added".to_owned()),
        (_, None) => parts.push("removed".to_owned()),
        (Some(before), Some(after)) if before.kind != after.kind => parts.push("replaced".to_owned()),
        (Some(before), Some(after)) if before.mode != after.mode => {
            parts.push(format!("mode {:o} -> {:o}", before.mode, after.mode));
        }
        _ => {}
    }
    match (&change.after, change.lines) {
        (Some(Version { target: Some(target), .. }), _) => parts.push(format!("a link to {}", quote(target))),
        (_, None) => parts.push("binary".into()),
        (_, Some(Lines { added: 0, removed: 0 })) => {}
        (_, Some(Lines { added, removed })) => parts.push(format!("+{added} -{removed}")),
    }
    parts.join(", ")
}

/// A binary patch names its versions by the repository's kind of id.
fn uses_sha256(repository: &Repository) -> bool {
    let settings = || {
        let common = &repository.common_dir;
        parse_config(&Folder::open_real(common).ok()??.read("config", 16 << 20).ok()??, common).ok()
    };
    settings().is_some_and(|all| {
        all.iter().any(|(key, value)| key == "extensions.objectformat" && value == "sha256")
    })
}

/// Standard output, which ends the program quietly when its reader has gone.
struct Pipe;

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        output::data(bytes).map(|()| bytes.len()).map_err(|error| io::Error::other(error.message))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
