//! `rumpus history`

use rumpus_checkpoint::{Run, State};
use rumpus_error::Result;
use rumpus_run::checkpoint::totals_text;

use crate::invocation::Invocation;
use crate::output;
use crate::past::{Past, rows};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let runs = Past::find(invocation)?.map(|past| past.store.history()).transpose()?.unwrap_or_default();
    if args.json {
        return output::json(&runs);
    }
    if runs.is_empty() {
        output::say("No run has changed this project.");
        return Ok(());
    }
    let cells = |run: &Run| {
        let state = match run.state {
            _ if run.damaged => "damaged",
            _ if run.undone => "undone",
            State::Live => "running",
            State::Finished => "done",
            State::Crashed => "crashed",
            State::Interrupted => "unfinished",
        };
        let changed = run.totals.as_ref().map(totals_text).unwrap_or_default();
        [run.id.clone(), super::ps::age(run.started as u64), state.into(), changed, rows::command(run)]
    };
    let heading = ["RUN", "AGE", "STATE", "CHANGED", "COMMAND"].map(String::from);
    output::data(output::table([heading].into_iter().chain(runs.iter().map(cells))))?;
    match output::columns(&rows::uncovered(runs.iter())) {
        uncovered if uncovered.is_empty() => Ok(()),
        uncovered => output::data(format!("\n{uncovered}")),
    }
}
