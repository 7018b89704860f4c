//! Resolves a path one name at a time, noting each link.
//!
//! It stops before the first name in a folder that this box can write, and never enters a closed one.

use std::fs;
use std::path::{Component, Path, PathBuf};

use rumpus_tree::{Kind, Metadata};

use crate::places::{name, parent, within_any};
use crate::secrets;
use crate::survey::Survey;

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Found(Metadata),
    /// In a folder that this box can write, and so sees anyway.
    Untrusted,
    Missing,
    /// In a folder that no box may see.
    Closed,
}

pub(crate) struct Route {
    /// Where the walk stopped.
    pub(crate) path: PathBuf,
    pub(crate) end: End,
    /// Each link on the way, with its target as written.
    pub(crate) links: Vec<(PathBuf, PathBuf)>,
}

impl Route {
    pub(crate) fn is(&self, kind: Kind) -> bool {
        matches!(self.end, End::Found(found) if found.kind == kind)
    }

    pub(crate) fn is_executable(&self) -> bool {
        matches!(self.end, End::Found(found) if is_executable(found))
    }
}

pub(crate) fn is_executable(found: Metadata) -> bool {
    found.kind == Kind::File && found.mode & 0o111 != 0
}

impl Survey<'_> {
    /// Resolves `path` from the link-free folder `start`.
    pub(crate) fn resolve(&mut self, start: &Path, path: &Path) -> Route {
        let mut route = Route { path: start.to_owned(), end: End::Missing, links: Vec::new() };
        route.end = match self.walk(&mut route, path) {
            Err(end) => end,
            Ok(()) if within_any(&route.path, &self.places.untrusted) => End::Untrusted,
            Ok(()) => self.disk.look(&route.path).map_or(End::Missing, End::Found),
        };
        route
    }

    fn walk(&mut self, route: &mut Route, path: &Path) -> Result<(), End> {
        for component in path.components() {
            match component {
                Component::Normal(name) => {
                    route.path.push(name);
                    self.arrive(route)?;
                }
                Component::ParentDir => _ = route.path.pop(),
                Component::RootDir => route.path.push("/"),
                Component::CurDir | Component::Prefix(_) => {}
            }
        }
        Ok(())
    }

    fn arrive(&mut self, route: &mut Route) -> Result<(), End> {
        let (places, path) = (&self.places, &route.path);
        if within_any(path, &places.forbidden) {
            return Err(End::Closed);
        }
        if within_any(parent(path), &places.untrusted) {
            return Err(End::Untrusted);
        }
        let leads_to_project = || places.untrusted.iter().any(|project| project.starts_with(path));
        if (within_any(path, &places.foreign) || secrets::is_vault(name(path))) && !leads_to_project() {
            return Err(End::Closed);
        }
        if self.disk.look(path).ok_or(End::Missing)?.kind != Kind::Symlink {
            return Ok(());
        }
        let target =
            fs::read_link(path).ok().filter(|_| route.links.len() < MOST_LINKS).ok_or(End::Missing)?;
        route.links.push((path.clone(), target.clone()));
        route.path.pop();
        self.walk(route, &target)
    }
}
