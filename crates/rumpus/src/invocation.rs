//! What every command starts from: the user's folders, the options, and the way to the project.

use std::ffi::OsString;

use rumpus_config::{Dirs, Project, Settings};
use rumpus_error::{Context, Error, Result};

use crate::options::{Options, Place};

pub(crate) struct Invocation {
    pub(crate) dirs: Dirs,
    pub(crate) place: Place,
    pub(crate) options: Options,
    pub(crate) agent_arguments: Vec<OsString>,
}

impl Invocation {
    pub(crate) fn project(&self) -> Result<Project> {
        let cwd = std::env::current_dir().cannot("find the current folder")?;
        Project::find(&self.dirs, &cwd, self.place.workdir.as_deref(), self.place.project.as_deref())
    }

    pub(crate) fn settings(&self, project: &Project) -> Result<Settings> {
        let mut layer = self.options.layer()?;
        let settings = Settings::load(&self.dirs, project, layer.clone())?;
        if !self.options.all {
            return Ok(settings);
        }
        if settings.policy.trusted_dirs.is_empty() {
            return Err(Error::new("--all shows the folders of `trusted_dirs`, and there are none")
                .hint(format_args!("set `trusted_dirs` in {}", self.dirs.config_file().display())));
        }
        for folder in &settings.policy.trusted_dirs {
            layer.set("mounts", &folder.to_string_lossy(), "--all")?;
        }
        Settings::load(&self.dirs, project, layer)
    }
}
