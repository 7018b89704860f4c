//! `rumpus reset`

use std::collections::BTreeMap;

use rumpus_error::{Error, Result, printable};
use rumpus_home::{Home, Logins};
use rumpus_run::control::Remote;
use rumpus_toolset::Agent;

use crate::invocation::Invocation;
use crate::{output, prompt};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Do not ask
    #[arg(long, short)]
    force: bool,
    /// Also sign every project out of the agents
    #[arg(long)]
    logins: bool,
}

pub(super) fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let (dirs, project) = (&invocation.dirs, invocation.project()?);
    if Remote::find(dirs, |_, owner| owner == project.id)?.next().is_some() {
        return Err(Error::new("a box is running in this project's home").hint("stop it with `rumpus down`"));
    }
    let name = printable(&project.name);
    if !args.force {
        let logins = if args.logins { ", and sign every project out" } else { "" };
        prompt::confirm(
            &format!("Forget the home of {name}, with its transcripts, history and caches{logins}?"),
            || {
                Error::new("nothing was reset, as there is no terminal to ask on")
                    .hint("run `rumpus reset --force`")
            },
        )?;
    }
    let existed = Home::reset(dirs, &project)?;
    if args.logins {
        Logins::forget(dirs, &Agent::all(&BTreeMap::new())?)?;
    }
    if !invocation.place.quiet {
        output::say(if existed {
            format!("Forgot the home of {name}. Its ~/project folder stays.")
        } else {
            format!("{name} had no home yet.")
        });
    }
    Ok(())
}
