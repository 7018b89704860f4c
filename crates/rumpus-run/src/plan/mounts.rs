//! Which folders of the host the box shares with its user, and which it has of its own.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rumpus_config::Mount as Asked;
use rumpus_error::{Context, Error, Result};
use rumpus_sandbox::{Content, Cover, Mount};
use rumpus_tree::git::{Repository, resolve_pointer};
use rumpus_tree::{Folder, at};

use super::Plan;
use crate::Line;

/// Where a box with a read-only project can leave its results.
pub(crate) const OUTPUT: &str = "/output";

/// The box has its own of these, whatever else it is shown.
pub(crate) const KERNEL_AND_SCRATCH: [&str; 5] = ["/dev", "/proc", "/run", "/sys", "/tmp"];

/// The project, its git folder and the user's `mounts`.
pub(super) fn add_shared(plan: &mut Plan) -> Result<()> {
    let (root, read_only) = (plan.project.root.clone(), plan.policy().readonly_project);
    let git_folder = plan
        .repository
        .as_ref()
        .map(|repository| &repository.common_dir)
        .filter(|folder| !folder.starts_with(&root));
    let mut shared: Vec<_> = git_folder.map(|folder| Mount::same(folder, read_only)).into_iter().collect();
    if root.parent().is_some() {
        shared.push(Mount::same(&root, read_only));
    } else {
        for entry in fs::read_dir(&root).at("read", &root)?.flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && !KERNEL_AND_SCRATCH.iter().any(|own| entry.path() == Path::new(own))
            {
                shared.push(Mount::same(entry.path(), read_only));
            }
        }
    }

    let asked = &plan.policy().mounts;
    for mount in asked {
        shared.push(resolve(plan, mount).map_err(|error| error.origin(&mount.origin))?);
    }
    for (mount, asked) in shared[shared.len() - asked.len()..].iter().zip(asked) {
        require_mount_point(mount, &shared).map_err(|error| error.origin(&asked.origin))?;
    }
    plan.shared = shared;
    plan.notices.extend(foreign_owner(&root).filter(|_| !read_only));
    cover_other_worktrees(plan);
    pin_way_to_read_only_mounts(plan);
    Ok(())
}

/// Root can write anywhere on the host, and would not expect a box to be unable to.
fn foreign_owner(root: &Path) -> Option<Line> {
    let found = rustix::process::geteuid().is_root().then(|| root.metadata().ok())??;
    let is_closed = found.uid() != 0 && found.mode() & if found.gid() == 0 { 0o020 } else { 0o002 } == 0;
    is_closed.then(|| {
        Line::urgent(
            "warning",
            format_args!("the box cannot write a project of uid {}", found.uid()),
            "start rumpus as that user",
        )
    })
}

/// Renaming a folder above a read-only mount would take the mount along, and free its path.
fn pin_way_to_read_only_mounts(plan: &mut Plan) {
    let is_in_writable = |step: &&Path| {
        plan.shared
            .iter()
            .any(|outer| !outer.read_only && step.starts_with(&outer.target) && *step != outer.target)
    };
    let read_only = plan.shared.iter().filter(|mount| mount.read_only);
    let steps: BTreeSet<_> =
        read_only.flat_map(|mount| mount.target.ancestors().skip(1)).filter(is_in_writable).collect();
    plan.sandbox.covers.extend(steps.into_iter().map(|step| Cover::required(step, Content::Pinned)));
}

/// The worktrees of a bare repository often lie inside its git folder, which the box is shown.
fn cover_other_worktrees(plan: &mut Plan) {
    let root = &plan.project.root;
    let Some(Repository { common_dir, .. }) =
        plan.repository.as_ref().filter(|found| !found.common_dir.starts_with(root))
    else {
        return;
    };
    let Ok(Some(common)) = Folder::open_real(common_dir) else { return };
    let listed = at::open_folder(&common, Path::new("worktrees")).and_then(at::list);
    for (name, _) in listed.unwrap_or_default() {
        let folder = Path::new("worktrees").join(name);
        let pointer = common.read(folder.join("gitdir"), 1 << 14).ok().flatten().unwrap_or_default();
        let other = resolve_pointer(&common_dir.join(folder), &pointer);
        let is_inside = |tree: &&Path| {
            other.ends_with(".git")
                && tree.starts_with(common_dir)
                && !root.starts_with(tree)
                && tree != common_dir
        };
        plan.sandbox.covers.extend(other.parent().filter(is_inside).map(Cover::blank));
    }
}

