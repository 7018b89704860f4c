//! Which pointers to believe. A pointer is a link, or a file that names another, as a script does.
//!
//! Any folder where people keep their work may have been another box's project, and may still be on the
//! `PATH`. A pointer there is believed only if it leads to what that box could read itself, to what every
//! box sees, or to installed software that is no secret.

use std::path::Path;

use rumpus_tree::Kind;

use crate::places::{is_system, name, parent, prefix_of, within, within_any};
use crate::route::{End, Route};
use crate::survey::Survey;

impl Survey<'_> {
    /// Resolves an absolute path that the user gave, unless a pointer on the way is not believed.
    pub(crate) fn reach(&mut self, path: &Path) -> Option<Route> {
        let route = self.resolve(Path::new("/"), path);
        let pointers: Vec<_> = route.links.iter().map(|(link, _)| link.as_path()).collect();
        let believed = match route.end {
            End::Found(_) => self.believes(&pointers, &route.path),
            End::Untrusted => true,
            End::Missing | End::Closed => false,
        };
        believed.then_some(route)
    }

    pub(crate) fn believes(&mut self, pointers: &[&Path], destination: &Path) -> bool {
        self.is_managed(destination)
            || pointers.iter().map(|pointer| parent(pointer)).all(|folder| {
                let own = prefix_of(folder).filter(|prefix| !self.places.is_wide(prefix)).unwrap_or(folder);
                within(destination, own) || self.is_settled(folder)
            })
    }

    /// Whether only the user and their installers write this folder.
    fn is_settled(&mut self, folder: &Path) -> bool {
        let places = &self.places;
        // Some keep `/etc` in git.
        if within(&places.home, folder) || within(folder, "/etc") || within_any(folder, &self.settled) {
            return true;
        }
        (is_system(folder) || places.is_for_applications(folder) || folder == places.home.join("bin"))
            && !self.in_work_tree(folder)
    }

    /// Whether this folder is part of a git work tree. A repository of the whole home does not count.
    pub(crate) fn in_work_tree(&mut self, folder: &Path) -> bool {
        let mut below_home = folder.ancestors().take_while(|folder| !within(&self.places.home, folder));
        below_home.any(|folder| self.disk.look(&folder.join(".git")).is_some())
    }

    /// Whether a program's installation is no secret: it is a Python, or open to all users in `/opt`.
    pub(crate) fn is_public(&mut self, program: &Path) -> bool {
        let python = prefix_of(parent(program)).filter(|_| name(program).starts_with("python"));
        let mut open = |path| self.disk.look(path).is_some_and(|found| found.mode & 0o005 == 0o005);
        let in_opt = within(program, "/opt") && !within(program, &self.places.home);
        ((in_opt && program.ancestors().all(&mut open))
            || python.is_some_and(|prefix| self.disk.has(prefix, "lib/python*/os.py")))
            && !self.in_work_tree(parent(program))
    }

    /// Whether this is a file that an installer put in the user's data folder.
    pub(crate) fn is_installed(&mut self, file: &Path) -> bool {
        within(file, &self.places.data) && self.disk.is(Kind::File, file) && !self.in_work_tree(parent(file))
    }
}
