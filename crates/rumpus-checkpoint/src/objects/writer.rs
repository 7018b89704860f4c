//! Adds objects to the store from any number of threads: all of them at `commit`, or none.
//!
//! It makes no file and no sync unless an object is new.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rumpus_error::{Context, Result};
use rumpus_tree::{Folder, at};
use rustix::fs::AtFlags;

use super::pack::{self, SUFFIX};
use super::{BLOCK, Objects, share};
use crate::node::Id;

/// Bounds the room that `gc` needs to rewrite a pack.
const FULL: u64 = 512 << 20;
const BUFFER: usize = 1 << 20;

pub(crate) struct Writer<'a> {
    objects: &'a Objects,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    written: HashSet<Id>,
    /// Files to remove unless they are committed.
    names: Vec<String>,
    open: Option<Open>,
}

struct Open {
    file: File,
    /// Where `buffer` belongs in the file.
    flushed: u64,
    buffer: Vec<u8>,
    rows: Vec<(Id, u64, u32)>,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(objects: &'a Objects) -> Self {
        Self { objects, state: Mutex::default() }
    }

    pub(crate) fn folder(&self) -> &Folder {
        &self.objects.folder
    }

    /// Adds an object unless the store has it. `source` is where the same bytes lie in a file that cannot
    /// change, and whose blocks can be shared.
    pub(crate) fn put(&self, id: Id, bytes: &[u8], source: Option<(&File, u64)>) -> Result<()> {
        if self.objects.locate(id)?.is_some() { Ok(()) } else { self.append(id, bytes, source) }
    }

    /// Adds an object even if another pack has it.
    pub(crate) fn append(&self, id: Id, bytes: &[u8], source: Option<(&File, u64)>) -> Result<()> {
        self.state().append(self.folder(), id, bytes, source).at("write to", self.folder().path())
    }

    /// Makes the new objects durable, then visible. `false` if there were none.
    pub(crate) fn commit(self) -> Result<bool> {
        let (mut state, folder) = (self.state(), self.folder());
        if state.names.is_empty() {
            return Ok(false);
        }
        let mut publish = || {
            state.open.take().map_or(Ok(()), Open::close)?;
            for name in &state.names {
                rustix::fs::renameat(
                    folder,
                    name,
                    folder,
                    format!("{}{SUFFIX}", name.trim_start_matches('.')),
                )?;
            }
            state.names.clear();
            io::Result::Ok(rustix::fs::fsync(folder)?)
        };
        publish().at("write to", folder.path())?;
        Ok(true)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        for name in &self.state().names {
            // `gc` removes whatever stays.
            _ = rustix::fs::unlinkat(self.folder(), name, AtFlags::empty());
        }
    }
}

impl State {
    fn append(
        &mut self,
        folder: &Folder,
        id: Id,
        bytes: &[u8],
        source: Option<(&File, u64)>,
    ) -> io::Result<()> {
        if !self.written.insert(id) {
            return Ok(());
        }
        let open = match &mut self.open {
            Some(open) => open,
            None => {
                let name = at::temporary_name();
                let file = at::create_file(folder, name.as_ref())?;
                self.names.push(name);
                self.open.insert(Open { file, flushed: 0, buffer: Vec::new(), rows: Vec::new() })
            }
        };
        if source.is_some() || open.buffer.len() + bytes.len() > BUFFER {
            open.flush()?;
        }
        if source.is_some() {
            open.flushed = open.flushed.next_multiple_of(BLOCK);
        }
        open.rows.push((id, open.flushed + open.buffer.len() as u64, bytes.len() as u32));
        match source {
            Some((from, offset)) if share(from, offset, &open.file, open.flushed, bytes.len()) => {
                open.flushed += bytes.len() as u64;
            }
            _ => open.buffer.extend_from_slice(bytes),
        }
        self.open.take_if(|open| open.flushed >= FULL).map_or(Ok(()), Open::close)
    }
}

impl Open {
    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all_at(&self.buffer, self.flushed)?;
        // Starts the writing now, so that the one sync at the end has little left to wait for.
        #[cfg(target_os = "linux")]
        if let Some(length) = std::num::NonZero::new(self.buffer.len() as u64) {
            _ = rustix::fs::fadvise(&self.file, self.flushed, Some(length), rustix::fs::Advice::DontNeed);
        }
        self.flushed += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }

    fn close(mut self) -> io::Result<()> {
        self.buffer.extend(pack::ending(self.rows));
        self.file.write_all_at(&self.buffer, self.flushed)?;
        self.file.sync_data()
    }
}
