//! The guard's walks of a project or a mount. What a build recreates is not searched.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rumpus_tree::{CACHE_TAG, Folder, Ignores, Kind, Listing, is_recreated};

use crate::review::{Changed, Concern, Now, review};

/// A mount may be a whole home or disk, which would take too long to walk in each run.
const DEEPEST_IN_MOUNT: usize = 3;

/// `pick` sees each folder outside `.git`, down to `deepest` levels.
fn collect<T: Send>(top: &Path, deepest: usize, pick: impl Fn(&Listing) -> Vec<T> + Sync) -> Vec<T> {
    let Ok(Some(top)) = Folder::open_real(top) else { return Vec::new() };
    let (found, ignores) = (Mutex::new(Vec::new()), Ignores::new(&top));
    rumpus_tree::walk(&top, |listing| {
        let tagged = listing.entries.iter().any(|(name, _)| name == CACHE_TAG);
        if listing.path.ends_with("node_modules") || is_recreated(&ignores, &listing.path, tagged) {
            listing.entries.clear();
        }
        let picked = pick(listing);
        found.lock().unwrap_or_else(PoisonError::into_inner).extend(picked);
        let goes_on = listing.path.iter().count() < deepest;
        listing.entries.retain(|(name, _)| goes_on && !name.eq_ignore_ascii_case(".git"));
    });
    found.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// The `.git` entries of the folders down to `deepest` levels below `top`.
pub(crate) fn repositories(top: &Path, deepest: usize) -> Vec<PathBuf> {
    collect(top, deepest, |Listing { path, entries, .. }| {
        let gits = entries.iter().filter(|(name, _)| name.eq_ignore_ascii_case(".git"));
        gits.map(|(name, _)| top.join(path).join(name)).collect()
    })
}

/// The `.git` entries in the writable folders outside the project. A git folder holds none.
pub(crate) fn mounted_repositories(root: &Path, writable: &[PathBuf]) -> Vec<PathBuf> {
    let is_git = |place: &Path| place.iter().any(|name| name.as_encoded_bytes().ends_with(b".git"));
    let mounts = writable.iter().filter(|place| !place.starts_with(root) && !is_git(place));
    let found = mounts.flat_map(|place| repositories(place, DEEPEST_IN_MOUNT));
    found.filter(|git| !git.starts_with(root)).collect()
}

/// What a crashed run's report would have named, told by change times. The paths are absolute.
pub(crate) fn concerns_since(root: &Path, since: i64) -> Vec<Concern> {
    let files = collect(root, usize::MAX, |listing| {
        let is_recent = |name| listing.metadata(name).is_ok_and(|found| found.changed >= since);
        let recent = listing.entries.iter().filter(|(name, kind)| *kind != Kind::Folder && is_recent(name));
        let file = |(name, kind): &(std::ffi::OsString, Kind)| {
            let path = listing.path.join(name);
            let target = (*kind == Kind::Symlink).then(|| root.join(&path).read_link().ok()).flatten();
            (path, target)
        };
        recent.map(file).collect()
    });
    let changes: Vec<_> = files
        .iter()
        .map(|(path, target)| Changed {
            path,
            added: false,
            now: target.as_deref().map_or(Now::File, Now::Link),
        })
        .collect();
    let concerns = review(&changes, root, &[]).into_iter();
    concerns.map(|concern| Concern { path: root.join(concern.path), ..concern }).collect()
}
