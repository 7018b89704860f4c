//! Git's index, in versions 2 to 4, split or sparse, with SHA-1 or SHA-256.
//!
//! It is read from bytes alone, because a library that opens the shared half of a split index by path would
//! follow a link or wait on a FIFO. Damaged input gives `None`, in time and memory that its size bounds.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Times, device, inode, mode, owner and size, which come before an entry's object id.
const STAT: usize = 40;
const EXTENDED: u16 = 0x4000;
const LONGEST_PATH: usize = 0xfff;
const MOST_PATH_BYTES: usize = 1 << 30;

#[derive(Debug, Default)]
pub struct Index {
    id_length: usize,
    bytes: Vec<u8>,
    /// Each entry's fixed fields and its path, as ranges of `bytes`, sorted by path and stage.
    entries: Vec<(Range<usize>, Range<usize>)>,
}

#[derive(Clone, Copy, Debug)]
pub struct IndexEntry<'a> {
    /// Ends in a slash for a whole folder outside a sparse checkout.
    pub path: &'a [u8],
    /// Cached `stat` data, with the mode at bytes 24 to 27.
    pub stat: &'a [u8],
    pub id: &'a [u8],
    /// The assume-valid bit and the stage, in the places that the file gives them.
    pub flags: u16,
    /// Skip-worktree and intent-to-add.
    pub extended_flags: u16,
}

impl Index {
    /// `shared` reads the file of that name beside the index, which only a split index needs.
    pub fn parse(file: &[u8], shared: impl FnOnce(&str) -> Option<Vec<u8>>) -> Option<Self> {
        // The file does not name its hash, but only the right length makes its parts add up.
        let (mut index, link) = [20, 32].into_iter().find_map(|length| Self::parse_one(file, length))?;
        let (id, bitmaps) = link.split_at_checked(index.id_length).unwrap_or_default();
        if id.iter().any(|byte| *byte != 0) {
            let name: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
            let (base, _) = Self::parse_one(&shared(&format!("sharedindex.{name}"))?, index.id_length)?;
            index.join(&base, bitmaps)?;
        }
        let Self { bytes, entries, .. } = &mut index;
        // Stable, so that the stages of one path keep their order.
        entries.sort_by(|a, b| bytes[a.1.clone()].cmp(&bytes[b.1.clone()]));
        Some(index)
    }

    /// The length of an object id: 20 for SHA-1, 32 for SHA-256, and 0 if there is no index file.
    pub fn id_length(&self) -> usize {
        self.id_length
    }

    pub fn entries(&self) -> impl Iterator<Item = IndexEntry<'_>> {
        self.entries.iter().map(|(fixed, path)| {
            let (stat, rest) = self.bytes[fixed.clone()].split_at(STAT);
            let (id, flags) = rest.split_at(self.id_length);
            let word =
                |at: usize| flags.get(at..at + 2).map_or(0, |two| u16::from_be_bytes([two[0], two[1]]));
            let path = &self.bytes[path.clone()];
            IndexEntry { path, stat, id, flags: word(0) & 0xb000, extended_flags: word(2) }
        })
    }

    /// Whether `path` is an entry or has entries below it. The index does not say what a folder outside a
    /// sparse checkout holds, so a path in there counts as untracked.
    pub fn tracks(&self, path: &Path) -> bool {
        let mut path = path.components().filter(|part| *part != std::path::Component::CurDir).fold(
            Vec::new(),
            |mut joined, part| {
                joined.extend(part.as_os_str().as_bytes().iter().chain(b"/"));
                joined
            },
        );
        let first_from = |wanted: &[u8]| {
            let at = self.entries.partition_point(|(_, path)| &self.bytes[path.clone()] < wanted);
            self.entries.get(at).map(|(_, path)| &self.bytes[path.clone()])
        };
        first_from(&path).is_some_and(|found| found.starts_with(&path))
            || path.pop().is_some() && first_from(&path) == Some(&path)
    }

    /// One file's entries, and the body of its `link` extension.
    fn parse_one(file: &[u8], id_length: usize) -> Option<(Self, &[u8])> {
        let mut rest = file.get(..file.len().checked_sub(id_length)?)?.strip_prefix(b"DIRC")?;
        let version = take_u32(&mut rest).filter(|version| (2..=4).contains(version))?;
        let count = take_u32(&mut rest)?;
        let entries = Vec::with_capacity(count.min(rest.len() / STAT));
        let mut index = Self { id_length, bytes: Vec::with_capacity(rest.len()), entries };
        let mut path = Vec::new();
        for _ in 0..count {
            let flags = u16::from_be_bytes(*rest.get(STAT + id_length..)?.first_chunk()?);
            let fixed = rest.split_off(..STAT + id_length + if flags & EXTENDED == 0 { 2 } else { 4 })?;
            let kept = if version == 4 { path.len().checked_sub(take_varint(&mut rest)?)? } else { 0 };
            let end = rest.iter().position(|byte| *byte == 0)?;
            path.truncate(kept);
            path.extend_from_slice(&rest[..end]);
            let padding = if version == 4 { 1 } else { 8 - (fixed.len() + end) % 8 };
            rest = rest.get(end + padding..)?;
            if usize::from(flags) & LONGEST_PATH != path.len().min(LONGEST_PATH) {
                return None;
            }
            index.push(fixed, &path)?;
        }
        let mut link = &[][..];
        while let Some(name) = rest.split_off(..4) {
            let length = take_u32(&mut rest)?;
            let body = rest.split_off(..length)?;
            if name == b"link" {
                link = body;
            }
        }
        rest.is_empty().then_some((index, link))
    }

    fn push(&mut self, fixed: &[u8], path: &[u8]) -> Option<()> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(fixed);
        self.bytes.extend_from_slice(path);
        self.entries.push((start..start + fixed.len(), start + fixed.len()..self.bytes.len()));
        (self.bytes.len() < MOST_PATH_BYTES).then_some(())
    }

    /// Adds what is still valid of the shared index. The first entries here replace some of its entries, and
    /// have no path of their own.
    fn join(&mut self, base: &Self, mut bitmaps: &[u8]) -> Option<()> {
        let deleted = take_bitmap(&mut bitmaps, base.entries.len())?;
        let replaced = take_bitmap(&mut bitmaps, base.entries.len())?;
        let mut own = std::mem::take(&mut self.entries).into_iter();
        for (at, (fixed, path)) in base.entries.iter().enumerate() {
            let fixed =
                if replaced[at] { &self.bytes[own.next()?.0] } else { &base.bytes[fixed.clone()] }.to_vec();
            if !deleted[at] {
                self.push(&fixed, &base.bytes[path.clone()])?;
            }
        }
        self.entries.extend(own);
        Some(())
    }
}

fn take_u32(rest: &mut &[u8]) -> Option<usize> {
    Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?) as usize)
}

/// Git's own variable-length number, where each further byte also adds one.
fn take_varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *rest.split_off_first()?;
        value |= usize::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}

fn take_bitmap(rest: &mut &[u8], length: usize) -> Option<Vec<bool>> {
    let mut bits = vec![false; length];
    if !rest.is_empty() {
        let (bitmap, after) = gix_bitmap::ewah::decode(rest).ok()?;
        bitmap.for_each_set_bit(|at| bits.get_mut(at).map(|bit| *bit = true))?;
        *rest = after;
    }
    Some(bits)
}
