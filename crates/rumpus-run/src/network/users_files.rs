//! Reads the user's own settings, keys and certificates, and never one that a box could have written or
//! pointed to.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::Plan;

const LARGEST: u64 = 16 << 20;

impl Plan {
    /// A path as settings spell it, with `~` for the home.
    pub(super) fn expand_home(&self, path: impl AsRef<OsStr>) -> PathBuf {
        let path = Path::new(&path);
        path.strip_prefix("~").map_or_else(|_| path.to_owned(), |below| self.dirs.home.join(below))
    }

    /// As [`Plan::users_path`], but `None` too if the path is absent or relative, or ends where boxes write.
    pub(super) fn users_file(&self, path: &Path) -> Option<PathBuf> {
        path.symlink_metadata().ok().filter(|_| path.is_absolute())?;
        let real = self.users_path(path).ok()?;
        let homes = self.own_folders.iter().map(|folder| folder.join("projects"));
        let mut writable = self.writable_by_boxes().into_iter().chain(homes);
        (!writable.any(|folder| real.starts_with(&folder) || path.starts_with(folder))).then_some(real)
    }

    pub(super) fn read_users_file(&self, path: impl AsRef<Path>) -> Option<String> {
        let file = File::open(self.users_file(path.as_ref()).filter(|real| real.is_file())?).ok()?;
        let mut bytes = Vec::new();
        file.take(LARGEST).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }
}
