//! Reads the user's own settings, keys and certificates, and never by a way that a box could have laid.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use crate::Plan;

const MOST_LINKS: usize = 40;
const LARGEST: u64 = 16 << 20;

pub(super) struct UsersFiles {
    pub(super) home: PathBuf,
    /// The folders that boxes write.
    writable: Vec<PathBuf>,
}

impl UsersFiles {
    pub(super) fn of(plan: &Plan) -> Self {
        let homes = plan.own_folders.iter().map(|folder| folder.join("projects"));
        Self {
            home: plan.dirs.home.clone(),
            writable: plan.writable_by_boxes().into_iter().chain(homes).collect(),
        }
    }

    /// A path as settings spell it, with `~` for the home.
    pub(super) fn expand(&self, path: impl AsRef<OsStr>) -> PathBuf {
        let path = Path::new(&path);
        path.strip_prefix("~").map_or_else(|_| path.to_owned(), |below| self.home.join(below))
    }

    /// The path without links. `None` if it is absent or relative, or if any step lies where boxes write.
    pub(super) fn resolve(&self, path: &Path) -> Option<PathBuf> {
        path.symlink_metadata().ok().filter(|_| path.is_absolute())?;
        let (mut real, mut links) = (PathBuf::new(), 0);
        self.walk(&mut real, path, &mut links).map(|()| real)
    }

    fn walk(&self, real: &mut PathBuf, path: &Path, links: &mut usize) -> Option<()> {
        for step in path.components() {
            match step {
                Component::ParentDir => drop(real.pop()),
                Component::CurDir => {}
                step => real.push(step),
            }
            if *links > MOST_LINKS || self.writable.iter().any(|folder| real.starts_with(folder)) {
                return None;
            }
            if let Ok(target) = real.read_link() {
                *links += 1;
                real.pop();
                self.walk(real, &target, links)?;
            }
        }
        Some(())
    }

    pub(super) fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        let file = File::open(self.resolve(path.as_ref()).filter(|real| real.is_file())?).ok()?;
        let mut bytes = Vec::new();
        file.take(LARGEST).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }
}
