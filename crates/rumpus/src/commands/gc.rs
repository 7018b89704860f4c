//! `rumpus gc`: applies retention to every project's checkpoints, and clears up after projects that are gone.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rumpus_checkpoint::{Collected, Retention};
use rumpus_config::{Dirs, Project};
use rumpus_error::{Context, Error, Result};
use rumpus_home::Home;
use rumpus_run::checkpoint::{ROOT, STORE, count};
use rumpus_run::control::Remote;
use rumpus_run::{Line, quote};
use rumpus_tree::Folder;
use serde::Serialize;

use crate::invocation::Invocation;
use crate::progress::size;
use crate::{output, past, prompt};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also forget the homes of projects whose folder is gone, without asking
    #[arg(long, short)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    project: String,
    gone: bool,
    #[serde(flatten)]
    collected: Collected,
    /// The home of a project that is gone, if it is still there.
    home: Option<String>,
}

pub(super) fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let (mut rows, mut lines) = (Vec::new(), Vec::new());
    let roots = invocation.dirs.state.join("roots");
    for entry in
        roots.exists().then(|| fs::read_dir(&roots)).transpose().at("read", &roots)?.into_iter().flatten()
    {
        // One damaged store must not keep the others' room.
        match entry.at("read", &roots).and_then(|entry| collect(&invocation.dirs, &entry.path(), args)) {
            Ok(row) => rows.extend(row),
            Err(error) => lines.push(Line::warning(error)),
        }
    }
    let failed = !lines.is_empty();
    rows.sort_by(|a, b| a.project.cmp(&b.project));
    for row in &rows {
        let Collected { runs_removed, bytes_freed, .. } = row.collected;
        let why = match runs_removed {
            _ if row.gone => ": its folder is gone".into(),
            0 => String::new(),
            _ => format!(": {}", count(runs_removed as u64, "old run")),
        };
        if bytes_freed > 0 || runs_removed > 0 {
            lines.push(Line::note("freed", &row.project, size(bytes_freed) + &why));
        }
        let advice = format!("{} is gone; `rumpus gc --force` forgets its home", row.project);
        lines.extend(row.home.iter().map(|home| Line::note("home", home, &advice)));
    }
    let kept = size(rows.iter().map(|row| row.collected.bytes_kept).sum());
    lines.push(Line::note("kept", format!("{kept} of checkpoints"), ""));
    output::lines(&lines, invocation.place.quiet || args.json);
    if args.json {
        output::json(&rows)?;
    }
    if failed { Err(Error::new("not every project's checkpoints could be tidied")) } else { Ok(()) }
}

fn collect(dirs: &Dirs, folder: &Path, args: &Args) -> Result<Option<Row>> {
    let state = Folder::open(folder)?;
    let root = state.read(ROOT, 1 << 16)?.map(|bytes| PathBuf::from(OsString::from_vec(bytes)));
    // A power loss can leave the file empty, and that must not pass for a project that is gone.
    let project =
        root.map(|root| past::at(dirs, &root)).filter(|project| project.root_state_dir(dirs) == folder);
    let store = state.metadata(STORE)?.map(|_| past::open(&folder.join(STORE))).transpose()?;
    let gone = match &project {
        Some(project) if is_gone(&project.root, args.force) => {
            Remote::find(dirs, |_, id| id == project.id)?.next().is_none().then_some(project)
        }
        _ => None,
    };
    // Collecting gives a crashed run its end, and the guard must be done with it by then.
    project.iter().for_each(|project| output::lines(&rumpus_run::guard::recover(dirs, project), false));
    let retention = if gone.is_some() { Retention::NOTHING } else { Retention::default() };
    let collected = store.map(|store| store.gc(&retention)).transpose()?.unwrap_or_default();
    let home = gone.map(|project| offer_home(dirs, project, args)).transpose()?.flatten();
    if gone.is_some() && home.is_none() && collected.bytes_kept == 0 {
        Folder::open(folder.parent().unwrap_or(folder))?
            .remove_all(folder.file_name().unwrap_or_default())?;
    }
    let name = project.as_ref().map_or(folder, |project| &project.root).to_string_lossy().into_owned();
    Ok(Some(Row { project: name, gone: gone.is_some(), collected, home }))
}

/// Where all around it is missing too, it may be on a drive that is not mounted.
fn is_gone(root: &Path, force: bool) -> bool {
    let has_neighbours = || root.parent().and_then(|above| above.read_dir().ok()?.next()).is_some();
    root.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
        && (force || has_neighbours())
}

/// Gives the home's path if it stays.
fn offer_home(dirs: &Dirs, project: &Project, args: &Args) -> Result<Option<String>> {
    let home = project.state_dir(dirs).join("home");
    if !home.exists() {
        return Ok(None);
    }
    let question =
        format!("{} is gone. Forget its home, with its transcripts and caches?", quote(&project.root));
    if args.force || !args.json && prompt::is_possible() && prompt::yes_or_no(&question, false)? {
        return Home::reset(dirs, project).map(|_| None);
    }
    Ok(Some(home.to_string_lossy().into_owned()))
}
