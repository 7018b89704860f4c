//! Every look at the file system, remembered, so that the cache knows what an answer rests on.
//!
//! Paths given here have link-free parents. What cannot be read counts as absent.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rumpus_error::Result;
use rumpus_tree::{Folder, Kind, Metadata};
use serde::{Deserialize, Serialize};

const SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fact {
    Absent,
    /// There is a folder, whatever it holds.
    Folder,
    /// There is this very entry. A folder's time changes with its list of names.
    Unchanged {
        inode: u64,
        changed: i64,
    },
}

impl Fact {
    fn of(found: Option<Metadata>, watched: bool) -> Self {
        match found {
            None => Self::Absent,
            Some(found) if found.kind == Kind::Folder && !watched => Self::Folder,
            Some(found) => Self::Unchanged { inode: found.inode, changed: found.changed },
        }
    }

    pub(crate) fn holds(self, path: &Path) -> bool {
        self == Self::of(inspect(path), self != Self::Folder)
    }

    /// Whether a further change could have got the same time: file systems keep it in ticks, or seconds.
    fn is_racy(self, now: i64) -> bool {
        let Self::Unchanged { changed, .. } = self else { return false };
        let tick = if changed % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        (now - tick..now + 60 * SECOND).contains(&changed)
    }
}

fn inspect(path: &Path) -> Option<Metadata> {
    rustix::fs::lstat(path).ok().map(Metadata::from)
}

pub(crate) struct Entry {
    pub(crate) path: PathBuf,
    pub(crate) is_link: bool,
}

pub(crate) struct Disk {
    root: Folder,
    started: i64,
    seen: HashMap<OsString, Option<Metadata>>,
    watched: HashSet<OsString>,
}

impl Disk {
    pub(crate) fn new() -> Result<Self> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(Self {
            root: Folder::open(Path::new("/"))?,
            started: i64::try_from(now.as_nanos()).unwrap_or(i64::MAX),
            seen: HashMap::new(),
            watched: HashSet::new(),
        })
    }

    /// Describes an entry, a link as such.
    pub(crate) fn look(&mut self, path: &Path) -> Option<Metadata> {
        if let Some(found) = self.seen.get(path.as_os_str()) {
            return *found;
        }
        let found = inspect(path);
        self.seen.insert(path.into(), found);
        found
    }

    pub(crate) fn is(&mut self, kind: Kind, path: &Path) -> bool {
        self.look(path).is_some_and(|found| found.kind == kind)
    }

    /// Makes any change to this entry matter.
    pub(crate) fn watch(&mut self, path: &Path) {
        self.look(path);
        self.watched.insert(path.into());
    }

    /// A folder's entries, by name.
    pub(crate) fn list(&mut self, folder: &Path) -> Option<Vec<Entry>> {
        self.is(Kind::Folder, folder).then(|| self.watch(folder))?;
        let describe = |entry: fs::DirEntry| Entry {
            is_link: entry.file_type().is_ok_and(|kind| kind.is_symlink()),
            path: entry.path(),
        };
        let mut entries: Vec<_> = fs::read_dir(folder).ok()?.flatten().map(describe).collect();
        entries.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Some(entries)
    }

    /// What `pattern` names below a folder, through no link. A name in it may end in `*`.
    pub(crate) fn matches(&mut self, folder: &Path, pattern: &str) -> Vec<PathBuf> {
        let mut found = vec![folder.to_owned()];
        for name in pattern.split_terminator('/') {
            found.retain(|folder| self.is(Kind::Folder, folder));
            found = found.iter().flat_map(|folder| self.named(folder, name)).collect();
        }
        found
    }

    fn named(&mut self, folder: &Path, name: &str) -> Vec<PathBuf> {
        let path = folder.join(name);
        let Some(start) = path.as_os_str().as_encoded_bytes().strip_suffix(b"*") else {
            return self.look(&path).map(|_| path).into_iter().collect();
        };
        let paths = self.list(folder).into_iter().flatten().map(|entry| entry.path);
        paths.filter(|path| path.as_os_str().as_encoded_bytes().starts_with(start)).collect()
    }

    pub(crate) fn has(&mut self, folder: &Path, pattern: &str) -> bool {
        !self.matches(folder, pattern).is_empty()
    }

    /// The start of a regular file. A change in place matters only if the file is watched.
    pub(crate) fn head(&self, file: &Path, limit: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(limit);
        if let Ok(Some((file, _))) = self.root.file(file.strip_prefix("/").unwrap_or(file)) {
            _ = file.take(limit as u64).read_to_end(&mut bytes);
        }
        bytes
    }

    /// The text of a settings file, which is watched from now on.
    pub(crate) fn text(&mut self, file: &Path) -> String {
        self.watch(file);
        String::from_utf8_lossy(&self.head(file, 1 << 20)).into_owned()
    }

    /// The fewest facts that vouch for what was seen, or `None` while something is still changing.
    ///
    /// A watched folder vouches for the names in it. Where a package manager is `in_charge`, only links
    /// and absences are checked, the links through their folder.
    pub(crate) fn facts(mut self, in_charge: impl Fn(&Path) -> bool) -> Option<Vec<(PathBuf, Fact)>> {
        let is_link = |found: &Option<Metadata>| found.is_some_and(|found| found.kind == Kind::Symlink);
        let links = self.seen.iter().filter(|(_, found)| is_link(found));
        let folders = links.filter_map(|(link, _)| Path::new(link).parent()).filter(|path| in_charge(path));
        self.watched.extend(folders.map(OsString::from));

        let mut facts = Vec::new();
        for (path, found) in &self.seen {
            let (watched, path) = (self.watched.contains(path), Path::new(path));
            let vouched = path.parent().is_some_and(|folder| {
                self.watched.contains(folder.as_os_str()) || (found.is_some() && in_charge(folder))
            });
            if watched || !vouched {
                facts.push((path.to_owned(), Fact::of(*found, watched)));
            }
        }
        facts.iter().all(|(_, fact)| !fact.is_racy(self.started)).then_some(facts)
    }
}
