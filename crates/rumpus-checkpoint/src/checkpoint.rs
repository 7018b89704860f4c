//! The top of a checkpoint: where it was taken, and what was there.

use std::path::{Path, PathBuf};

use rumpus_error::{Context, Result};
use rumpus_tree::git::Repository;
use serde::{Deserialize, Serialize};

use crate::names::{as_bytes, as_path};
use crate::node::Node;

/// Real paths, verified when a run starts and used for all its checkpoints, whatever the box does to `.git`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Places {
    root: Vec<u8>,
    /// The git folder and the common folder.
    git: Option<(Vec<u8>, Vec<u8>)>,
}

impl Places {
    pub(crate) fn find(root: &Path) -> Result<Self> {
        let bytes = |path: &Path| as_bytes(path).to_vec();
        Ok(match Repository::at(root)? {
            Some(Repository { root, git_dir, common_dir }) => {
                Self { root: bytes(&root), git: Some((bytes(&git_dir), bytes(&common_dir))) }
            }
            None => Self { root: bytes(&root.canonicalize().at("open", root)?), git: None },
        })
    }

    pub(crate) fn root(&self) -> &Path {
        as_path(&self.root)
    }

    pub(crate) fn git_dir(&self) -> Option<&Path> {
        self.git.as_ref().map(|(git_dir, _)| as_path(git_dir))
    }

    pub(crate) fn common_dir(&self) -> Option<&Path> {
        self.git.as_ref().map(|(_, common_dir)| as_path(common_dir))
    }

    /// The folders that a checkpoint covers: the project, then a common folder that lies outside it.
    pub(crate) fn tops(&self) -> impl Iterator<Item = &Path> {
        [self.root()].into_iter().chain(self.common_dir().filter(|path| !path.starts_with(self.root())))
    }

    /// A path as users see it: relative to the project if it lies there.
    pub(crate) fn show(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(self.root()) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
            inside => inside.unwrap_or(path).to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub places: Places,
    /// One for each of [`Places::tops`]; `None` if that folder was gone.
    pub tops: [Option<Node>; 2],
}
