//! Loading: defaults, the user's file, the project's file with its holds, the private file, then options.
//!
//! A key of the project's file applies only if it widens nothing over the layers below, or is trusted.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rumpus_error::{Context, Result};

use crate::hold::{self, Saved};
use crate::layer::{Assignment, Entry, Layer};
use crate::merge::{self, Merged};
use crate::paths::Places;
use crate::{Dirs, Policy, Project, Rules, file, trust};

#[derive(Clone, Debug)]
pub struct Settings {
    pub policy: Policy,
    /// Keys of the project's file that were left out.
    pub untrusted: Vec<Entry>,
    /// Narrowing keys that left the project's file during a run, and still apply.
    pub held: Vec<Entry>,
    /// The user's files that were read, with links resolved. No box may be able to write them.
    pub own_files: Vec<PathBuf>,
    /// The network rules of every layer but the private file.
    pub standing_rules: Rules,
    pub(crate) review: Review,
    pub(crate) saved: Vec<Saved>,
    defaults: Policy,
    in_force: Vec<Assignment>,
}

/// What trust and holds need to know of the project's file, as it was when it was read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Review {
    /// Fingerprints of every key in the file.
    pub present: HashSet<String>,
    pub approved: HashSet<String>,
    pub untrusted: Vec<Assignment>,
    /// What applies only because of a hold.
    pub held: Vec<Assignment>,
    /// All that a run must hold.
    pub narrowing: Vec<Assignment>,
}

impl Settings {
    pub fn load(dirs: &Dirs, project: &Project, options: Layer) -> Result<Self> {
        let at = Places { home: &dirs.home, root: &project.root, base: &project.root };
        let mut merged = Merged::new(Policy::defaults(dirs));
        let mut own_files = Vec::new();
        let mut apply_own = |merged: &mut Merged, path: &Path| {
            let Some(text) = file::read_own(path)? else { return Ok(()) };
            own_files.push(path.canonicalize().at("read", path)?);
            file::parse(&text, path)?.sorted().into_iter().try_for_each(|given| merged.apply(given, at))
        };
        apply_own(&mut merged, &dirs.config_file())?;

        // Holds come first: a live box could put a key back, and end, between the two reads.
        let trust_dir = project.trust_dir(dirs);
        let saved = hold::read(&trust_dir)?;
        let asked = file::read_project(&project.root)?.sorted();
        let review = apply_project(&mut merged, asked, trust::read(&trust_dir)?, &saved, at)?;

        let mut standing_rules = merged.rules();
        standing_rules.add(&options.assignments)?;
        apply_own(&mut merged, &project.private_file(dirs))?;
        for given in options.sorted() {
            merged.apply(given, Places { base: &project.cwd, ..at })?;
        }

        let (mut policy, in_force) = merged.finish();
        let contains = |dir: &PathBuf| project.root.starts_with(dir.canonicalize().as_ref().unwrap_or(dir));
        policy.outside_trusted_dirs =
            policy.yolo && !policy.trusted_dirs.is_empty() && !policy.trusted_dirs.iter().any(contains);
        policy.yolo &= !policy.outside_trusted_dirs;
        let untrusted = review.untrusted.iter().map(Assignment::entry).collect();
        let held = review.held.iter().map(Assignment::entry).collect();
        Ok(Self {
            policy,
            untrusted,
            held,
            own_files,
            standing_rules,
            review,
            saved,
            defaults: Policy::defaults(dirs),
            in_force,
        })
    }

    /// Every key with its value and origin, defaults included.
    pub fn entries(&self) -> Vec<Entry> {
        let mut entries = merge::listing(self.defaults.clone(), &self.in_force);
        if self.policy.outside_trusted_dirs {
            for entry in entries.iter_mut().filter(|entry| entry.key == "yolo") {
                (entry.value, entry.origin) = (false.into(), "outside trusted_dirs".to_owned());
            }
        }
        entries
    }
}

fn apply_project(
    merged: &mut Merged,
    asked: Vec<Assignment>,
    approved: HashSet<String>,
    saved: &[Saved],
    at: Places<'_>,
) -> Result<Review> {
    let mut review = Review { approved, ..Review::default() };
    let mut accepted = Vec::new();
    for given in asked {
        let (effect, fingerprint) = (merged.judge(&given, at)?, given.fingerprint());
        review.present.insert(fingerprint.clone());
        if effect.needs_trust() && !review.approved.contains(&fingerprint) {
            review.untrusted.push(given);
        } else {
            accepted.push((given, effect, fingerprint));
        }
    }
    accepted.iter().try_for_each(|(given, ..)| merged.apply(given.clone(), at))?;

    let mut holding = HashSet::new();
    for (given, effect, fingerprint) in accepted {
        // A key can also narrow another key of the same file.
        if (effect.is_held() || merged.judge(&given, at)?.is_held()) && holding.insert(fingerprint) {
            review.narrowing.push(given);
        }
    }
    for given in saved.iter().flat_map(|saved| &saved.keys) {
        if !merged.judge(given, at)?.is_held() {
            continue;
        }
        let mut applied = given.clone();
        if holding.insert(given.fingerprint()) {
            applied.origin.push_str(" (held)");
            review.narrowing.push(given.clone());
            review.held.push(given.clone());
        }
        merged.apply(applied, at)?;
    }
    Ok(review)
}
