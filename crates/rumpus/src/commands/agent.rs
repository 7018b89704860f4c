//! `rumpus [AGENT]`

use rumpus_config::edit;
use rumpus_error::{Error, Result};
use rumpus_run::Work;
use rumpus_toolset::Agent;

use super::{exec, launch};
use crate::invocation::Invocation;
use crate::output;

pub(super) async fn run(invocation: &Invocation) -> Result<u8> {
    let (options, arguments) = (&invocation.options, invocation.agent_arguments.clone());
    if options.exec {
        if !options.only_joins() {
            return Err(Error::new("--exec joins a box that is running, so no option of a box applies"));
        }
        return exec::run(invocation, exec::Args { id: None, command: arguments }).await;
    }
    let (project, settings) = launch::load(invocation)?;
    let name = options.agent.clone().or_else(|| settings.policy.agent.clone());
    if options.link || options.unlink {
        let name = name.ok_or_else(|| {
            Error::new("which agent's settings?").hint("name it, as in `rumpus claude ---link`")
        })?;
        return link(invocation, &Agent::find(&name, &settings.policy.agents)?).map(|()| 0);
    }
    let work = match name {
        Some(name) if !options.sh => Work::Agent { name, arguments, raw: options.raw },
        _ => Work::Shell { arguments, raw: options.raw },
    };
    launch::run(invocation, project, settings, &work).await
}

/// One way only: an agent on the host must never run settings that a box has written.
fn link(invocation: &Invocation, agent: &Agent) -> Result<()> {
    let (file, title) = (invocation.dirs.config_file(), &agent.title);
    if invocation.options.dry_run {
        output::say(format_args!("This would change `link` in {}.", file.display()));
    } else if invocation.options.link {
        edit::add(&file, "link", &agent.name)?;
        output::say(format_args!(
            "Boxes will get your {title} settings at each start, less tokens. Nothing is copied back."
        ));
    } else {
        edit::remove(&file, "link", &agent.name)?;
        output::say(format_args!(
            "Boxes will no longer get your {title} settings. Each keeps its copy until `rumpus reset`."
        ));
    }
    Ok(())
}
