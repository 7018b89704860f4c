//! `rumpus run`

use std::ffi::OsString;

use rumpus_error::Result;
use rumpus_run::Work;

use super::launch;
use crate::invocation::Invocation;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The program and its arguments. A built-in agent starts as it would without `run`
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub(super) async fn run(invocation: &Invocation, Args { mut command }: Args) -> Result<u8> {
    let (project, settings) = launch::load(invocation)?;
    let work = match command[0].to_str().filter(|name| rumpus_toolset::is_builtin(name)).map(str::to_owned) {
        Some(name) => Work::Agent { name, arguments: command.split_off(1), raw: invocation.options.raw },
        None => Work::Command(command),
    };
    launch::run(invocation, project, settings, &work).await
}
