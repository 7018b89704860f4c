//! `rumpus shell`

use std::ffi::OsString;

use rumpus_error::Result;
use rumpus_run::Work;

use super::launch;
use crate::invocation::Invocation;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// For the shell, as in `-c 'make test'`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub(super) async fn run(invocation: &Invocation, Args { arguments }: Args) -> Result<u8> {
    // The parser lets `-c` through, and with it any option of ours that is misspelt.
    if let Some(word) = arguments
        .first()
        .map(|word| word.to_string_lossy())
        .filter(|word| word.starts_with("--") && word != "--login")
    {
        return Err(rumpus_error::Error::new(format_args!("rumpus has no option {word}"))
            .hint("`rumpus --help` lists them"));
    }
    let (project, settings) = launch::load(invocation)?;
    launch::run(invocation, project, settings, &Work::Shell { arguments, raw: invocation.options.raw }).await
}
