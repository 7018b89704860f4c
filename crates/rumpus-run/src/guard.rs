//! Ties the guard to a run: its covers, its watch while the box lives, and its lines in the report.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rumpus_config::{Dirs, Project};
use rumpus_error::Result;
use rumpus_guard::{Guard, Kept, Report, Scope};
use rumpus_sandbox::{Content, Cover, Sandbox};
use rumpus_tree::git::Repository;
use tokio::task::JoinHandle;

use crate::report::some_of;
use crate::{Hidden, Line, Plan, quote};

/// A run that is over sooner is spared the watcher's thread and, if it changed nothing, a walk of the project.
const BEFORE_WATCHING: Duration = Duration::from_millis(30);
const MOST_LINES: usize = 12;
/// Of the files to review for one reason, this many get a line each.
const MOST_FOR_A_REASON: usize = 5;

fn state(dirs: &Dirs) -> PathBuf {
    dirs.state.join("guard")
}

pub fn kept(dirs: &Dirs) -> Kept {
    Kept::new(&state(dirs))
}

/// The project, and its git folder if that lies elsewhere.
pub fn folders(project: &Project) -> Vec<PathBuf> {
    let common = Repository::at(&project.root).ok().flatten().map(|repository| repository.common_dir);
    [project.root.clone()].into_iter().chain(common).collect()
}

/// A path as the report shows it.
pub fn shown(root: &Path, path: &Path) -> String {
    quote(path.strip_prefix(root).unwrap_or(path))
}

fn scope(dirs: &Dirs, project: &Project, writable: Vec<PathBuf>, own: Vec<PathBuf>) -> Scope {
    let xdg = dirs.config.parent().unwrap_or(&dirs.home);
    let global = std::env::var_os("GIT_CONFIG_GLOBAL").map(PathBuf::from).filter(|file| file.is_absolute());
    let settings_files =
        [dirs.home.join(".gitconfig"), xdg.join("git/config")].into_iter().chain(global).collect();
    Scope { root: project.root.clone(), writable, own, home: dirs.home.clone(), settings_files }
}

/// Clears up after crashed runs. Call before a checkpoint is taken or compared.
pub fn recover(dirs: &Dirs, project: &Project) -> Vec<Line> {
    lines(&project.root, rumpus_guard::recover(&state(dirs)))
}

/// Runs an undo or a redo, and takes out again what its checkpoint has brought back.
pub fn around<T>(dirs: &Dirs, project: &Project, write: impl FnOnce() -> T) -> (T, Vec<Line>) {
    let scope = || scope(dirs, project, folders(project), Vec::new());
    let mut report = lines(&project.root, rumpus_guard::adopt(&state(dirs), &scope()));
    let written = write();
    report.extend(lines(&project.root, rumpus_guard::sweep(&state(dirs), &scope())));
    (written, report)
}

fn lines(root: &Path, report: Result<Report>) -> Vec<Line> {
    let Report { taken, concerns, problems } =
        report.unwrap_or_else(|error| Report { problems: vec![error], ..Report::default() });
    let concerns: BTreeMap<_, _> =
        concerns.iter().map(|concern| (shown(root, &concern.path), concern.why)).collect();
    let line = |finding: &rumpus_guard::Finding| {
        let subject = format!("{}: {}", shown(root, finding.path()), finding.what);
        Line::urgent("taken out", subject, format_args!("rumpus guard restore {}", finding.id()))
    };
    let more = taken.len().saturating_sub(MOST_LINES);
    let more = (more > 0).then(|| Line::urgent("taken out", format_args!("and {more} more"), "rumpus guard"));
    review_lines(concerns)
        .into_iter()
        .chain(taken.iter().take(MOST_LINES).map(line))
        .chain(more)
        .chain(problems.into_iter().map(Line::warning))
        .collect()
}

/// Grouped by reason, so that a thousand harmless paths cannot push another kind off the screen.
pub(crate) fn review_lines(concerns: impl IntoIterator<Item = (String, &'static str)>) -> Vec<Line> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (path, why) in concerns {
        by_reason.entry(why).or_default().push(path);
    }
    let mut lines = Vec::new();
    for (why, paths) in by_reason {
        let (first, rest) = paths.split_at(paths.len().min(MOST_FOR_A_REASON));
        lines.extend(first.iter().map(|path| Line::urgent("review", path, why)));
        lines.extend((!rest.is_empty()).then(|| Line::urgent("review", some_of(rest.iter(), 20), why)));
    }
    lines
}

fn run_scope(plan: &Plan, hidden: &Hidden) -> Scope {
    let unseen = hidden.paths().map(|path| plan.project.root.join(path)).chain(plan.own_folders.clone());
    let writable = plan.shared.iter().filter(|mount| !mount.read_only).map(|mount| mount.source.clone());
    scope(&plan.dirs, &plan.project, writable.collect(), unseen.collect())
}

