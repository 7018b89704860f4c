//! Starts processes in a running box, with the box's environment.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use rumpus_error::Result;
use rumpus_sandbox::{Handle, Launch, Process, Terminal, c_string};
use serde::{Deserialize, Serialize};

#[derive(Clone)]
pub struct Spawner {
    pub(crate) handle: Handle,
    environment: Arc<BTreeMap<String, OsString>>,
}

/// One process to start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spawn {
    /// If empty, the user's shell.
    pub command: Vec<OsString>,
    pub folder: OsString,
    /// Added to the box's own.
    pub variables: Vec<(String, OsString)>,
    pub streams: Streams,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Streams {
    pub terminal: Option<Terminal>,
    /// Errors go where output goes.
    pub merge_errors: bool,
}

impl Spawn {
    pub fn new(command: Vec<OsString>, folder: PathBuf, streams: Streams) -> Self {
        Self { command, folder: folder.into(), variables: Vec::new(), streams }
    }
}

impl Spawner {
    pub(crate) fn new(handle: Handle, environment: BTreeMap<String, OsString>) -> Self {
        Self { handle, environment: Arc::new(environment) }
    }

    pub fn spawn(&self, spawn: Spawn) -> Result<Process> {
        let mut environment = BTreeMap::clone(&self.environment);
        environment.extend(spawn.variables.into_iter().chain([("PWD".to_owned(), spawn.folder.clone())]));
        let shell = environment.get("SHELL").filter(|_| spawn.command.is_empty());
        let entry = |(name, value): (&String, &OsString)| {
            c_string([name.as_ref(), value.as_os_str()].join("=".as_ref()))
        };
        Ok(self.handle.spawn(Launch {
            arguments: shell.into_iter().chain(&spawn.command).map(c_string).collect::<Result<_>>()?,
            environment: environment.iter().map(entry).collect::<Result<_>>()?,
            folder: c_string(&spawn.folder)?,
            terminal: spawn.streams.terminal,
            merge_errors: spawn.streams.merge_errors,
        }))
    }
}
