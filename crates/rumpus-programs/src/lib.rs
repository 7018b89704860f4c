//! Decides, as plain data, which of the host's programs a native box sees.
//!
//! Programs on the `PATH` are shown with their installations, and credentials beside them are masked.
//! Nothing here starts a program, writes outside the cache, or reads in a folder that this box can write.
//! A link that another box may have written cannot get anything private shown: see `trust`.

mod cache;
mod disk;
mod installation;
mod managers;
mod mise;
mod path;
mod places;
mod route;
mod script;
mod secrets;
mod survey;
mod sweep;
mod table;
mod trust;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rumpus_error::Result;
use serde::{Deserialize, Serialize};

use crate::cache::Slot;
use crate::survey::Survey;

/// The folders that every native box shows read-only, where they exist. Some may be links.
pub const SYSTEM: &[&str] =
    &["/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store"];

/// The machine, as the user started rumpus on it.
pub struct Host<'a> {
    /// Link-free. The box's own home is at the same path.
    pub home: &'a Path,
    pub variable: &'a dyn Fn(&str) -> Option<OsString>,
    pub project: &'a Path,
    /// Folders that the box can write, link-free. Nothing in them is read, and they stay on the `PATH`.
    pub untrusted: &'a [PathBuf],
    /// rumpus's own folders: in no mount, and dropped from the `PATH`.
    pub forbidden: &'a [PathBuf],
    /// A folder for the cache. It need not exist.
    pub cache: &'a Path,
}

/// What a box needs, beyond [`SYSTEM`], to run the programs on the user's `PATH`.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Programs {
    /// Link-free folders and files, to show read-only at the same path. None is below another, or below [`SYSTEM`].
    pub mounts: Vec<PathBuf>,
    /// Symlinks to recreate, as path and target. A path has link-free parents and is not below a mount.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Files, folders and sockets to cover, link-free, below a mount or [`SYSTEM`].
    pub masks: Vec<PathBuf>,
    /// Name and text of files to write read-only at `/run/rumpus/NAME`.
    pub files: Vec<(String, String)>,
    /// `PATH`, and the variables that version managers need.
    pub environment: BTreeMap<String, OsString>,
}

impl Programs {
    /// Surveys the host, unless nothing that an earlier answer rests on has changed.
    pub fn find(host: &Host) -> Result<Programs> {
        let rumpus = std::env::current_exe().unwrap_or_default();
        let slot = Slot::of(host, &rumpus);
        if let Some(programs) = slot.load(host) {
            return Ok(programs);
        }
        let mut survey = Survey::new(host, rumpus)?;
        survey.show_managers();
        survey.show_path();
        let (programs, basis) = survey.finish();
        if let Some(basis) = basis {
            slot.save(host, &basis, &programs);
        }
        Ok(programs)
    }
}
