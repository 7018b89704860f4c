//! Where rumpus keeps its own files. Resolving creates nothing.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use rumpus_error::{Error, Result};

/// The home, and the XDG folders of rumpus. Create them with `rumpus_tree::Folder::create`, for mode 0700.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dirs {
    /// Canonical, so that it compares with a project's path.
    pub home: PathBuf,
    pub config: PathBuf,
    pub state: PathBuf,
    pub cache: PathBuf,
    pub data: PathBuf,
    /// For sockets. Not `XDG_RUNTIME_DIR`, which differs between a desktop, cron and `su`, while each must
    /// find the others' boxes.
    pub runtime: PathBuf,
}

impl Dirs {
    pub fn from_env() -> Result<Self> {
        let home = env::home_dir().filter(|home| home.is_absolute()).ok_or_else(|| {
            Error::new("cannot find your home directory").hint("set HOME to an absolute path")
        })?;
        Ok(Self::resolve(home.canonicalize().unwrap_or(home), env::var_os))
    }

    /// The folders for `home`, with `variable` in place of the environment.
    pub fn resolve(home: PathBuf, variable: impl Fn(&'static str) -> Option<OsString>) -> Self {
        let xdg = |name, fallback: PathBuf| {
            variable(name)
                .map(PathBuf::from)
                .filter(|dir| dir.is_absolute())
                .unwrap_or(fallback)
                .join("rumpus")
        };
        let state = xdg("XDG_STATE_HOME", home.join(".local/state"));
        Self {
            config: xdg("XDG_CONFIG_HOME", home.join(".config")),
            cache: xdg("XDG_CACHE_HOME", home.join(".cache")),
            data: xdg("XDG_DATA_HOME", home.join(".local/share")),
            runtime: state.join("run"),
            state,
            home,
        }
    }

    /// The user's settings for every project.
    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }
}
