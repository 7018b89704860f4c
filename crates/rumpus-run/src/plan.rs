//! Turns a policy and a piece of work into everything that a run will do. Resolving starts nothing
//! and writes only a cache, so `--dry-run` shows exactly this.

mod agents;
mod describe;
mod environment;
mod git;
mod mounts;
mod nesting;
mod own_files;
mod programs;
mod users_paths;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use rumpus_config::{Dirs, Policy, Project, Settings};
use rumpus_error::{Context, Result};
use rumpus_gateway::Setup;
use rumpus_sandbox::{Mount, Runtime};
use rumpus_toolset::{Agent, Launch};
use rumpus_tree::Route;
use rumpus_tree::git::Repository;

pub(crate) use environment::terminal_variables;
pub(crate) use git::GitFiles;
pub(crate) use mounts::{KERNEL_AND_SCRATCH, OUTPUT};
pub use programs::shims_folder;

use crate::{Line, network};

#[derive(Clone, Debug)]
pub enum Work {
    /// With `raw`, the agent gets no flag, variable or key from rumpus.
    Agent {
        name: String,
        arguments: Vec<OsString>,
        raw: bool,
    },
    /// The user's shell, from which every agent can be started with its flags and key, unless `raw`.
    Shell {
        arguments: Vec<OsString>,
        raw: bool,
    },
    Command(Vec<OsString>),
}

pub struct Plan {
    /// Names the run, and its box.
    pub id: String,
    pub dirs: Dirs,
    pub project: Project,
    pub settings: Settings,
    pub command: Vec<OsString>,
    /// What to tell the user before the work starts.
    pub notices: Vec<Line>,
    /// How to get the command's program, should the box not find it.
    pub install_hint: Option<String>,
    pub progress: Option<crate::checkpoint::ShowProgress>,
    /// The work, as the history names it.
    pub(crate) title: Vec<String>,
    pub(crate) runtime: Box<dyn Runtime>,
    pub(crate) sandbox: rumpus_sandbox::Plan,
    /// The mounts that show the user's own work: the project, its git folder, and those asked for.
    pub(crate) shared: Vec<Mount>,
    /// Where the project's home and other belongings are kept, with links resolved.
    pub(crate) state_folder: PathBuf,
    /// rumpus's own settings and state, with links resolved.
    pub(crate) own_folders: Vec<PathBuf>,
    /// Of rumpus's own, which must exist for the box to mount or cover them.
    pub(crate) folders_to_make: Vec<PathBuf>,
    pub(crate) environment: BTreeMap<String, OsString>,
    pub(crate) gateway: Setup,
    pub(crate) network: network::Plan,
    /// The agents that can be started in this box.
    pub(crate) agents: Vec<(Agent, Launch)>,
    pub(crate) repository: Option<Repository>,
    pub(crate) git: GitFiles,
    /// What the report will say, whatever happens.
    pub(crate) report: Vec<Line>,
}

impl Plan {
    pub fn resolve(dirs: Dirs, project: Project, settings: Settings, work: &Work) -> Result<Self> {
        let runtime = rumpus_sandbox::choose(&settings.policy)?;
        let sandbox = rumpus_sandbox::Plan {
            user: runtime.user(&dirs.home),
            mounts: Vec::new(),
            links: Vec::new(),
            files: Vec::new(),
            covers: Vec::new(),
            limits: settings.policy.limits,
            nested_sandboxes: false,
            cache: dirs.cache.clone(),
        };
        let mut plan = Self {
            id: new_id()?,
            repository: Repository::at(&project.root)?,
            notices: settings_notices(&settings),
            state_folder: Route::of(&project.state_dir(&dirs)).real,
            dirs,
            project,
            settings,
            command: Vec::new(),
            install_hint: None,
            progress: None,
            title: work.title(),
            runtime,
            sandbox,
            shared: Vec::new(),
            folders_to_make: Vec::new(),
            own_folders: Vec::new(),
            environment: BTreeMap::new(),
            gateway: Setup::default(),
            network: network::Plan::default(),
            agents: Vec::new(),
            git: GitFiles::default(),
            report: Vec::new(),
        };
        mounts::add_shared(&mut plan)?;
        own_files::protect(&mut plan)?;
        environment::add_defaults(&mut plan);
        programs::add(&mut plan)?;
        mounts::add_own(&mut plan)?;
        git::add(&mut plan)?;
        agents::add(&mut plan, work)?;
        nesting::decide(&mut plan);
        network::add(&mut plan, work)?;
        environment::add_users(&mut plan);
        Ok(plan)
    }

    pub fn policy(&self) -> &Policy {
        &self.settings.policy
    }

    pub(crate) fn set_variable(&mut self, name: &str, value: impl Into<OsString>) {
        self.environment.insert(name.to_owned(), value.into());
    }
}

fn new_id() -> Result<String> {
    let mut bytes = [0; 4];
    rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::empty()).cannot("get random bytes")?;
    Ok(format!("{:08x}", u32::from_ne_bytes(bytes)))
}

fn settings_notices(settings: &Settings) -> Vec<Line> {
    let keys = |entries: &[rumpus_config::Entry]| {
        let mut keys: Vec<_> = entries.iter().map(|entry| entry.key.as_str()).collect();
        keys.dedup();
        keys.join(", ")
    };
    let mut notices = Vec::new();
    if !settings.untrusted.is_empty() {
        let subject = format!("{} in .rumpus.toml", keys(&settings.untrusted));
        notices.push(Line::urgent("untrusted", subject, "left out until `rumpus trust`"));
    }
    if !settings.held.is_empty() {
        let subject = format!("{} left .rumpus.toml during a run", keys(&settings.held));
        notices.push(Line::urgent("kept", subject, "in force until `rumpus trust`"));
    }
    notices
}
