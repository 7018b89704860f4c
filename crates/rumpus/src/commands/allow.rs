//! `rumpus allow`, and what it shares with `rumpus deny`.

use rumpus_config::{HostPattern, Hosts, List, NetworkMode, Project, Rules};
use rumpus_error::{Error, Result};
use rumpus_run::control::Remote;
use rumpus_run::{Line, Obstacles, quote};

use crate::invocation::Invocation;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Take these rules out instead
    #[arg(long)]
    pub(super) remove: bool,
    /// A name, *.NAME, an address or a block such as 10.0.0.0/8
    #[arg(required = true, value_name = "HOST[:PORT]")]
    rules: Vec<String>,
}

pub(super) async fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let (project, rules) = (invocation.project()?, args.rules()?);
    if args.remove {
        return remove(invocation, &project, List::Allow, &rules).await;
    }
    let (settings, file) = (invocation.settings(&project)?, project.private_file(&invocation.dirs));
    let private = Rules::read(&file)?.deny;
    for rule in &rules {
        let overruled =
            |denial| Error::new(format_args!("cannot allow {rule}: `deny` lists {denial}, and wins"));
        if let Some(denial) = settings.standing_rules.deny.iter().find(|denial| denial.covers(rule)) {
            return Err(overruled(denial).hint("take it out of its file, which `rumpus config` names"));
        }
        if let Some(denial) = private.iter().find(|denial| denial.covers(rule) && !rule.reverses(denial)) {
            let command = format!("rumpus deny --remove {}", quote(denial.to_string()));
            return Err(overruled(denial).hint(format_args!("take it out first: {command}")));
        }
    }
    rules.iter().try_for_each(|rule| List::Allow.add(&file, rule))?;

    let boxes = announce(invocation, &project).await?;
    let mut lines = done("allowed", &rules, boxes.len());
    if settings.policy.network.mode == NetworkMode::None {
        lines.push(Line::urgent(
            "warning",
            "`network.mode` is none",
            "no rule counts while the network is off",
        ));
    }
    for rule in &rules {
        if rule.hosts == Hosts::Name("localhost".into()) && rule.port.is_none() {
            let advice = "for the box's own localhost, name a port; all are at host.container.internal";
            lines.push(Line::urgent("warning", rule, advice));
        }
        lines.extend(boxes.iter().filter_map(|(id, obstacles)| {
            Some(Line::urgent("warning", format_args!("{rule} in box {id}"), obstacle(rule, obstacles)?))
        }));
    }
    output::lines(&lines, invocation.place.quiet);
    Ok(())
}

fn obstacle(rule: &HostPattern, obstacles: &Obstacles) -> Option<String> {
    let covers = |denial: &&String| denial.parse::<HostPattern>().is_ok_and(|denial| denial.covers(rule));
    if obstacles.is_off {
        Some("its network is off, so no rule counts".into())
    } else if let Some(denial) = obstacles.deny.iter().find(covers) {
        Some(format!("it started with {denial} denied, which wins"))
    } else {
        let port = rule.port.filter(|port| obstacles.taken_ports.contains(port))?;
        Some(format!("it has a server of its own on port {port}; stop that, and allow again"))
    }
}

impl Args {
    pub(super) fn rules(&self) -> Result<Vec<HostPattern>> {
        self.rules.iter().map(|rule| rule.parse()).collect()
    }
}

pub(super) async fn remove(
    invocation: &Invocation,
    project: &Project,
    list: List,
    rules: &[HostPattern],
) -> Result<()> {
    let file = project.private_file(&invocation.dirs);
    let of_list = |rules: Rules| if list == List::Allow { rules.allow } else { rules.deny };
    let private = of_list(Rules::read(&file)?);
    // A box must not be able to keep its grant by breaking .rumpus.toml.
    let standing =
        of_list(invocation.settings(project).map(|settings| settings.standing_rules).unwrap_or_default());
    if let Some(rule) = rules.iter().find(|rule| !private.contains(rule)) {
        return Err(Error::new(format_args!("{rule} is not in `{}` of {}", list.key(), file.display()))
            .hint("`rumpus config` lists the rules, each with its file"));
    }
    rules.iter().try_for_each(|rule| list.remove(&file, rule).map(drop))?;
    let mut lines = done("removed", rules, announce(invocation, project).await?.len());
    let lasting = rules.iter().filter(|rule| standing.contains(rule));
    lines.extend(
        lasting.map(|rule| Line::urgent("warning", rule, "another file lists it too; see `rumpus config`")),
    );
    output::lines(&lines, invocation.place.quiet);
    Ok(())
}

/// Has each running box of the project take the private file's rules. It is an error if one has not.
pub(super) async fn announce(invocation: &Invocation, project: &Project) -> Result<Vec<(String, Obstacles)>> {
    let (mut boxes, mut failure) = (Vec::new(), None);
    for mut remote in Remote::find(&invocation.dirs, |_, owner| owner == project.id)? {
        match remote.reload().await {
            Ok(obstacles) => boxes.extend(obstacles.map(|obstacles| (remote.id, obstacles))),
            Err(error) => {
                let message =
                    format!("the change is saved, but box {} has not taken it: {}", remote.id, error.message);
                failure = Some(Error { message, ..error });
            }
        }
    }
    failure.map_or(Ok(boxes), Err)
}

pub(super) fn done(label: &str, subjects: &[impl std::fmt::Display], boxes: usize) -> Vec<Line> {
    let reach = match boxes {
        0 => "for this project".into(),
        1 => "for this project, and in its running box".into(),
        count => format!("for this project, and in its {count} running boxes"),
    };
    subjects.iter().map(|subject| Line::note(label, subject, &reach)).collect()
}
