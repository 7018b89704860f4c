//! Lends the box the host's system folders and the programs on the user's `PATH`, read-only.

use std::path::{Path, PathBuf};

use rumpus_config::Dirs;
use rumpus_error::Result;
use rumpus_programs::{Host, Programs, SYSTEM};
use rumpus_sandbox::{Cover, File, Mount};
use rumpus_tree::Route;

use super::Plan;
use super::mounts::is_shown;

/// Holds the links that make a plain `claude` start boxed. It is never on a box's `PATH`.
pub fn shims_folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("shims")
}

pub(super) fn add(plan: &mut Plan) -> Result<()> {
    let mut programs = Programs::find(&Host {
        home: &plan.dirs.home,
        variable: &|name| std::env::var_os(name),
        project: &plan.project.root,
        untrusted: &plan.writable_by_boxes(),
        forbidden: &plan.own_folders,
        cache: &plan.dirs.cache,
    })?;
    for folder in SYSTEM.iter().map(Path::new) {
        match folder.read_link() {
            Ok(target) => programs.links.push((folder.to_owned(), target)),
            Err(error) if error.kind() == std::io::ErrorKind::InvalidInput => {
                programs.mounts.push(folder.to_owned())
            }
            Err(_) => {}
        }
    }

    // Where the user shares a folder, the box sees it as it is.
    let is_lent = |path: &Path| !is_shown(&plan.shared, path);
    let sandbox = &mut plan.sandbox;
    sandbox
        .mounts
        .extend(programs.mounts.into_iter().filter(|path| is_lent(path)).map(|path| Mount::same(path, true)));
    sandbox.links.extend(programs.links.into_iter().filter(|(path, _)| is_lent(path)));
    let is_in_view = |own: &&PathBuf| sandbox.mounts.iter().any(|mount| own.starts_with(&mount.source));
    let masks = programs.masks.iter().chain(plan.own_folders.iter().filter(is_in_view));
    sandbox.covers.extend(masks.filter(|path| is_lent(path)).map(Cover::blank));
    sandbox.files.extend(programs.files.into_iter().map(|(name, text)| File::text(name, text)));
    plan.environment.extend(programs.environment);

    // A shell that lies off the `PATH` is not lent.
    let shell = Route::of(&plan.sandbox.user.shell).real;
    if !is_shown(&plan.sandbox.mounts, &shell) && !is_shown(&plan.shared, &shell) {
        plan.sandbox.user.shell = "/bin/sh".into();
        plan.set_variable("SHELL", "/bin/sh");
    }
    Ok(())
}
