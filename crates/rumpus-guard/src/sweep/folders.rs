//! Finding git folders: the project's, and those of nested repositories, submodules and worktrees.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use rumpus_tree::{Kind, Metadata};

use super::{Cover, Job, Moment, Sweep};
use crate::search;

/// A git folder's entries. Letter case counts for nothing, as on some file systems.
pub(super) struct Names(pub Vec<(OsString, Kind)>);

impl Names {
    fn kind(&self, wanted: &str) -> impl Iterator<Item = Kind> {
        let same = move |name: &OsStr| match name.is_ascii() {
            true => name.eq_ignore_ascii_case(wanted),
            false => name.to_string_lossy().to_uppercase().eq_ignore_ascii_case(wanted),
        };
        self.0.iter().filter(move |(name, _)| same(name)).map(|(_, kind)| *kind)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.kind(name).next().is_some()
    }

    fn has_file(&self, name: &str) -> bool {
        self.kind(name).any(|kind| kind != Kind::Folder)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &OsStr> {
        self.0.iter().map(|(name, _)| name.as_os_str())
    }
}

impl Sweep<'_> {
    /// A work tree or a bare repository. Git tries the second when it finds the first damaged.
    pub(super) fn repository_at(&mut self, folder: &Path) {
        self.watch(&folder.join("HEAD"));
        if self.is_git_folder(folder) {
            self.jobs.push(Job::GitFolder { path: folder.into(), work_tree: None });
        }
        self.jobs.push(Job::WorkTree(folder.into()));
    }

    pub(super) fn is_git_folder(&self, folder: &Path) -> bool {
        crate::review::is_git_folder(|name| self.exists(&folder.join(name)))
    }

    pub(super) fn search(&mut self) {
        let mut found = if self.searches { search::repositories(&self.root, usize::MAX) } else { Vec::new() };
        // No checkpoint tells whether a mount has changed.
        if self.moment == Moment::End {
            found.extend(search::mounted_repositories(&self.root, &self.seen.learned.writable()));
        }
        self.jobs.extend(found.iter().filter_map(|git| Some(Job::WorkTree(git.parent()?.into()))));
    }

    pub(super) fn work_tree(&mut self, folder: &Path) {
        let git = folder.join(".git");
        if !self.disk.is_writable(&git) || self.is_own(&git) || !self.is_first("work tree", folder, None) {
            return;
        }
        self.watch(&git);
        let Some(found) = self.disk.metadata(&git) else { return };
        self.work_trees.push(folder.into());
        // Below the top, git and other tools remove work trees and write their pointers anew.
        let is_top = self.seen.learned.writable.iter().any(|place| place == folder);
        if is_top {
            self.cover(&git, if found.kind == Kind::File { Cover::ReadOnly } else { Cover::Pinned });
        }
        let target = match found.kind {
            Kind::Folder => Some(git),
            _ => self.reach(&git).and_then(|real| self.pointer(folder, real)),
        };
        self.tops.extend(target.clone().filter(|_| is_top));
        self.jobs.extend(target.map(|path| Job::GitFolder { path, work_tree: Some(folder.into()) }));
    }

    pub(super) fn git_folder(&mut self, git: &Path, work_tree: Option<&Path>) {
        let is_new = self.is_first("git folder", git, None);
        if !self.disk.is_writable(git)
            || !is_new && (work_tree.is_none() || !self.is_first("in", git, work_tree))
        {
            return;
        }
        let Some(fd) = self.disk.folder(git) else { return };
        let Ok(found) = rustix::fs::fstat(&fd).map(Metadata::from) else { return };
        let names = Names(rumpus_tree::at::list(&fd).unwrap_or_default());
        if is_new {
            self.recognise(git, (found.device, found.inode));
            self.watch(git);
            self.watch_folder(git);
            self.links(git, &names);
            self.pointers(git, &names);
            self.alternates(git, &names);
            self.sequencer(git, &names);
            self.children(git, &names);
        }
        let mut work_trees: Vec<_> = work_tree.map(PathBuf::from).into_iter().collect();
        for name in ["config", "config.worktree"].into_iter().filter(|name| names.has(name)) {
            work_trees.extend(self.settings(&git.join(name), git, work_tree));
        }
        if is_new && (names.has("hooks") || names.has("objects")) {
            self.hooks(git, &git.join("hooks"));
        }
        work_trees.dedup();
        self.index(git, &names, &work_trees);
    }

