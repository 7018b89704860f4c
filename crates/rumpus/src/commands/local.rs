//! `--local` and `--vm`, which last for the project until their `-del` forms.

use rumpus_config::{Project, edit};
use rumpus_error::Result;
use rumpus_run::Line;

use super::allow::{announce, done};
use crate::invocation::Invocation;
use crate::output;

pub(super) fn remember(invocation: &Invocation, project: &Project) -> Result<()> {
    for (option, key) in invocation.options.network.lasting() {
        if !invocation.options.dry_run && edit::set(&project.private_file(&invocation.dirs), key, "true")? {
            let line =
                Line::urgent("saved", option, format_args!("for this project, until `rumpus {option}-del`"));
            output::lines(&[line], invocation.place.quiet);
        }
    }
    Ok(())
}

pub(super) async fn withdraw(invocation: &Invocation) -> Result<()> {
    let project = invocation.project()?;
    let file = project.private_file(&invocation.dirs);
    let (options, keys): (Vec<_>, Vec<_>) = invocation.options.network.withdrawn().into_iter().unzip();
    if invocation.options.dry_run {
        output::say(format_args!("This would turn off `{}` in {}.", keys.join("` and `"), file.display()));
        return Ok(());
    }
    keys.iter().try_for_each(|key| edit::set(&file, key, "false").map(drop))?;
    let boxes = announce(invocation, &project).await?;
    output::lines(&done("removed", &options, boxes.len()), invocation.place.quiet);
    Ok(())
}
