//! Clears the way for the mounts and links that lie in the box's home.
//!
//! The home outlives a run, so it can hold a link where a folder is now needed, or the reverse: left by
//! a box, or by an earlier run when the host's programs were laid out otherwise. Whatever is in the way
//! is renamed, never followed or removed.

use std::path::Path;

use rumpus_error::{Context, Result};
use rumpus_tree::{Folder, Kind, at};

use crate::Plan;

pub(crate) fn clear(plan: &Plan, home: &Folder) -> Result<()> {
    let mounts = &plan.sandbox.mounts;
    if !mounts
        .iter()
        .any(|mount| mount.target == plan.dirs.home && mount.source == plan.state_folder.join("home"))
    {
        return Ok(());
    }
    let points = mounts.iter().map(|mount| (&mount.target, Some(&mount.source)));
    for (path, source) in points.chain(plan.sandbox.links.iter().map(|(path, _)| (path, None))) {
        let in_another = |mount: &rumpus_sandbox::Mount| {
            mount.target != *path
                && path.starts_with(&mount.target)
                && !plan.dirs.home.starts_with(&mount.target)
        };
        if let Some(inside) = path
            .strip_prefix(&plan.dirs.home)
            .ok()
            .filter(|inside| inside.file_name().is_some() && !mounts.iter().any(in_another))
        {
            let wanted = source
                .map_or(Kind::Symlink, |source| if source.is_dir() { Kind::Folder } else { Kind::File });
            make_room(home, inside, wanted, &plan.id)?;
        }
    }
    Ok(())
}

fn make_room(home: &Folder, path: &Path, wanted: Kind, run: &str) -> Result<()> {
    // Looking below a link or a file is an error, so the nearest answer tells what is in the way.
    let nearest = path.ancestors().find_map(|step| Some((step, home.metadata(step).ok()?)));
    let Some((step, Some(found))) = nearest else { return Ok(()) };
    let Some((above, name)) = step.parent().zip(step.file_name()) else { return Ok(()) };
    if found.kind == if step == path { wanted } else { Kind::Folder } {
        return Ok(());
    }
    let aside = [name, format!(".set-aside-{run}").as_ref()].join("".as_ref());
    let rename = |folder| Ok(rustix::fs::renameat(&folder, name, &folder, &aside)?);
    at::open_folder(home, above).and_then(rename).at("set aside", home.path().join(step))
}
