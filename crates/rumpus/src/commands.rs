//! The commands: a file each, with one struct of arguments and one function.

mod agent;
mod allow;
mod completions;
mod config;
mod demo;
mod deny;
mod diff;
mod doctor;
mod down;
mod exec;
mod gc;
mod guard;
mod history;
mod launch;
mod local;
mod net;
mod probe;
mod ps;
mod redo;
mod reset;
mod run;
mod setup;
mod shell;
mod shims;
mod trust;
mod undo;
mod up;

use clap::Subcommand;
use rumpus_error::{Error, Result};

use crate::invocation::Invocation;
use crate::options::Options;
use crate::output;

/// Said by each command that starts a box.
const TAKES_OPTIONS: &str = "It also takes the options that `rumpus --help` lists.";

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run any command in a box
    #[command(after_help = TAKES_OPTIONS)]
    Run(run::Args),
    /// Start a shell in a box
    #[command(after_help = TAKES_OPTIONS)]
    Shell(shell::Args),
    /// Start a box that stays up
    #[command(after_help = TAKES_OPTIONS)]
    Up(up::Args),
    /// Run a further command, or a shell, in a running box
    Exec(exec::Args),
    /// List the running boxes
    Ps(ps::Args),
    /// Stop the project's boxes
    Down(down::Args),
    /// Show what a run changed
    Diff(diff::Args),
    /// Revert what a run changed, and keep later work
    #[command(override_usage = "rumpus undo [OPTIONS] [RUN] [PATH]...")]
    Undo(undo::Args),
    /// Take back the last undo
    Redo(undo::How),
    /// List the runs that changed the project
    History(history::Args),
    /// List what was taken out of git's files, and put it back
    Guard(guard::Args),
    /// Let the project's boxes reach a host, now and from now on
    Allow(allow::Args),
    /// Keep the project's boxes from a host, now and from now on
    Deny(allow::Args),
    /// Show what the project's boxes reached, and what was refused
    Net(net::Args),
    /// Show and approve what the project's .rumpus.toml asks for
    Trust(trust::Args),
    /// Show the settings in force, and where each comes from
    #[command(after_help = TAKES_OPTIONS)]
    Config(config::Args),
    /// Choose your default settings
    Setup,
    /// Make a plain `claude` or `codex` start in a box
    Shims(shims::Args),
    /// Forget the project's home
    Reset(reset::Args),
    /// Free the disk of old checkpoints, and of projects that are gone
    Gc(gc::Args),
    /// Watch a scripted agent run amok in a real box; needs no account
    Demo,
    /// Test the boundary on this machine
    Doctor(doctor::Args),
    /// Print completions for a shell
    Completions(completions::Args),
    /// Print the version
    Version,
    #[command(hide = true)]
    Probe(probe::Args),
}

/// The commands that the options of a box apply to.
const WITH_OPTIONS: [&str; 4] = ["run", "shell", "up", "config"];

pub(crate) async fn run(invocation: Invocation, command: Option<Command>) -> Result<u8> {
    let invocation = &invocation;
    match command {
        _ if invocation.options.network.withdraws() => local::withdraw(invocation).await,
        None => return agent::run(invocation).await,
        Some(Command::Run(args)) => return run::run(invocation, args).await,
        Some(Command::Shell(args)) => return shell::run(invocation, args).await,
        Some(Command::Up(args)) => return up::run(invocation, &args).await,
        Some(Command::Config(args)) => config::run(invocation, &args),
        // Ignoring `--no-network` or `--dry-run` would do more than was asked.
        Some(_) if invocation.options != Options::default() => {
            Err(Error::new("this command takes none of the options of a box")
                .hint(format_args!("they apply to agents, and to {}", WITH_OPTIONS.join(", "))))
        }
        Some(Command::Exec(args)) => return exec::run(invocation, args).await,
        Some(Command::Doctor(args)) => return doctor::run(&args),
        Some(Command::Probe(args)) => return probe::run(&args),
        Some(Command::Ps(args)) => ps::run(invocation, &args).await,
        Some(Command::Down(args)) => down::run(invocation, &args).await,
        Some(Command::Allow(args)) => allow::run(invocation, &args).await,
        Some(Command::Deny(args)) => deny::run(invocation, &args).await,
        Some(Command::Net(args)) => net::run(invocation, &args).await,
        Some(Command::Trust(args)) => trust::run(invocation, &args),
        Some(Command::Diff(args)) => diff::run(invocation, &args),
        Some(Command::Undo(args)) => undo::run(invocation, &args),
        Some(Command::Redo(args)) => redo::run(invocation, &args),
        Some(Command::History(args)) => history::run(invocation, &args),
        Some(Command::Guard(args)) => guard::run(invocation, &args),
        Some(Command::Gc(args)) => gc::run(invocation, &args),
        Some(Command::Setup) => setup::run(invocation),
        Some(Command::Shims(args)) => shims::run(invocation, &args),
        Some(Command::Reset(args)) => reset::run(invocation, &args),
        Some(Command::Demo) => demo::run(),
        Some(Command::Completions(args)) => completions::run(&args),
        Some(Command::Version) => output::data(concat!("rumpus ", env!("CARGO_PKG_VERSION"), "\n")),
    }
    .map(|()| 0)
}
