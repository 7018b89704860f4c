//! `rumpus ps`

use std::time::SystemTime;

use rumpus_error::Result;
use rumpus_run::control::Remote;
use serde::Serialize;

use crate::invocation::Invocation;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// A suspended supervisor cannot answer, so only what its socket shows is known.
#[derive(Serialize)]
struct Row {
    id: String,
    pid: i32,
    state: &'static str,
    project: String,
    command: Option<String>,
    /// Seconds since 1970.
    started: Option<u64>,
}

pub(super) async fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let mut rows = Vec::new();
    for mut remote in Remote::find(&invocation.dirs, |_, _| true)? {
        let status = remote.status().await;
        let state = match &status {
            None => "suspended",
            Some(_) if remote.stays_up => "up",
            Some(_) => "running",
        };
        let (command, started) =
            status.as_ref().map(|status| (status.command.clone(), status.started)).unzip();
        let project = status.map_or(remote.project, |status| status.project);
        rows.push(Row { id: remote.id, pid: remote.pid.as_raw_pid(), state, project, command, started });
    }
    if args.json {
        return output::json(&rows);
    }
    let heading = (!rows.is_empty()).then(|| ["BOX", "STATE", "AGE", "PROJECT", "COMMAND"].map(String::from));
    let cells = |row: Row| {
        [
            row.id,
            row.state.into(),
            row.started.map(age).unwrap_or_default(),
            row.project,
            row.command.unwrap_or_default(),
        ]
    };
    output::data(output::table(heading.into_iter().chain(rows.into_iter().map(cells))))
}

pub(super) fn age(started: u64) -> String {
    match SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().saturating_sub(started) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86400),
    }
}
