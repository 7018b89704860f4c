//! The repositories that an index names, into which `git status` descends.
//!
//! Their list is cached. A run reads an index on its launch path only if the box has changed it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rumpus_tree::Folder;
use rumpus_tree::git::Index;

use super::folders::Names;
use super::{Job, Moment, Sweep};
use crate::fact::Fact;

const CACHE: &str = "gitlinks-1";
const LARGEST: u64 = 1 << 30;
/// A file that changed less long ago could change again and keep its stamp.
const SETTLED: std::time::Duration = std::time::Duration::from_millis(20);

impl Sweep<'_> {
    pub(super) fn index(&mut self, git: &Path, names: &Names, work_trees: &[PathBuf]) {
        if work_trees.is_empty() || !names.has("index") {
            return;
        }
        let Some(file) = self.reach(&git.join("index")) else { return };
        let shared = names.all().filter(|name| name.as_bytes().starts_with(b"sharedindex."));
        let files = [file.clone()].into_iter().chain(shared.map(|name| git.join(name)));
        let found: Vec<_> = files.filter_map(|file| self.disk.metadata(&file)).collect();
        let numbers = found.iter().flat_map(|found| [found.inode, found.size, found.changed as u64]);
        let stamp = Fact::new("index", &[&numbers.flat_map(u64::to_le_bytes).collect::<Vec<_>>()]);
        self.seen.learned.indexes.insert(git.into(), stamp);
        let former = self.former(git);
        let is_unchanged = self.judges_of(git).all(|judge| judge.indexes.get(&former) == Some(&stamp));

        let (cache, name) = (self.state.join(CACHE), Fact::new("index", &[]).name_at(git));
        let cached =
            std::fs::read(cache.join(&name)).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok());
        let (valid_for, mut links): (Option<Fact>, Vec<OsString>) = cached.unwrap_or_default();
        if valid_for != Some(stamp) && (!is_unchanged || matches!(self.moment, Moment::Live | Moment::Again))
        {
            let settled =
                std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(SETTLED);
            let is_settled = found.iter().all(|found| found.changed < settled.as_nanos() as i64);
            match self.gitlinks(git, &file) {
                Some(read) => {
                    links = read;
                    let bytes =
                        postcard::to_allocvec(&(is_settled.then_some(stamp), &links)).unwrap_or_default();
                    _ = Folder::create(&cache).and_then(|cache| cache.write(&name, &bytes, 0o600));
                }
                None if !is_unchanged && self.moment == Moment::End => {
                    self.vet(&file, &self.disk.entry(&file), "an unsound index; `git reset` makes a new one");
                }
                None => {}
            }
        }
        for work_tree in work_trees {
            self.jobs.extend(links.iter().map(|link| Job::WorkTree(work_tree.join(link))));
        }
    }

    /// `None` if the index cannot be read, or names a path outside its work tree.
    fn gitlinks(&self, git: &Path, file: &Path) -> Option<Vec<OsString>> {
        let read = |file: &Path| match self.disk.read(file, LARGEST) {
            Ok(crate::disk::Entry::File { bytes, .. }) => Some(bytes),
            _ => None,
        };
        let index = Index::parse(&read(file)?, |shared| read(&git.join(shared)))?;
        let mut links = Vec::new();
        for entry in index.entries() {
            let path = Path::new(OsStr::from_bytes(entry.path));
            path.components().all(|part| matches!(part, Component::Normal(_))).then_some(())?;
            // The upper bits of the mode.
            links.extend((entry.stat[26] >> 4 == 0b1110).then(|| path.into()));
        }
        Some(links)
    }
}
