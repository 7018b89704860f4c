//! What every command that starts a box goes through: questions, plan, run and report.

use rumpus_config::{Project, Settings, edit};
use rumpus_error::{Error, Result};
use rumpus_run::attach::{Attachment, Outcome};
use rumpus_run::{Plan, Run, Spawn, Work, quote};
use rumpus_toolset::Agent;

use crate::invocation::Invocation;
use crate::{FAILED, output, prompt};

pub(super) fn load(invocation: &Invocation) -> Result<(Project, Settings)> {
    if invocation.options.setup {
        super::setup::run(invocation)?;
    }
    let project = invocation.project()?;
    let settings = invocation.settings(&project)?;
    super::local::remember(invocation, &project)?;
    Ok((project, settings))
}

/// Asks what must be asked before a box starts, and resolves the run. `None` after a dry run.
pub(super) fn plan(
    invocation: &Invocation,
    project: Project,
    mut settings: Settings,
    work: &Work,
) -> Result<Option<Plan>> {
    if !invocation.options.dry_run {
        confirm_if_broad(invocation, &project)?;
        if let Work::Agent { name, raw: false, .. } = work
            && offer_to_bring(invocation, &settings, name)?
        {
            settings = invocation.settings(&project)?;
        }
    }
    let plan = Plan::resolve(invocation.dirs.clone(), project, settings, work)?;
    if !invocation.options.dry_run {
        return Ok(Some(plan));
    }
    output::lines(&plan.notices, invocation.place.quiet);
    output::data(output::columns(&plan.describe()?)).map(|()| None)
}

/// Runs the work on this terminal, and returns its exit status.
pub(super) async fn run(
    invocation: &Invocation,
    project: Project,
    settings: Settings,
    work: &Work,
) -> Result<u8> {
    let Some(mut plan) = plan(invocation, project, settings, work)? else { return Ok(0) };
    plan.progress = crate::progress::display(invocation);
    let run = Run::start(plan, false).await?;
    output::lines(&run.plan.notices, invocation.place.quiet);
    let status = attach(&run).await;
    output::lines(&run.finish().await, invocation.place.quiet);
    status
}

async fn attach(run: &Run) -> Result<u8> {
    let Plan { command, project, install_hint, .. } = &run.plan;
    let mut attachment = Attachment::new()?;
    let process =
        run.spawner().spawn(Spawn::new(command.clone(), project.cwd.clone(), attachment.streams()))?;
    Ok(match attachment.follow(process, &command[0]).await {
        Outcome::Exited(status) => status,
        Outcome::Failed(status, error) => {
            output::error(&install_hint.iter().filter(|_| status == 127).fold(error, Error::hint));
            status
        }
        Outcome::CutOff => FAILED,
    })
}

pub(super) fn confirm_if_broad(invocation: &Invocation, project: &Project) -> Result<()> {
    if !project.is_broad(&invocation.dirs) {
        return Ok(());
    }
    let root = quote(&project.root);
    prompt::confirm(&format!("The box would see and change everything in {root}. Go on?"), || {
        Error::new(format_args!("refusing to give a box all of {root}"))
            .hint("start in a project's folder, or at a terminal, where rumpus can ask")
    })
}

/// Asks once, at the first run where there is something to bring. Returns whether the settings changed.
fn offer_to_bring(invocation: &Invocation, settings: &Settings, name: &str) -> Result<bool> {
    let policy = &settings.policy;
    if policy.bring_instructions.is_some() || !prompt::is_possible() {
        return Ok(false);
    }
    let agent = Agent::find(name, &policy.agents)?;
    if policy.link.contains(&agent.name) || !rumpus_home::has_own_instructions(&agent, &invocation.dirs.home)
    {
        return Ok(false);
    }
    let answer = prompt::yes_or_no(
        &format!("Bring your own {} instructions, commands and skills into boxes?", agent.title),
        true,
    )?;
    edit::set(&invocation.dirs.config_file(), "bring_instructions", &answer.to_string())
}
