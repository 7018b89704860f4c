//! Resolves the paths that a user's settings name. The user's own links are followed; one that a box
//! could have made is not, be it a box of this project or of another.

use std::path::{Path, PathBuf};

use rumpus_config::Project;
use rumpus_error::{Error, Result};
use rumpus_tree::Route;

use super::Plan;

impl Plan {
    /// The host's folders that this box, or an earlier one of the project, can write.
    pub(crate) fn writable_by_boxes(&self) -> Vec<PathBuf> {
        let git = self.repository.iter().map(|repository| repository.common_dir.clone());
        let mounts = self.policy().mounts.iter().filter(|mount| !mount.read_only);
        let mounts = mounts.map(|mount| Route::of(&mount.source).real);
        [self.project.root.clone()].into_iter().chain(git).chain(mounts).collect()
    }

    /// Where `path` really leads. Its end need not exist.
    pub(crate) fn users_path(&self, path: &Path) -> Result<PathBuf> {
        let Route { real, links } = Route::of(path);
        let suspect = links.iter().find(|link| {
            self.writable_by_boxes().iter().any(|folder| link.starts_with(folder))
                || link.ancestors().skip(1).any(|folder| Project::has_been_root(&self.dirs, folder))
        });
        match suspect {
            None => Ok(real),
            Some(link) => Err(Error::new(format_args!(
                "cannot use {}: {} is a link that a box could have made",
                path.display(),
                link.display()
            ))
            .hint(format_args!("if you mean {}, name that", real.display()))),
        }
    }
}
