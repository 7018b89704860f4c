//! `rumpus trust`

use rumpus_config::{Entry, PROJECT_FILE, trust};
use rumpus_error::{Error, Result};

use crate::invocation::Invocation;
use crate::{output, prompt};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Approve without asking
    #[arg(long, short)]
    yes: bool,
    /// Print what is asked for as JSON, and approve nothing
    #[arg(long, conflicts_with = "yes")]
    json: bool,
}

pub(super) fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let pending = trust::pending(&invocation.dirs, &invocation.project()?)?;
    if args.json {
        return output::json(&serde_json::json!({ "asked": pending.asked, "released": pending.released }));
    }
    if pending.is_empty() {
        output::say(format_args!("{PROJECT_FILE} asks for nothing that needs your approval."));
        return pending.approve();
    }
    let rows = |label: &str, entries: &[Entry]| {
        entries
            .iter()
            .map(|entry| [label.to_owned(), entry.to_string(), entry.origin.clone()])
            .collect::<Vec<_>>()
    };
    output::data(output::table(
        [rows("asks for", &pending.asked), rows("no longer", &pending.released)].concat(),
    ))?;
    if !args.yes {
        prompt::confirm("Approve?", || {
            Error::new("nothing was approved, as there is no terminal to ask on")
                .hint("run `rumpus trust --yes`")
        })?;
    }
    pending.approve()
}
