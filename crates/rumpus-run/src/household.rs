//! Gets a project's home ready for the agents of a run, and keeps their logins in step while it lasts.

use std::time::Duration;

use rumpus_home::{Home, Logins, Scope};
use tokio::task::JoinHandle;

use crate::{Line, Plan};

/// A run that is over sooner is spared the watcher's thread.
const BEFORE_WATCHING: Duration = Duration::from_millis(50);

pub(crate) struct Household {
    logins: Logins,
    watcher: JoinHandle<rumpus_error::Error>,
}

/// Copies in the user's own instructions and settings, and says what was left out.
pub(crate) fn bring(plan: &Plan, home: &Home) -> Vec<Line> {
    let policy = plan.policy();
    let mut problems = home.left_out.clone();
    for (agent, _) in &plan.agents {
        let scope = match agent.names().any(|name| policy.link.iter().any(|linked| linked == name)) {
            true => Scope::Settings,
            false if policy.bring_instructions == Some(true) => Scope::Instructions,
            false => continue,
        };
        problems.extend(
            home.bring(agent, scope, policy).map_or_else(|error| vec![error], |brought| brought.left_out),
        );
    }
    problems
        .into_iter()
        .map(|problem| Line::note("left out", problem.message, problem.hints.join("; ")))
        .collect()
}

impl Household {
    /// `None` if the run has no agent.
    pub(crate) fn open(plan: &Plan, home: &Home, briefing: &str, notices: &mut Vec<Line>) -> Option<Self> {
        let agents: Vec<_> = plan.agents.iter().map(|(agent, _)| agent.clone()).collect();
        let logins = (!agents.is_empty()).then(|| Logins::new(&plan.dirs, home, &agents))?;
        notices.extend(logins.sync().err().map(Line::warning));
        for (agent, launch) in &plan.agents {
            notices.extend(home.prepare(agent, launch, briefing).into_iter().map(Line::warning));
        }
        let watched = logins.clone();
        let watcher = tokio::spawn(async move {
            tokio::time::sleep(BEFORE_WATCHING).await;
            match watched.watch() {
                Ok(_watch) => std::future::pending().await,
                Err(error) => error,
            }
        });
        Some(Self { logins, watcher })
    }

    pub(crate) async fn close(self) -> impl Iterator<Item = Line> {
        self.watcher.abort();
        self.watcher.await.ok().into_iter().chain(self.logins.sync().err()).map(Line::warning)
    }
}
