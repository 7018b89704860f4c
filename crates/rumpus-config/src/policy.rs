//! The settings after merging and trust checks: plain data, the same for every runtime.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;

use rumpus_error::{Error, Result};
use serde::{Serialize, Serializer};

use crate::{Dirs, Endpoint, HostPattern, Network, suggest};

/// Every path is absolute and free of `.` and `..`, but may not exist and may hold links.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Policy {
    pub agent: Option<String>,
    pub runtime: Runtime,
    pub image: Option<String>,
    /// Already false outside `trusted_dirs`.
    pub yolo: bool,
    /// `yolo` was asked for, and is off because of `trusted_dirs`.
    pub outside_trusted_dirs: bool,
    pub trusted_dirs: Vec<PathBuf>,
    pub readonly_project: bool,
    /// No two have the same target.
    pub mounts: Vec<Mount>,
    pub environment: BTreeMap<String, String>,
    pub passthrough_vars: Vec<String>,
    /// Lines of a `.gitignore` in the project's root; none is a comment or a negation.
    pub hide: Vec<String>,
    pub reveal: Vec<String>,
    pub network: Network,
    /// An empty list stands for the name's known hosts.
    pub secrets: BTreeMap<String, Vec<Endpoint>>,
    pub limits: Limits,
    pub checkpoint: Checkpoint,
    pub ssh_agent: bool,
    pub ssh_identity: bool,
    pub git_config: bool,
    pub nested_sandboxes: bool,
    /// Agents whose host settings are copied in at each start.
    pub link: Vec<String>,
    /// `None` until the user has been asked.
    pub bring_instructions: Option<bool>,
    pub skills_dir: PathBuf,
    pub agents: BTreeMap<String, CustomAgent>,
    /// Name to version; an empty version is no pin.
    pub tools: BTreeMap<String, String>,
    pub build: Build,
    pub backlog: Backlog,
}

impl Policy {
    /// The policy when nothing is set.
    pub fn defaults(dirs: &Dirs) -> Self {
        Self {
            agent: None,
            runtime: Runtime::Auto,
            image: None,
            yolo: true,
            outside_trusted_dirs: false,
            trusted_dirs: Vec::new(),
            readonly_project: false,
            mounts: Vec::new(),
            environment: BTreeMap::new(),
            passthrough_vars: Vec::new(),
            hide: Vec::new(),
            reveal: Vec::new(),
            network: Network::default(),
            secrets: BTreeMap::new(),
            limits: Limits::default(),
            checkpoint: Checkpoint { enabled: true, exclude: Vec::new() },
            ssh_agent: false,
            ssh_identity: false,
            git_config: false,
            nested_sandboxes: false,
            link: Vec::new(),
            bring_instructions: None,
            skills_dir: dirs.config.join("skills"),
            agents: BTreeMap::new(),
            tools: BTreeMap::new(),
            build: Build::default(),
            backlog: Backlog::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    Auto,
    Native,
    Docker,
    Podman,
    Apple,
    Kubernetes,
    Host,
}

impl Runtime {
    pub const ALL: [Self; 7] =
        [Self::Auto, Self::Native, Self::Docker, Self::Podman, Self::Apple, Self::Kubernetes, Self::Host];

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Native => "native",
            Self::Docker => "docker",
            Self::Podman => "podman",
            Self::Apple => "apple",
            Self::Kubernetes => "kubernetes",
            Self::Host => "host",
        }
    }
}

impl FromStr for Runtime {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|runtime| runtime.name().eq_ignore_ascii_case(text.trim())).ok_or_else(
            || {
                let names = Self::ALL.map(Self::name);
                let error = Error::new(format_args!("`{text}` is not a runtime"));
                suggest::word(error, text, &names).hint(format_args!("use one of {}", names.join(", ")))
            },
        )
    }
}

impl Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Runtime {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub read_only: bool,
    /// A file and line, or an option.
    pub origin: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Limits {
    pub cpus: Option<f64>,
    /// Bytes.
    pub memory: Option<u64>,
    pub processes: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Checkpoint {
    pub enabled: bool,
    /// Patterns, as for `hide`.
    pub exclude: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CustomAgent {
    /// Empty if the settings give the agent's other keys but not this one.
    pub command: Vec<String>,
    pub yolo_args: Vec<String>,
    pub secrets: Vec<String>,
    pub hosts: Vec<HostPattern>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Build {
    pub packages: Vec<String>,
    pub root_steps: Vec<String>,
    pub custom_steps: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Backlog {
    pub setup: Option<String>,
    pub verify: Option<String>,
}
