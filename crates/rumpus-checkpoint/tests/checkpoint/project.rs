//! A scratch project with a store beside it. Runs are shell scripts, and git is the real one.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use rumpus_checkpoint::{Options, Outcome, Plan, Recording, RunInfo, Store, Summary};
use rumpus_tree::Folder;

pub(crate) struct Project {
    pub top: PathBuf,
    pub root: PathBuf,
    pub store: Store,
    pub options: Options,
    runs: AtomicUsize,
}

/// Each path's mode, with its kind, and its bytes or target.
pub(crate) type Picture = BTreeMap<PathBuf, (u32, Vec<u8>)>;

impl Project {
    pub(crate) fn new(script: &str) -> Self {
        give_up_privileges();
        let top = tempfile::tempdir().unwrap().keep().canonicalize().unwrap();
        fs::create_dir(top.join("project")).unwrap();
        let store = Store::open(&top.join("store")).unwrap();
        let project =
            Self { root: top.join("project"), top, store, options: Options::default(), runs: 0.into() };
        project.sh(script);
        project
    }

    /// A repository with `a` and `b` committed on `main`.
    pub(crate) fn with_git(script: &str) -> Self {
        Self::new(&format!(
            "git init -qb main; echo a >a; echo b >b; git add .; git commit -qm first\n{script}"
        ))
    }

    /// Runs a script that stops at the first failure, and gives what it printed.
    pub(crate) fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.root).env_clear().env("HOME", &self.top);
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        for (key, value) in [("NAME", "Test"), ("EMAIL", "test@example.com")] {
            shell.envs(["AUTHOR", "COMMITTER"].map(|role| (format!("GIT_{role}_{key}"), value)));
        }
        let output = shell.output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(output.status.success(), "{script}: {printed}{}", String::from_utf8_lossy(&output.stderr));
        printed
    }

    /// Runs are called `r1`, `r2` and so on.
    pub(crate) fn begin(&self) -> Recording {
        let id = format!("r{}", self.runs.fetch_add(1, Ordering::Relaxed) + 1);
        self.store.begin(&self.root, &self.options, RunInfo { id, ..RunInfo::default() }).unwrap()
    }

    pub(crate) fn run(&self, script: &str) -> Summary {
        let recording = self.begin();
        self.sh(script);
        recording.finish().unwrap()
    }

    pub(crate) fn plan(&self, force: bool) -> Plan {
        self.store.plan_undo(None, &[], force).unwrap().unwrap()
    }

    pub(crate) fn apply(&self, plan: &Plan) -> Outcome {
        let outcome = self.store.apply(plan).unwrap();
        assert!(outcome.not_reverted.is_empty(), "{outcome:?}");
        outcome
    }

    pub(crate) fn undo(&self) -> Outcome {
        self.apply(&self.plan(false))
    }

    pub(crate) fn redo(&self) -> Outcome {
        self.apply(&self.store.plan_redo(false).unwrap().unwrap())
    }

    pub(crate) fn picture(&self) -> Picture {
        picture(&self.root)
    }

    /// The names and sizes of the store's files.
    pub(crate) fn stored(&self) -> BTreeMap<PathBuf, usize> {
        let files =
            picture(&self.top.join("store")).into_iter().filter(|(_, (mode, _))| mode & 0o100_000 != 0);
        files.map(|(path, (_, bytes))| (path, bytes.len())).collect()
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        _ = Folder::open(self.top.parent().unwrap()).unwrap().remove_all(self.top.file_name().unwrap());
    }
}

/// Makes this thread, and those that it starts, obey file modes even as root.
fn give_up_privileges() {
    #[cfg(target_os = "linux")]
    {
        use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
        let none = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })
            .unwrap();
    }
}

pub(crate) fn picture(root: &Path) -> Picture {
    fn add(root: &Path, relative: PathBuf, picture: &mut Picture) {
        let path: PathBuf = root.join(&relative).components().collect();
        let found = fs::symlink_metadata(&path).unwrap();
        let mode = found.permissions().mode();
        let closed =
            !found.is_symlink() && mode & 0o500 != if found.is_dir() { 0o500 } else { 0o400 | mode & 0o100 };
        if closed {
            fs::set_permissions(&path, Permissions::from_mode(0o700)).unwrap();
        }
        let mut bytes = Vec::new();
        if found.is_dir() {
            fs::read_dir(&path)
                .unwrap()
                .for_each(|entry| add(root, relative.join(entry.unwrap().file_name()), picture));
        } else if found.is_symlink() {
            bytes = fs::read_link(&path).unwrap().into_os_string().into_encoded_bytes();
        } else if found.is_file() {
            bytes = fs::read(&path).unwrap();
        }
        if closed {
            fs::set_permissions(&path, found.permissions()).unwrap();
        }
        picture.insert(relative, (mode, bytes));
    }
    let mut picture = Picture::new();
    add(root, PathBuf::new(), &mut picture);
    picture
}

#[track_caller]
pub(crate) fn assert_same(found: &Picture, expected: &Picture) {
    let describe = |picture: &Picture, path| {
        picture.get(path).map(|(mode, bytes)| format!("{mode:o}, {} bytes", bytes.len()))
    };
    let differing =
        found.keys().chain(expected.keys()).filter(|path| found.get(*path) != expected.get(*path));
    let differences: Vec<_> =
        differing.map(|path| (path, describe(found, path), describe(expected, path))).take(9).collect();
    assert!(differences.is_empty(), "path, found, expected: {differences:?}");
}

/// The conflicts of a plan, by ref, staged file or path.
pub(crate) fn conflicts(plan: &Plan) -> Vec<String> {
    plan.conflicts.iter().map(|one| one.name.clone().unwrap_or(one.path.display().to_string())).collect()
}
