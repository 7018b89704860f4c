//! What a checkpoint knows of one entry. These types are the store's format.
//!
//! Sockets, FIFOs and devices hold no content, and have no node.

use std::collections::BTreeMap;

use rumpus_tree::{Kind, Metadata};
use serde::{Deserialize, Serialize};

use crate::Reason;

/// The BLAKE3 hash that names an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Id(pub [u8; 32]);

impl Id {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    pub(crate) fn hex(self) -> String {
        blake3::Hash::from(self.0).to_string()
    }
}

/// A file's bytes, or a symlink's target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Content {
    pub id: Id,
    pub size: u64,
}

/// The owner is given back where the user may do so, but a change of owner alone is no change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Access {
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
}

impl From<&Metadata> for Access {
    fn from(found: &Metadata) -> Self {
        Self { mode: found.mode, uid: found.uid, gid: found.gid }
    }
}

/// Enough to know an entry whose content was not saved again, also after a rename.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub is_folder: bool,
    pub inode: u64,
    pub size: u64,
    pub modified: i64,
}

impl From<&Metadata> for Identity {
    fn from(found: &Metadata) -> Self {
        let is_folder = found.kind == Kind::Folder;
        Self { is_folder, inode: found.inode, size: found.size, modified: found.modified }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Node {
    File {
        access: Access,
        content: Content,
    },
    Symlink {
        target: Content,
    },
    Folder {
        access: Access,
        tree: Id,
        /// Something below was left out.
        gaps: bool,
    },
    LeftOut {
        reason: Reason,
        identity: Identity,
        /// A file's ctime.
        changed: i64,
    },
}

/// A folder's entries, by name.
pub(crate) type Tree = BTreeMap<Vec<u8>, Node>;

impl Node {
    pub(crate) fn left_out(reason: Reason, found: &Metadata) -> Self {
        let changed = if found.kind == Kind::Folder { 0 } else { found.changed };
        Self::LeftOut { reason, identity: found.into(), changed }
    }

    pub(crate) fn access(self) -> Option<Access> {
        match self {
            Self::File { access, .. } | Self::Folder { access, .. } => Some(access),
            Self::Symlink { .. } | Self::LeftOut { .. } => None,
        }
    }

    pub(crate) fn content(self) -> Option<Content> {
        match self {
            Self::File { content, .. } | Self::Symlink { target: content } => Some(content),
            Self::Folder { .. } | Self::LeftOut { .. } => None,
        }
    }
}

/// Questions about an entry that may be absent.
pub(crate) trait Slot: Copy {
    /// A folder whose entries were saved.
    fn is_folder(self) -> bool;
    fn is_left_out(self) -> bool;
    fn has_gaps(self) -> bool;
    fn mode(self) -> Option<u32>;
    /// The same kind, content and mode.
    fn same(self, other: Self) -> bool;
    /// One is left out and the other is not, yet both are folders or both are files. So the entry may have
    /// stayed as it was, while only the rules changed.
    fn may_be(self, other: Self) -> bool;
}

impl Slot for Option<Node> {
    fn is_folder(self) -> bool {
        matches!(self, Some(Node::Folder { .. }))
    }

    fn is_left_out(self) -> bool {
        matches!(self, Some(Node::LeftOut { .. }))
    }

    fn has_gaps(self) -> bool {
        matches!(self, Some(Node::LeftOut { .. } | Node::Folder { gaps: true, .. }))
    }

    fn mode(self) -> Option<u32> {
        Some(self?.access()?.mode)
    }

    fn same(self, other: Self) -> bool {
        self.mode() == other.mode()
            && match (self, other) {
                (Some(Node::File { content: a, .. }), Some(Node::File { content: b, .. })) => a == b,
                (Some(Node::Folder { tree: a, .. }), Some(Node::Folder { tree: b, .. })) => a == b,
                _ => self == other,
            }
    }

    fn may_be(self, other: Self) -> bool {
        match (self, other) {
            (Some(Node::LeftOut { identity, .. }), saved) | (saved, Some(Node::LeftOut { identity, .. })) => {
                if identity.is_folder {
                    saved.is_folder()
                } else {
                    matches!(saved, Some(Node::File { .. }))
                }
            }
            _ => false,
        }
    }
}

/// The entries of several trees side by side, in the order of their names.
pub(crate) fn align<const N: usize>(trees: &[Tree; N]) -> BTreeMap<&[u8], [Option<Node>; N]> {
    let mut rows = BTreeMap::new();
    for (column, tree) in trees.iter().enumerate() {
        for (name, node) in tree {
            rows.entry(name.as_slice()).or_insert([None; N])[column] = Some(*node);
        }
    }
    rows
}
