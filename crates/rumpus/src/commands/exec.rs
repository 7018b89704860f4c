//! `rumpus exec`

use std::ffi::OsString;

use rumpus_error::{Error, Result};
use rumpus_run::Spawn;
use rumpus_run::attach::{Attachment, Outcome};
use rumpus_run::control::Remote;

use crate::invocation::Invocation;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A box from `rumpus ps` [default: the project's box that is up, else its newest]
    #[arg(long = "box", value_name = "ID")]
    pub(super) id: Option<String>,
    /// The program and its arguments [default: your shell]
    #[arg(trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    pub(super) command: Vec<OsString>,
}

pub(super) async fn run(invocation: &Invocation, Args { id, command }: Args) -> Result<u8> {
    let project = invocation.project()?;
    let wanted = |run: &str, owner: &str| id.as_ref().map_or(owner == project.id, |id| id == run);
    let remote = Remote::find(&invocation.dirs, wanted)?.next().ok_or_else(|| match &id {
        Some(id) => Error::new(format_args!("there is no box {id}")).hint("`rumpus ps` lists them"),
        None => Error::new(format_args!("no box is running for {}", project.root.display()))
            .hint("start one with `rumpus up`"),
    })?;
    if remote.is_suspended() {
        return Err(Error::new(format_args!("the box {} is suspended", remote.id))
            .hint("resume it with `fg` or `bg` in its terminal"));
    }
    let program = command.first().cloned().unwrap_or_else(|| "the shell".into());
    let mut attachment = Attachment::new()?;
    let report = remote.report();
    let (process, why_it_ended) = remote.spawn(Spawn::new(command, project.cwd, attachment.streams()));
    match attachment.follow(process, &program).await {
        Outcome::Exited(status) => {
            drop(attachment);
            output::lines(&report.borrow(), invocation.place.quiet);
            Ok(status)
        }
        Outcome::Failed(status, error) => {
            output::error(&error);
            Ok(status)
        }
        Outcome::CutOff => Err(why_it_ended.await.unwrap_or_else(Error::new)),
    }
}
