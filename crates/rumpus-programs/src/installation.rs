//! Works out which installation a folder of programs belongs to, and shows no more than that.

use std::path::Path;

use rumpus_tree::Kind;

use crate::places::{name, parent, prefix_of};
use crate::survey::Survey;
use crate::table;

/// What a prefix's programs need. Its `etc` and `var` hold the user's settings and data.
#[rustfmt::skip]
const PARTS: &[&str] =
    &["bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include", "pyvenv.cfg", "boot", "conf/logging"];

/// What else a prefix may hold and still be shown in one mount.
const HARMLESS: &[&str] =
    &[".gitignore", ".lock", "CACHEDIR.TAG", "CHANGELOG.md", "LICENSE", "README.md", "man"];

/// Marks of a conda environment, a JDK, Go, and Google Cloud's tools, which need their whole folder.
const KITS: &[&str] = &["conda-meta", "lib/jvm.cfg", "pkg/tool", "lib/googlecloudsdk"];

/// Marks of somebody's project, in git or not.
const MANIFESTS: &[&str] = &[
    ".git",
    ".hg",
    ".jj",
    ".rumpus.toml",
    "Cargo.toml",
    "Gemfile",
    "go.mod",
    "package.json",
    "pyproject.toml",
];

impl Survey<'_> {
    /// Shows the installation around a folder of programs, if it has one.
    pub(crate) fn show_installation(&mut self, folder: &Path) {
        if self.is_managed(folder) || !self.examined.insert(folder.to_owned()) {
            return;
        }
        if let Some(packages) = folder.ancestors().filter(|path| name(path) == "node_modules").last() {
            self.show_tree(packages);
        } else if let Some(prefix) = prefix_of(folder) {
            self.show_prefix(prefix, folder);
        } else if self.places.is_for_applications(folder)
            && !self.places.is_personal(folder)
            && !self.in_work_tree(folder)
        {
            self.show_tree(folder);
        }
    }

    /// Shows a folder of the `PATH`, unless it is more than a folder of programs.
    pub(crate) fn show_path_folder(&mut self, folder: &Path) {
        self.show_installation(folder);
        let for_programs = prefix_of(folder).is_some() || matches!(name(folder), "scripts" | ".scripts");
        if self.is_shown(folder) {
            self.sweep(folder);
        } else if for_programs
            || (!self.is_project(folder)
                && (!self.places.is_personal(folder) || self.disk.has(folder, "lib")))
        {
            self.show_tree(folder);
        }
    }

    pub(crate) fn is_venv(&mut self, prefix: &Path) -> bool {
        self.disk.is(Kind::File, &prefix.join("pyvenv.cfg"))
    }

    fn is_project(&mut self, folder: &Path) -> bool {
        let marks = if self.places.is_for_applications(folder) { &[".git"] } else { MANIFESTS };
        marks.iter().any(|mark| self.disk.has(folder, mark))
    }

    fn show_prefix(&mut self, prefix: &Path, programs: &Path) {
        if prefix == self.places.home.join(".local") {
            return self.show_parts(prefix, &["lib", "libexec"]);
        }
        if self.places.is_wide(prefix) {
            return;
        }
        let Some(entries) = self.disk.list(prefix) else { return };
        let (venv, project) = (self.is_venv(prefix), self.is_project(prefix));
        if !project && KITS.iter().any(|mark| self.disk.has(prefix, mark)) {
            return self.show_root(prefix, &table::KIT);
        }
        if !venv && (project || self.in_work_tree(prefix)) {
            return;
        }
        let only_parts = entries
            .iter()
            .map(|entry| name(&entry.path))
            .all(|name| PARTS.contains(&name) || HARMLESS.contains(&name));
        // A program that owns a folder of the home also writes there.
        if only_parts && entries.len() > 2 && (venv || !self.places.is_personal(prefix)) {
            self.mount(prefix);
            self.sweep(prefix);
        }
        self.show_tree(programs);
        self.show_parts(prefix, PARTS);
        if venv {
            self.show_base_python(prefix);
        }
    }

    fn show_parts(&mut self, prefix: &Path, parts: &[&str]) {
        for part in parts {
            match self.reach(&prefix.join(part)) {
                Some(route) if route.is(Kind::Folder) => {
                    self.show_tree(&route.path);
                    self.keep_links(route);
                }
                Some(route) if route.is(Kind::File) && route.links.is_empty() => self.mount(&route.path),
                _ => {}
            }
        }
    }

    /// A venv made with copies has no link to its Python.
    fn show_base_python(&mut self, venv: &Path) {
        let settings = venv.join("pyvenv.cfg");
        let text = self.disk.text(&settings);
        let mut pairs = text.lines().filter_map(|line| line.split_once('='));
        if let Some((_, folder)) = pairs.find(|(key, _)| key.trim() == "home") {
            self.follow(parent(&settings), &Path::new(folder.trim()).join("python3"), Some(&settings));
        }
    }

    /// Shows a folder with all below it, less its credentials.
    fn show_tree(&mut self, folder: &Path) {
        if !self.is_managed(folder) && !self.places.is_wide(folder) {
            self.mount(folder);
            self.sweep_tree(folder);
        }
    }
}
