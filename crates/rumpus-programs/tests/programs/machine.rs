//! A scratch home, and a model of the box that an answer describes.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rumpus_programs::{Host, Programs, SYSTEM};

pub(crate) struct Machine {
    _scratch: tempfile::TempDir,
    home: PathBuf,
    variables: BTreeMap<String, String>,
    pub(crate) project: &'static str,
}

/// Paths are relative to the home, and `~` in a text stands for the home.
impl Machine {
    pub(crate) fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap().join("homé");
        let machine = Self { _scratch: scratch, home, variables: BTreeMap::new(), project: "src/project" };
        machine.files(&["src/project/README", ".ssh/id_rsa", ".cache/rumpus/tag"]);
        machine
    }

    pub(crate) fn at(&self, path: &str) -> PathBuf {
        path.strip_prefix("../").map_or(self.home.join(path), |rest| self.home.with_file_name(rest))
    }

    pub(crate) fn expand(&self, text: &str) -> String {
        text.replace("~/..", self.home.parent().unwrap().to_str().unwrap())
            .replace('~', self.home.to_str().unwrap())
    }

    fn prepare(&self, path: &str) -> PathBuf {
        let path = self.at(path);
        fs::DirBuilder::new().recursive(true).create(path.parent().unwrap()).unwrap();
        path
    }

    pub(crate) fn write(&self, path: &str, text: &str, mode: u32) {
        fs::write(self.prepare(path), self.expand(text)).unwrap();
        self.chmod(path, mode);
    }

    pub(crate) fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.at(path), Permissions::from_mode(mode)).unwrap();
    }

    pub(crate) fn files(&self, paths: &[&str]) {
        paths.iter().for_each(|path| self.write(path, "text", 0o644));
    }

    pub(crate) fn binaries(&self, paths: &[&str]) {
        paths.iter().for_each(|path| self.write(path, "\x7fELF", 0o755));
    }

    pub(crate) fn script(&self, path: &str, interpreter: &str) {
        self.write(path, &format!("#!{interpreter}\n"), 0o755);
    }

    pub(crate) fn link(&self, path: &str, target: &str) {
        _ = fs::remove_file(self.at(path));
        symlink(self.expand(target), self.prepare(path)).unwrap();
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), self.expand(value));
    }

    pub(crate) fn find(&self) -> View<'_> {
        let project = self.at(self.project);
        let programs = Programs::find(&Host {
            home: &self.home,
            variable: &|name| self.variables.get(name).map(Into::into),
            project: &project,
            untrusted: std::slice::from_ref(&project),
            forbidden: &[self.at(".cache/rumpus"), self.at(".local/share/rumpus")],
            cache: &self.at(".cache/rumpus/programs"),
        })
        .unwrap();
        let view = View { machine: self, programs };
        view.check_contract();
        view
    }

    pub(crate) fn with_path(&mut self, path: &str) -> View<'_> {
        self.set("PATH", path);
        self.find()
    }
}

pub(crate) struct View<'a> {
    machine: &'a Machine,
    pub(crate) programs: Programs,
}

impl View<'_> {
    fn is_mounted(&self, path: &Path) -> bool {
        SYSTEM.iter().any(|folder| path.starts_with(folder))
            || self.programs.mounts.iter().any(|mount| path.starts_with(mount))
    }

    fn check_contract(&self) {
        let Programs { mounts, links, masks, .. } = &self.programs;
        for path in mounts.iter().chain(masks) {
            assert_eq!(&path.canonicalize().unwrap(), path);
            assert!(self.is_mounted(path) && !path.starts_with(self.machine.at(self.machine.project)));
        }
        for mount in mounts {
            assert!(!self.is_mounted(mount.parent().unwrap()), "{mount:?} is below another");
        }
        for (link, target) in links {
            assert_eq!(&fs::read_link(link).unwrap(), target);
            assert_eq!(link.parent().unwrap().canonicalize().unwrap(), link.parent().unwrap());
            assert!(!self.is_mounted(link), "{link:?} is below a mount");
        }
    }

    /// Whether opening `path` in the box reaches what it reaches on the host, where it must exist.
    fn sees(&self, path: &Path) -> bool {
        let real = path.canonicalize().unwrap_or_else(|_| panic!("{path:?} is not on the host"));
        let Some(link) = path.ancestors().filter(|path| path.is_symlink()).last() else {
            return self.is_mounted(&real) && !self.programs.masks.iter().any(|mask| real.starts_with(mask));
        };
        let folder = link.parent().unwrap().canonicalize().unwrap();
        let name = folder.join(link.file_name().unwrap());
        let mut next = folder.join(fs::read_link(link).unwrap());
        next.extend(path.strip_prefix(link).unwrap());
        (self.is_mounted(&name) || self.programs.links.iter().any(|(link, _)| *link == name))
            && self.sees(&next)
    }

    #[track_caller]
    pub(crate) fn shows(&self, paths: &[&str]) -> &Self {
        for path in paths {
            assert!(self.sees(&self.machine.at(path)), "{path} is not shown: {:#?}", self.programs);
        }
        self
    }

    #[track_caller]
    pub(crate) fn hides(&self, paths: &[&str]) -> &Self {
        for path in paths.iter().chain(&[".ssh/id_rsa", ".cache/rumpus/tag"]) {
            assert!(!self.sees(&self.machine.at(path)), "{path} is shown: {:#?}", self.programs);
        }
        self
    }

    #[track_caller]
    pub(crate) fn sets(&self, name: &str, value: &str) -> &Self {
        assert_eq!(self.programs.environment[name], *self.machine.expand(value));
        self
    }
}
