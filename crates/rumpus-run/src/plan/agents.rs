//! The command, and what the agents that it can start will need: flags, variables, keys and hosts.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rumpus_error::Result;
use rumpus_gateway::placeholder;
use rumpus_sandbox::{File, OWN_FOLDER};
use rumpus_toolset::{Agent, Context, Launch};

use super::{Plan, Work};
use crate::{Line, network};

pub(super) fn add(plan: &mut Plan, work: &Work) -> Result<()> {
    match work {
        Work::Command(command) => plan.command.clone_from(command),
        Work::Agent { name, arguments, raw } => {
            let agent = Agent::find(name, &plan.policy().agents)?;
            let launch = enlist(plan, &agent, arguments, *raw, false)?;
            plan.command = [launch.program.clone().into()].into_iter().chain(launch.args.clone()).collect();
            plan.install_hint = Some(launch.install_hint.clone());
            if plan.policy().outside_trusted_dirs {
                plan.notices.push(Line::note(
                    "safe",
                    "this folder is outside `trusted_dirs`",
                    "the agent will ask before it acts",
                ));
            }
            plan.agents.extend((!raw).then_some((agent, launch)));
        }
        Work::Shell { arguments, raw } => {
            plan.command =
                [plan.sandbox.user.shell.clone().into()].into_iter().chain(arguments.clone()).collect();
            if !raw {
                add_wrappers(plan)?;
            }
        }
    }
    Ok(())
}

fn enlist(plan: &mut Plan, agent: &Agent, user_args: &[OsString], raw: bool, shell: bool) -> Result<Launch> {
    let launch = agent.launch(&Context {
        yolo: plan.policy().yolo,
        raw,
        shell,
        project: &plan.project.root,
        user_args,
        host_env: &|name| env::var(name).ok(),
        placeholder: &placeholder,
    })?;
    plan.environment.extend(launch.env.iter().map(|(name, value)| (name.clone(), value.into())));
    plan.notices.extend(launch.notes.iter().map(|note| Line::note("note", note, "")));
    network::add_agent(plan, &launch)?;
    Ok(launch)
}

/// Puts a script in front of each installed agent, which starts it as `rumpus AGENT` would.
fn add_wrappers(plan: &mut Plan) -> Result<()> {
    let path = plan.environment.get("PATH").cloned().unwrap_or_default();
    let (home, box_home) = (plan.dirs.home.clone(), plan.state_folder.join("home"));
    let in_box_home = |folder: &Path| folder.strip_prefix(&home).ok().map(|below| box_home.join(below));
    let folders: Vec<PathBuf> =
        env::split_paths(&path).flat_map(|folder| in_box_home(&folder).into_iter().chain([folder])).collect();
    for agent in Agent::all(&plan.policy().agents)? {
        // One agent's faulty settings need not keep the user from a shell.
        let Ok(launch) =
            enlist(plan, &agent, &[], false, true).map_err(|error| plan.notices.push(Line::warning(error)))
        else {
            continue;
        };
        if folders.iter().any(|folder| folder.join(&launch.program).symlink_metadata().is_ok()) {
            let text = agent.wrapper(&launch);
            plan.sandbox.files.extend(agent.names().map(|name| File {
                name: format!("bin/{name}"),
                text: text.clone(),
                executable: true,
            }));
            plan.agents.push((agent, launch));
        }
    }
    plan.set_variable("PATH", [format!("{OWN_FOLDER}/bin").into(), path].join(":".as_ref()));
    Ok(())
}
