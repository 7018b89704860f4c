//! Keeps rumpus's own settings and state out of the box, even when a shared folder holds them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rumpus_config::Dirs;
use rumpus_error::{Error, Result};
use rumpus_sandbox::{Content, Cover};
use rumpus_tree::Route;

use super::Plan;

pub(super) fn protect(plan: &mut Plan) -> Result<()> {
    let Dirs { config, state, cache, data, runtime, .. } = &plan.dirs;
    let routes = [config, state, cache, data, runtime].map(|folder| Route::of(folder));
    let folders = routes.each_ref().map(|route| route.real.clone());
    if let Some(mount) =
        plan.shared.iter().find(|mount| folders.iter().any(|own| mount.source.starts_with(own)))
    {
        return Err(Error::new(format_args!(
            "cannot share {} with a box: it belongs to rumpus's own settings and state",
            mount.source.display()
        ))
        .hint("copy what the box needs to another folder"));
    }

    let (mut pins, mut covers, mut to_make) = (BTreeSet::new(), Vec::new(), Vec::new());
    let outermost = folders
        .iter()
        .filter(|folder| !folders.iter().any(|other| other != *folder && folder.starts_with(other)));
    for folder in outermost.collect::<BTreeSet<_>>() {
        for (place, _) in plan.places_of(folder) {
            // Were it absent, the box could make it.
            to_make.push(folder.clone());
            covers.push(Cover::required(place, Content::Text(String::new())));
        }
    }
    // A settings file that is a link into the project, as dotfile managers make, must stay whole for git.
    let linked_files =
        plan.settings.own_files.iter().filter(|file| !folders.iter().any(|own| file.starts_with(own)));
    for file in linked_files.clone() {
        covers.extend(plan.places_of(file).map(|(place, _)| Cover::required(place, Content::ReadOnly)));
    }
    // Renaming a folder on the way, or replacing a link, would put other files at rumpus's paths.
    let is_covered = |step: &Path| {
        folders.iter().any(|own| step.starts_with(own))
            || plan.settings.own_files.iter().any(|file| file == step)
    };
    for step in routes
        .iter()
        .flat_map(|route| &route.links)
        .chain(&folders)
        .chain(linked_files)
        .flat_map(|path| path.ancestors())
    {
        let below_a_mount =
            |(place, mount): &(PathBuf, &rumpus_sandbox::Mount)| !mount.read_only && *place != mount.target;
        if !is_covered(step) {
            pins.extend(plan.places_of(step).filter(below_a_mount).map(|(place, _)| place));
        }
    }
    plan.sandbox
        .covers
        .extend(pins.into_iter().map(|place| Cover::if_present(place, Content::Pinned)).chain(covers));
    plan.folders_to_make.extend(to_make);
    plan.own_folders = folders.into();
    Ok(())
}
