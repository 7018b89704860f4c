//! One pass over everything that host git would run or follow, from the project outwards.
//!
//! Whatever is not harmless is put to the judges: the baselines of the runs that could have planted it. If
//! they know it, it is the user's, and is learned and followed. If not, it is taken out. So the first sweep
//! of a run yields its baseline, and cannot learn what a box that is already live has planted.

mod folders;
mod hooks;
mod index;
mod paths;
mod pointers;
mod scripts;
mod sequencer;
mod settings;
mod take;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rumpus_error::{Error, Result};

use crate::baseline::Baseline;
use crate::disk::{Disk, Entry};
use crate::fact::Fact;
use crate::kept::{Finding, Kept};
use crate::record::Record;
use crate::review::Concern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    /// Before a box starts. The judges are the other runs.
    Start,
    /// The one judge is the run itself, here and at the end.
    Live,
    End,
    /// With no box at all: only what was taken out before is taken out again.
    Again,
}

/// How the box must see a path of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cover {
    Pinned,
    ReadOnly,
}

/// What a sweep came across.
#[derive(Default)]
pub(crate) struct Seen {
    pub learned: Baseline,
    pub covers: BTreeMap<PathBuf, Cover>,
    /// Folders in which a change calls for another sweep, with the names that matter. None stands for all.
    pub watched: BTreeSet<(PathBuf, Option<OsString>)>,
    pub taken: Vec<Finding>,
    pub concerns: Vec<Concern>,
    pub problems: Vec<Error>,
    /// Something was taken out or changed meanwhile, so another sweep may find more.
    pub unsettled: bool,
}

enum Job {
    /// A folder that may hold a `.git`.
    WorkTree(PathBuf),
    GitFolder {
        path: PathBuf,
        work_tree: Option<PathBuf>,
    },
    /// A folder below `modules`.
    Modules(PathBuf),
}

pub(crate) struct Sweep<'a> {
    moment: Moment,
    /// Also look for new repositories and links, which takes a walk of the project.
    searches: bool,
    judges: &'a mut [Record],
    /// The guard's own folder.
    state: &'a Path,
    /// No box will start, so nothing is made for one.
    is_preview: bool,
    kept: Kept,
    disk: Disk,
    root: PathBuf,
    jobs: Vec<Job>,
    visited: BTreeSet<(&'static str, PathBuf, Option<PathBuf>)>,
    /// Git folders that a box has moved: where each is, and where it was.
    moved: BTreeMap<PathBuf, PathBuf>,
    /// The git folders of the project and the mounts themselves. Any outside these is a nested repository's.
    tops: Vec<PathBuf>,
    work_trees: Vec<PathBuf>,
    seen: Seen,
}

impl<'a> Sweep<'a> {
    /// `frame` says where to look.
    pub(crate) fn run(
        moment: Moment,
        searches: bool,
        frame: &Baseline,
        judges: &'a mut [Record],
        state: &'a Path,
    ) -> Result<Seen> {
        Ok(Self { searches, ..Self::new(moment, frame, judges, state)? }.through(frame))
    }

    /// What a run would find at its start. With no judge, nothing is taken out.
    pub(crate) fn preview(frame: &Baseline, state: &'a Path) -> Result<Seen> {
        Ok(Self { is_preview: true, ..Self::new(Moment::Start, frame, &mut [], state)? }.through(frame))
    }

    fn new(moment: Moment, frame: &Baseline, judges: &'a mut [Record], state: &'a Path) -> Result<Self> {
        let learned = Baseline {
            root: frame.root.clone(),
            writable: frame.writable.clone(),
            own: frame.own.clone(),
            home: frame.home.clone(),
            since: frame.since,
            nested: frame.nested.clone(),
            ..Baseline::default()
        };
        Ok(Self {
            moment,
            searches: false,
            judges,
            state,
            is_preview: false,
            kept: Kept::new(state),
            tops: Vec::new(),
            work_trees: Vec::new(),
            disk: Disk::new(frame.writable())?,
            root: frame.root.clone().into(),
            jobs: Vec::new(),
            visited: BTreeSet::new(),
            moved: BTreeMap::new(),
            seen: Seen { learned, ..Seen::default() },
        })
    }

