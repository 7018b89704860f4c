//! The command line of rumpus: a file for each command, over crates that do the work.

mod arguments;
mod cli;
mod commands;
mod invocation;
mod options;
mod output;
mod pager;
mod past;
mod progress;
mod prompt;
mod scratch;

use rumpus_error::{Context, Result};

/// The exit status when rumpus itself has failed.
const FAILED: u8 = 125;

fn main() {
    let status = run().unwrap_or_else(|error| {
        output::error(&error);
        FAILED
    });
    std::process::exit(status.into())
}

fn run() -> Result<u8> {
    let (invocation, command) = cli::parse()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start")?;
    let status = runtime.block_on(commands::run(invocation, command));
    // A thread may be waiting on a name server, or on a reader that never reads.
    runtime.shutdown_background();
    status
}