/// The covers that a run would get, for `--dry-run`.
pub(crate) fn planned_covers(plan: &Plan, hidden: &Hidden) -> Result<Vec<Cover>> {
    let wanted = rumpus_guard::covers(&state(&plan.dirs), &run_scope(plan, hidden), &hidden.repositories)?;
    Ok(covers(plan, &wanted))
}

/// Each cover at every place where the box sees its path.
fn covers(plan: &Plan, wanted: &BTreeMap<PathBuf, rumpus_guard::Cover>) -> Vec<Cover> {
    let writable = plan.shared.iter().filter(|mount| !mount.read_only);
    let mut covers = Vec::new();
    for (path, cover) in wanted {
        let places = plan.places_of(path).filter(|(_, mount)| !mount.read_only);
        if *cover == rumpus_guard::Cover::Pinned {
            let unpinned = places.filter(|(place, mount)| *place != mount.target);
            covers.extend(unpinned.map(|(place, _)| Cover::if_present(place, Content::Pinned)));
        } else {
            let within =
                writable.clone().filter(|mount| mount.source.starts_with(path) && mount.source != *path);
            let places = places.map(|(place, _)| place).chain(within.map(|mount| mount.target.clone()));
            covers.extend(places.map(|place| Cover::if_present(place, Content::ReadOnly)));
        }
    }
    covers
}

pub(crate) struct Guarding {
    /// Taken when the run has been closed.
    guard: Option<Guard>,
    watcher: Option<(JoinHandle<()>, Instant)>,
    has_searched: bool,
}

impl Guarding {
    /// Takes the baseline, and lays the covers.
    pub(crate) fn start(
        plan: &Plan,
        hidden: &Hidden,
        sandbox: &mut Sandbox,
        notices: &mut Vec<Line>,
    ) -> Result<Self> {
        let scope = run_scope(plan, hidden);
        let started = Guard::start(&state(&plan.dirs), &plan.id, &scope, &hidden.repositories)?;
        let guarding = Self { guard: Some(started.guard), watcher: None, has_searched: false };
        notices.extend(lines(&plan.project.root, Ok(started.report)));
        sandbox.cover(&covers(plan, &started.covers))?;
        Ok(guarding)
    }

    /// From here on the box may be at work.
    pub(crate) fn launch(mut self) -> Self {
        let guard = self.guard.clone();
        let watcher = tokio::spawn(async move {
            tokio::time::sleep(BEFORE_WATCHING).await;
            // A box can use up the user's threads for a while.
            loop {
                match guard.as_ref().map(Guard::watch) {
                    Some(Err(_)) => tokio::time::sleep(BEFORE_WATCHING).await,
                    _watch => std::future::pending().await,
                }
            }
        });
        self.watcher = Some((watcher, Instant::now()));
        self
    }

    /// The box must be empty. Call before the "after" checkpoint.
    pub(crate) fn sweep(&mut self, plan: &Plan) {
        let was_long = self.watcher.as_ref().is_some_and(|(watcher, start)| {
            watcher.abort();
            start.elapsed() >= BEFORE_WATCHING
        });
        self.has_searched = was_long || !plan.takes_checkpoints();
        self.guard.iter().for_each(|guard| _ = guard.sweep(self.has_searched));
    }

    /// Walks the project for new repositories, unless that is done. Says whether it took anything out.
    pub(crate) fn search(&mut self) -> bool {
        !std::mem::replace(&mut self.has_searched, true)
            && self.guard.as_ref().is_some_and(|guard| guard.sweep(true))
    }

    /// `told` is what the checkpoints have to tell.
    pub(crate) fn finish(mut self, plan: &Plan, told: &[Line]) -> Vec<Line> {
        if !told.is_empty() {
            self.search();
        }
        let Some(mut report) = self.guard.take().map(Guard::close) else { return Vec::new() };
        let reviews = told.iter().filter(|line| line.label == "review");
        let named: Vec<_> = reviews.flat_map(|line| line.subject.split(", ")).collect();
        report.concerns.retain(|concern| !named.contains(&&*shown(&plan.project.root, &concern.path)));
        lines(&plan.project.root, Ok(report))
    }
}

/// A run that never started must not pass for a crashed one, nor the user's later settings for its plants.
impl Drop for Guarding {
    fn drop(&mut self) {
        match (&self.watcher, self.guard.take()) {
            (Some((watcher, _)), _) => watcher.abort(),
            (None, guard) => guard.into_iter().for_each(Guard::abandon),
        }
    }
}