    fn through(mut self, frame: &Baseline) -> Seen {
        for place in frame.writable() {
            self.tops.push(if self.is_git_folder(&place) { place.clone() } else { place.join(".git") });
            self.repository_at(&place);
        }
        self.work();
        let work_trees = frame.nested.iter().filter_map(|git| Path::new(git).parent());
        self.jobs.extend(work_trees.map(|folder| Job::WorkTree(folder.into())));
        self.work();
        self.search();
        self.work();
        // Whatever led to these at the start may be gone, and come back later.
        for path in frame.git_folders.keys() {
            self.jobs.push(Job::GitFolder { path: path.into(), work_tree: None });
        }
        for file in &frame.settings_files {
            self.global_settings(Path::new(file));
        }
        self.work();
        self.scripts(frame);
        self.seen
    }

    fn work(&mut self) {
        while let Some(job) = self.jobs.pop() {
            match job {
                Job::WorkTree(folder) => self.work_tree(&folder),
                Job::GitFolder { path, work_tree } => self.git_folder(&path, work_tree.as_deref()),
                Job::Modules(folder) => self.modules(&folder),
            }
        }
    }

    fn is_first(&mut self, kind: &'static str, path: &Path, context: Option<&Path>) -> bool {
        self.visited.insert((kind, path.into(), context.map(Into::into)))
    }

    /// What `path` was called when the run began.
    fn former(&self, path: &Path) -> OsString {
        let former = |above: &Path| Some(self.moved.get(above)?.join(path.strip_prefix(above).ok()?));
        let moved = if self.moved.is_empty() { None } else { path.ancestors().find_map(former) };
        moved.map_or_else(|| path.into(), |former| former.components().collect::<PathBuf>().into())
    }

    fn judges_of(&self, path: &Path) -> impl Iterator<Item = &Baseline> {
        let baselines = self.judges.iter().map(|record| &record.baseline);
        baselines.filter(move |baseline| self.moment != Moment::Start || baseline.guards(path))
    }

    /// Whether the user had this, or has put it back. If so, it is learned.
    fn allows(&mut self, path: &Path, fact: Fact) -> bool {
        let (now, former) = ((path.into(), fact), (self.former(path), fact));
        let is_known = |sweep: &Self| {
            sweep.judges_of(path).all(|judge| judge.facts.contains(&former) || judge.facts.contains(&now))
        };
        let allowed = match self.moment {
            _ if !self.disk.is_writable(path) => return true,
            Moment::Again => self.kept.get(&fact.name_at(path)).is_none_or(|finding| finding.restored),
            _ => {
                is_known(self) || {
                    self.judges.iter_mut().for_each(Record::refresh);
                    is_known(self)
                }
            }
        };
        if allowed {
            self.seen.learned.facts.insert(now);
        }
        allowed
    }

    /// What the user had at `path`, if it is a file that git cannot do without.
    fn original(&self, path: &Path) -> Entry {
        let former = self.former(path);
        self.judges_of(path).find_map(|judge| judge.originals.get(&former)).cloned().unwrap_or(Entry::Absent)
    }

    fn learn_original(&mut self, path: &Path, entry: &Entry) {
        if self.moment == Moment::Start && self.disk.is_writable(path) {
            self.seen.learned.originals.insert(path.into(), entry.clone());
        }
    }

    fn cover(&mut self, path: &Path, cover: Cover) {
        if self.moment == Moment::Start && self.disk.is_writable(path) {
            let strongest = self.seen.covers.entry(path.into()).or_insert(cover);
            *strongest = cover.max(*strongest);
        }
    }

    fn watch_folder(&mut self, folder: &Path) {
        if self.moment == Moment::Live && self.disk.is_writable(folder) {
            self.seen.watched.insert((folder.into(), None));
        }
    }

    /// Watches the entry and each name on the way to it, since a box may make or replace any.
    fn watch(&mut self, path: &Path) {
        for step in path.ancestors().take_while(|_| self.moment == Moment::Live) {
            let Some(folder) = step.parent().filter(|folder| self.disk.is_writable(folder)) else { break };
            if !self.seen.watched.insert((folder.into(), step.file_name().map(Into::into))) {
                break;
            }
        }
    }
}
