//! The grammar of the command line.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, FromArgMatches, Parser};
use rumpus_config::Dirs;
use rumpus_error::Result;

use crate::arguments;
use crate::commands::Command;
use crate::invocation::Invocation;
use crate::options::{Options, Place};

const USAGE: &str = "rumpus [OPTIONS] [AGENT] [ARGS]...\n       rumpus [OPTIONS] COMMAND";

const AFTER_HELP: &str = "\
Everything after the agent's name goes to the agent. There, and through a shim, write an option of
rumpus with three dashes (claude ---no-network); a bare --- ends that. With no agent, rumpus starts
the project's configured agent, or else a shell.";

#[derive(Parser)]
#[command(name = "rumpus", version, about, override_usage = USAGE, max_term_width = 110, args_override_self = true)]
pub(crate) struct Cli {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Option<Command>,
}

/// Exits with a usage error, or after printing help. With no command, an agent is to be started.
pub(crate) fn parse() -> Result<(Invocation, Option<Command>)> {
    let dirs = Dirs::from_env()?;
    let mut words: Vec<OsString> = env::args_os().collect();
    let called = words.first().and_then(|path| Path::new(path).file_name()).unwrap_or_default().to_owned();
    let is_shim = |name: &str| {
        rumpus_toolset::is_builtin(name) || rumpus_run::shims_folder(&dirs).join(name).is_symlink()
    };
    match called.to_str().filter(|name| *name != "rumpus" && is_shim(name)) {
        Some(_) => words[0] = called,
        None => drop(words.drain(..words.len().min(1))),
    }

    let agents: Vec<_> = rumpus_toolset::builtin_names().collect();
    let mut grammar = Cli::command()
        .after_help(format!("Agents: {}, or one from [agents].\n\n{AFTER_HELP}", agents.join(", ")));
    let sorted = arguments::sort(&grammar, words)?;
    let matches = grammar.try_get_matches_from_mut(["rumpus".into()].into_iter().chain(sorted.ours));
    let cli =
        matches.and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches)).unwrap_or_else(|error| {
            let _ = error.print();
            std::process::exit(if error.use_stderr() { crate::FAILED.into() } else { 0 })
        });
    let mut options = cli.options;
    options.agent = options.agent.or(sorted.agent);
    Ok((Invocation { dirs, place: cli.place, options, agent_arguments: sorted.agent_arguments }, cli.command))
}
