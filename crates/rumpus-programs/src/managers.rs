//! Applies the table of managers. Their installs are shown whether or not they are on the `PATH`,
//! because a project's own files, such as its venv, point there.

use std::path::{Path, PathBuf};

use rumpus_tree::Kind;

use crate::places::{parent, within};
use crate::route::End;
use crate::survey::Survey;
use crate::table::{INSTALL_TO, MANAGERS, MISE, Manager};

impl Survey<'_> {
    pub(crate) fn show_managers(&mut self) {
        for manager in MANAGERS {
            let usual: Vec<_> = manager.roots.iter().map(|root| self.expand(root)).collect();
            let roots =
                self.folder_variable(manager.variable).map_or_else(|| usual.clone(), |root| vec![root]);
            let found: Vec<_> =
                roots.iter().filter(|root| self.find_root(root, manager, usual.contains(root))).collect();
            if let Some(root) = found.first() {
                self.configure(manager, root);
            }
        }
        self.sweep_system();
        self.redirect_installs();
    }

    fn expand(&self, root: &str) -> PathBuf {
        match root.split_once('/') {
            Some(("~", rest)) => self.places.home.join(rest),
            Some(("DATA", rest)) => self.places.data.join(rest),
            _ => root.into(),
        }
    }

    /// Shows a manager's root, and says whether there is one.
    fn find_root(&mut self, root: &Path, manager: &Manager, usual: bool) -> bool {
        let Some(route) = self.reach(root) else { return false };
        if route.is(Kind::Folder) && !self.places.is_shared(&route.path) {
            // Many managers are git clones, yet nobody's project.
            if usual && !self.in_work_tree(parent(&route.path)) {
                self.settled.push(route.path.clone());
            }
            self.show_root(&route.path, manager);
        } else if route.end != End::Untrusted {
            return false;
        }
        self.keep_links(route);
        true
    }

    pub(crate) fn show_root(&mut self, root: &Path, manager: &Manager) {
        for part in manager.shown {
            let Some(route) = self.reach(&root.join(part)) else { continue };
            if route.is(Kind::Folder) {
                self.show_managed(&route.path);
            }
            self.keep_links(route);
        }
        for pattern in manager.installs {
            for install in self.installs(root, pattern) {
                self.sweep_install(&install);
            }
        }
        if self.is_shown(root) {
            self.disk.watch(root);
        }
        for pattern in manager.masked {
            if self.is_shown(&root.join(pattern)) {
                self.disk.matches(root, pattern).iter().for_each(|path| self.mask(path));
            }
        }
        for pattern in manager.searched {
            self.last_on_path.extend(self.disk.matches(root, pattern).into_iter().rev());
        }
    }

    /// The folders that a pattern names. People move the folder of installs to a larger disk and leave a
    /// link, so the pattern's fixed start is followed.
    fn installs(&mut self, root: &Path, pattern: &str) -> Vec<PathBuf> {
        let (fixed, rest) = pattern.split_at(pattern.find('*').unwrap_or(0));
        let Some(route) = self.reach(&root.join(fixed)).filter(|route| route.is(Kind::Folder)) else {
            return Vec::new();
        };
        if !fixed.is_empty() && !self.is_managed(&route.path) {
            self.show_managed(&route.path);
        }
        let mut found = self.disk.matches(&route.path, rest);
        found.retain(|path| self.is_shown(path) && self.disk.is(Kind::Folder, path));
        self.keep_links(route);
        found
    }

    fn show_managed(&mut self, folder: &Path) {
        if !self.places.is_shared(folder) {
            self.mount(folder);
            self.managed.push(folder.to_owned());
            self.sweep(folder);
        }
    }

    fn configure(&mut self, manager: &Manager, root: &Path) {
        if manager.exported {
            self.set(manager.variable, root);
        }
        for name in manager.passed {
            if let Some(value) = self.variable(name) {
                self.set(name, value);
            }
        }
        for name in manager.switches {
            self.set(name, "1");
        }
        for folder in self.folders_above() {
            for pin in manager.pins {
                if let Some(route) = self.reach(&folder.join(pin)).filter(|route| route.is(Kind::File)) {
                    self.mount(&route.path);
                    self.keep_links(route);
                }
            }
        }
        if manager.variable == MISE.variable {
            self.configure_mise();
        }
    }

    /// The home, then the folders above the project, outermost first.
    pub(crate) fn folders_above(&self) -> Vec<PathBuf> {
        let home = &self.places.home;
        let above = self.host.project.ancestors().skip(1).take_while(|folder| !within(home, folder));
        let mut folders: Vec<_> = above.chain([home.as_path()]).map(Path::to_owned).collect();
        folders.reverse();
        folders
    }

    fn redirect_installs(&mut self) {
        let prefix = self.places.box_prefix();
        for (name, folder) in INSTALL_TO {
            self.set(name, prefix.join(folder).components().as_path());
        }
        // nvm refuses to run if a variable sets npm's prefix.
        let quoted = prefix.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
        self.pass_file("NPM_CONFIG_GLOBALCONFIG", "npmrc", format!("prefix=\"{quoted}\"\n"));
        // Python has one user prefix, and the host's programs need it if they were installed there.
        let local = self.reach(&self.places.home.join(".local/lib")).filter(|route| route.is(Kind::Folder));
        if !local.is_some_and(|route| self.disk.has(&route.path, "python*")) {
            self.set("PYTHONUSERBASE", prefix);
        }
    }
}
