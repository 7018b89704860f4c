//! Decides what a checkpoint leaves out, in a way that a box cannot steer.
//!
//! A box can edit `.gitignore`, drop a `CACHEDIR.TAG`, grow a file or take its read permission. So whatever
//! was covered before a run stays covered, in later runs too, for as long as it exists. And what was left out
//! before a run stays left out until its end, even under a new name, so that undo never takes it for new.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use rumpus_tree::{DEEPEST, Ignores, Kind, Metadata, Patterns, is_recreated};

use super::Request;
use super::latest::{Mark, View, What};
use crate::Reason;
use crate::checkpoint::Places;
use crate::node::{Identity, Node, Slot};

/// Files that git ignores are covered up to this size.
pub const LARGEST_IGNORED: u64 = 100 << 20;

/// Who may have changed the project since the earlier listing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    /// Only the user.
    Quiet,
    /// Also a box that is live or has crashed, or an undo.
    Busy,
    /// A run that has just ended, and the earlier listing is from its start.
    After,
}

pub(super) enum Verdict {
    Cover { held: bool },
    Leave(Reason),
}

pub(super) struct Rules<'a> {
    places: &'a Places,
    moment: Moment,
    /// The common folder, rather than the project.
    in_git: bool,
    exclude: &'a Patterns,
    ignores: &'a Ignores<'a>,
    earlier: Option<&'a View<'a>>,
    left_out: OnceLock<HashMap<Identity, Reason>>,
}

impl<'a> Rules<'a> {
    pub(super) fn new(
        request: &Request<'a>,
        side: usize,
        exclude: &'a Patterns,
        ignores: &'a Ignores<'a>,
        earlier: Option<&'a View<'a>>,
    ) -> Self {
        let moment = if earlier.is_some() { request.moment } else { Moment::Quiet };
        Self {
            places: request.places,
            moment,
            in_git: side != 0,
            exclude,
            ignores,
            earlier,
            left_out: OnceLock::new(),
        }
    }

    /// Whether a file that has not changed still needs a verdict.
    pub(super) fn may_leave(&self, found: &Metadata, was: Mark) -> bool {
        found.size > LARGEST_IGNORED || !self.exclude.is_empty() || was.held || Some(was.node).is_left_out()
    }

    /// What can be said of an entry without looking inside it.
    pub(super) fn outright(
        &self,
        path: &Path,
        depth: usize,
        found: &Metadata,
        was: Option<Mark>,
    ) -> Option<Reason> {
        let is_folder = found.kind == Kind::Folder;
        if depth == 0 {
            return None;
        }
        if !self.in_git && self.places.is_out_of_reach(path) {
            return Some(Reason::OutOfReach);
        }
        if is_folder && depth > DEEPEST {
            return Some(Reason::Deep);
        }
        // A pattern such as `logs/` or `*.pack` is meant for the project's files, and would break a repository.
        let in_git = || self.in_git || path.parent().is_some_and(|up| up.iter().any(|name| name == ".git"));
        if self.exclude.verdict(path, is_folder) == Some(true) && !in_git() {
            return Some(Reason::Excluded);
        }
        match was.map(|was| was.node) {
            _ if self.moment != Moment::After => None,
            Some(Node::LeftOut { reason, identity, .. }) if identity.is_folder == is_folder => {
                (!matches!(reason, Reason::Unreadable) && found.kind != Kind::Symlink).then_some(reason)
            }
            None => self.left_out_before().get(&found.into()).copied(),
            Some(_) => None,
        }
    }

    pub(super) fn file(&self, path: &Path, found: &Metadata, was: Option<Mark>) -> Verdict {
        let large = found.size > LARGEST_IGNORED && !self.in_git && !path.iter().any(|name| name == ".git");
        let leave = large && self.ignores.is_ignored(path, false) && !self.ignores.is_tracked(path);
        self.unless_held(leave.then_some(Reason::Large), was)
    }

    /// `has` says whether the folder has an entry of that name.
    pub(super) fn folder(&self, path: &Path, has: impl Fn(&str) -> bool, was: Option<Mark>) -> Verdict {
        let reason = if self.in_git {
            // A bare repository often has its worktrees inside it.
            (has(".git") && path.file_name().is_some()).then_some(Reason::OtherWorktree)
        } else {
            is_recreated(self.ignores, path, has(rumpus_tree::CACHE_TAG)).then_some(Reason::Recreated)
        };
        // Else a box could keep a new `.vscode` out of the report, and out of undo, by tagging it.
        if reason == Some(Reason::Recreated)
            && was.is_none()
            && self.moment != Moment::Quiet
            && !is_named_like_a_cache(path)
        {
            return Verdict::Cover { held: true };
        }
        self.unless_held(reason, was)
    }

    /// Whether to give ourselves permission to read an entry, because a box may have taken it away.
    pub(super) fn may_unlock(&self, was: Option<Mark>) -> bool {
        self.holds(was) || was.is_none() && self.moment != Moment::Quiet
    }

    fn unless_held(&self, reason: Option<Reason>, was: Option<Mark>) -> Verdict {
        match reason {
            Some(reason) if !self.holds(was) => Verdict::Leave(reason),
            _ => Verdict::Cover { held: reason.is_some() },
        }
    }

    fn holds(&self, was: Option<Mark>) -> bool {
        was.is_some_and(|was| was.held || self.moment != Moment::Quiet && !Some(was.node).is_left_out())
    }

    fn left_out_before(&self) -> &HashMap<Identity, Reason> {
        self.left_out.get_or_init(|| {
            let folders = self.earlier.iter().flat_map(|view| view.all());
            let mut nodes = Vec::new();
            for seen in folders.filter(|seen| Some(seen.mark.node).has_gaps()) {
                nodes.push(seen.mark.node);
                let leaf = |what| if let What::Leaf(mark) = what { Some(mark.node) } else { None };
                nodes.extend(seen.items().into_iter().filter_map(|item| leaf(item.what)));
            }
            let known = |node| match node {
                Node::LeftOut { reason, identity, .. } => Some((identity, reason)),
                _ => None,
            };
            nodes.into_iter().filter_map(known).collect()
        })
    }
}

fn is_named_like_a_cache(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    ["cache", "target", "venv", "node_modules", ".tox", ".nox"].iter().any(|word| name.contains(word))
}
