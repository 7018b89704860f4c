//! Copies the user's own instructions, settings and skills from the host, one way, with no token.
//!
//! A file is copied only when the host's has changed since the last copy. What it replaces in a home is kept
//! beside it, and nothing that the user put into the skills folder, or changed there, is replaced.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rumpus_config::Policy;
use rumpus_error::{Error, Result};
use rumpus_toolset::{Agent, skills_paths};
use rumpus_tree::Folder;
use serde::{Deserialize, Serialize};

use crate::prepare::LARGEST;
use crate::source::{Found, Sources, Walk, joined};
use crate::vet::vet;
use crate::{Home, record};

/// In the project's state folder for a home, and in the shared one for skills.
pub(crate) const RECORD: &str = "brought.json";

/// Costly to look through at every start, and no part of any instructions.
const SKIPPED: &[&str] = &[".git", ".system", ".venv", "node_modules", "__pycache__", ".DS_Store"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The instructions file, commands, sub-agents and skills.
    Instructions,
    /// Those, and the agent's settings.
    Settings,
}

/// What one call did.
#[derive(Debug, Default)]
pub struct Brought {
    /// The host's paths.
    pub copied: Vec<PathBuf>,
    /// Files and values, each with the reason. Each is named once per project.
    pub left_out: Vec<Error>,
}

/// By the path of the copy, or by the words of an omission that has been named.
type Record = BTreeMap<String, Entry>;

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
struct Entry {
    /// The host's file when it was last looked at: inode, size, and seconds and nanoseconds of its last change.
    source: (u64, u64, i64, i64),
    /// The digest of what was last written.
    digest: Option<String>,
}

/// Whether the user has anything for [`Scope::Instructions`] to bring.
pub fn has_own_instructions(agent: &Agent, host_home: &Path) -> bool {
    let shown = |entry: fs::DirEntry| !SKIPPED.iter().any(|name| entry.file_name() == *name);
    agent.own.instructions.iter().chain(&agent.skills).map(|name| host_home.join(name)).any(|path| {
        match fs::read_dir(&path) {
            Ok(entries) => entries.flatten().any(shown),
            Err(_) => path.metadata().is_ok_and(|metadata| metadata.len() > 0),
        }
    })
}

impl Home {
    /// `policy` gives the skills folder, and the mounts that a box can write.
    pub fn bring(&self, agent: &Agent, scope: Scope, policy: &Policy) -> Result<Brought> {
        let sources = Sources::new(&self.dirs, &self.project, &policy.mounts);
        let mut brought = Brought::default();
        let own = &agent.own;
        let settings = own.settings.iter().chain(&own.extras).filter(|_| scope == Scope::Settings);
        with_record(&self.project.state_dir(&self.dirs), |record| {
            for name in own.instructions.iter().chain(settings) {
                let start = self.dirs.home.join(name);
                let host_only = own.settings.contains(name).then_some(own.host_only.as_slice());
                for file in brought.files(sources.walk(&start, SKIPPED)) {
                    let target = joined(Path::new(name), &file.relative);
                    let entry = record.entry(target.to_string_lossy().into()).or_default();
                    let shown = joined(&start, &file.relative);
                    brought.copy(&file, &shown, host_only, entry, |bytes, last| {
                        replace(&self.folder, &target, bytes, &file, last).map(|()| true)
                    });
                }
            }
            self.bring_skills(agent, &sources, &policy.skills_dir, &mut brought)?;
            // A dangling link is met again at every start.
            brought.left_out.retain(|error| record.insert(error.message.clone(), Entry::default()).is_none());
            Ok(())
        })?;
        Ok(brought)
    }

    fn bring_skills(
        &self,
        agent: &Agent,
        sources: &Sources,
        shared: &Path,
        brought: &mut Brought,
    ) -> Result<()> {
        for start in agent.skills.iter().map(|path| self.dirs.home.join(path)) {
            let files = brought.files(sources.walk(&start, SKIPPED));
            if files.is_empty() || self.is_the_users_own(shared) {
                continue;
            }
            let folder = Folder::create(shared)?;
            with_record(&self.dirs.state, |record| {
                for file in &files {
                    // A skill belongs to the folder that it first came from, or else to the user.
                    let Some(skill) = file.relative.iter().next() else { continue };
                    let key =
                        |path: &Path| format!("{} from {}", shared.join(path).display(), start.display());
                    if !record.contains_key(&key(skill.as_ref())) {
                        if folder.metadata(skill)?.is_some() {
                            continue;
                        }
                        record.entry(key(skill.as_ref())).or_default();
                    }
                    let entry = record.entry(key(&file.relative)).or_default();
                    brought.copy(file, &start.join(&file.relative), None, entry, |bytes, last| {
                        let present = folder.read(&file.relative, LARGEST)?;
                        if present.is_some_and(|present| Some(digest(&present).as_str()) != last) {
                            return Ok(false);
                        }
                        folder.write(&file.relative, bytes, mode(file)).map(|()| true)
                    });
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Whether the shared folder is one that an agent on the host reads.
    fn is_the_users_own(&self, shared: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let shared = real(shared);
        skills_paths().iter().any(|path| shared.starts_with(real(&self.dirs.home.join(path))))
    }
}

fn with_record(state: &Path, change: impl FnOnce(&mut Record) -> Result<()>) -> Result<()> {
    let folder = Folder::create(state)?;
    let _lock = record::lock(&folder)?;
    let before: Record = record::read(&folder, RECORD)?;
    let mut after = before.clone();
    let changed = change(&mut after);
    if after != before {
        record::write(&folder, RECORD, &after)?;
    }
    changed
}

impl Brought {
    fn files(&mut self, walk: Walk) -> Vec<Found> {
        self.left_out.extend(walk.left_out);
        walk.files
    }

    /// If the file has changed, hands `write` what may be copied and the digest of the last copy.
    fn copy(
        &mut self,
        file: &Found,
        shown: &Path,
        host_only: Option<&[String]>,
        entry: &mut Entry,
        write: impl FnOnce(&[u8], Option<&str>) -> Result<bool>,
    ) {
        let metadata = &file.metadata;
        let source = (metadata.ino(), metadata.size(), metadata.ctime(), metadata.ctime_nsec());
        if entry.source == source {
            return;
        }
        match vet(file, shown, host_only, &mut self.left_out) {
            Err(refusal) => self.left_out.push(refusal),
            Ok(bytes) if entry.digest == Some(digest(&bytes)) => {}
            Ok(bytes) => match write(&bytes, entry.digest.as_deref()) {
                Ok(false) => {}
                Ok(true) => {
                    entry.digest = Some(digest(&bytes));
                    self.copied.push(shown.to_owned());
                }
                Err(error) => return self.left_out.push(error),
            },
        }
        entry.source = source;
    }
}

/// Writes into the home, first saving as `NAME.replaced` a file that is not our last copy.
fn replace(home: &Folder, target: &Path, bytes: &[u8], file: &Found, last: Option<&str>) -> Result<()> {
    if let Some(present) = home.read(target, LARGEST)?
        && present != bytes
        && Some(digest(&present).as_str()) != last
    {
        home.write(target.with_added_extension("replaced"), &present, 0o600)?;
    }
    home.write(target, bytes, mode(file))
}

/// The owner may write a copy even of a read-only file, such as one from the Nix store.
fn mode(file: &Found) -> u32 {
    file.metadata.mode() & 0o755 | 0o600
}

fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}
