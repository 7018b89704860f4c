//! Finds what other users cannot read in the host's folders of settings.
//!
//! Every mode is looked at in every run. Only the names in a folder are remembered, for as long as the
//! folder's change time stands, since listing costs more than all the rest of a launch.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rumpus_tree::{Folder, Kind, Metadata, at};
use serde::{Deserialize, Serialize};

const CACHE: &str = "system-folders";
/// In nanoseconds. A folder that changed less long ago could change again within one tick of its clock.
const SETTLED: i64 = 2_000_000_000;

#[derive(Serialize, Deserialize)]
struct Listing {
    /// Inode and change time.
    stamp: (u64, i64),
    /// Symbolic links have no mode, and are left out.
    names: Vec<OsString>,
}

#[derive(Default)]
struct Search {
    known: BTreeMap<OsString, Listing>,
    seen: BTreeMap<OsString, Listing>,
    has_learnt: bool,
    private: Vec<PathBuf>,
}

pub(super) fn is_public(metadata: &Metadata) -> bool {
    let needed = if metadata.kind == Kind::Folder { 0o005 } else { 0o004 };
    metadata.mode & needed == needed && metadata.kind != Kind::Socket
}

/// Nothing below a private folder is listed. The cache only saves time, so its failures are ignored.
pub(super) fn find(folders: &[&Path], cache: &Path) -> Vec<PathBuf> {
    let known = std::fs::read(cache.join(CACHE)).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok());
    let mut search = Search { known: known.unwrap_or_default(), ..Search::default() };
    for path in folders {
        if let Ok(Some(folder)) = Folder::open_real(path) {
            search.visit(&folder, ".".as_ref());
        }
    }
    if search.has_learnt
        && let (Ok(folder), Ok(bytes)) = (Folder::create(cache), postcard::to_allocvec(&search.seen))
    {
        let _ = folder.write(CACHE, &bytes, 0o600);
    }
    search.private
}

impl Search {
    fn visit(&mut self, top: &Folder, path: &Path) {
        let whole = || top.path().join(path).components().collect::<PathBuf>();
        let metadata = match at::metadata(top, path.as_os_str()) {
            Ok(metadata) if is_public(&metadata) => metadata,
            _ => return self.private.push(whole()),
        };
        if metadata.kind != Kind::Folder {
            return;
        }
        let (key, stamp) = (whole().into_os_string(), (metadata.inode, metadata.changed));
        let known = self.known.remove(&key).filter(|listing| listing.stamp == stamp);
        let is_settled = known.is_some() || now() - metadata.changed > SETTLED;
        self.has_learnt |= known.is_none() && is_settled;
        let Some(names) = known.map(|listing| listing.names).or_else(|| list(top, path)) else {
            return self.private.push(key.into());
        };
        names.iter().for_each(|name| self.visit(top, &path.join::<&OsStr>(name)));
        self.seen.extend(is_settled.then_some((key, Listing { stamp, names })));
    }
}

fn list(top: &Folder, path: &Path) -> Option<Vec<OsString>> {
    let entries = at::open_folder(top, path.strip_prefix(".").unwrap_or(path)).and_then(at::list).ok()?;
    Some(entries.into_iter().filter(|(_, kind)| *kind != Kind::Symlink).map(|(name, _)| name).collect())
}

fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_new_or_newly_private_file_is_found_whatever_is_remembered() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let (etc, cache) = (top.join("etc"), top.join("cache"));
        let set =
            |path: &str, mode| fs::set_permissions(etc.join(path), Permissions::from_mode(mode)).unwrap();
        fs::create_dir_all(etc.join("app/keys")).unwrap();
        fs::write(etc.join("app/conf"), "").unwrap();
        [("", 0o755), ("app", 0o755), ("app/keys", 0o700), ("app/conf", 0o644)]
            .into_iter()
            .for_each(|(path, mode)| set(path, mode));
        let found = || {
            let mut found = find(&[&etc], &cache);
            found.sort();
            found
                .iter()
                .map(|path| path.strip_prefix(&etc).unwrap().display().to_string())
                .collect::<Vec<_>>()
        };
        std::thread::sleep(std::time::Duration::from_nanos(SETTLED as u64 + 50_000_000));
        assert_eq!(found(), ["app/keys"]);
        assert!(cache.join(CACHE).exists());

        set("app/conf", 0o640);
        assert_eq!(found(), ["app/conf", "app/keys"]);
        fs::write(etc.join("app/token"), "").unwrap();
        set("app/token", 0o600);
        assert_eq!(found(), ["app/conf", "app/keys", "app/token"]);
    }
}
