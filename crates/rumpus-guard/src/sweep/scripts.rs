//! The files that the user's own settings make git run: the hooks in a `core.hooksPath` folder, and scripts.
//!
//! They are the box's to change, so a change is only named. That takes no checkpoint, and so holds for every
//! guarded repository, in folders that a build recreates, and after a crash.

use std::path::{Path, PathBuf};

use super::{Moment, Sweep};
use crate::baseline::Baseline;
use crate::config::Setting;
use crate::disk::Entry;
use crate::review::{Concern, Runs, run_by};

impl Sweep<'_> {
    /// Work trees share settings, so a relative path is looked for in each of them.
    pub(super) fn note_scripts(&mut self, setting: &Setting) {
        let value = String::from_utf8_lossy(setting.value.as_deref().unwrap_or_default());
        for (word, runs) in run_by(&String::from_utf8_lossy(&setting.key), &value) {
            let Some(path) = self.spelt(Path::new(""), word.as_bytes()) else { continue };
            self.seen.learned.run_by_git.insert((path.into(), runs));
        }
    }

    pub(super) fn scripts(&mut self, frame: &Baseline) {
        if !matches!(self.moment, Moment::Start | Moment::End) {
            return;
        }
        let work_trees = std::mem::take(&mut self.work_trees);
        let places = &self.seen.learned.run_by_git | &frame.run_by_git;
        for (place, runs) in places {
            let bases = if Path::new(&place).is_absolute() { &[PathBuf::new()][..] } else { &work_trees };
            for spelt in bases.iter().map(|base| base.join(&place)) {
                let Some(real) = self.destination(&spelt) else { continue };
                if !self.disk.is_writable(&real) && !self.disk.is_writable(&spelt) {
                    continue;
                }
                if runs == Runs::File {
                    self.script(&spelt, runs, frame);
                    continue;
                }
                // No hook has a dot in its name.
                for (name, _) in self.disk.list(&real) {
                    if !name.as_encoded_bytes().contains(&b'.') {
                        self.script(&spelt.join(name), runs, frame);
                    }
                }
            }
        }
    }

    fn script(&mut self, spelt: &Path, runs: Runs, frame: &Baseline) {
        let Some(real) = self.destination(spelt) else { return };
        let is_file = self.disk.metadata(&real).is_some_and(|found| {
            found.kind == rumpus_tree::Kind::File && (runs == Runs::File || found.mode & 0o111 != 0)
        });
        if !is_file {
            return;
        }
        let (entry, shown) = match self.disk.is_writable(&real) {
            true => (self.disk.entry(&real), real),
            false => (Entry::Link(real.into()), spelt.into()),
        };
        let fact = (spelt.into(), entry.fact());
        if self.moment == Moment::Start {
            self.seen.learned.scripts.insert(fact);
        } else if !frame.scripts.contains(&fact) {
            self.seen.concerns.push(Concern { path: shown, why: runs.why() });
        }
    }
}
