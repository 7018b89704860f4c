//! The store's objects, each kept once and checked against its name whenever it is read.
//!
//! Packs are opened on first use, so a checkpoint with nothing new opens none. Once open, they stay readable
//! even if `gc` removes them.

mod pack;
mod writer;

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rumpus_error::{Context, Error, Result};
use rumpus_tree::Folder;
use serde::{Serialize, de::DeserializeOwned};

pub(crate) use self::pack::Pack;
pub(crate) use self::writer::Writer;
use crate::node::{Access, Id, Node, Slot, Tree};

/// The size and alignment at which file systems share blocks.
pub(crate) const BLOCK: u64 = 4096;

pub(crate) struct Objects {
    pub folder: Arc<Folder>,
    packs: OnceLock<Result<Vec<Pack>>>,
    /// What a plan has worked out. It stays in memory unless the plan is applied.
    drafts: Mutex<HashMap<Id, Vec<u8>>>,
}

impl Objects {
    pub(crate) fn new(folder: &Arc<Folder>) -> Self {
        Self { folder: Arc::clone(folder), packs: OnceLock::new(), drafts: Mutex::default() }
    }

    pub(crate) fn packs(&self) -> Result<&[Pack]> {
        self.packs.get_or_init(|| Pack::open_all(&self.folder)).as_deref().map_err(Error::clone)
    }

    pub(crate) fn into_packs(self) -> Result<Vec<Pack>> {
        self.packs.into_inner().unwrap_or_else(|| Pack::open_all(&self.folder))
    }

    /// The pack that holds an object, with its offset and length there.
    pub(crate) fn locate(&self, id: Id) -> Result<Option<(&Pack, u64, usize)>> {
        Ok(self.packs()?.iter().find_map(|pack| pack.find(id).map(|(offset, length)| (pack, offset, length))))
    }

    pub(crate) fn read(&self, id: Id) -> Result<Vec<u8>> {
        if let Some(draft) = self.drafts().get(&id) {
            return Ok(draft.clone());
        }
        let (pack, offset, length) = self.locate(id)?.ok_or_else(|| self.damaged(id))?;
        let bytes = pack.read(offset, length).at("read", self.folder.path().join(&pack.name))?;
        if Id::of(&bytes) == id { Ok(bytes) } else { Err(self.damaged(id)) }
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self, id: Id) -> Result<T> {
        postcard::from_bytes(&self.read(id)?).map_err(|_| self.damaged(id))
    }

    /// A folder's entries. Anything else has none.
    pub(crate) fn tree(&self, node: Option<Node>) -> Result<Tree> {
        let Some(Node::Folder { tree: id, .. }) = node else { return Ok(Tree::new()) };
        let tree: Tree = self.decode(id)?;
        let is_name = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && !name.contains(&b'/');
        if tree.keys().all(|name| is_name(name)) { Ok(tree) } else { Err(self.damaged(id)) }
    }

    pub(crate) fn trees<const N: usize>(&self, nodes: [Option<Node>; N]) -> Result<[Tree; N]> {
        let mut trees = [const { Tree::new() }; N];
        for (tree, node) in trees.iter_mut().zip(nodes) {
            *tree = self.tree(node)?;
        }
        Ok(trees)
    }

    /// The entry at a path with slashes below `node`.
    pub(crate) fn below(&self, node: Option<Node>, path: &[u8]) -> Result<Option<Node>> {
        path.split(|byte| *byte == b'/').try_fold(node, |node, name| Ok(self.tree(node)?.get(name).copied()))
    }

    /// Writes an object into `file`, sharing its blocks where the file system can.
    pub(crate) fn copy_to(&self, id: Id, file: &File, at: u64) -> std::io::Result<()> {
        let bytes = self.read(id).map_err(|error| std::io::Error::other(error.message))?;
        if let Ok(Some((pack, offset, length))) = self.locate(id)
            && offset.is_multiple_of(BLOCK)
            && length as u64 >= BLOCK
            && share(&pack.file, offset, file, at, length)
        {
            return Ok(());
        }
        file.write_all_at(&bytes, at)
    }

    pub(crate) fn draft(&self, id: Id, bytes: &[u8]) {
        self.drafts().insert(id, bytes.to_vec());
    }

    pub(crate) fn draft_folder(&self, access: Access, tree: &Tree) -> Result<Node> {
        let (id, bytes) = encode(tree)?;
        self.draft(id, &bytes);
        Ok(Node::Folder { access, tree: id, gaps: tree.values().any(|node| Some(*node).has_gaps()) })
    }

    pub(crate) fn save_drafts(&self) -> Result<()> {
        let writer = Writer::new(self);
        self.drafts().iter().try_for_each(|(id, bytes)| writer.put(*id, bytes, None))?;
        writer.commit().map(drop)
    }

    fn drafts(&self) -> MutexGuard<'_, HashMap<Id, Vec<u8>>> {
        self.drafts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn damaged(&self, id: Id) -> Error {
        let place = self.folder.path().display();
        Error::new(format_args!(
            "the checkpoints in {place} are damaged: object {:.12} is unreadable",
            id.hex()
        ))
    }
}

pub(crate) fn encode(value: &impl Serialize) -> Result<(Id, Vec<u8>)> {
    let bytes = postcard::to_allocvec(value).cannot("encode a checkpoint")?;
    Ok((Id::of(&bytes), bytes))
}

/// Copies a range within the kernel, which makes a reflink of whole blocks. `false` if it did not.
fn share(from: &File, mut offset: u64, to: &File, mut at: u64, length: usize) -> bool {
    #[cfg(target_os = "linux")]
    return rustix::fs::copy_file_range(from, Some(&mut offset), to, Some(&mut at), length) == Ok(length);
    #[cfg(not(target_os = "linux"))]
    false
}
