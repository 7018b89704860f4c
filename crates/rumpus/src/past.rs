//! Finds the checkpoints of the project that the user is in, whatever a run has left of it.
//!
//! It needs nothing of the project: `.git`, `.rumpus.toml` and the current folder itself may be gone.

pub(crate) mod rows;

use std::env;
use std::path::{Path, PathBuf};

use rumpus_checkpoint::Store;
use rumpus_config::{Dirs, Project};
use rumpus_error::{Context, Result};
use rumpus_run::checkpoint::STORE;
use rumpus_run::{Line, quote};
use rumpus_tree::Route;
use rumpus_tree::git::Repository;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::invocation::Invocation;
use crate::output;

pub(crate) struct Past {
    pub(crate) project: Project,
    pub(crate) store: Store,
    /// `None` too if a run has broken it.
    pub(crate) repository: Option<Repository>,
}

impl Past {
    /// That of `--workdir`, or else of the nearest folder at or above the current one in which a run has
    /// changed something. `None` if there is none.
    pub(crate) fn find(invocation: &Invocation) -> Result<Option<Self>> {
        let (dirs, cwd) = (&invocation.dirs, current_folder(&invocation.dirs)?);
        let usual = invocation.project().ok().map(|project| project.root);
        let roots: Vec<_> = match &invocation.place.workdir {
            Some(workdir) => vec![usual.clone().unwrap_or_else(|| Route::of(&cwd.join(workdir)).real)],
            None => cwd.ancestors().map(Path::to_owned).collect(),
        };
        for root in roots {
            let project =
                Project { cwd: if cwd.starts_with(&root) { &cwd } else { &root }.clone(), ..at(dirs, &root) };
            let (folder, is_usual) =
                (project.root_state_dir(dirs).join(STORE), usual.as_ref() == Some(&root));
            // One run in the home must not make it the project of every folder below.
            if !folder.exists() || project.is_broad(dirs) && !is_usual {
                continue;
            }
            let store = open(&folder)?;
            if store.has_history()? {
                let named = (!is_usual).then(|| Line::urgent("project", quote(&root), ""));
                output::lines(named.as_slice(), false);
                // Done after a crashed run has got its end, this would pass for later work.
                output::lines(&rumpus_run::guard::recover(dirs, &project), false);
                return Ok(Some(Self { project, store, repository: Repository::at(&root).ok().flatten() }));
            }
        }
        Ok(None)
    }
}

/// A store holds each of its packs open, and a long history has more than the usual limit allows.
pub(crate) fn open(folder: &Path) -> Result<Store> {
    let limit = getrlimit(Resource::Nofile);
    _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    Store::open(folder)
}

/// The project whose root is, or was, this real path.
pub(crate) fn at(dirs: &Dirs, root: &Path) -> Project {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let project = Project { root: root.into(), cwd: root.into(), id: String::new(), name: name(root) };
    Project { id: name(&project.root_state_dir(dirs)), ..project }
}

/// If a run has removed it, only the shell still knows where it was.
fn current_folder(dirs: &Dirs) -> Result<PathBuf> {
    env::current_dir().cannot("find the current folder").or_else(|error| {
        let spelt = env::var_os("PWD").map(PathBuf::from).filter(|path| path.is_absolute()).ok_or(error)?;
        // A link that the box put in its place is not followed.
        let mut real = PathBuf::new();
        let mut names = spelt.iter();
        for name in names.by_ref() {
            real = Route::from(real, name.as_ref()).real;
            if Project::has_been_root(dirs, &real) {
                break;
            }
        }
        real.extend(names);
        Ok(real)
    })
}
