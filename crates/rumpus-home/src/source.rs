//! Lists the user's own files on the host. Symlinks are followed, as dotfile managers need, but no path that
//! passes through a folder which a box can write.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use rumpus_config::{Dirs, Mount, Project};
use rumpus_error::{Context, Error};
use rumpus_tree::Route;

const MOST_ENTRIES: usize = 20_000;

pub(crate) struct Sources {
    writable: Vec<PathBuf>,
}

pub(crate) struct Found {
    /// Below where the walk began; empty if that is the file.
    pub(crate) relative: PathBuf,
    /// With no symlink in it.
    pub(crate) path: PathBuf,
    pub(crate) metadata: Metadata,
}

#[derive(Default)]
pub(crate) struct Walk {
    pub(crate) files: Vec<Found>,
    pub(crate) left_out: Vec<Error>,
}

impl Sources {
    pub(crate) fn new(dirs: &Dirs, project: &Project, mounts: &[Mount]) -> Self {
        let mounted = mounts.iter().filter(|mount| !mount.read_only).map(|mount| &mount.source);
        let others =
            mounted.chain([&dirs.state]).map(|path| path.canonicalize().unwrap_or_else(|_| path.clone()));
        Self { writable: others.chain([project.root.clone()]).collect() }
    }

    /// The regular files at or below `start`, which may be absent, but for entries named in `skip`.
    pub(crate) fn walk(&self, start: &Path, skip: &[&str]) -> Walk {
        let mut walk = Walk::default();
        if start.symlink_metadata().is_err() {
            return walk;
        }
        // Each entry: its resolved parent, the way from there, its name in the walk, and the folders above it.
        let mut pending = vec![(PathBuf::from("/"), start.to_owned(), PathBuf::new(), HashSet::new())];
        for _ in 0..MOST_ENTRIES {
            let Some((parent, name, relative, mut above)) = pending.pop() else { return walk };
            let shown = joined(start, &relative);
            let visit = || {
                let (path, metadata) = self.resolve(parent, &name)?;
                if metadata.is_file() {
                    walk.files.push(Found { relative, path, metadata });
                } else if metadata.is_dir() && above.insert(path.clone()) {
                    for entry in fs::read_dir(&path)? {
                        let name = entry?.file_name();
                        if !skip.iter().any(|skipped| name == *skipped) {
                            pending.push((
                                path.clone(),
                                name.clone().into(),
                                relative.join(name),
                                above.clone(),
                            ));
                        }
                    }
                }
                io::Result::Ok(())
            };
            walk.left_out.extend(visit().at("copy", shown).err());
        }
        let too_many = Error::at("copy", start, format!("it holds more than {MOST_ENTRIES} files"));
        Walk { files: Vec::new(), left_out: vec![too_many] }
    }

    /// Takes `way` from the resolved folder `at`.
    fn resolve(&self, at: PathBuf, way: &Path) -> io::Result<(PathBuf, Metadata)> {
        let Route { real, links } = Route::from(at, way);
        let is_passed = |folder: &&PathBuf| links.iter().chain([&real]).any(|step| step.starts_with(folder));
        match self.writable.iter().find(is_passed) {
            Some(folder) => {
                Err(io::Error::other(format!("it leads into {}, which a box can write", folder.display())))
            }
            None => real.metadata().map(|metadata| (real, metadata)),
        }
    }
}

/// `join`, without the final slash that it gives for an empty path.
pub(crate) fn joined(start: &Path, relative: &Path) -> PathBuf {
    start.components().chain(relative.components()).collect()
}
