//! `rumpus net`

use std::collections::HashSet;
use std::time::Duration;

use rumpus_config::Project;
use rumpus_error::{Context, Result};
use rumpus_run::control::Remote;
use rumpus_run::{Entry, Ledger, Verdict};
use serde::Serialize;

use crate::invocation::Invocation;
use crate::output;

const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON; with --follow, an object on each line
    #[arg(long)]
    json: bool,
    /// Go on printing each row as it changes, for later boxes too
    #[arg(long, short)]
    follow: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Row {
    #[serde(rename = "box")]
    id: String,
    destination: String,
    verdict: &'static str,
    connections: u64,
    sent: u64,
    received: u64,
    reason: Option<String>,
    command: Option<String>,
}

pub(super) async fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let project = invocation.project()?;
    let last = || Ledger::of_last_run(&invocation.dirs, &project);
    let live = live_ledgers(invocation, &project).await?;
    let mut seen: HashSet<_> = rows(last()).into_iter().collect();
    let mut fresh = if live.is_empty() { rows(last()) } else { rows(live) };
    if !args.follow {
        if fresh.is_empty() && !args.json && !invocation.place.quiet {
            output::say("Nothing was reached or refused.");
        }
        return if args.json { output::json(&fresh) } else { output::data(table(&fresh, true)) };
    }
    seen.extend(fresh.iter().cloned());
    loop {
        if args.json {
            for row in &fresh {
                output::data(serde_json::to_string(row).cannot("write JSON")? + "\n")?;
            }
        } else {
            output::data(table(&fresh, false))?;
        }
        tokio::time::sleep(LOOK_EVERY).await;
        let now = rows(live_ledgers(invocation, &project).await?.into_iter().chain(last()));
        fresh = now.iter().filter(|row| seen.insert(Row::clone(row))).cloned().collect();
        seen = now.into_iter().collect();
    }
}

async fn live_ledgers(invocation: &Invocation, project: &Project) -> Result<Vec<Ledger>> {
    let mut ledgers = Vec::new();
    for mut remote in Remote::find(&invocation.dirs, |_, owner| owner == project.id)? {
        ledgers.extend(remote.ledger().await);
    }
    Ok(ledgers)
}

fn rows(ledgers: impl IntoIterator<Item = Ledger>) -> Vec<Row> {
    let row = |id: &String, Entry { destination, verdict, connections, sent, received }| {
        let (verdict, reason, command) = match verdict {
            Verdict::Reached => ("reached", None, None),
            Verdict::Refused { reason, command } => ("refused", Some(reason), command),
            Verdict::Failed { cause } => ("failed", Some(cause), None),
        };
        Row { id: id.clone(), destination, verdict, connections, sent, received, reason, command }
    };
    let of_ledger = |Ledger { run, entries }| entries.into_iter().map(move |entry| row(&run, entry));
    ledgers.into_iter().flat_map(of_ledger).collect()
}

fn table(rows: &[Row], with_heading: bool) -> String {
    let heading = ["BOX", "VERDICT", "DESTINATION", "COUNT", "SENT", "RECEIVED", ""].map(String::from);
    let cells = |row: &Row| {
        let advice = row.command.clone().or_else(|| row.reason.clone()).unwrap_or_default();
        let (id, destination, count) = (row.id.clone(), row.destination.clone(), row.connections.to_string());
        [id, row.verdict.into(), destination, count, size(row.sent), size(row.received), advice]
    };
    output::table(
        (with_heading && !rows.is_empty()).then_some(heading).into_iter().chain(rows.iter().map(cells)),
    )
}

fn size(bytes: u64) -> String {
    match (bytes.max(1).ilog10() / 3).min(4) {
        0 => format!("{bytes} B"),
        power => format!(
            "{:.1} {}B",
            bytes as f64 / 1000_f64.powi(power as i32),
            ["k", "M", "G", "T"][power as usize - 1]
        ),
    }
}
