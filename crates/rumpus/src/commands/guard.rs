//! `rumpus guard`

use std::path::Path;

use rumpus_error::{Error, Result, printable};
use rumpus_guard::Finding;
use rumpus_run::guard;

use crate::invocation::Invocation;
use crate::{output, prompt};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Put back what was taken out
    Restore(Which),
    /// Print all of one thing that was taken out
    Show { id: String },
    /// Delete what was taken out
    Forget(Which),
}

#[derive(clap::Args)]
struct Which {
    /// By default, all that `rumpus guard` lists
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Do not ask before taking all
    #[arg(long, short)]
    yes: bool,
}

pub(super) fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let (project, kept) = (invocation.project()?, guard::kept(&invocation.dirs));
    output::lines(&guard::recover(&invocation.dirs, &project), false);
    let root = &project.root;
    let all = kept.list(root, &guard::folders(&project))?;
    let out: Vec<_> = all.iter().filter(|finding| !finding.restored).collect();
    let (which, question) = match &args.action {
        None if args.json => return output::json(&all.iter().map(json).collect::<Vec<_>>()),
        None => return output::data(table(root, &out)),
        Some(Action::Show { id }) => {
            let text = String::from_utf8_lossy(find(&all, id)?.content()?);
            return output::data(
                text.lines().map(|line| format!("{}\n", printable(line))).collect::<String>(),
            );
        }
        Some(Action::Restore(which)) => (which, "Let git on the host run all of these?"),
        Some(Action::Forget(which)) => (which, "Delete all of these?"),
    };
    let mut chosen = which.ids.iter().map(|id| find(&all, id)).collect::<Result<Vec<_>>>()?;
    if chosen.is_empty() && !out.is_empty() && !which.yes {
        output::say(table(root, &out).trim_end());
        prompt::confirm(question, || {
            Error::new("nothing was done, as there is no terminal to ask on")
                .hint("name the ids, or add `--yes`")
        })?;
    }
    if chosen.is_empty() {
        chosen = out;
    }
    // Newest first: each leaves its file as the one before it expects.
    chosen.sort_by_key(|finding| std::cmp::Reverse(finding.time));
    for finding in chosen {
        if matches!(args.action, Some(Action::Forget(_))) {
            kept.forget(finding)?;
        } else {
            kept.restore(finding)?;
            output::say(printable(&format!(
                "put back {}: {}",
                guard::shown(root, finding.path()),
                finding.what
            )));
        }
    }
    Ok(())
}

fn find<'a>(all: &'a [Finding], id: &str) -> Result<&'a Finding> {
    let mut named = all.iter().filter(|finding| finding.is_called(id));
    match (named.next(), named.next()) {
        (Some(finding), None) => Ok(finding),
        (None, _) => Err(Error::new(format_args!("the guard keeps nothing called {id} for this project"))
            .hint("`rumpus guard` lists what it keeps")),
        _ => Err(Error::new(format_args!("more than one thing is called {id}"))
            .hint("`rumpus guard --json` gives longer names")),
    }
}

fn table(root: &Path, findings: &[&Finding]) -> String {
    let heading = (!findings.is_empty()).then(|| ["ID", "FILE", "TAKEN OUT"].map(String::from));
    let row =
        |finding: &&Finding| [finding.id().into(), guard::shown(root, finding.path()), finding.what.clone()];
    output::table(heading.into_iter().chain(findings.iter().map(row)))
}

fn json(finding: &Finding) -> serde_json::Value {
    serde_json::json!({
        "id": finding.id(),
        "name": finding.name,
        "path": finding.path().to_string_lossy(),
        "what": finding.what,
        "time": finding.time,
        "restored": finding.restored,
    })
}
