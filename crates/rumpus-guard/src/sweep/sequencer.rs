//! What an unfinished rebase, cherry-pick or `git am` would run when the user goes on with it on the host.
//!
//! A box may be in the middle of one, so these are taken out only once no box that can write them is live.

use std::path::Path;

use super::folders::Names;
use super::take::excerpt;
use super::{Moment, Sweep};
use crate::disk::Entry;
use crate::fact::Fact;
use crate::record::{Record, Records};
use crate::{config, harmless};

type IsHarmless = fn(&[u8]) -> bool;

const FILES: [(&str, &str, IsHarmless); 5] = [
    ("rebase-merge", "git-rebase-todo", is_no_exec),
    ("rebase-merge", "strategy", |line| {
        harmless::is_strategy(&String::from_utf8_lossy(line.trim_ascii_end()))
    }),
    ("rebase-apply", "apply-opt", are_plain_options),
    ("sequencer", "todo", is_no_exec),
    ("sequencer", "opts", is_no_strategy),
];

fn is_no_exec(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    !line.starts_with(b"exec") && !line.starts_with(b"x")
}

/// Other options of `git apply` write outside the work tree.
fn are_plain_options(line: &[u8]) -> bool {
    let plain =
        ["--whitespace=", "--ignore-", "--exclude=", "--include=", "--directory=", "--reject", "-C", "-p"];
    let line = String::from_utf8_lossy(line);
    let is_plain = |word: &str| plain.iter().any(|start| word.starts_with(start)) && !word.contains("..");
    line.split('\'').map(str::trim).all(|word| word.is_empty() || is_plain(word))
}

/// A key cannot span lines, so a line that names a strategy must be sound by itself.
fn is_no_strategy(line: &[u8]) -> bool {
    let is_sound = |setting: &config::Setting| {
        setting.key == b"strategy-option"
            || harmless::is_strategy(&String::from_utf8_lossy(setting.value.as_deref().unwrap_or_default()))
    };
    !String::from_utf8_lossy(line).to_ascii_lowercase().contains("strategy")
        || !line.contains(&b'\\')
            && config::parse(line).is_some_and(|found| !found.is_empty() && found.iter().all(is_sound))
}

impl Sweep<'_> {
    pub(super) fn sequencer(&mut self, git: &Path, names: &Names) {
        if self.moment == Moment::Live {
            return;
        }
        for (folder, name, is_harmless) in FILES.into_iter().filter(|(folder, ..)| names.has(folder)) {
            let Some(file) = self.reach(&git.join(folder).join(name)) else { continue };
            if !self.is_left_to_a_live_run(&file) {
                self.lines(&file, |_, line| is_harmless(line));
            } else if let Entry::File { bytes, .. } = self.disk.entry(&file) {
                lines_of(&bytes).for_each(|line| _ = self.allows(&file, fact(line)));
            }
        }
    }

    fn is_left_to_a_live_run(&self, file: &Path) -> bool {
        let guards = |record: &Record| record.has_live_box() && record.baseline.guards(file);
        match self.moment {
            Moment::Start => self.judges.iter().any(guards),
            _ => Records::open(self.state)
                .is_ok_and(|records| records.live_boxes().iter().any(|baseline| baseline.guards(file))),
        }
    }

    /// Takes out the lines that are neither harmless nor the user's.
    pub(super) fn lines(&mut self, file: &Path, is_harmless: impl Fn(&mut Self, &[u8]) -> bool) {
        let entry = self.disk.entry(file);
        let Some(text) = entry.bytes() else {
            self.vet(file, &entry, "not a plain file of at most 4 MiB");
            return;
        };
        let (staying, cut): (Vec<_>, Vec<_>) = lines_of(text).partition(|line| {
            line.trim_ascii().is_empty() || is_harmless(self, line) || self.allows(file, fact(line))
        });
        if self.moment == Moment::Again {
            self.take_again(file, &entry);
        } else if !cut.is_empty() {
            // Git takes an empty `strategy` file for none, and an empty todo list for a finished one.
            let facts = cut.iter().map(|line| fact(line)).collect();
            self.take_whole(file, &entry, &entry.holding(staying.concat()), excerpt(cut), facts);
        }
    }
}

fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

fn fact(line: &[u8]) -> Fact {
    Fact::new("line", &[line.strip_suffix(b"\n").unwrap_or(line)])
}
