//! Starts the user's pager, and never one that a box could have written or chosen.
//!
//! Only `PAGER` chooses it: git's settings lie in the project. It starts in `/`, and neither it, its
//! arguments nor its `PATH` may lead through a folder that a box has been able to write.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rumpus_config::{Dirs, Project};
use rumpus_tree::Route;

/// `None` if the user wants no pager, or has none that is safe. `writable` are real paths.
pub(crate) fn start(dirs: &Dirs, writable: &[PathBuf]) -> Option<Child> {
    let is_safe = |path: &Path| {
        let Route { real, links } = Route::of(path);
        !links.iter().chain([&real]).flat_map(|step| step.ancestors()).any(|folder| {
            writable.iter().any(|writable| writable == folder) || Project::has_been_root(dirs, folder)
        })
    };
    let path = env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> =
        env::split_paths(&path).filter(|folder| folder.is_absolute() && is_safe(folder)).collect();
    let start = |words: Vec<String>| {
        let (name, arguments) = words.split_first()?;
        let program = folders.iter().map(|folder| folder.join(name)).find(|program| program.is_file())?;
        if !is_safe(&program) || !arguments.iter().all(|word| is_safe(&Path::new("/").join(word))) {
            return None;
        }
        let mut command = Command::new(program);
        command.args(arguments).current_dir("/").env("PATH", env::join_paths(&folders).ok()?);
        // As for git: show colours, and leave at once if all fits on the screen.
        let options = format!("-R {}", env::var("LESS").unwrap_or("-FX".into()));
        command.env("LESS", options).env_remove("LESSOPEN").stdin(Stdio::piped()).spawn().ok()
    };
    match env::var("PAGER") {
        Ok(pager) if pager.trim().is_empty() => None,
        pager => {
            pager.ok().and_then(|pager| start(shlex::split(&pager)?)).or_else(|| start(vec!["less".into()]))
        }
    }
}