    fn recognise(&mut self, git: &Path, identity: (u64, u64)) {
        self.seen.learned.git_folders.insert(git.into(), identity);
        let known = |baseline: &crate::baseline::Baseline| match baseline.git_folders.get(git.as_os_str()) {
            Some(same) if *same == identity => None,
            _ => baseline
                .git_folders
                .iter()
                .find(|(_, other)| **other == identity)
                .map(|(path, _)| path.into()),
        };
        let former = self.judges_of(git).find_map(known);
        self.moved.extend(former.map(|former| (git.into(), former)));
    }

    pub(super) fn is_nested(&self, git: &Path) -> bool {
        !self.tops.iter().any(|top| git.starts_with(top))
    }

    /// Pins a git folder, and the folders between it and the one that holds it.
    pub(super) fn pin_within(&mut self, git: &Path) {
        for step in git.ancestors() {
            if step != git && self.seen.learned.git_folders.contains_key(step.as_os_str()) {
                break;
            }
            self.cover(step, Cover::Pinned);
            if step.ends_with("modules") || step.ends_with("worktrees") {
                break;
            }
        }
    }

    fn children(&mut self, git: &Path, names: &Names) {
        for name in ["modules", "worktrees", "remotes", "branches"].into_iter().filter(|name| names.has(name))
        {
            let Some(folder) = self.reach(&git.join(name)) else { continue };
            self.watch_folder(&folder);
            for (child, _) in self
                .disk
                .list(&folder)
                .iter()
                .filter(|(child, _)| matches!(name, "modules" | "worktrees") || !is_lock(child))
            {
                let Some(path) = self.reach(&folder.join(child)) else { continue };
                match name {
                    "modules" => self.jobs.push(Job::Modules(path)),
                    "worktrees" => self.jobs.push(Job::GitFolder { path, work_tree: None }),
                    _ => _ = self.vet(&path, &self.disk.entry(&path), "a remote in git's old format"),
                }
            }
        }
    }

    /// A submodule's name may hold slashes, so its git folder can lie at any depth.
    pub(super) fn modules(&mut self, folder: &Path) {
        if !self.disk.is_writable(folder) || !self.is_first("modules", folder, None) {
            return;
        }
        self.watch_folder(folder);
        let names = Names(self.disk.list(folder));
        if names.has_file("HEAD") || names.has_file("config") {
            if !self.is_nested(folder) {
                self.pin_within(folder);
            }
            self.jobs.push(Job::GitFolder { path: folder.into(), work_tree: None });
            // Git refuses a submodule's folder within another that it takes for sound.
            let head = self.disk.entry(&folder.join("HEAD"));
            let is_id = |text: &[u8]| text.get(..40).is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit));
            let has_head = head.bytes().is_some_and(|text| text.starts_with(b"ref: refs/") || is_id(text));
            let has_folder = |name| self.disk.folder(&folder.join(name)).is_some();
            if has_head && has_folder("objects") && has_folder("refs") && !names.has("commondir") {
                return;
            }
        }
        let may_lead_on =
            |kind: &Kind| *kind == Kind::Folder || *kind == Kind::Symlink && self.moment != Moment::Live;
        let below: Vec<_> = names.0.iter().filter(|(_, kind)| may_lead_on(kind)).collect();
        for (name, _) in below {
            let next = self.reach(&folder.join(name));
            self.jobs.extend(next.map(Job::Modules));
        }
    }
}

/// No hook or remote can have such a name.
pub(super) fn is_lock(name: &OsStr) -> bool {
    name.as_encoded_bytes().ends_with(b".lock")
}
