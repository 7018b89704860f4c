//! Settings files, and the files and repositories that their settings lead to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::take::excerpt;
use super::{Job, Moment, Sweep};
use crate::config::{self, Setting};
use crate::disk::Entry;
use crate::harmless::{self, Verdict};
use crate::kept::{Finding, Form};

/// Git's own limit.
const DEEPEST_INCLUDE: usize = 10;
/// With more than this in one file, the file is kept as a whole.
const MOST_FINDINGS: usize = 32;

/// The repository that a settings file is read for.
struct Reader<'a> {
    git: Option<&'a Path>,
    work_tree: Option<&'a Path>,
    /// What `core.worktree` names.
    named: Vec<PathBuf>,
    reaches_box: bool,
}

impl Sweep<'_> {
    /// Returns the work trees that the file names.
    pub(super) fn settings(&mut self, file: &Path, git: &Path, work_tree: Option<&Path>) -> Vec<PathBuf> {
        let mut reader = Reader { git: Some(git), work_tree, named: Vec::new(), reaches_box: false };
        self.settings_file(file, &mut reader, 0);
        reader.named
    }

    pub(super) fn global_settings(&mut self, file: &Path) {
        let mut reader = Reader { git: None, work_tree: None, named: Vec::new(), reaches_box: false };
        self.settings_file(file, &mut reader, 0);
        self.seen.learned.settings_files.extend(reader.reaches_box.then(|| file.into()));
    }

    fn settings_file(&mut self, spelt: &Path, reader: &mut Reader<'_>, depth: usize) {
        let Some(file) = self.reach(spelt) else { return };
        let is_guarded = self.disk.is_writable(&file);
        reader.reaches_box |= is_guarded || self.disk.is_writable(spelt);
        if depth > DEEPEST_INCLUDE || !self.is_first("settings", &file, reader.work_tree.or(reader.git)) {
            return;
        }
        let entry = self.disk.entry(&file);
        let text = entry.bytes().unwrap_or_default();
        let Some(settings) = entry.bytes().and_then(config::parse) else {
            if self.vet(&file, &entry, "not a settings file that can be checked") {
                self.learn_original(&file, &entry);
            }
            return;
        };
        let remotes: BTreeSet<_> = settings
            .iter()
            .filter_map(|setting| setting.key.strip_prefix(b"remote.")?.strip_suffix(b".url"))
            .collect();
        let mut cuts = Vec::new();
        for setting in &settings {
            if !is_guarded && !setting.key.starts_with(b"include") {
                self.note_scripts(setting);
                continue;
            }
            let value = setting.value.as_deref().unwrap_or_default();
            let verdict = harmless::judge(&setting.key, setting.value.as_deref());
            let is_harmless = match verdict {
                Verdict::Harmless => true,
                Verdict::Remote if remotes.contains(value) => true,
                Verdict::Remote | Verdict::LocalRepository => self.local_remote(&file, setting, reader),
                Verdict::WorkTree => self.is_submodules_work_tree(value, reader),
                _ => false,
            };
            if !is_harmless && !self.allows(&file, setting.fact()) {
                cuts.push(setting);
            } else {
                self.note_scripts(setting);
                self.follow_setting(&verdict, value, spelt, reader, depth);
            }
        }
        if self.moment == Moment::Again && self.take_again(&file, &entry) {
            return;
        }
        if cuts.is_empty() {
            self.learn_original(&file, &entry);
        } else {
            self.cut(&file, &entry, text, &settings, &cuts);
        }
    }

    fn follow_setting(
        &mut self,
        verdict: &Verdict,
        value: &[u8],
        file: &Path,
        reader: &mut Reader<'_>,
        depth: usize,
    ) {
        let base = match verdict {
            Verdict::Include => file.parent(),
            Verdict::WorkTree => reader.git,
            Verdict::HooksFolder => reader.work_tree.or(reader.git),
            _ => None,
        };
        let Some(path) = base.and_then(|base| self.spelt(base, value)) else { return };
        match verdict {
            // Whatever its condition: a box can change the branch or the remote that it depends on.
            Verdict::Include => self.settings_file(&path, reader, depth + 1),
            Verdict::WorkTree => {
                let folder = self.destination(&path);
                self.jobs.extend(folder.clone().map(Job::WorkTree));
                reader.named.extend(folder);
            }
            // One in the work tree is the box's to change, and is named in the report.
            _ if let Some(git) = reader.git.filter(|git| path.starts_with(git)) => self.hooks(git, &path),
            _ => {}
        }
    }

    /// Any other work tree would have host git check the box's files out over the user's, or over hooks.
    fn is_submodules_work_tree(&mut self, value: &[u8], reader: &Reader<'_>) -> bool {
        let Some(git) = reader.git.filter(|git| git.iter().any(|name| name == "modules")) else {
            return false;
        };
        let Some(folder) = self.pointed_at(git, value) else { return false };
        let is_bare = |above: &Path| self.is_git_folder(above) || above.ends_with(".git");
        let is_free = self.disk.is_writable(&folder)
            && !self.is_own(&folder)
            && !self.exists(&folder.join(".git"))
            && !folder.ancestors().take_while(|above| self.disk.is_writable(above)).any(is_bare);
        is_free || self.points_to(&folder, git)
    }

    /// A push to a repository on this machine runs that repository's hooks, so it is swept too.
    fn local_remote(&mut self, file: &Path, setting: &Setting, reader: &Reader<'_>) -> bool {
        let value = setting.value.as_deref().unwrap_or_default();
        let value = value.strip_prefix(b"file://").unwrap_or(value);
        let value = &value[..value.iter().rposition(|byte| *byte != b'/').map_or(0, |last| last + 1)];
        let base = reader.work_tree.map_or_else(|| self.root.clone(), PathBuf::from);
        let bases: BTreeSet<_> = [base].into_iter().chain(reader.named.iter().cloned()).collect();
        let mut is_harmless = true;
        for (base, suffix) in bases.iter().flat_map(|base| [(base, ""), (base, ".git")]) {
            let spelt = self.spelt(base, &[value, suffix.as_bytes()].concat());
            let Some(folder) = spelt.and_then(|path| self.destination(&path)) else { return false };
            if !self.disk.is_writable(&folder) || self.is_own(&folder) {
                is_harmless &= !self.is_own(&folder);
            } else if self.allows(file, setting.fact()) {
                self.repository_at(&folder);
            } else {
                is_harmless &= self.is_safe_repository(&folder);
            }
        }
        is_harmless
    }

    /// Whether what may be a repository at this place can be swept, as it then is. One from before the run that
    /// the guard did not know of cannot: its hooks may be the user's, or not.
    pub(super) fn is_safe_repository(&mut self, folder: &Path) -> bool {
        let is_known =
            |git: &Path| self.judges_of(git).all(|judge| judge.git_folders.contains_key(git.as_os_str()));
        let is_new = |git: &Path| self.disk.birth(git).is_some_and(|born| born >= self.seen.learned.since);
        let git = folder.join(".git");
        let is_safe = self.disk.is_writable(folder)
            && !self.is_own(folder)
            && self.disk.metadata(folder).is_none_or(|found| found.kind == rumpus_tree::Kind::Folder)
            && (!self.is_git_folder(folder) || is_known(folder) || is_new(folder))
            && (!self.exists(&git) || folder.starts_with(&self.root) || is_known(&git) || is_new(&git));
        if is_safe {
            self.repository_at(folder);
        }
        is_safe
    }

    /// A value of the user's that a box has overwritten comes back in the same place.
    fn cut(&mut self, file: &Path, entry: &Entry, text: &[u8], settings: &[Setting], cuts: &[&Setting]) {
        let original = self.original(file);
        let before = original.bytes().unwrap_or_default();
        let present: BTreeSet<_> = settings.iter().map(Setting::fact).collect();
        let mut lost = config::parse(before).unwrap_or_default();
        lost.retain(|setting| !present.contains(&setting.fact()));

        let (mut findings, mut edits) = (Vec::new(), Vec::new());
        for cut in cuts {
            let back: Vec<_> = lost.extract_if(.., |setting| setting.key == cut.key).collect();
            let lines = back.iter().flat_map(|setting| config::joined(&before[setting.span.clone()], b""));
            edits.push((*cut, lines.collect()));
            if cuts.len() <= MOST_FINDINGS {
                let form = Form::Setting {
                    text: cut.alone(text),
                    instead: back.iter().map(Setting::fact).collect(),
                };
                findings.push(Finding::new(
                    &self.root,
                    file,
                    cut.fact(),
                    excerpt([cut.describe().as_bytes()]),
                    form,
                ));
            }
        }
        let new = entry.holding(config::replace(text, edits));
        self.learn_original(file, &new);
        if findings.is_empty() {
            let what = format!("{} settings, such as {}", cuts.len(), excerpt([&cuts[0].key[..]]));
            self.take_whole(file, entry, &new, what, cuts.iter().map(|cut| cut.fact()).collect());
        } else {
            self.take(file, entry, &new, findings);
        }
    }
}
