//! Taking something out: first it is kept, then its file is changed.

use std::ffi::OsString;
use std::path::Path;

use rumpus_error::Result;

use super::{Moment, Sweep};
use crate::disk::Entry;
use crate::fact::Fact;
use crate::kept::{Finding, Form};

/// How much of a file's content describes it.
const LONGEST_SHOWN: usize = 200;

impl Sweep<'_> {
    /// Whether the entry may stay. If not it is taken out, and what the user had there is put back.
    pub(super) fn vet(&mut self, path: &Path, entry: &Entry, what: &str) -> bool {
        if self.moment == Moment::Again {
            return !self.take_again(path, entry);
        }
        let stays = *entry == Entry::Absent || self.allows(path, entry.fact());
        if !stays {
            let what = match entry {
                Entry::Link(target) => format!("a link to {}", target.display()),
                _ => what.to_owned(),
            };
            self.take_whole(path, entry, &self.original(path), what, Vec::new());
        }
        stays
    }

    /// Does as was done before, if this very entry was taken out once. Says whether it was.
    pub(super) fn take_again(&mut self, path: &Path, entry: &Entry) -> bool {
        let earlier = self.kept.get(&entry.fact().name_at(path)).filter(|finding| !finding.restored);
        let Some(finding @ Finding { form: Form::Whole { left, .. }, .. }) = &earlier else { return false };
        self.take(path, entry, left, vec![finding.clone()]);
        true
    }

    /// `facts` are the parts of `old` that are missing from `new`.
    pub(super) fn take_whole(
        &mut self,
        path: &Path,
        old: &Entry,
        new: &Entry,
        what: String,
        facts: Vec<Fact>,
    ) {
        let (left, fact) = (new.clone(), old.fact());
        let form = match old {
            Entry::Other { .. } => Form::Aside { name: aside(path), left },
            _ => Form::Whole { entry: old.clone(), left },
        };
        let mut finding = Finding::new(&self.root, path, fact, what, form);
        finding.facts.extend(facts);
        self.take(path, old, new, vec![finding]);
    }

    pub(super) fn take(&mut self, path: &Path, old: &Entry, new: &Entry, findings: Vec<Finding>) {
        self.seen.unsettled = true;
        match self.try_take(path, old, new, &findings) {
            Ok(true) => self.seen.taken.extend(findings),
            Ok(false) => {}
            Err(error) => self.seen.problems.push(error.hint("look at it before you run git there")),
        }
    }

    fn try_take(&mut self, path: &Path, old: &Entry, new: &Entry, findings: &[Finding]) -> Result<bool> {
        let kept = findings.iter().try_for_each(|finding| self.kept.keep(finding));
        let name = match (findings.first().map(|finding| &finding.form), &kept) {
            (Some(Form::Aside { name, .. }), _) => name.clone(),
            (_, Ok(())) => return self.disk.replace(path, old, new),
            // A box that fills the disk must not keep its plant that way.
            (_, Err(_)) => aside(path),
        };
        self.disk.rename(path, &name)?;
        let replaced =
            if *new == Entry::Absent { Ok(true) } else { self.disk.replace(path, &Entry::Absent, new) };
        let moved = path.with_file_name(name);
        kept.and(replaced)
            .map_err(|error| error.hint(format_args!("the old file is now {}", moved.display())))
    }
}

/// Git passes over names that end so, wherever they lie.
fn aside(path: &Path) -> OsString {
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push(rumpus_tree::at::temporary_name() + ".lock");
    name
}

/// The start of some text from a box, on one line.
pub(super) fn excerpt<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let parts = parts.into_iter().take(LONGEST_SHOWN).map(|part| String::from_utf8_lossy(part.trim_ascii()));
    let all = parts.collect::<Vec<_>>().join("; ");
    match all.char_indices().nth(LONGEST_SHOWN) {
        Some((end, _)) => format!("{}...", &all[..end]),
        None => all,
    }
}
