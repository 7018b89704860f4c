//! A file's bytes as objects, handled one chunk at a time, so that memory does not grow with its size.
//!
//! Up to one chunk, the bytes are the object. Beyond that, the object lists the chunks that are not all zeros,
//! so a sparse file costs what it holds and not what it spans. Equal bytes always give an equal [`Content`].

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use rumpus_error::{Error, Result};
use rustix::fs::SeekFrom;
use rustix::io::Errno;

use crate::Version;
use crate::node::{Content, Id, Node};
use crate::objects::{Objects, encode};

pub(crate) const CHUNK: u64 = 1 << 20;

/// Why a file was not saved.
pub(crate) enum Failure {
    Read(io::Error),
    Store(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

/// Takes an object, with its offset in the file if it is a chunk.
pub(crate) type Keep<'a> = &'a mut dyn FnMut(Id, &[u8], Option<u64>) -> Result<()>;

/// Splits the first `size` bytes of a file into objects. A file that ends early is taken as far as it goes.
pub(crate) fn split_file(
    file: &File,
    size: u64,
    buffer: &mut Vec<u8>,
    keep: Keep<'_>,
) -> Result<Content, Failure> {
    let read = |offset: u64, chunk: &mut [u8]| {
        let mut filled = 0;
        while filled < chunk.len() {
            match file.read_at(&mut chunk[filled..], offset + filled as u64) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Failure::Read(error)),
            }
        }
        Ok(filled)
    };
    let next_data = |offset| match rustix::fs::seek(file, SeekFrom::Data(offset)) {
        Err(Errno::NXIO) => size,
        found => found.unwrap_or(offset),
    };
    split(size, buffer, read, next_data, keep)
}

pub(crate) fn split_bytes(bytes: &[u8], keep: Keep<'_>) -> Result<Content> {
    let read = |offset: u64, chunk: &mut [u8]| {
        chunk.copy_from_slice(&bytes[offset as usize..][..chunk.len()]);
        Ok(chunk.len())
    };
    split(bytes.len() as u64, &mut Vec::new(), read, |offset| offset, keep)
}

fn split<E: From<Error>>(
    size: u64,
    buffer: &mut Vec<u8>,
    read: impl Fn(u64, &mut [u8]) -> Result<usize, E>,
    next_data: impl Fn(u64) -> u64,
    keep: Keep<'_>,
) -> Result<Content, E> {
    buffer.resize(buffer.len().max(size.min(CHUNK) as usize), 0);
    if size <= CHUNK {
        let length = read(0, &mut buffer[..size as usize])?;
        let id = Id::of(&buffer[..length]);
        keep(id, &buffer[..length], Some(0))?;
        return Ok(Content { id, size: length as u64 });
    }
    let (mut chunks, mut offset) = (Vec::new(), 0);
    loop {
        let data = next_data(offset).max(offset);
        if data >= size {
            break;
        }
        offset = data - data % CHUNK;
        let length = read(offset, &mut buffer[..(size - offset).min(CHUNK) as usize])?;
        let chunk = &buffer[..length];
        if chunk.chunks(256).any(|part| part != &[0; 256][..part.len()]) {
            let id = Id::of(chunk);
            keep(id, chunk, Some(offset))?;
            chunks.push((offset, id));
        }
        offset += CHUNK;
    }
    let (id, list) = encode(&chunks)?;
    keep(id, &list, None)?;
    Ok(Content { id, size })
}

impl Objects {
    /// The offsets and objects that make up some content. The rest of it is zeros.
    pub(crate) fn chunks(&self, content: Content) -> Result<Vec<(u64, Id)>> {
        if content.size <= CHUNK { Ok(vec![(0, content.id)]) } else { self.decode(content.id) }
    }

    /// Gives `take` all the bytes in order, at most a chunk at a time.
    pub(crate) fn stream(&self, content: Content, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut chunks = self.chunks(content)?.into_iter().peekable();
        for offset in (0..content.size).step_by(CHUNK as usize) {
            let stored = chunks.next_if(|(at, _)| *at == offset).map(|(_, id)| self.read(id));
            let mut bytes = stored.transpose()?.unwrap_or_default();
            bytes.resize((content.size - offset).min(CHUNK) as usize, 0);
            take(&bytes)?;
        }
        Ok(())
    }

    /// All the bytes, unless there are more than `limit`.
    pub(crate) fn bytes(&self, content: Content, limit: u64) -> Result<Option<Vec<u8>>> {
        if content.size > limit {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(content.size as usize);
        self.stream(content, |part| {
            bytes.extend_from_slice(part);
            Ok(())
        })?;
        Ok(Some(bytes))
    }

    /// The bytes of a regular file of at most `limit` bytes. `None` for anything else.
    pub(crate) fn file(&self, node: Option<Node>, limit: u64) -> Result<Option<Vec<u8>>> {
        let Some(Node::File { content, .. }) = node else { return Ok(None) };
        self.bytes(content, limit)
    }

    pub(crate) fn draft_content(&self, bytes: &[u8]) -> Result<Content> {
        split_bytes(bytes, &mut |id, bytes, _| {
            self.draft(id, bytes);
            Ok(())
        })
    }
}

/// Reads the saved bytes behind a [`Diff`](crate::Diff). It holds no lock, so a pager may take its time.
pub struct Contents(pub(crate) Objects);

impl Contents {
    /// A file's bytes or a symlink's target. `None` for a folder, or past `limit` bytes.
    pub fn read(&self, version: &Version, limit: u64) -> Result<Option<Vec<u8>>> {
        version.content.map_or(Ok(None), |content| self.0.bytes(content, limit))
    }
}
