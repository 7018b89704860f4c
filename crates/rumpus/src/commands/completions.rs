//! `rumpus completions`

use clap::{Command, CommandFactory};
use rumpus_error::Result;

use super::WITH_OPTIONS;
use crate::cli::Cli;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

pub(super) fn run(args: &Args) -> Result<()> {
    // The parser never meets agents, or general options after a command: they are sorted out first.
    let mut grammar = Cli::command();
    let general: Vec<_> = grammar.get_arguments().cloned().collect();
    for name in WITH_OPTIONS {
        grammar = grammar.mut_subcommand(name, |command| command.args(&general));
    }
    grammar = grammar.subcommands(
        rumpus_toolset::builtin_names().map(|name| Command::new(name).about("Start this agent in a box")),
    );
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut grammar, "rumpus", &mut script);
    output::data(script)
}
