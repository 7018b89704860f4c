//! Where a path leads for host git, which follows every link.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rumpus_tree::Kind;

use super::{Cover, Sweep};
use crate::disk::Entry;

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

impl Sweep<'_> {
    /// The real path, by way of the user's links alone. Any other link on the way is taken out.
    pub(super) fn reach(&mut self, path: &Path) -> Option<PathBuf> {
        self.follow(path, |sweep, link, entry| {
            let stays = sweep.vet(link, entry, "");
            if stays {
                sweep.learn_original(link, entry);
                sweep.cover(link, Cover::Pinned);
            }
            stays
        })
    }

    /// The real path, by way of any link. `None` if that depends on which process asks.
    pub(super) fn destination(&mut self, path: &Path) -> Option<PathBuf> {
        self.follow(path, |_, _, _| true).filter(|real| !real.starts_with("/proc"))
    }

    fn follow(
        &mut self,
        path: &Path,
        may_pass: impl Fn(&mut Self, &Path, &Entry) -> bool,
    ) -> Option<PathBuf> {
        let is_plain = !path.components().any(|part| part == Component::ParentDir)
            && self
                .disk
                .inspect(path)
                .is_ok_and(|found| found.is_none_or(|found| found.kind != Kind::Symlink));
        let (mut real, mut links) = (PathBuf::new(), 0);
        let parts = |path: &Path| path.iter().rev().map(OsStr::to_owned).collect::<Vec<_>>();
        let mut rest = parts(path);
        while let Some(name) = rest.pop() {
            match name.as_bytes() {
                b".." => _ = real.pop(),
                b"." => {}
                _ => real.push(name),
            }
            if is_plain || self.disk.metadata(&real).is_none_or(|found| found.kind != Kind::Symlink) {
                continue;
            }
            let entry = self.disk.entry(&real);
            let Entry::Link(target) = &entry else { return None };
            links += 1;
            self.watch(&real);
            if links > MOST_LINKS || real.starts_with("/proc") || !may_pass(self, &real, &entry) {
                return None;
            }
            real.pop();
            rest.extend(parts(Path::new(target)));
        }
        self.watch(&real);
        Some(real)
    }

    /// A path as git's settings spell it. `None` for another user's home.
    pub(super) fn spelt(&self, base: &Path, text: &[u8]) -> Option<PathBuf> {
        let path = Path::new(OsStr::from_bytes(text));
        match path.strip_prefix("~") {
            Ok(below) => Some(Path::new(&self.seen.learned.home).join(below)),
            Err(_) => (!text.starts_with(b"~")).then(|| base.join(path)),
        }
    }

    /// Where the path in a pointer file leads.
    pub(super) fn pointed_at(&mut self, base: &Path, text: &[u8]) -> Option<PathBuf> {
        let end = text.iter().rposition(|byte| !b"\r\n".contains(byte))?;
        let text = Some(&text[..=end]).filter(|text| !text.contains(&0))?;
        self.destination(&base.join(OsStr::from_bytes(text)))
    }

    /// Whether boxes can write there, unguarded: their homes lie in rumpus's own folders.
    pub(super) fn is_own(&self, path: &Path) -> bool {
        self.seen.learned.own.iter().any(|own| path.starts_with(own))
    }

    pub(super) fn exists(&self, path: &Path) -> bool {
        self.disk.metadata(path).is_some()
    }
}
