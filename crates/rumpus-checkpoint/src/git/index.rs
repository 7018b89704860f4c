//! The index by meaning: what is staged at each path, without the `stat` data that git keeps refreshing.

use std::collections::BTreeMap;

use rumpus_error::{Context, Result};
use rumpus_tree::git::{Index, IndexEntry};

use crate::node::{Node, Tree};
use crate::objects::Objects;

const LARGEST: u64 = 1 << 30;

/// The entries of each path: one, or several in a merge conflict.
pub(crate) type Staged<'a> = BTreeMap<&'a [u8], Vec<IndexEntry<'a>>>;

pub(crate) fn node(folder: &Tree) -> Option<Node> {
    folder.get(&b"index"[..]).copied()
}

/// The index of a git folder, which is empty if absent. `None` if it is no index.
pub(crate) fn read(objects: &Objects, folder: &Tree) -> Result<Option<Index>> {
    if node(folder).is_none() {
        return Ok(Some(Index::default()));
    }
    let shared = |name: &str| objects.file(folder.get(name.as_bytes()).copied(), LARGEST).ok().flatten();
    Ok(objects.file(node(folder), LARGEST)?.and_then(|bytes| Index::parse(&bytes, shared)))
}

/// Whether two versions of a git folder stage the same, in indexes that are equally sound.
pub(crate) fn agree(objects: &Objects, a: &Tree, b: &Tree) -> Result<bool> {
    if node(a).map(Node::content) == node(b).map(Node::content) {
        return Ok(true);
    }
    let lengths = match (read(objects, a)?, read(objects, b)?) {
        (Some(a), Some(b)) if same(a.entries(), b.entries()) => [a.id_length(), b.id_length()],
        _ => return Ok(false),
    };
    Ok(is_sound(objects, a, lengths[0])? == is_sound(objects, b, lengths[1])?)
}

/// Whether the checksum holds. It covers the cached trees too, from which git makes the next commit.
fn is_sound(objects: &Objects, folder: &Tree, id_length: usize) -> Result<bool> {
    let Some(bytes) = objects.file(node(folder), LARGEST)? else { return Ok(true) };
    let (body, sum) = bytes.split_at(bytes.len().saturating_sub(id_length));
    // `index.skipHash` leaves zeros.
    Ok(sum.iter().all(|byte| *byte == 0) || checksum(body, id_length).is_ok_and(|id| id.as_bytes() == sum))
}

fn checksum(bytes: &[u8], id_length: usize) -> Result<gix_hash::ObjectId> {
    let mut hasher =
        gix_hash::hasher(if id_length == 32 { gix_hash::Kind::Sha256 } else { gix_hash::Kind::Sha1 });
    hasher.update(bytes);
    hasher.try_finalize().cannot("write git's index")
}

pub(crate) fn same<'a>(
    a: impl Iterator<Item = IndexEntry<'a>>,
    b: impl Iterator<Item = IndexEntry<'a>>,
) -> bool {
    let meaning = |entry: IndexEntry<'a>| {
        (entry.path, &entry.stat[24..28], entry.id, entry.flags, entry.extended_flags)
    };
    a.map(meaning).eq(b.map(meaning))
}

pub(crate) fn staged(index: &Index) -> Staged<'_> {
    let mut staged = Staged::new();
    for entry in index.entries() {
        staged.entry(entry.path).or_default().push(entry);
    }
    staged
}

/// An index file with these entries. It has no extension, since git works them out again.
pub(crate) fn write(staged: &Staged<'_>, id_length: usize) -> Result<Vec<u8>> {
    let entries = || staged.values().flatten();
    let version = if entries().any(|entry| entry.extended_flags != 0) { 3u32 } else { 2 };
    let mut bytes = [*b"DIRC", version.to_be_bytes(), (entries().count() as u32).to_be_bytes()].concat();
    for entry in entries() {
        let start = bytes.len();
        let extended = if entry.extended_flags == 0 { 0 } else { 0x4000 };
        // With no times, git compares the file's content once. A fresh index would make old times look settled.
        bytes.extend([0; 16].iter().chain(&entry.stat[16..36]).chain(&[0; 4]).chain(entry.id));
        bytes.extend((entry.flags | extended | entry.path.len().min(0xfff) as u16).to_be_bytes());
        if extended != 0 {
            bytes.extend(entry.extended_flags.to_be_bytes());
        }
        bytes.extend(entry.path);
        bytes.resize(start + (bytes.len() - start + 1).next_multiple_of(8), 0);
    }
    bytes.extend(checksum(&bytes, id_length)?.as_bytes());
    Ok(bytes)
}
