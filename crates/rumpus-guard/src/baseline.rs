//! What the user had before a run, which the guard leaves alone.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk::Entry;
use crate::fact::Fact;
use crate::review::Runs;

/// What a run can reach. The paths are absolute and hold no link, but for `home` and `settings_files`.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The project.
    pub root: PathBuf,
    /// The host's folders that the box can write.
    pub writable: Vec<PathBuf>,
    /// What the box cannot see: hidden files, and rumpus's own folders, which hold the homes of boxes.
    pub own: Vec<PathBuf>,
    pub home: PathBuf,
    /// The user's global git settings, which may lie in the project or include a file there.
    pub settings_files: Vec<PathBuf>,
}

/// The device and inode of a folder, by which it is known again when a box has moved it.
pub(crate) type Identity = (u64, u64);

/// Paths are `OsString`s, which can be stored even if they are not UTF-8.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Baseline {
    pub root: OsString,
    pub writable: Vec<OsString>,
    pub own: Vec<OsString>,
    pub home: OsString,
    /// Nanoseconds since 1970, by the clock that stamps files.
    pub since: i64,
    /// The `.git` entries that were found in the project and in writable mounts.
    pub nested: BTreeSet<OsString>,
    pub git_folders: BTreeMap<OsString, Identity>,
    /// Those of `Scope::settings_files` that lead to a file which the box can write.
    pub settings_files: Vec<OsString>,
    /// Settings files and pointers, to put back if a box wrecks them.
    pub originals: BTreeMap<OsString, Entry>,
    pub facts: BTreeSet<(OsString, Fact)>,
    /// Hooks that the box sees read-only, each with the inode and birth of the folder that the cover depends on.
    pub sealed: BTreeSet<(OsString, u64, Option<i64>)>,
    pub indexes: BTreeMap<OsString, Fact>,
    /// Empty hooks folders that are there only to be covered.
    pub made: BTreeSet<OsString>,
    /// What the user's settings make git run. A relative path holds in every work tree.
    pub run_by_git: BTreeSet<(OsString, Runs)>,
    /// The files at those places.
    pub scripts: BTreeSet<(OsString, Fact)>,
}

impl Baseline {
    /// One that allows nothing.
    pub(crate) fn new(scope: &Scope) -> Self {
        #[cfg(target_os = "linux")]
        let clock = rustix::time::ClockId::RealtimeCoarse;
        #[cfg(not(target_os = "linux"))]
        let clock = rustix::time::ClockId::Realtime;
        let now = rustix::time::clock_gettime(clock);
        let names = |paths: &[PathBuf]| paths.iter().map(OsString::from).collect();
        Self {
            root: scope.root.clone().into(),
            writable: names(&scope.writable),
            own: names(&scope.own),
            home: scope.home.clone().into(),
            since: now.tv_sec * 1_000_000_000 + now.tv_nsec,
            settings_files: names(&scope.settings_files),
            ..Self::default()
        }
    }

    pub(crate) fn writable(&self) -> Vec<PathBuf> {
        self.writable.iter().map(PathBuf::from).collect()
    }

    /// Whether this run knows what the user had at `path`, and its box could have changed it.
    pub(crate) fn guards(&self, path: &Path) -> bool {
        self.writable.iter().any(|place| path.starts_with(place))
            && (path.starts_with(&self.root)
                || self.originals.contains_key(path.as_os_str())
                || path.ancestors().any(|folder| self.git_folders.contains_key(folder.as_os_str())))
    }
}
