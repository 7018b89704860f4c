//! What the guard has taken out, kept outside the box until the user puts it back or forgets it.
//!
//! A finding is on the disk before its file is changed. Putting one back overwrites nothing newer.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rumpus_error::{Context, Error, Result};
use rumpus_tree::{Folder, at};
use serde::{Deserialize, Serialize};

use crate::config;
use crate::disk::{self, Disk, Entry};
use crate::fact::Fact;
use crate::record::{Event, Records};

const FOLDER: &str = "kept-1";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Its id in full.
    pub name: String,
    pub(crate) path: OsString,
    /// The project of the run that took it out.
    pub(crate) root: OsString,
    /// The setting, the lines, or a few words.
    pub what: String,
    /// Seconds since 1970.
    pub time: u64,
    pub restored: bool,
    /// What the guard must allow once it is back.
    pub(crate) facts: Vec<Fact>,
    pub(crate) form: Form,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Form {
    /// A file that holds the one setting, and the user's earlier values, which took its place.
    Setting { text: Vec<u8>, instead: Vec<Fact> },
    /// All that was there, and what the guard left in its place.
    Whole { entry: Entry, left: Entry },
    /// What could not be copied lies beside its old place, under this name.
    Aside { name: OsString, left: Entry },
}

impl Finding {
    pub(crate) fn new(root: &Path, path: &Path, fact: Fact, what: String, form: Form) -> Self {
        Self {
            name: fact.name_at(path),
            path: path.into(),
            root: root.into(),
            what,
            time: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            restored: false,
            facts: vec![fact],
            form,
        }
    }

    /// What the user calls it.
    pub fn id(&self) -> &str {
        &self.name[..8]
    }

    pub fn is_called(&self, id: &str) -> bool {
        id == self.id() || id == self.name
    }

    /// The file that it was taken out of, or that it was.
    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// The bytes that were taken out, or a link's target.
    pub fn content(&self) -> Result<&[u8]> {
        match &self.form {
            Form::Setting { text, .. } => Ok(text),
            Form::Whole { entry: Entry::Link(target), .. } => Ok(target.as_encoded_bytes()),
            Form::Whole { entry, .. } => Ok(entry.bytes().unwrap_or_default()),
            Form::Aside { name, .. } => {
                Err(Error::new(format_args!("it is kept as {}", self.path().with_file_name(name).display())))
            }
        }
    }
}

pub struct Kept {
    state: PathBuf,
}

impl Kept {
    /// `state` is the guard's own folder.
    pub fn new(state: &Path) -> Self {
        Self { state: state.to_owned() }
    }

    pub(crate) fn get(&self, name: &str) -> Option<Finding> {
        postcard::from_bytes(&std::fs::read(self.state.join(FOLDER).join(name)).ok()?).ok()
    }

    pub(crate) fn keep(&self, finding: &Finding) -> Result<()> {
        let folder = Folder::create(&self.state.join(FOLDER))?;
        let (path, temporary) = (folder.path().join(&finding.name), at::temporary_name());
        let bytes = postcard::to_allocvec(finding).at("write", &path)?;
        disk::stage(&folder, temporary.as_ref(), &Entry::File { bytes, mode: 0o600 })
            .and_then(|()| Ok(rustix::fs::renameat(&folder, &temporary, &folder, &finding.name)?))
            .and_then(|()| Ok(rustix::fs::fsync(&folder)?))
            .at("write", &path)
            .inspect_err(|_| _ = folder.remove_all(&temporary))
    }

    /// The findings of the project at `root` and those in these other folders, oldest first.
    pub fn list(&self, root: &Path, folders: &[PathBuf]) -> Result<Vec<Finding>> {
        let folder = Folder::create(&self.state.join(FOLDER))?;
        let names = at::list(&folder).at("read", folder.path())?;
        let belongs = |finding: &Finding| {
            let path = finding.path();
            finding.root == root
                || path.starts_with(root)
                || folders.iter().any(|place| path.starts_with(place))
        };
        let whole = names.iter().filter_map(|(name, _)| name.to_str().filter(|name| !name.starts_with('.')));
        let mut findings: Vec<_> = whole.filter_map(|name| self.get(name)).filter(belongs).collect();
        findings.sort_by(|a, b| (a.time, &a.path, &a.what).cmp(&(b.time, &b.path, &b.what)));
        Ok(findings)
    }

    pub fn forget(&self, finding: &Finding) -> Result<()> {
        Folder::open(&self.state.join(FOLDER))?.remove_all(&finding.name)
    }

    /// Puts it back. From here on it is the user's own, for the boxes that are live too.
    pub fn restore(&self, finding: &Finding) -> Result<()> {
        let (path, records) = (finding.path(), Records::open(&self.state)?);
        let _lock = records.lock()?;
        let disk = Disk::new(Vec::new())?;
        let now = disk.entry(path);
        let changed = || {
            Error::new(format_args!("cannot put back {}: {} has changed since", finding.id(), path.display()))
                .hint(format_args!("`rumpus guard show {}` prints what was taken out", finding.id()))
        };
        let new = match &finding.form {
            Form::Setting { text, instead } => with_setting(&now, text, instead).ok_or_else(changed)?,
            Form::Whole { entry, left } if now == *left || now == *entry => entry.clone(),
            Form::Aside { left, .. } if now == *left => Entry::Absent,
            _ => return Err(changed()),
        };
        for record in records.all()?.0 {
            finding.facts.iter().try_for_each(|fact| record.append(&Event::Allowed(path.into(), *fact)))?;
        }
        if new != now && !disk.replace(path, &now, &new)? {
            return Err(changed());
        }
        if let Form::Aside { name, .. } = &finding.form {
            disk.rename(&path.with_file_name(name), path.file_name().unwrap_or_default())?;
        }
        self.keep(&Finding { restored: true, ..finding.clone() })
    }
}

fn with_setting(file: &Entry, setting: &[u8], instead: &[Fact]) -> Option<Entry> {
    let text = if *file == Entry::Absent { &[] } else { file.bytes()? };
    let (present, wanted) = (config::parse(text)?, config::parse(setting)?.pop()?.fact());
    if present.iter().any(|other| other.fact() == wanted) {
        return Some(file.clone());
    }
    let cuts =
        present.iter().filter(|other| instead.contains(&other.fact())).map(|other| (other, Vec::new()));
    Some(file.holding(config::joined(&config::replace(text, cuts), setting)))
}
