//! Forgetting old runs, and freeing the objects that only they needed.
//!
//! Records go before their objects do, and an object that is kept is durable in a new pack before its old
//! pack goes. So `gc` can be killed at any point.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::time::Duration;

use rumpus_error::{Context, Result};
use serde::Serialize;

use crate::checkpoint::Checkpoint;
use crate::content::CHUNK;
use crate::node::{Id, Node};
use crate::objects::{BLOCK, Objects, Pack, Writer};
use crate::record::{Record, now};
use crate::scan::{LATEST, LatestFile};
use crate::store::{FORMAT, list};
use crate::{State, Store};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const MOST_RUNS: usize = 500;
/// A run's end tidies the store past this many packs, this much growth, or a day.
const MOST_PACKS: usize = 48;
const MOST_GROWTH: u64 = 1 << 30;
const SMALL_PACK: u64 = 4 << 20;
/// Its mtime is the time of the last `gc`.
const STAMP: &str = "collected";

/// Live runs and an interrupted undo are always kept.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub max_age: Duration,
    /// The room for history, beyond the one copy of the project as it is.
    pub max_bytes: u64,
    /// This many of the newest records are kept whatever their size, so that one run cannot push out the last.
    pub min_runs: usize,
}

impl Retention {
    /// For a project that is gone.
    pub const NOTHING: Self = Self { max_age: Duration::ZERO, max_bytes: 0, min_runs: 0 };
}

