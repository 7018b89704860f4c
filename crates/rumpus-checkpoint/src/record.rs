//! The record of a run, an undo or a redo.
//!
//! A record's name holds its start and its "before" checkpoint. So even one that a power loss left empty still
//! says enough to undo the run, and starting a run needs no sync.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use rumpus_error::{Context, Result};
use rumpus_tree::{Folder, at};
use serde::{Deserialize, Serialize};

use crate::node::Id;
use crate::objects::encode;
use crate::store::{Lock, list};
use crate::{Store, Totals};

const LARGEST: u64 = 64 << 20;

/// What the launcher knows of a run.
#[derive(Clone, Debug, Default)]
pub struct RunInfo {
    pub id: String,
    pub command: Vec<String>,
    /// Host folders besides the project that the box can write. Checkpoints do not cover them.
    pub writable_mounts: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Run,
    Undo,
    Redo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Live,
    Finished,
    /// A run that never took its "after" checkpoint. The next checkpoint stands in, so changes that the user
    /// made up to then count as the run's.
    Crashed,
    /// An undo or a redo that stopped halfway.
    Interrupted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub name: String,
    pub id: String,
    pub action: Action,
    pub state: State,
    pub command: Vec<String>,
    pub mounts: Vec<OsString>,
    pub exclude: Vec<String>,
    pub started: i64,
    pub before: Id,
    pub end: Option<End>,
    /// The name of the record that this one reverts, and whether it leaves nothing of that to revert.
    pub reverts: Option<(String, bool)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct End {
    pub time: i64,
    pub after: Id,
    pub totals: Totals,
}

/// Nanoseconds since 1970.
pub(crate) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i64
}

impl Record {
    pub(crate) fn new(action: Action, state: State, started: i64, before: Id) -> Self {
        let name = format!("{started:016x}-{}-{:x}", before.hex(), std::process::id());
        Self::bare(name, action, state, started, before)
    }

    fn bare(name: String, action: Action, state: State, started: i64, before: Id) -> Self {
        let id = Id::of(name.as_bytes()).hex()[..8].to_owned();
        let (command, mounts, exclude) = Default::default();
        Self { name, id, action, state, command, mounts, exclude, started, before, end: None, reverts: None }
    }

    /// `None` if `name` is no record's, or the record has just moved on.
    fn read(folder: &Folder, name: &OsStr) -> Result<Option<Self>> {
        let from_name = || {
            let mut parts = name.to_str()?.split('-');
            let started = i64::from_str_radix(parts.next()?, 16).ok()?;
            let before = Id(blake3::Hash::from_hex(parts.next()?).ok()?.into());
            Some(Self::bare(name.to_str()?.to_owned(), Action::Run, State::Crashed, started, before))
        };
        let Some(bare) = from_name() else { return Ok(None) };
        let decode = |bytes: Vec<u8>| {
            let (body, hash) = bytes.split_last_chunk()?;
            postcard::from_bytes(body).ok().filter(|_| Id::of(body).0 == *hash)
        };
        Ok(folder.read(name, LARGEST)?.map(|bytes| decode(bytes).unwrap_or(bare)))
    }

    /// Puts the record in `folder` in one step, already locked. With `durable`, it survives a power loss.
    pub(crate) fn write(&self, folder: &Folder, durable: bool) -> Result<Lock> {
        let (hash, mut bytes) = encode(self)?;
        bytes.extend(hash.0);
        let temporary = at::temporary_name();
        let write = || {
            let mut file = at::create_file(folder, temporary.as_ref())?;
            file.lock()?;
            file.write_all(&bytes)?;
            if durable {
                file.sync_data()?;
            }
            rustix::fs::renameat(folder, &temporary, folder, &self.name)?;
            if durable {
                rustix::fs::fsync(folder)?;
            }
            std::io::Result::Ok(Lock(file))
        };
        write().inspect_err(|_| _ = folder.remove_all(&temporary)).at("write to", folder.path())
    }

    /// When it ended; the end of time if that is not known yet.
    pub(crate) fn ended(&self) -> i64 {
        self.end.map_or(i64::MAX, |end| end.time)
    }
}

impl Store {
    /// The runs that have no "after" checkpoint yet, live or crashed.
    pub(crate) fn open_records(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for name in list(&self.live)? {
            let Some(record) = Record::read(&self.live, &name)? else { continue };
            let Some((file, _)) = self.live.file(&name)? else { continue };
            if file.try_lock_shared().is_err() {
                records.push(Record { state: State::Live, ..record });
                continue;
            }
            let lock = Lock(file);
            // A run that ends well removes this file before it lets go of the lock.
            let removed = lock.0.metadata().at("inspect", self.live.path().join(&name))?.nlink() == 0;
            if removed || self.runs.metadata(&name)?.is_some() {
                self.live.remove_all(&name)?;
            } else {
                records.push(Record { state: State::Crashed, ..record });
            }
        }
        Ok(records)
    }

    /// Every record, the one that ended last first.
    pub(crate) fn records(&self) -> Result<Vec<Record>> {
        let mut records = self.open_records()?;
        for name in list(&self.runs)? {
            if let Some(record) = Record::read(&self.runs, &name)? {
                records.retain(|open| open.name != record.name);
                records.push(record);
            }
        }
        records.sort_by_key(|record| std::cmp::Reverse((record.ended(), record.started)));
        Ok(records)
    }
}

/// The names of the records whose changes have been taken back and not brought back since.
pub(crate) fn reverted(records: &[Record]) -> HashSet<&str> {
    fn is_reverted(records: &[Record], name: &str) -> bool {
        records.iter().any(|other| {
            let reverts = other.reverts.as_ref().is_some_and(|(target, whole)| *whole && target == name);
            reverts && other.state == State::Finished && !is_reverted(records, &other.name)
        })
    }
    records.iter().map(|record| record.name.as_str()).filter(|name| is_reverted(records, name)).collect()
}
