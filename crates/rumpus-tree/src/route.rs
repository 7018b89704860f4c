//! Where a path of the user's really leads, and by way of which symlinks.
//!
//! Users' own links must work, and links that a box could have made must not steer rumpus. Only where
//! a link lies tells the two apart.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

/// Linux's own limit.
const MOST_LINKS: usize = 40;

#[derive(Debug, PartialEq, Eq)]
pub struct Route {
    /// It holds no link, unless the links go round in a circle. Its end may not exist.
    pub real: PathBuf,
    /// Each link that was followed, by its own real path.
    pub links: Vec<PathBuf>,
}

impl Route {
    /// `path` is absolute.
    pub fn of(path: &Path) -> Self {
        Self::from(PathBuf::new(), path)
    }

    /// `path` from a folder that is known to hold no link.
    pub fn from(real: PathBuf, path: &Path) -> Self {
        let mut route = Self { real, links: Vec::new() };
        route.take(path);
        route
    }

    fn take(&mut self, path: &Path) {
        let mut exists = true;
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => (_, exists) = (self.real.pop(), true),
                Component::Normal(name) if exists && self.links.len() < MOST_LINKS => {
                    let next = self.real.join(name);
                    match next.read_link() {
                        Ok(target) => {
                            self.links.push(next);
                            self.take(&target);
                        }
                        Err(error) => (self.real, exists) = (next, error.kind() == ErrorKind::InvalidInput),
                    }
                }
                _ => self.real.push(component),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn every_link_on_the_way_is_named_and_the_end_may_be_missing() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        std::fs::create_dir_all(top.join("a/b")).unwrap();
        symlink("a/second", top.join("first")).unwrap();
        symlink(top.join("a/b"), top.join("a/second")).unwrap();
        symlink("circle", top.join("circle")).unwrap();
        let links = vec![top.join("first"), top.join("a/second")];
        assert_eq!(Route::of(&top.join("first/../new/file")), Route { real: top.join("a/new/file"), links });
        assert_eq!(Route::of(&top.join("circle")).links.len(), MOST_LINKS);
    }
}