impl Default for Retention {
    fn default() -> Self {
        Self { max_age: DAY * 30, max_bytes: 5 << 30, min_runs: 5 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Collected {
    pub runs_removed: usize,
    pub bytes_freed: u64,
    pub bytes_kept: u64,
}

impl Store {
    /// Waits for checkpoints that are being taken, but not for live runs.
    pub fn gc(&self, retention: &Retention) -> Result<Collected> {
        let _lock = self.lock(File::lock)?;
        self.collect(retention)
    }

    /// Collects if that is due and nobody else is at the store. A failure leaves more in the store, no less.
    pub(crate) fn tidy(&self) {
        if self.is_due().unwrap_or(false)
            && let Ok(_lock) = self.lock(File::try_lock)
        {
            _ = self.collect(&Retention::default());
        }
    }

    fn is_due(&self) -> Result<bool> {
        let stamp = self.top.metadata(STAMP)?.or(self.top.metadata(FORMAT)?);
        let last = stamp.map_or(0, |stamp| stamp.modified);
        let (mut recent, mut growth) = (0, 0);
        for name in list(&self.packs)? {
            if name.as_encoded_bytes().starts_with(b".") {
                return Ok(true);
            }
            if let Some(pack) = self.packs.metadata(&name)?.filter(|pack| pack.modified > last) {
                (recent, growth) = (recent + 1, growth + pack.size);
            }
        }
        Ok(recent > MOST_PACKS || growth > MOST_GROWTH || age(last) > DAY)
    }

    fn collect(&self, retention: &Retention) -> Result<Collected> {
        let size = self.size()?;
        for folder in [&self.packs, &self.live, &self.runs] {
            let mut left_by_a_kill =
                list(folder)?.into_iter().filter(|name| name.as_encoded_bytes().starts_with(b"."));
            left_by_a_kill.try_for_each(|name| folder.remove_all(name))?;
        }
        // A crashed run gets its end, so that its age counts from now. A full disk must not stop `gc`.
        let records = self.closed_records().or_else(|_| self.records())?;
        let objects = self.objects();
        let (mut records, open): (Vec<_>, Vec<_>) =
            records.into_iter().partition(|record| !matches!(record.state, State::Live | State::Interrupted));
        let mut expired: Vec<_> = records
            .extract_if(.., |record| {
                age(record.end.map_or(record.started, |end| end.time)) > retention.max_age
            })
            .collect();

        let mut needed = Needed { objects: &objects, ids: HashMap::new(), opened: HashSet::new(), bytes: 0 };
        let in_use = !records.is_empty() || !open.is_empty();
        let fresh =
            self.packs.metadata(LATEST)?.is_some_and(|found| age(found.modified) <= retention.max_age);
        let latest = LatestFile::open(&self.packs).and_then(|file| Some(file.read()?.view()?.id));
        // Without the listing, the next checkpoint reads every file, which also mends a damaged store.
        if latest.is_none_or(|id| !(in_use || fresh) || needed.add_checkpoint(id).is_err()) {
            self.packs.remove_all(LATEST)?;
            needed.opened.clear();
        }
        open.iter().try_for_each(|record| needed.add_record(record))?;
        needed.bytes = 0;
        for (kept, record) in records.iter().enumerate() {
            let without = needed.ids.len();
            needed.add_record(record)?;
            if kept >= retention.min_runs && (needed.bytes > retention.max_bytes || kept >= MOST_RUNS) {
                needed.ids.retain(|_, order| *order < without);
                expired.extend(records.drain(kept..));
                break;
            }
        }

        // Oldest first, so that no run outlives the record of its undo.
        expired.sort_by_key(Record::ended);
        for record in &expired {
            self.runs.remove_all(&record.name)?;
            self.live.remove_all(&record.name)?;
        }
        for folder in [&self.packs, &self.live, &self.runs] {
            rustix::fs::fsync(&**folder).at("write to", folder.path())?;
        }
        let Needed { ids, .. } = needed;
        self.sweep(objects.into_packs()?, ids)?;
        self.top.write(STAMP, b"", 0o600)?;
        let bytes_kept = self.size()?;
        Ok(Collected {
            runs_removed: expired.len(),
            bytes_freed: size.saturating_sub(bytes_kept),
            bytes_kept,
        })
    }

    /// Removes packs that nobody needs, then rewrites those that are small or a tenth waste.
    fn sweep(&self, packs: Vec<Pack>, mut needed: HashMap<Id, usize>) -> Result<()> {
        let mut rewrite: Vec<(Pack, Vec<_>, bool)> = Vec::new();
        // A pack gives its room back only once it is closed, and the next rewrite may need that room.
        for pack in packs {
            let (mut rows, waste): (Vec<_>, Vec<_>) =
                pack.rows().partition(|(id, ..)| needed.remove(id).is_some());
            let wasteful = waste.iter().map(|(.., length)| *length as u64).sum::<u64>() * 10 > pack.size;
            rows.sort_unstable_by_key(|(_, offset, _)| *offset);
            if rows.is_empty() {
                self.packs.remove_all(&pack.name)?;
            } else if wasteful || pack.size < SMALL_PACK {
                rewrite.push((pack, rows, wasteful));
            }
        }
        let (small, large): (Vec<_>, Vec<_>) =
            rewrite.into_iter().partition(|(pack, ..)| pack.size < SMALL_PACK);
        let worth_merging = small.len() > 1 || small.iter().any(|(.., wasteful)| *wasteful);
        let objects = self.objects();
        for batch in large.into_iter().map(|one| vec![one]).chain(worth_merging.then_some(small)) {
            let writer = Writer::new(&objects);
            for (pack, rows, _) in &batch {
                for (id, offset, length) in rows {
                    let shared = offset.is_multiple_of(BLOCK) && *length >= 64 << 10;
                    let bytes = pack.read(*offset, *length).at("read", self.packs.path().join(&pack.name))?;
                    writer.append(*id, &bytes, shared.then_some((&pack.file, *offset)))?;
                }
            }
            writer.commit()?;
            batch.iter().try_for_each(|(pack, ..)| self.packs.remove_all(&pack.name))?;
        }
        Ok(())
    }

    fn size(&self) -> Result<u64> {
        list(&self.packs)?
            .iter()
            .map(|name| Ok(self.packs.metadata(name)?.map_or(0, |found| found.size)))
            .sum()
    }
}

fn age(time: i64) -> Duration {
    Duration::from_nanos(now().saturating_sub(time).max(0) as u64)
}

/// The objects that the records met so far need.
struct Needed<'a> {
    objects: &'a Objects,
    /// Each with the number of those that came before it.
    ids: HashMap<Id, usize>,
    /// Trees and lists of chunks that have been looked into. A file can have the same bytes as either.
    opened: HashSet<(Id, bool)>,
    bytes: u64,
}

impl Needed<'_> {
    fn add_record(&mut self, record: &Record) -> Result<()> {
        self.add_checkpoint(record.before)?;
        record.end.map_or(Ok(()), |end| self.add_checkpoint(end.after))
    }

    fn add_checkpoint(&mut self, id: Id) -> Result<()> {
        let checkpoint: Checkpoint = self.objects.decode(id)?;
        self.add(id)?;
        checkpoint.tops.into_iter().flatten().try_for_each(|node| self.add_node(node))
    }

    fn add_node(&mut self, node: Node) -> Result<()> {
        if let Node::Folder { tree, .. } = node
            && self.opened.insert((tree, true))
        {
            self.add(tree)?;
            return self.objects.tree(Some(node))?.into_values().try_for_each(|node| self.add_node(node));
        }
        let Some(content) = node.content() else { return Ok(()) };
        self.add(content.id)?;
        if content.size > CHUNK && self.opened.insert((content.id, false)) {
            self.objects.chunks(content)?.into_iter().try_for_each(|(_, id)| self.add(id))?;
        }
        Ok(())
    }

    fn add(&mut self, id: Id) -> Result<()> {
        if !self.ids.contains_key(&id) {
            self.bytes += self.objects.locate(id)?.ok_or_else(|| self.objects.damaged(id))?.2 as u64;
            self.ids.insert(id, self.ids.len());
        }
        Ok(())
    }
}
