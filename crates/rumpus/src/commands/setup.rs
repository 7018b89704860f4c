//! `rumpus setup`: a few questions, whose answers go into the user's settings file.

use rumpus_config::{Layer, Settings, edit};
use rumpus_error::{Error, Result};
use rumpus_toolset::Agent;

use crate::invocation::Invocation;
use crate::{output, prompt};

pub(super) fn run(invocation: &Invocation) -> Result<()> {
    let file = invocation.dirs.config_file();
    if !prompt::is_possible() {
        return Err(Error::new("setup needs a terminal to ask on")
            .hint(format_args!("edit {} instead", file.display())));
    }
    let policy = Settings::load(&invocation.dirs, &invocation.project()?, Layer::default())?.policy;
    output::say("Press Enter to leave a setting as it is.");

    let agents: Vec<_> = rumpus_toolset::builtin_names().collect();
    let question = format!("Which agent should a bare `rumpus` start ({})?", agents.join(", "));
    let mut answers = vec![(
        "agent",
        choose(&question, policy.agent.as_deref().unwrap_or("a shell"), |name| {
            Agent::find(name, &policy.agents).map(drop)
        })?,
    )];
    let question = "What may boxes reach (none, allowlist, public, lan)?";
    answers.push((
        "network.mode",
        choose(question, &policy.network.mode.to_string(), |mode| {
            Layer::default().set("network.mode", mode, "your answer")
        })?,
    ));
    let flags = [
        ("yolo", "Let agents act without asking?", Some(policy.yolo || policy.outside_trusted_dirs)),
        (
            "bring_instructions",
            "Bring your agents' own instructions, commands and skills?",
            policy.bring_instructions,
        ),
        ("git_config", "Bring all your git settings, less credentials?", Some(policy.git_config)),
        ("ssh_agent", "Let boxes use your ssh agent, and so every key in it?", Some(policy.ssh_agent)),
    ];
    for (key, question, now) in flags {
        let answer = prompt::yes_or_no(question, now.unwrap_or(true))?;
        answers.push((key, (Some(answer) != now).then(|| answer.to_string())));
    }

    for (key, answer) in answers {
        answer.iter().try_for_each(|answer| edit::set(&file, key, answer).map(drop))?;
    }
    output::say(format_args!("Saved in {}. `rumpus config` shows every setting.", file.display()));
    Ok(())
}

/// `None` if the setting is to stay.
fn choose(question: &str, now: &str, check: impl Fn(&str) -> Result<()>) -> Result<Option<String>> {
    loop {
        let answer = prompt::ask(&format!("{question} [{now}]"))?;
        if answer.is_empty() {
            return Ok(None);
        }
        match check(&answer) {
            Ok(()) => return Ok(Some(answer)),
            Err(error) => output::error(&error),
        }
    }
}
