//! The general options, as typed, and the layer of settings that they make.

mod network;

use std::path::PathBuf;

use clap::Args;
use rumpus_config::Layer;
use rumpus_error::Result;

pub(crate) use network::NetworkOptions;

// Options that every command takes.
#[derive(Args, Clone)]
pub(crate) struct Place {
    /// Take this folder as the project
    #[arg(long, value_name = "DIR")]
    pub(crate) workdir: Option<PathBuf>,
    /// Use the home and settings of this name, whatever the folder
    #[arg(long, value_name = "NAME")]
    pub(crate) project: Option<String>,
    /// Print only refusals, warnings and errors
    #[arg(long, short)]
    pub(crate) quiet: bool,
}

// Options of the commands that start a box.
#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Box")]
pub(crate) struct Options {
    /// Show a folder or file of the host: SOURCE[:TARGET][:ro]
    #[arg(long, value_name = "MOUNT")]
    mount: Vec<String>,
    /// Show every folder of `trusted_dirs`, to work across projects
    #[arg(long)]
    pub(crate) all: bool,
    /// Make the project read-only, with a writable /output
    #[arg(long)]
    readonly_project: bool,
    /// Hide the files that match, as in .gitignore
    #[arg(long, value_name = "GLOB")]
    hide: Vec<String>,
    /// Show files that would be hidden
    #[arg(long, value_name = "GLOB")]
    reveal: Vec<String>,
    /// Set a variable; with no value, hand over the host's
    #[arg(long, short, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Bring all your git settings, less credentials
    #[arg(long)]
    git_config: bool,
    /// Let the box start sandboxes with mounts of their own, which weakens hiding and the guard
    #[arg(long)]
    nested_sandboxes: bool,
    /// Limit CPU time to this many cores' worth
    #[arg(long, value_name = "N")]
    cpus: Option<String>,
    /// Limit memory, as in 4g
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
    /// Limit processes and threads [default: 8192]
    #[arg(long, value_name = "N")]
    processes: Option<String>,
    /// Take no checkpoint, so that the run cannot be undone
    #[arg(long)]
    no_checkpoint: bool,
    /// What makes the box: auto or native
    #[arg(long, value_name = "NAME")]
    runtime: Option<String>,
    #[arg(long, hide = true)]
    image: Option<String>,
    #[arg(long, hide = true, value_delimiter = ',')]
    tools: Vec<String>,
    /// Show the plan of the run, and start nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Run `rumpus setup` first
    #[arg(long)]
    pub(crate) setup: bool,

    /// The agent to start
    #[arg(long, value_name = "NAME", help_heading = "Agent")]
    pub(crate) agent: Option<String>,
    /// Leave out the agent's autonomy flag
    #[arg(long, visible_alias = "safe", help_heading = "Agent")]
    no_yolo: bool,
    /// Give the agent no flag, variable or key
    #[arg(long, help_heading = "Agent")]
    pub(crate) raw: bool,
    /// Start a shell in place of the agent
    #[arg(long, help_heading = "Agent")]
    pub(crate) sh: bool,
    /// Start a shell in the project's running box
    #[arg(long, help_heading = "Agent")]
    pub(crate) exec: bool,
    /// Bring your Claude Code settings, less tokens
    #[arg(long, help_heading = "Agent")]
    claude_config: bool,
    /// From now on bring this agent's settings into every box, and exit
    #[arg(long, help_heading = "Agent", conflicts_with = "unlink")]
    pub(crate) link: bool,
    /// Undo --link, and exit
    #[arg(long, help_heading = "Agent")]
    pub(crate) unlink: bool,

    #[command(flatten)]
    pub(crate) network: NetworkOptions,
}

/// Collects options as settings, each under its own name for error messages.
#[derive(Default)]
struct Collector(Layer);

impl Collector {
    fn values<'a>(
        &mut self,
        option: &str,
        key: &str,
        values: impl IntoIterator<Item = &'a String>,
    ) -> Result<()> {
        values.into_iter().try_for_each(|value| self.0.set(key, value, option))
    }

    fn flag(&mut self, option: &str, given: bool, key: &str, value: &str) -> Result<()> {
        if given { self.0.set(key, value, option) } else { Ok(()) }
    }
}

impl Options {
    /// Whether `--exec` stands alone, but for the agent that a shim names.
    pub(crate) fn only_joins(&self) -> bool {
        *self == Self { exec: true, agent: self.agent.clone(), ..Self::default() }
    }

    pub(crate) fn layer(&self) -> Result<Layer> {
        let mut layer = Collector::default();
        layer.values("--mount", "mounts", &self.mount)?;
        layer.values("--hide", "hide", &self.hide)?;
        layer.values("--reveal", "reveal", &self.reveal)?;
        layer.values("--env", "environment", self.env.iter().filter(|entry| entry.contains('=')))?;
        layer.values("--env", "passthrough_vars", self.env.iter().filter(|entry| !entry.contains('=')))?;
        layer.values("--cpus", "limits.cpus", &self.cpus)?;
        layer.values("--memory", "limits.memory", &self.memory)?;
        layer.values("--processes", "limits.processes", &self.processes)?;
        layer.values("--runtime", "runtime", &self.runtime)?;
        layer.values("--image", "image", &self.image)?;
        layer.values("--tools", "tools", &self.tools)?;
        layer.flag("--readonly-project", self.readonly_project, "readonly_project", "true")?;
        layer.flag("--git-config", self.git_config, "git_config", "true")?;
        layer.flag("--nested-sandboxes", self.nested_sandboxes, "nested_sandboxes", "true")?;
        layer.flag("--no-checkpoint", self.no_checkpoint, "checkpoint.enabled", "false")?;
        layer.flag("--no-yolo", self.no_yolo, "yolo", "false")?;
        layer.flag("--claude-config", self.claude_config, "claude_config", "true")?;
        layer.values("--agent", "agent", self.agent.iter().filter(|_| self.sh))?;
        self.network.collect(&mut layer)?;
        Ok(layer.0)
    }
}
