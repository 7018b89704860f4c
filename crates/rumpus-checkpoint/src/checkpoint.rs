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
    /// What the box cannot reach, relative to the root.
    out_of_reach: Vec<Vec<u8>>,
}

impl Places {
    pub(crate) fn find(root: &Path, out_of_reach: &[PathBuf]) -> Result<Self> {
        let bytes = |path: &Path| as_bytes(path).to_vec();
        let (root, git) = match Repository::at(root)? {
            Some(Repository { root, git_dir, common_dir }) => {
                (root, Some((bytes(&git_dir), bytes(&common_dir))))
            }
            None => (root.canonicalize().at("open", root)?, None),
        };
        let inside = out_of_reach.iter().filter_map(|path| path.strip_prefix(&root).ok());
        Ok(Self { out_of_reach: inside.map(bytes).collect(), root: bytes(&root), git })
    }

    /// Whether checkpoints look at this real path.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        let inside = path.strip_prefix(self.root());
        self.tops().any(|top| path.starts_with(top))
            && !inside.is_ok_and(|inside| inside.ancestors().any(|above| self.is_out_of_reach(above)))
    }

    pub(crate) fn is_out_of_reach(&self, relative: &Path) -> bool {
        self.out_of_reach.iter().any(|path| path == as_bytes(relative))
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