fn resolve(plan: &Plan, asked: &Asked) -> Result<Mount> {
    let source = plan.users_path(&asked.source)?;
    source
        .metadata()
        .at("mount", &asked.source)
        .map_err(|error| error.hint("create it, or remove the entry from `mounts`"))?;
    let target = if asked.target == asked.source { source.clone() } else { asked.target.clone() };
    if target.parent().is_none() {
        return Err(
            Error::new("cannot mount over the box's whole root").hint("give a target, as in `/:/host:ro`")
        );
    }
    Ok(Mount { source, target, read_only: asked.read_only })
}

/// Making a place to mount on inside a shared folder would leave it there on the host.
fn require_mount_point(mount: &Mount, shared: &[Mount]) -> Result<()> {
    let around =
        shared.iter().filter_map(|outer| Some((outer, mount.target.strip_prefix(&outer.target).ok()?)));
    let nearest = around
        .filter(|(_, below)| !below.as_os_str().is_empty())
        .min_by_key(|(_, below)| below.as_os_str().len());
    let Some(place) = nearest.map(|(outer, below)| outer.source.join(below)) else { return Ok(()) };
    place
        .symlink_metadata()
        .at("mount at", &mount.target)
        .map(drop)
        .map_err(|error| error.hint(format_args!("create {}, or mount it elsewhere", place.display())))
}

/// Whether one of these mounts is at or above this path of the box.
pub(super) fn is_shown(mounts: &[Mount], path: &Path) -> bool {
    mounts.iter().any(|mount| path.starts_with(&mount.target))
}

/// The home and what lies in it, then the shared folders on top.
pub(super) fn add_own(plan: &mut Plan) -> Result<()> {
    let (state, home) = (plan.state_folder.clone(), plan.dirs.home.clone());
    let own = |source: PathBuf, target: PathBuf, read_only| Mount { source, target, read_only };
    let mut mounts = vec![
        own(state.join("home"), home.clone(), false),
        own(state.join("common"), home.join("project"), false),
    ];
    let (policy, skills) = (plan.policy(), plan.users_path(&plan.policy().skills_dir)?);
    if skills.exists() || policy.bring_instructions == Some(true) || !policy.link.is_empty() {
        mounts.extend(
            rumpus_toolset::skills_paths().iter().map(|path| own(skills.clone(), home.join(path), true)),
        );
        plan.folders_to_make.push(skills);
    }
    if plan.policy().readonly_project {
        mounts.push(own(state.join("output"), OUTPUT.into(), false));
        plan.folders_to_make.push(state.join("output"));
    }
    // A user who shares the real home gets the real home, with nothing of ours made in it.
    let shows_host = |path: &Path| is_shown(&plan.shared, path);
    mounts.retain(|mount| !shows_host(&mount.target));

    let spelt_home = std::env::home_dir()
        .filter(|spelt| *spelt != home && !spelt.starts_with(&home) && !shows_host(spelt));
    plan.sandbox.links.extend(spelt_home.map(|spelt| (spelt.components().collect(), home)));
    plan.sandbox.mounts.extend(mounts.into_iter().chain(plan.shared.iter().cloned()));
    Ok(())
}

impl Plan {
    /// Every path at which the box sees this path of the host, and the mount that shows it there.
    pub(crate) fn places_of<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (PathBuf, &'a Mount)> {
        let place = move |mount: &'a Mount| {
            Some((
                mount.target.iter().chain(path.strip_prefix(&mount.source).ok()?).collect::<PathBuf>(),
                mount,
            ))
        };
        let on_top = |(place, mount): &(PathBuf, &Mount)| {
            let around = self.shared.iter().filter(|other| place.starts_with(&other.target));
            around
                .max_by_key(|other| other.target.as_os_str().len())
                .is_some_and(|top| std::ptr::eq(top, *mount))
        };
        self.shared.iter().filter_map(place).filter(on_top)
    }
}
