//! Naming what checkpoints do not cover.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use rumpus_error::Result;
use serde::{Deserialize, Serialize};

use crate::LARGEST_IGNORED;
use crate::checkpoint::Checkpoint;
use crate::names::{self, as_path};
use crate::node::{Node, Slot};
use crate::objects::Objects;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Recreated,
    Excluded,
    Large,
    Unreadable,
    Deep,
    OtherWorktree,
    OutOfReach,
}

impl Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Recreated => f.write_str("a build recreates it"),
            Self::Excluded => f.write_str("in checkpoint.exclude"),
            Self::Large => write!(f, "ignored and over {} MiB", LARGEST_IGNORED >> 20),
            Self::Unreadable => f.write_str("cannot be read"),
            Self::Deep => write!(f, "more than {} folders down", rumpus_tree::DEEPEST),
            Self::OtherWorktree => f.write_str("another worktree"),
            Self::OutOfReach => f.write_str("out of the box's reach"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LeftOut {
    #[serde(serialize_with = "names::path")]
    pub path: PathBuf,
    pub reason: Reason,
    pub is_folder: bool,
    /// What the run did to it, as far as can be told. A change deep in a folder goes unseen.
    pub change: Option<LeftOutChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOutChange {
    Created,
    Changed,
    Removed,
}

impl Display for LeftOutChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Created => "created",
            Self::Changed => "changed",
            Self::Removed => "removed",
        })
    }
}

impl LeftOut {
    /// Describes a path that was left out of one of two checkpoints, or of both.
    pub(crate) fn between(path: PathBuf, before: Option<Node>, after: Option<Node>) -> Option<Self> {
        let node = if before.is_left_out() { before } else { after };
        let Some(Node::LeftOut { reason, identity, .. }) = node else {
            return None;
        };
        let change = match (before, after) {
            (None, _) => Some(LeftOutChange::Created),
            _ if before.is_left_out() && !after.is_left_out() && !before.may_be(after) => {
                Some(LeftOutChange::Removed)
            }
            _ => (before != after).then_some(LeftOutChange::Changed),
        };
        Some(Self { path, reason, is_folder: identity.is_folder, change })
    }

    /// Whether a run's report should name it. That a build wrote to its own folder is no news.
    pub(crate) fn is_news(&self) -> bool {
        match self.reason {
            Reason::Recreated => self.change == Some(LeftOutChange::Removed),
            Reason::OtherWorktree | Reason::OutOfReach => false,
            _ => self.change.is_some(),
        }
    }
}

/// All that either checkpoint leaves out, by path.
pub(crate) fn list(objects: &Objects, before: &Checkpoint, after: &Checkpoint) -> Result<Vec<LeftOut>> {
    fn add(objects: &Objects, path: &Path, pair: [Option<Node>; 2], found: &mut Pairs) -> Result<()> {
        if pair.iter().any(|node| node.is_left_out()) {
            found.insert(path.to_owned(), pair);
        } else if pair.iter().any(|node| node.has_gaps()) {
            for (name, pair) in crate::node::align(&objects.trees(pair)?) {
                add(objects, &path.join(as_path(name)), pair, found)?;
            }
        }
        Ok(())
    }
    type Pairs = BTreeMap<PathBuf, [Option<Node>; 2]>;

    let mut found = Pairs::new();
    for (side, path) in before.places.tops().enumerate() {
        add(objects, path, [before.tops[side], after.tops[side]], &mut found)?;
    }
    Ok(found
        .into_iter()
        .filter_map(|(path, [a, b])| LeftOut::between(before.places.show(&path), a, b))
        .collect())
}
