//! `rumpus down`

use rumpus_error::{Error, Result};
use rumpus_run::control::Remote;

use crate::invocation::Invocation;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Stop the boxes of every project
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// Stop only this box, from `rumpus ps`
    id: Option<String>,
}

pub(super) async fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let project = invocation.project()?;
    let wanted =
        |run: &str, owner: &str| args.all || args.id.as_ref().map_or(owner == project.id, |id| id == run);
    let mut stopped = 0;
    for remote in Remote::find(&invocation.dirs, wanted)? {
        output::lines(&remote.finish().await?, invocation.place.quiet);
        stopped += 1;
    }
    match &args.id {
        Some(id) if stopped == 0 => {
            return Err(Error::new(format_args!("there is no box {id}")).hint("`rumpus ps` lists them"));
        }
        None if stopped == 0 && !invocation.place.quiet => output::say("No box was running."),
        _ => {}
    }
    Ok(())
}
