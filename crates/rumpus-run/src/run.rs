//! One life of a box: start, work, stop, report.

use std::sync::Arc;

use rumpus_config::Hold;
use rumpus_error::Result;
use rumpus_home::Home;
use rumpus_sandbox::{File, Sandbox};
use rumpus_tree::Folder;
use rustix::process::{Resource, Rlimit};
use tokio::sync::Notify;

use crate::checkpoint::{Before, Checkpoints};
use crate::control::Server;
use crate::guard::{self, Guarding};
use crate::household::{self, Household};
use crate::network::{Network, Opening};
use crate::plan::OUTPUT;
use crate::supervisor::Supervisor;
use crate::{Hidden, Line, Plan, Spawner, briefing, quote};

pub struct Run {
    /// Its notices now include what was found while starting.
    pub plan: Plan,
    hold: Hold,
    live: Live,
}

struct Live {
    spawner: Spawner,
    supervisor: Supervisor,
    network: Network,
    server: Server,
    household: Option<Household>,
    checkpoints: Checkpoints,
    guarding: Guarding,
    /// Told when the box has ended.
    over: Arc<Notify>,
}

impl Run {
    /// Returns once the box is whole and empty. `stays_up` marks a box that `rumpus exec` prefers.
    pub async fn start(mut plan: Plan, stays_up: bool) -> Result<Self> {
        let hold = Hold::take(&plan.dirs, &plan.project, &plan.settings, &plan.id)?;
        match Live::start(&mut plan, stays_up).await {
            Ok(live) => Ok(Self { plan, hold, live }),
            Err(error) => hold.release().and(Err(error)),
        }
    }

    pub fn spawner(&self) -> &Spawner {
        &self.live.spawner
    }

    /// Returns when something else has ended the box, as `rumpus down` does.
    pub async fn ended(&self) {
        self.live.over.notified().await;
    }

    /// Ends every process in the box, and returns the report.
    pub async fn finish(self) -> Vec<Line> {
        let Self { mut plan, hold, mut live } = self;
        let mut report = Vec::new();
        let (sandbox, outcome) = live.supervisor.stop().await.unzip();
        report.extend(outcome.and_then(Result::err).map(Line::warning));
        if sandbox.as_ref().is_some_and(Sandbox::ran_out_of_memory) {
            report.push(Line::urgent("killed", "a process went over the memory limit", "raise `--memory`"));
        }
        if let Some(household) = live.household {
            report.extend(household.close().await);
        }
        match hold.release() {
            Ok(true) => report.push(Line::urgent(
                "kept",
                "the run loosened .rumpus.toml",
                "the old limits stay until `rumpus trust`",
            )),
            released => report.extend(released.err().map(Line::warning)),
        }
        live.guarding.sweep(&plan);
        let mut changes = live.checkpoints.finish(&plan, || live.guarding.search());
        changes.extend(live.guarding.finish(&plan, &changes));
        report.splice(..0, changes);
        report.extend(output_line(&plan));
        report.extend(live.network.close());
        report.append(&mut plan.report);
        drop(sandbox);
        live.server.close(&report).await;
        report
    }
}

impl Live {
    async fn start(plan: &mut Plan, stays_up: bool) -> Result<Self> {
        let home = Home::open(&plan.dirs, &plan.project)?;
        plan.folders_to_make.iter().try_for_each(|folder| Folder::create(folder).map(drop))?;
        crate::mount_points::clear(plan, home.folder())?;
        let opening = Opening::new(plan)?;
        let mut sandbox = plan.runtime.start(&plan.sandbox)?;

        // Init builds the box meanwhile. It has inherited the user's limit on open files, not this one.
        let open_files = rustix::process::getrlimit(Resource::Nofile);
        let _ = rustix::process::setrlimit(
            Resource::Nofile,
            Rlimit { current: open_files.maximum, ..open_files },
        );
        let mut notices = household::bring(plan, &home);
        notices.extend(guard::recover(&plan.dirs, &plan.project));
        let before = Before::take(plan)?;
        let hidden = Hidden::find(plan, Some(&before))?;
        hidden.remember(plan)?;
        notices.extend(hidden.notice());
        let briefing = briefing::text(plan, &hidden);
        let guarding = Guarding::start(plan, &hidden, &mut sandbox, &mut notices)?;
        sandbox.cover(&hidden.covers(plan))?;
        sandbox.write(&plan.git.files(&hidden)?)?;
        sandbox.write(&[File::text("README", briefing.as_str())])?;
        let household = Household::open(plan, &home, &briefing, &mut notices);
        let listener = Server::bind(plan, stays_up)?;
        let ready = sandbox.seal().await?;

        let network = opening.open(plan, sandbox.handle(), ready)?;
        let checkpoints = before.launch(plan);
        let guarding = guarding.launch();
        let spawner = Spawner::new(sandbox.handle().clone(), plan.environment.clone());
        let over = Arc::new(Notify::new());
        let server = listener.serve(plan, spawner.clone(), network.clone());
        let ended = Arc::clone(&over);
        let supervisor = Supervisor::start(sandbox, network.clone(), move || ended.notify_one());
        plan.notices.append(&mut notices);
        Ok(Self { spawner, supervisor, network, server, household, checkpoints, guarding, over })
    }
}

fn output_line(plan: &Plan) -> Option<Line> {
    let folder = plan.policy().readonly_project.then(|| plan.state_folder.join("output"))?;
    folder
        .read_dir()
        .ok()?
        .next()
        .map(|_| Line::note("output", quote(&folder), format_args!("what the box wrote to {OUTPUT}")))
}
