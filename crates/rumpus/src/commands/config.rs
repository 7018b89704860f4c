//! `rumpus config`

use rumpus_error::Result;
use rumpus_run::quote;

use crate::invocation::Invocation;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let (dirs, project) = (&invocation.dirs, invocation.project()?);
    let settings = invocation.settings(&project)?;
    let places = [
        ("project", project.root.clone()),
        ("user_file", dirs.config_file()),
        ("private_file", project.private_file(dirs)),
        ("state", project.state_dir(dirs)),
    ];
    if args.json {
        let mut all = serde_json::json!({ "settings": settings.entries(), "untrusted": settings.untrusted });
        places.iter().for_each(|(name, path)| all[name] = path.to_string_lossy().into());
        return output::json(&all);
    }
    let places = places.map(|(name, path)| [format!("# {}", name.replace('_', " ")), quote(path)]);
    let in_force =
        settings.entries().into_iter().map(|entry| [entry.to_string(), format!("# {}", entry.origin)]);
    let left_out = settings
        .untrusted
        .iter()
        .map(|entry| [format!("# {entry}"), format!("# {}, left out until `rumpus trust`", entry.origin)]);
    output::data(output::table(places) + "\n" + &output::table(in_force.chain(left_out)))
}
