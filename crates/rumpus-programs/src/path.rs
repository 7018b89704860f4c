//! Goes through the `PATH`: shows each folder, and follows each program to what it needs.

use std::env;
use std::path::{Component, Path, PathBuf};

use rumpus_tree::Kind;

use crate::places::{is_stock, parent, prefix_of, within, within_any};
use crate::route::{End, is_executable};
use crate::script;
use crate::survey::Survey;

/// For a user who has no `PATH`.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// What is in a store needs nothing outside it.
const STORES: &[&str] = &["/nix/store", "/gnu/store"];

impl Survey<'_> {
    pub(crate) fn show_path(&mut self) {
        let path = self.variable("PATH").unwrap_or_else(|| DEFAULT_PATH.into());
        let (mut kept, mut folders, mut leading) = (Vec::<PathBuf>::new(), Vec::new(), 0);
        for mut entry in env::split_paths(&path).filter(|entry| !entry.as_os_str().is_empty()) {
            // A relative entry means something in the project.
            let route = entry.is_absolute().then(|| self.resolve(Path::new("/"), &entry));
            let end = route.map_or(End::Untrusted, |route| route.end);
            if let Some(route) = entry.is_absolute().then(|| self.reach(&entry)).flatten() {
                if route.is(Kind::Folder) {
                    // The folder before a `..` may not be in the box.
                    if entry.components().any(|component| component == Component::ParentDir) {
                        entry.clone_from(&route.path);
                    }
                    folders.extend(self.on_path.insert(route.path.clone()).then(|| route.path.clone()));
                }
                self.keep_links(route);
            }
            if end != End::Closed && !kept.contains(&entry) {
                leading += usize::from(end == End::Untrusted && leading == kept.len());
                kept.push(entry);
            }
        }
        folders.retain(|folder| !within_any(folder, STORES));
        let programs: Vec<_> = folders.iter().flat_map(|folder| self.enter(folder)).collect();
        for program in programs {
            self.follow(parent(&program), Path::new(program.file_name().unwrap_or_default()), None);
        }

        kept.insert(leading, self.places.box_prefix().join("bin"));
        kept.append(&mut self.last_on_path);
        kept.retain(|entry| env::join_paths([entry]).is_ok());
        self.set("PATH", env::join_paths(kept).unwrap_or_default());
    }

    /// Shows a folder if it has programs, and gives those that may need something elsewhere.
    fn enter(&mut self, folder: &Path) -> Vec<PathBuf> {
        let stock = is_stock(folder);
        let by_hand = !self.is_packaged(folder);
        let mut programs = Vec::new();
        for entry in self.disk.list(folder).unwrap_or_default() {
            if entry.is_link || (!stock && self.disk.look(&entry.path).is_some_and(is_executable)) {
                programs.push(entry.path);
            } else if by_hand && !self.places.is_wide(folder) && self.disk.is(Kind::File, &entry.path) {
                // `chmod` makes it a program, or private.
                self.disk.watch(&entry.path);
            }
        }
        if !programs.is_empty() {
            self.show_path_folder(folder);
        }
        programs
    }

    /// Whether a package manager writes this folder, and so replaces files rather than editing them.
    fn is_packaged(&mut self, folder: &Path) -> bool {
        self.is_managed(folder)
            || folder.iter().any(|name| name == "node_modules")
            || prefix_of(folder)
                .is_some_and(|prefix| self.is_venv(prefix) || self.disk.has(prefix, "conda-meta"))
    }

    /// Shows the program at `path`, as seen from `start`, with what it needs. `named_in` is the file that
    /// asks for it.
    pub(crate) fn follow(&mut self, start: &Path, path: &Path, named_in: Option<&Path>) {
        let route = self.resolve(start, path);
        if route.end == End::Untrusted {
            return self.keep_links(route);
        }
        if !route.is_executable() || route.path == self.rumpus {
            return;
        }
        let program = route.path.clone();
        let links = route.links.iter().map(|(link, _)| link.as_path());
        let pointers: Vec<_> = named_in.into_iter().chain(links).collect();
        let internal = |root: &PathBuf| {
            within(&program, root) && pointers.first().is_some_and(|first| within(first, root))
        };
        let complete =
            is_stock(&program) || self.managed.iter().any(internal) || self.programs.contains(&program);
        let head = if complete { Vec::new() } else { self.disk.head(&program, script::HEAD) };

        if !self.believes(&pointers, &program) && !self.is_public(&program) {
            if script::is_compiled(&head) && self.is_installed(&program) {
                self.mount(&program);
                self.keep_links(route);
            }
            return;
        }
        if !complete && !script::is_program(&head) {
            return;
        }
        // A venv's Python is a link, and finds its packages from where that link lies.
        for (index, pointer) in pointers.iter().enumerate() {
            if let Some(prefix) = prefix_of(parent(pointer))
                && !self.is_managed(prefix)
                && self.is_venv(prefix)
                && self.believes(&pointers[..index], pointer)
            {
                self.show_installation(parent(pointer));
            }
        }
        self.keep_links(route);
        if !complete && self.programs.insert(program.clone()) {
            self.show_program(&program, &head);
        }
    }

    fn show_program(&mut self, program: &Path, head: &[u8]) {
        let folder = parent(program);
        self.show_installation(folder);
        self.mount(program);
        if !self.is_managed(folder) {
            for folder in folder.ancestors() {
                if self.is_shown(folder) {
                    self.sweep(folder);
                }
            }
        }
        if !script::is_compiled(head) && !self.is_packaged(folder) {
            self.disk.watch(program);
        }
        for needed in script::needs(head, &self.places.home) {
            self.follow(folder, &needed, Some(program));
        }
    }
}
