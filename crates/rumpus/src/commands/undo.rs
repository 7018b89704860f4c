//! `rumpus undo`, and the steps that `redo` shares with it: show the plan, ask, apply, and tell.

mod listing;

use std::path::{Path, PathBuf};

use rumpus_checkpoint::{Outcome, Plan, PlanKind};
use rumpus_error::{Error, Result};
use rumpus_run::control::Remote;
use rumpus_run::{Hidden, Line, quote};
use serde::Serialize;

use crate::invocation::Invocation;
use crate::past::Past;
use crate::{output, prompt};

/// Before the question; `--dry-run` lists all.
const MOST_LISTED: usize = 40;
/// A shorter word is too likely a file's name.
const SHORTEST_ID: usize = 4;
const WHOLE_ID: usize = 8;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A run's id (by default the last run that changed anything), then the only paths to revert
    #[arg(value_name = "RUN|PATH")]
    words: Vec<PathBuf>,
    #[command(flatten)]
    how: How,
}

#[derive(clap::Args)]
pub(crate) struct How {
    /// List what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also overwrite later work on the same files; this too can be taken back
    #[arg(long, short)]
    pub(super) force: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    plan: &'a Plan,
    /// `None` if nothing was done.
    outcome: Option<&'a Outcome>,
}

pub(super) fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let nothing = || Error::new("there is nothing to undo here").hint("`rumpus history` lists past runs");
    let past = Past::find(invocation)?.ok_or_else(nothing)?;
    let mut words = args.words.as_slice();
    let mut run = None;
    if let Some(word) = words.first().and_then(|word| word.to_str()).filter(|word| word.len() >= SHORTEST_ID)
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && (word.len() == WHOLE_ID && !past.project.cwd.join(word).exists()
            || past.store.history()?.iter().any(|run| run.id.starts_with(word)))
    {
        (run, words) = (Some(word), &words[1..]);
    }
    let paths: Vec<_> =
        words.iter().map(|path| in_project(&past.project.root, past.project.cwd.join(path))).collect();
    let plan = past.store.plan_undo(run, &paths, args.how.force)?.ok_or_else(nothing)?;
    carry_out(invocation, &past, &plan, &args.how)
}

/// `$PWD/file` can reach the project through a link. Links within the project are left as they are.
fn in_project(root: &Path, path: PathBuf) -> PathBuf {
    let tops = path.ancestors().filter(|above| above.canonicalize().is_ok_and(|real| real == root));
    let inside = tops.last().and_then(|top| path.strip_prefix(top).ok());
    inside.map_or_else(|| path.clone(), |inside| root.join(inside))
}

pub(super) fn carry_out(invocation: &Invocation, past: &Past, plan: &Plan, how: &How) -> Result<()> {
    let (dirs, quiet) = (&invocation.dirs, invocation.place.quiet);
    // A run with `--no-checkpoint` is not on record.
    let mut live: Vec<_> =
        Remote::find(dirs, |_, id| id == past.project.id)?.map(|remote| remote.id).collect();
    live.retain(|id| !plan.live.contains(id));
    live.extend(plan.live.clone());
    let hidden = Hidden::trace(dirs, &past.project)?;
    let exposed = if live.is_empty() { Vec::new() } else { listing::exposed(plan, &hidden) };

    let asks = !how.yes && !how.dry_run && prompt::is_possible() && !plan.diff.is_empty();
    let refusal = refusal(plan, &exposed, how.force);
    if how.dry_run && !how.json {
        output::data(output::columns([&listing::title(plan)].into_iter().chain(&listing::steps(plan))))?;
    } else if asks && refusal.is_none() {
        let mut steps = listing::steps(plan);
        let more = steps.len().saturating_sub(MOST_LISTED);
        steps.truncate(MOST_LISTED);
        steps.extend(
            (more > 0).then(|| Line::note("", format!("and {more} more"), "--dry-run lists them all")),
        );
        steps.insert(0, listing::title(plan));
        output::lines(&steps, false);
    }
    output::lines(&listing::cautions(plan, &live, &exposed), quiet);
    if how.dry_run || refusal.is_some() {
        if how.json {
            output::json(&Json { plan, outcome: None })?;
        }
        return refusal.map_or(Ok(()), Err);
    }
    if asks && !prompt::yes_or_no(listing::question(plan), false)? {
        return Err(Error::new("stopped, with nothing changed"));
    }

    let (applied, taken_out) = rumpus_run::guard::around(dirs, &past.project, || past.store.apply(plan));
    // Even half an undo can have moved a hidden file.
    let mut lines: Vec<_> = Hidden::trace(dirs, &past.project).err().map(Line::warning).into_iter().collect();
    lines.splice(..0, applied.iter().flat_map(|outcome| listing::outcome(plan, outcome)));
    lines.extend(taken_out);
    output::lines(&lines, quiet);
    let outcome = applied?;
    if how.json {
        output::json(&Json { plan, outcome: Some(&outcome) })?;
    }
    if outcome.not_reverted.is_empty() {
        return Ok(());
    }
    Err(Error::new("not everything could be reverted").hint("put that right, then run the command again"))
}

fn refusal(plan: &Plan, exposed: &[PathBuf], force: bool) -> Option<Error> {
    if plan.is_blocked() {
        let error = Error::new("later work changed the same files or refs, so nothing was done");
        let error = match plan.kind {
            PlanKind::Undo => error.hint("name the paths to revert, or undo the later runs first"),
            _ => error,
        };
        return Some(error.hint("`--force` overwrites the later work, which stays in a checkpoint"));
    }
    let first = exposed.first().filter(|_| !force)?;
    let message = format!("a running box could then read the hidden {}, so nothing was done", quote(first));
    Some(Error::new(message).hint("stop it first with `rumpus down`"))
}
