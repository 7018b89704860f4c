//! What git ignores and tracks in a project, nested repositories included. Files are read on first use.
//!
//! Whatever cannot be read errs towards keeping: a rule is absent, a path is tracked. The user's global
//! ignore file is not consulted, for the same reason.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gix_ignore::glob::{Pattern, pattern::Case, wildmatch::Mode};
use rumpus_error::Result;

use crate::Folder;
use crate::git::{Index, Repository};

const LARGEST_RULES: u64 = 1 << 20;

/// Lines in the syntax of `.gitignore`.
#[derive(Clone, Debug, Default)]
pub struct Patterns(Vec<Pattern>);

impl Patterns {
    pub fn parse(lines: &[u8]) -> Self {
        Self(gix_ignore::parse(lines, false).map(|(pattern, ..)| pattern).collect())
    }

    /// What the last line that matches `path` itself says, if any does: `false` for a `!` line.
    pub fn verdict(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let path = path.as_os_str().as_bytes();
        let name = path.iter().rposition(|byte| *byte == b'/').map(|slash| slash + 1);
        let (case, mode) = (Case::Sensitive, Mode::NO_MATCH_SLASH_LITERAL);
        let matches =
            |line: &&Pattern| line.matches_repo_relative_path(path.into(), name, Some(is_folder), case, mode);
        self.0.iter().rev().find(matches).map(|line| !line.is_negative())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub struct Ignores<'a> {
    pub(crate) root: &'a Folder,
    levels: Mutex<HashMap<PathBuf, Arc<Level>>>,
}

/// What one folder adds to the rules.
struct Level {
    patterns: Patterns,
    repository: Result<Option<Repository>>,
    index: OnceLock<Result<Index>>,
}

impl<'a> Ignores<'a> {
    pub fn new(root: &'a Folder) -> Self {
        Self { root, levels: Mutex::default() }
    }

    /// Whether `path`, or a folder above it in the same repository, is ignored.
    pub fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        let levels = self.levels_above(path);
        path.ancestors().take(levels.len()).enumerate().any(|(up, entry)| {
            let verdict = |(folder, level): &(&Path, Arc<Level>)| {
                level.patterns.verdict(entry.strip_prefix(folder).ok()?, is_folder || up > 0)
            };
            levels[up..].iter().find_map(verdict) == Some(true)
        })
    }

    /// Whether `path`, or anything below it, is in the index of the nearest repository above it.
    pub fn is_tracked(&self, path: &Path) -> bool {
        let Some((folder, level)) = self.levels_above(path).pop() else { return true };
        match &level.repository {
            Ok(None) => false,
            Ok(Some(repository)) => match level.index.get_or_init(|| repository.index()) {
                Ok(index) => index.tracks(path.strip_prefix(folder).unwrap_or(path)),
                Err(_) => true,
            },
            Err(_) => true,
        }
    }

    /// From the parent of `path` up to its repository's root, or else to the project's.
    fn levels_above<'p>(&self, path: &'p Path) -> Vec<(&'p Path, Arc<Level>)> {
        let mut known = self.levels.lock().unwrap_or_else(PoisonError::into_inner);
        let mut levels = Vec::new();
        for folder in path.ancestors().skip(1) {
            let level = known.entry(folder.to_owned()).or_insert_with(|| Arc::new(self.read(folder)));
            levels.push((folder, Arc::clone(level)));
            if !matches!(level.repository, Ok(None)) {
                break;
            }
        }
        levels
    }

    fn read(&self, folder: &Path) -> Level {
        let repository = match self.root.metadata(folder.join(".git")) {
            Ok(Some(_)) => Repository::at(&self.root.path().join(folder)),
            absent => absent.map(|_| None),
        };
        let mut lines = Vec::new();
        if let Ok(Some(repository)) = &repository
            && let Ok(Some(common)) = Folder::open_real(&repository.common_dir)
        {
            lines.push(common.read("info/exclude", LARGEST_RULES));
        }
        lines.push(self.root.read(folder.join(".gitignore"), LARGEST_RULES));
        let patterns = lines.iter().flatten().flatten().flat_map(|lines| Patterns::parse(lines).0);
        Level { patterns: Patterns(patterns.collect()), repository, index: OnceLock::new() }
    }
}
