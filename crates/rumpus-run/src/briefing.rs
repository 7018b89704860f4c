//! The few lines that tell an agent what its box allows, and how its user can allow more.

use rumpus_config::NetworkMode;

use crate::plan::OUTPUT;
use crate::{Hidden, Plan};

pub(crate) fn text(plan: &Plan, hidden: &Hidden) -> String {
    let policy = plan.policy();
    let project = match policy.readonly_project {
        true => format!("The project is read-only; put results in {OUTPUT}."),
        false => format!(
            "You can write the project, your own home (~/project is kept for notes) and /tmp.{}",
            if plan.takes_checkpoints() {
                " `rumpus undo` reverts what this run did to the project."
            } else {
                ""
            }
        ),
    };
    let network = match policy.network.mode {
        NetworkMode::None => "There is no network.",
        NetworkMode::Allowlist => "Only hosts that the user has allowed can be reached.",
        NetworkMode::Public => "The internet can be reached, but not the user's own network or localhost.",
        NetworkMode::Lan => "The internet and the user's network can be reached, but not their localhost.",
    };
    let hidden = hidden.summary(10).map(|paths| {
        format!("- Hidden on purpose, and not to be worked around: {}. The user can restart with `rumpus --reveal PATH`.\n", rumpus_error::printable(&paths))
    });
    format!(
        "You are in a rumpus box. When it is in your way, tell the user which of these commands to run outside it.\n\
         - {project} Programs are read-only, there is no sudo, and the user's other files are absent: `rumpus --mount PATH` adds a folder.\n\
         - {network} `rumpus allow HOST[:PORT]` grants a host at once; `rumpus --publish PORT` shows the user a server of yours.\n\
         - API keys here are placeholders that work as they are; `rumpus --secret NAME` adds one.\n{}",
        hidden.unwrap_or_default()
    )
}
