//! The pointers and links that lead git from one place to another.

use std::path::{Path, PathBuf};

use rumpus_tree::Kind;

use super::folders::Names;
use super::take::excerpt;
use super::{Cover, Job, Moment, Sweep};
use crate::disk::Entry;

/// Git writes through a link anywhere in these.
const WITHOUT_LINKS: [&str; 7] =
    ["logs", "refs", "reftable", "rr-cache", "rebase-merge", "rebase-apply", "sequencer"];

impl Sweep<'_> {
    /// The git folder that a `.git` file names. Another repository's hooks must not run on the box's files.
    pub(super) fn pointer(&mut self, work_tree: &Path, file: PathBuf) -> Option<PathBuf> {
        if self.disk.folder(&file).is_some() {
            return Some(file);
        }
        let entry = self.disk.entry(&file);
        let text = entry.bytes().unwrap_or_default();
        let target = self.pointed_at(work_tree, text.strip_prefix(b"gitdir: ")?);
        let is_guarded =
            target.as_ref().is_some_and(|path| self.disk.is_writable(path) && !self.is_own(path));
        let stays = is_guarded || self.vet(&file, &entry, &excerpt([text]));
        stays.then(|| self.learn_original(&file, &entry))?;
        target
    }

    /// Host git would write its messages and logs through a link, to any file of the user's.
    pub(super) fn links(&mut self, git: &Path, names: &Names) {
        for (name, _) in names.0.iter().filter(|(_, kind)| *kind == Kind::Symlink) {
            let path = git.join(name);
            // `git init` tries the file system with such a link.
            if self.disk.entry(&path) != Entry::Link("testing".into()) || names.has("testing") {
                self.reach(&path);
            }
        }
        if !self.searches {
            return;
        }
        let mut folders: Vec<_> = WITHOUT_LINKS.iter().map(|name| git.join(name)).collect();
        while let Some(folder) = folders.pop() {
            for (name, kind) in self.disk.list(&folder) {
                let path = folder.join(name);
                match kind {
                    Kind::Folder => folders.push(path),
                    Kind::Symlink
                        if self.destination(&path).is_none_or(|real| !real.starts_with(git.join("refs"))) =>
                    {
                        self.vet(&path, &self.disk.entry(&path), "");
                    }
                    _ => {}
                }
            }
        }
    }

    pub(super) fn pointers(&mut self, git: &Path, names: &Names) {
        let owner = git.parent().filter(|parent| parent.ends_with("worktrees")).and_then(Path::parent);
        let is_ours =
            self.moment == Moment::Start && owner.is_some() && self.points_to(&self.root.clone(), git);
        for name in ["commondir", "gitdir"].into_iter().filter(|name| names.has(name)) {
            let Some(file) = self.reach(&git.join(name)) else { continue };
            let entry = self.disk.entry(&file);
            let text = entry.bytes().unwrap_or(b"not a plain file");
            let target = self.pointed_at(git, text);
            let is_harmless = match (name, &target) {
                // Git has made the file, and is about to fill it.
                _ if text.is_empty() => owner.is_some(),
                ("commondir", Some(common)) => owner == Some(common),
                (_, Some(pointer)) => owner.is_none() || self.may_be_work_tree(pointer, git),
                _ => false,
            };
            if !is_harmless && !self.vet(&file, &entry, &format!("a pointer to {}", excerpt([text]))) {
                continue;
            }
            self.learn_original(&file, &entry);
            if is_ours {
                self.tops.extend(owner.map(PathBuf::from));
                self.pin_within(git);
                self.cover(&file, Cover::ReadOnly);
            }
            self.jobs.extend(target.and_then(|path| {
                match name {
                    "commondir" => Some(Job::GitFolder { path, work_tree: None }),
                    _ => path
                        .parent()
                        .filter(|folder| folder.starts_with(&self.root))
                        .map(|folder| Job::WorkTree(folder.into())),
                }
            }));
        }
    }

    /// `git worktree repair` makes a work tree of whatever folder a `gitdir` file names.
    fn may_be_work_tree(&mut self, pointer: &Path, git: &Path) -> bool {
        let folder = pointer.parent().filter(|_| pointer.ends_with(".git")).unwrap_or(pointer);
        self.disk.is_writable(folder) || self.points_to(folder, git) || self.disk.list(folder).is_empty()
    }

    pub(super) fn points_to(&mut self, work_tree: &Path, git: &Path) -> bool {
        let entry = self.disk.entry(&work_tree.join(".git"));
        let text = entry.bytes().and_then(|text| text.strip_prefix(b"gitdir: "));
        text.and_then(|text| self.pointed_at(work_tree, text)).is_some_and(|target| target == git)
    }

    /// Host git would copy the objects of whatever repository these name into this one.
    pub(super) fn alternates(&mut self, git: &Path, names: &Names) {
        if !names.has("objects") {
            return;
        }
        if let Some(file) = self.reach(&git.join("objects/info/alternates")) {
            self.lines(&file, |sweep, line| {
                let folder = (!line.starts_with(b"\"")).then(|| sweep.pointed_at(&git.join("objects"), line));
                let owner = folder.flatten().filter(|folder| folder.ends_with("objects"));
                let owner = owner.as_deref().and_then(Path::parent);
                line.starts_with(b"#") || owner.is_some_and(|owner| sweep.is_safe_repository(owner))
            });
        }
        self.reach(&git.join("objects/pack"));
    }
}
