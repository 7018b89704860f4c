//! The listing of the latest checkpoint, with the `stat` data that tells the next scan what it need not read.
//!
//! It is only a cache, so it is never synced: one that a power loss tore fails its hash and is ignored.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rumpus_error::{Context, Result};
use rumpus_tree::{Folder, Kind, Metadata, at};
use serde::{Deserialize, Serialize, Serializer};

use crate::checkpoint::Checkpoint;
use crate::node::{Id, Node};

/// It lies among the packs, so that it cannot outlive their folder.
pub(crate) const NAME: &str = "latest";

/// Changes whenever an entry does, since no program can set a ctime.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    #[serde(with = "postcard::fixint::le")]
    changed: i64,
    #[serde(with = "postcard::fixint::le")]
    modified: i64,
    inode: u64,
    size: u64,
    mode: u32,
}

impl Stamp {
    /// `None` if the entry changed so shortly before `now` that a further change could get the same ctime.
    pub(super) fn settled(found: &Metadata, now: i64) -> Option<Self> {
        let Metadata { changed, modified, inode, size, mode, .. } = *found;
        let tick = if changed % 1_000_000_000 == 0 { 2_020_000_000 } else { 20_000_000 };
        (changed.saturating_add(tick) < now).then_some(Self { changed, modified, inode, size, mode })
    }
}

/// What became of one entry.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub node: Node,
    /// Covered only because it was covered before a run changed the rules.
    pub held: bool,
    pub(super) stamp: Option<Stamp>,
}

/// A folder that the scan came to.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Seen<'a> {
    /// Which of the checkpoint's tops it lies in.
    pub side: usize,
    #[serde(serialize_with = "in_one_piece")]
    pub path: &'a [u8],
    pub mark: Mark,
    /// Encoded [`Item`]s, sorted by name. They are decoded by the thread that needs them.
    #[serde(serialize_with = "in_one_piece")]
    pub(super) listing: &'a [u8],
}

impl<'a> Seen<'a> {
    pub(crate) fn items(&self) -> Vec<Item<'a>> {
        postcard::from_bytes(self.listing).unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Item<'a> {
    #[serde(serialize_with = "in_one_piece")]
    pub name: &'a [u8],
    pub what: What,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum What {
    /// A file or a symlink.
    Leaf(Mark),
    /// It has a [`Seen`] of its own.
    Folder,
    Socket,
    Fifo,
    Device,
}

impl What {
    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Leaf(Mark { node: Node::Symlink { .. }, .. }) => Kind::Symlink,
            Self::Leaf(_) => Kind::File,
            Self::Folder => Kind::Folder,
            Self::Socket => Kind::Socket,
            Self::Fifo => Kind::Fifo,
            Self::Device => Kind::Device,
        }
    }
}

fn in_one_piece<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// The encoded listing, followed by its hash.
pub(crate) struct Latest(Vec<u8>);

pub(crate) struct View<'a> {
    pub id: Id,
    pub checkpoint: Checkpoint,
    /// By path, for each of the checkpoint's tops.
    pub folders: [HashMap<&'a [u8], Seen<'a>>; 2],
}

impl<'a> View<'a> {
    pub(super) fn all(&self) -> impl Iterator<Item = &Seen<'a>> {
        self.folders.iter().flat_map(HashMap::values)
    }
}

impl Latest {
    pub(super) fn new(id: Id, checkpoint: &Checkpoint, folders: &[Seen<'_>]) -> Result<Self> {
        let room = folders.iter().map(|seen| seen.path.len() + seen.listing.len() + 128).sum();
        let encoded = postcard::to_extend(&(id, checkpoint, folders), Vec::with_capacity(room));
        let mut bytes = encoded.cannot("encode a checkpoint")?;
        bytes.extend(Id::of(&bytes).0);
        Ok(Self(bytes))
    }

    pub(crate) fn view(&self) -> Option<View<'_>> {
        let (id, checkpoint, folders): (_, _, Vec<Seen<'_>>) = postcard::from_bytes(&self.0).ok()?;
        let mut view =
            View { id, checkpoint, folders: [HashMap::with_capacity(folders.len()), HashMap::new()] };
        for seen in folders {
            view.folders.get_mut(seen.side)?.insert(seen.path, seen);
        }
        Some(view)
    }

    pub(super) fn size(&self) -> u64 {
        self.0.len() as u64
    }

    pub(super) fn save(&self, packs: &Folder) -> Result<LatestFile> {
        let temporary = at::temporary_name();
        let write = || {
            let mut file = at::create_file(packs, temporary.as_ref())?;
            file.write_all(&self.0)?;
            rustix::fs::renameat(packs, &temporary, packs, NAME)?;
            std::io::Result::Ok(LatestFile(file, self.size()))
        };
        write().inspect_err(|_| _ = packs.remove_all(&temporary)).at("write", packs.path().join(NAME))
    }
}

/// An open listing, which stays the same when a later one takes its name.
pub(crate) struct LatestFile(File, u64);

impl LatestFile {
    pub(crate) fn open(packs: &Folder) -> Option<Self> {
        at::open_file(packs, Path::new(NAME)).ok().map(|(file, found)| Self(file, found.size))
    }

    pub(crate) fn read(&self) -> Option<Latest> {
        let mut bytes = vec![0; self.1 as usize];
        self.0.read_exact_at(&mut bytes, 0).ok()?;
        let (body, hash) = bytes.split_last_chunk()?;
        (Id::of(body).0 == *hash).then_some(Latest(bytes))
    }
}
