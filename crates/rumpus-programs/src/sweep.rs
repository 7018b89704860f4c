//! Finds the credentials and sockets that lie beside what is shown.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use rumpus_tree::{Kind, Metadata};

use crate::places::{is_stock, name, parent, within_any};
use crate::route::is_executable;
use crate::script;
use crate::secrets::{self, Looks};
use crate::survey::Survey;

/// How many folders of one tree are swept, nearest first. Each costs a check on every launch.
const MOST_FOLDERS: usize = 32;

/// Folders of published code and data, which are large and hold nothing of the user's.
#[rustfmt::skip]
const PUBLISHED: &[&str] = &[
    "__pycache__", "doc", "icons", "include", "locale", "locales", "man", "node_modules", "rustlib",
    "site-packages", "terminfo", "zoneinfo",
];

/// Settings in an installation that can hold a login.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "etc/npmrc", "etc/gemrc", "condarc", "condarc.d", ".mambarc", "conda-meta/state", "conf/settings.xml",
    "etc/conda/activate.d/env_vars.sh", "uv.toml",
];

/// The system's own settings of that kind. They also name mirrors, so they stay unless they hold a login.
#[rustfmt::skip]
const SYSTEM_SETTINGS: &[&str] = &[
    "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "/etc/pip.conf", "/etc/xdg/pip/pip.conf",
    "/usr/pip.conf", "/usr/local/pip.conf", "/etc/conda/.condarc", "/etc/conda/condarc", "/etc/uv/uv.toml",
    "/etc/mise/config.toml", "/etc/gemrc",
];

fn is_private(found: Metadata) -> bool {
    found.mode & 0o044 == 0
}

fn is_published(folder: &Path) -> bool {
    let name = name(folder);
    PUBLISHED.contains(&name) || name.starts_with("python2.") || name.starts_with("python3.")
}

impl Survey<'_> {
    pub(crate) fn mask(&mut self, path: &Path) {
        if self.disk.look(path).is_some_and(|found| found.kind != Kind::Symlink) {
            self.disk.watch(parent(path));
            self.masks.insert(path.to_owned());
        }
    }

    pub(crate) fn sweep_system(&mut self) {
        for file in SYSTEM_SETTINGS {
            let route = self.resolve(Path::new("/"), Path::new(file));
            if route.is(Kind::File) && secrets::holds_login(&self.disk.text(&route.path)) {
                self.masks.insert(route.path);
            }
        }
    }

    /// Sweeps the top of one installed version, and masks its settings.
    pub(crate) fn sweep_install(&mut self, prefix: &Path) {
        self.sweep(prefix);
        for file in SETTINGS.iter().flat_map(|pattern| self.disk.matches(prefix, pattern)).collect::<Vec<_>>()
        {
            self.mask(&file);
        }
    }

    pub(crate) fn sweep_tree(&mut self, top: &Path) {
        let mut queue = VecDeque::from([top.to_owned()]);
        for _ in 0..if is_published(top) { 1 } else { MOST_FOLDERS } {
            let Some(folder) = queue.pop_front() else { break };
            if folder != top && self.disk.has(&folder, ".git") {
                self.doubtful.insert(folder);
            } else {
                queue.extend(self.sweep(&folder).into_iter().filter(|folder| !is_published(folder)));
            }
        }
    }

    /// Masks what is secret in one folder, and gives the folders in it that stay in sight.
    pub(crate) fn sweep(&mut self, folder: &Path) -> Vec<PathBuf> {
        if let Some(folders) = self.swept.get(folder) {
            return folders.clone();
        }
        if is_stock(folder) || within_any(folder, &self.places.untrusted) {
            return Vec::new();
        }
        let Some(entries) = self.disk.list(folder) else {
            self.mask(folder);
            return Vec::new();
        };
        // Under a umask of 077 all is private, so the mode tells nothing, except among programs.
        let open = self.disk.look(folder).is_some_and(|found| !is_private(found));
        let mode_tells = open || self.on_path.contains(folder);
        let managed = self.is_managed(folder);
        let mut folders = Vec::new();
        for path in entries.into_iter().filter(|entry| !entry.is_link).map(|entry| entry.path) {
            let Some(found) = self.disk.look(&path) else { continue };
            match found.kind {
                Kind::Folder if managed && name(&path) == ".git" => {}
                Kind::Folder if secrets::is_secret_folder(name(&path)) || (open && is_private(found)) => {
                    self.disk.watch(&path);
                    self.doubtful.insert(path);
                }
                Kind::Folder => folders.push(path),
                Kind::File if !self.is_credential(&path, found, mode_tells) => {}
                _ => self.mask(&path),
            }
        }
        self.swept.insert(folder.to_owned(), folders.clone());
        folders
    }

    fn is_credential(&mut self, file: &Path, found: Metadata, mode_tells: bool) -> bool {
        match secrets::judge(name(file)) {
            Looks::Code => false,
            Looks::Secret if name(file).contains(".env") || !is_executable(found) => true,
            Looks::Secret => {
                self.disk.watch(file);
                !script::is_program(&self.disk.head(file, script::HEAD))
            }
            Looks::Pem => self.disk.text(file).contains("PRIVATE KEY"),
            Looks::Plain if mode_tells && is_private(found) && !is_executable(found) => {
                self.disk.watch(file);
                true
            }
            Looks::Plain => false,
        }
    }
}
