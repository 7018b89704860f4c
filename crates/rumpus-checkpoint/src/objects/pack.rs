//! A pack: objects end to end, a table of them sorted by id, the table's hash, and its number of rows.
//!
//! A pack gets its name only once it is whole on the disk, and never changes afterwards.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rumpus_error::{Context, Result};
use rumpus_tree::{Folder, at};

use crate::node::Id;

pub(super) const SUFFIX: &str = ".pack";
/// An id, an offset and a length.
const ROW: usize = 32 + 8 + 4;
const FOOTER: usize = 32 + 8;

pub(crate) struct Pack {
    pub name: OsString,
    pub file: File,
    pub size: u64,
    table: Vec<u8>,
}

impl Pack {
    /// A pack with a damaged table is passed over, so that new checkpoints can still be taken.
    pub(super) fn open_all(folder: &Folder) -> Result<Vec<Self>> {
        let mut packs = Vec::new();
        for name in crate::store::list(folder)? {
            if name.as_encoded_bytes().ends_with(SUFFIX.as_bytes()) {
                packs.extend(Self::open(folder, name.clone()).at("read", folder.path().join(name))?);
            }
        }
        // Most objects are in the largest.
        packs.sort_by_key(|pack| std::cmp::Reverse(pack.table.len()));
        Ok(packs)
    }

    fn open(folder: &Folder, name: OsString) -> io::Result<Option<Self>> {
        let (file, found) = at::open_file(folder, Path::new(&name))?;
        let Some(end) = found.size.checked_sub(FOOTER as u64) else { return Ok(None) };
        let mut footer = [0; FOOTER];
        file.read_exact_at(&mut footer, end)?;
        let (hash, rows) = footer.split_at(32);
        let Some(start) = end.checked_sub(number(rows).saturating_mul(ROW as u64)) else { return Ok(None) };
        let mut table = vec![0; (end - start) as usize];
        file.read_exact_at(&mut table, start)?;
        Ok((Id::of(&table).0 == hash).then_some(Self { name, file, size: found.size, table }))
    }

    /// An object's offset and length.
    pub(super) fn find(&self, id: Id) -> Option<(u64, usize)> {
        let (rows, _) = self.table.as_chunks::<ROW>();
        let (_, offset, length) = row(&rows[rows.binary_search_by(|row| row[..32].cmp(&id.0)).ok()?]);
        Some((offset, length))
    }

    pub(crate) fn read(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, offset).map(|()| bytes)
    }

    /// Each object's id, offset and length.
    pub(crate) fn rows(&self) -> impl Iterator<Item = (Id, u64, usize)> {
        self.table.as_chunks::<ROW>().0.iter().map(row)
    }
}

/// What follows the objects of a pack.
pub(super) fn ending(mut rows: Vec<(Id, u64, u32)>) -> Vec<u8> {
    rows.sort_unstable();
    let mut bytes = Vec::with_capacity(rows.len() * ROW + FOOTER);
    for (id, offset, length) in &rows {
        bytes.extend_from_slice(&id.0);
        bytes.extend_from_slice(&offset.to_be_bytes());
        bytes.extend_from_slice(&length.to_be_bytes());
    }
    bytes.extend(Id::of(&bytes).0);
    bytes.extend((rows.len() as u64).to_be_bytes());
    bytes
}

fn row(row: &[u8; ROW]) -> (Id, u64, usize) {
    (Id(std::array::from_fn(|at| row[at])), number(&row[32..40]), number(&row[40..]) as usize)
}

fn number(big_endian: &[u8]) -> u64 {
    big_endian.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}
