//! The two checkpoints of a run, and what the report says of the difference.
//!
//! A run whose "before" checkpoint fails does not start, and one that does not start leaves no record.

mod report;
mod touched;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rumpus_checkpoint::{
    Listings, OnProgress, Options, Progress, Reason, Recording, RunInfo, Store, without_checkpoint,
};
use rumpus_error::Result;
use rumpus_tree::Folder;
use tokio::task::JoinHandle;

pub use self::report::{count, review, totals_text, uncovered};
pub use self::touched::Touched;
pub(crate) use self::touched::Watch;
use crate::plan::KERNEL_AND_SCRATCH;
use crate::{Line, Plan, Work};

/// The store's name in a root's state folder.
pub const STORE: &str = "checkpoints";
/// The file beside it that holds the root's path, which is how `gc` learns that a project is gone.
pub const ROOT: &str = "root";

/// A run that is over sooner is spared a sync and a thread.
const BEFORE_SETTLING: Duration = Duration::from_millis(250);

/// Shows how far a long checkpoint has come; `None` ends the display.
pub type ShowProgress = fn(Option<Progress>);

/// The "before" checkpoint of a run that may yet fail to start.
pub(crate) struct Before {
    recording: Option<Recording>,
    pub(crate) watch: Watch,
}

pub(crate) struct Checkpoints {
    recording: Arc<Mutex<Option<Recording>>>,
    settling: Option<JoinHandle<()>>,
    watch: Watch,
}

impl Work {
    /// What the user asked for, without the flags that rumpus adds.
    pub(crate) fn title(&self) -> Vec<String> {
        let (name, words) = match self {
            Self::Agent { name, arguments, .. } => (Some(name.as_str()), arguments),
            Self::Shell { arguments, .. } => (Some("shell"), arguments),
            Self::Command(words) => (None, words),
        };
        name.map(Into::into)
            .into_iter()
            .chain(words.iter().map(|word| word.to_string_lossy().into()))
            .collect()
    }
}

impl Plan {
    /// Whether the box can write any part of the project. If not, every change there is the user's own.
    fn can_change_project(&self) -> bool {
        let touches = |path: &Path| {
            let mut writable = self.shared.iter().filter(|mount| !mount.read_only);
            writable.any(|mount| mount.source.starts_with(path) || path.starts_with(&mount.source))
        };
        touches(&self.project.root) || self.repository.as_ref().is_some_and(|git| touches(&git.common_dir))
    }

    pub(crate) fn takes_checkpoints(&self) -> bool {
        self.policy().checkpoint.enabled && self.can_change_project()
    }

    /// What the box can write of the host besides the project.
    fn writable_mounts(&self) -> Vec<PathBuf> {
        let is_covered = |path: &Path| {
            path.starts_with(&self.project.root)
                || self.repository.as_ref().is_some_and(|git| path.starts_with(&git.common_dir))
        };
        let writable = self.shared.iter().filter(|mount| !mount.read_only && !is_covered(&mount.source));
        writable.map(|mount| mount.source.clone()).collect()
    }
}

impl Before {
    pub(crate) fn take(plan: &Plan) -> Result<Self> {
        let watch = Watch::new();
        let state = Folder::create(&plan.project.root_state_dir(&plan.dirs)).and_then(|state| {
            if state.metadata(ROOT)?.is_none() {
                state.write(ROOT, plan.project.root.as_os_str().as_bytes(), 0o600)?;
            }
            Ok(state)
        });
        if !plan.takes_checkpoints() {
            // A full disk is the very case that `--no-checkpoint` is for.
            return Ok(Self { recording: None, watch });
        }
        let store = Store::open(&state.map_err(without_checkpoint)?.path().join(STORE))?;
        let root = &plan.project.root;
        let kernels = KERNEL_AND_SCRATCH.map(PathBuf::from);
        let options = Options {
            exclude: plan.policy().checkpoint.exclude.clone(),
            out_of_reach: (plan.own_folders.iter().cloned())
                .chain(kernels.into_iter().filter(|_| root.parent().is_none()))
                .collect(),
            progress: plan.progress.map(|show| Arc::new(move |progress| show(Some(progress))) as OnProgress),
        };
        let run = RunInfo {
            id: plan.id.clone(),
            command: plan.title.clone(),
            writable_mounts: plan.writable_mounts(),
        };
        let recording = store.begin(root, &options, run);
        plan.progress.inspect(|show| show(None));
        Ok(Self { recording: Some(recording?), watch })
    }

    pub(crate) fn listings(&self) -> Listings<'_> {
        self.recording.as_ref().map(Recording::listings).unwrap_or_default()
    }

    /// From here on the box may change the project, so the run stays on record whatever happens.
    pub(crate) fn launch(mut self, plan: &Plan) -> Checkpoints {
        let mut watch = std::mem::replace(&mut self.watch, Watch::new());
        if self.recording.is_none() {
            watch.folders.extend(plan.can_change_project().then(PathBuf::new));
        } else if !plan.policy().checkpoint.exclude.is_empty() {
            watch.folders.extend(self.listings().excluded().map(Path::to_owned));
        }
        let is_recorded = self.recording.is_some();
        let recording = Arc::new(Mutex::new(self.recording.take()));
        let shared = Arc::clone(&recording);
        let settle = async move {
            tokio::time::sleep(BEFORE_SETTLING).await;
            // If the sync fails, the file system still writes the record within seconds.
            tokio::task::spawn_blocking(move || {
                _ = shared.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(Recording::settle);
            });
        };
        Checkpoints { recording, settling: is_recorded.then(|| tokio::spawn(settle)), watch }
    }
}

/// Left on record, it would pass for a crashed run, and the user's later work for that run's.
impl Drop for Before {
    fn drop(&mut self) {
        if let Some(recording) = self.recording.take() {
            recording.abandon();
        }
    }
}

impl Checkpoints {
    /// Takes the "after" checkpoint. The box must be empty, and swept. `search` is the guard's last chance
    /// to change the project.
    pub(crate) fn finish(mut self, plan: &Plan, search: impl FnOnce() -> bool) -> Vec<Line> {
        self.settling.inspect(JoinHandle::abort);
        let recording = self.recording.lock().unwrap_or_else(PoisonError::into_inner).take();
        let is_recorded = recording.is_some();
        let finished = recording.map(|recording| recording.finish_with(search)).transpose();
        plan.progress.inspect(|show| show(None));
        let mut lines = Vec::new();
        let summary = finished.unwrap_or_else(|error| {
            lines.push(Line::warning(error));
            self.watch.folders = vec![PathBuf::new()];
            None
        });
        let named = summary.as_ref().filter(|summary| summary.others_open).map(|_| plan.id.as_str());
        let diff = summary.map(|summary| summary.diff).unwrap_or_default();
        let excluded = diff.left_out.iter().filter(|left| left.is_folder && left.reason == Reason::Excluded);
        self.watch.folders.extend(excluded.map(|left| left.path.clone()));
        let touched = self.watch.touched(plan);

        lines.extend(report::changed(&diff, named));
        lines.extend(review(&plan.dirs, &plan.project.root, plan.repository.as_ref(), &diff, &touched));
        if is_recorded {
            lines.extend(report::skipped(&diff, &self.watch.folders, &touched));
        }
        if plan.policy().checkpoint.enabled {
            lines.extend(uncovered(&plan.writable_mounts()));
        }
        lines
    }
}
