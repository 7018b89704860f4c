//! The file that a run leaves outside the box for as long as its last sweep is still to come.
//!
//! It holds the baseline, and then events, which any process may append. The run keeps it locked, so one
//! that is not locked is a crashed run's. The records of all projects lie together, because runs of
//! different projects can share a git folder.

use std::ffi::{OsStr, OsString};
use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rumpus_error::{Context, Error, Result};
use rumpus_tree::{Folder, at};
use rustix::fs::{AtFlags, Mode, OFlags};
use serde::{Deserialize, Serialize};

use crate::baseline::Baseline;
use crate::fact::Fact;

const FOLDER: &str = "runs-1";
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    /// The user has put this back.
    Allowed(OsString, Fact),
    /// The name of a finding.
    Taken(String),
    /// No process of the box is left.
    Emptied,
}

pub(crate) struct Record {
    pub name: OsString,
    pub baseline: Baseline,
    pub taken: Vec<String>,
    /// Its process has gone without the last sweep.
    pub crashed: bool,
    emptied: bool,
    file: File,
    /// How many bytes have been understood.
    length: u64,
}

impl Record {
    pub(crate) fn has_live_box(&self) -> bool {
        !self.crashed && !self.emptied
    }

    pub(crate) fn append(&self, event: &Event) -> Result<()> {
        let bytes = postcard::to_allocvec(event).cannot("write the guard's record")?;
        (&self.file).write_all(&bytes).cannot("write the guard's record")
    }

    /// Takes in the events that have been appended.
    pub(crate) fn refresh(&mut self) {
        let size = self.file.metadata().map_or(0, |found| found.len());
        let mut bytes = vec![0; size.saturating_sub(self.length) as usize];
        if !bytes.is_empty() && self.file.read_exact_at(&mut bytes, self.length).is_ok() {
            self.apply(&bytes);
        }
    }

    fn apply(&mut self, mut bytes: &[u8]) {
        while let Ok((event, rest)) = postcard::take_from_bytes(bytes) {
            match event {
                Event::Allowed(path, fact) => _ = self.baseline.facts.insert((path, fact)),
                Event::Taken(name) => self.taken.push(name),
                Event::Emptied => self.emptied = true,
            }
            self.length += (bytes.len() - rest.len()) as u64;
            bytes = rest;
        }
    }

    /// Makes the baseline outlast a power loss. Too slow for the launch path.
    pub(crate) fn syncer(&self) -> impl FnOnce() + Send + use<> {
        let file = self.file.try_clone();
        move || _ = file.and_then(|file| file.sync_all())
    }
}

pub(crate) struct Records {
    /// The guard's own folder.
    pub state: PathBuf,
    folder: Folder,
}

impl Records {
    pub(crate) fn open(state: &Path) -> Result<Self> {
        Ok(Self { state: state.to_owned(), folder: Folder::create(&state.join(FOLDER))? })
    }

    /// While it is held no run starts, so no box can plant anything that the records do not know of.
    pub(crate) fn lock(&self) -> Result<File> {
        let (path, start) = (self.folder.path(), Instant::now());
        let lock = File::from(at::open_folder(&self.folder, Path::new("")).at("open", path)?);
        loop {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) if start.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_micros(200).max(start.elapsed() / 16));
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(Error::new(format_args!("another rumpus keeps {} locked", path.display()))
                        .hint("resume or end the one that `rumpus ps` shows as suspended"));
                }
                locked => return locked.map(|()| lock).at("lock", path),
            }
        }
    }

    fn file(&self, name: &OsStr, more: OFlags) -> rustix::io::Result<File> {
        let flags = OFlags::RDWR | OFlags::APPEND | OFlags::CLOEXEC | more;
        rustix::fs::openat(&self.folder, name, flags, Mode::RUSR | Mode::WUSR).map(File::from)
    }

    /// Call under the lock.
    pub(crate) fn create(&self, name: &str, baseline: Baseline) -> Result<Record> {
        let path = self.folder.path().join(name);
        let bytes = postcard::to_allocvec(&baseline).at("write", &path)?;
        let mut file = self.file(name.as_ref(), OFlags::CREATE | OFlags::EXCL).at("create", &path)?;
        file.lock().and_then(|()| file.write_all(&bytes)).at("write", &path).inspect_err(|_| {
            self.remove(name.as_ref());
        })?;
        let length = bytes.len() as u64;
        Ok(Record {
            name: name.into(),
            baseline,
            taken: Vec::new(),
            crashed: false,
            emptied: false,
            file,
            length,
        })
    }

    /// Call under the lock. Also says which records a power loss has cut short; those are removed.
    pub(crate) fn all(&self) -> Result<(Vec<Record>, Vec<Error>)> {
        let (mut records, mut damaged) = (Vec::new(), Vec::new());
        for name in self.names()? {
            match self.read(name.clone())? {
                None => {}
                Some(Ok(record)) => records.push(record),
                Some(Err(_)) => {
                    self.remove(&name);
                    let lost = Error::new("the guard's record of a crashed run is damaged");
                    damaged.push(lost.hint("check `git config --local --list` in that run's project"));
                }
            }
        }
        Ok((records, damaged))
    }

    fn names(&self) -> Result<Vec<OsString>> {
        let entries = at::open_folder(&self.folder, Path::new("")).and_then(at::list);
        Ok(entries.at("read", self.folder.path())?.into_iter().map(|(name, _)| name).collect())
    }

    /// `None` if its run has just ended.
    fn read(&self, name: OsString) -> Result<Option<postcard::Result<Record>>> {
        let path = self.folder.path().join(&name);
        let mut file = match self.file(&name, OFlags::empty()) {
            Err(rustix::io::Errno::NOENT) => return Ok(None),
            file => file.at("read", &path)?,
        };
        // A run removes its record before it lets go of the lock.
        let crashed = file.try_lock_shared().is_ok();
        if crashed && at::metadata(&self.folder, &name).is_err() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).at("read", &path)?;
        Ok(Some(postcard::take_from_bytes(&bytes).map(|(baseline, events)| {
            let length = (bytes.len() - events.len()) as u64;
            let mut record =
                Record { name, baseline, taken: Vec::new(), crashed, emptied: false, file, length };
            record.apply(events);
            record
        })))
    }

    /// The baselines of the runs whose boxes may still hold a process. It needs no lock: a record that is only
    /// half written is that of a box which has not started.
    pub(crate) fn live_boxes(&self) -> Vec<Baseline> {
        let records =
            self.names().unwrap_or_default().into_iter().filter_map(|name| self.read(name).ok()??.ok());
        records.filter(Record::has_live_box).map(|record| record.baseline).collect()
    }

    pub(crate) fn remove(&self, name: &OsStr) {
        _ = rustix::fs::unlinkat(&self.folder, name, AtFlags::empty());
    }
}
