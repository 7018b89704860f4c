//! One look over the host: what has been found so far, and how that becomes the answer.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rumpus_error::Result;

use crate::cache::Basis;
use crate::disk::Disk;
use crate::places::{Places, is_system, within, within_any};
use crate::route::Route;
use crate::{Host, Programs};

pub(crate) struct Survey<'a> {
    pub(crate) host: &'a Host<'a>,
    pub(crate) rumpus: PathBuf,
    pub(crate) places: Places,
    pub(crate) disk: Disk,
    variables: BTreeMap<String, Option<OsString>>,

    /// Shown folders that a manager fills.
    pub(crate) managed: Vec<PathBuf>,
    /// Managers' roots whose links are believed.
    pub(crate) settled: Vec<PathBuf>,
    pub(crate) on_path: HashSet<PathBuf>,
    pub(crate) last_on_path: Vec<PathBuf>,
    pub(crate) programs: HashSet<PathBuf>,
    /// Folders whose installation has been looked for.
    pub(crate) examined: HashSet<PathBuf>,
    /// Swept folders, and the folders in each that stay in sight.
    pub(crate) swept: HashMap<PathBuf, Vec<PathBuf>>,
    pub(crate) masks: BTreeSet<PathBuf>,
    /// Folders to mask unless a program lies in them.
    pub(crate) doubtful: BTreeSet<PathBuf>,

    links: BTreeMap<PathBuf, PathBuf>,
    answer: Programs,
}

fn tidy(path: &Path) -> PathBuf {
    path.components().collect()
}

/// Those of `paths` that lie below no other, sorted.
fn outermost(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = paths.into_iter().collect();
    paths.sort();
    paths.dedup_by(|path, earlier| within(path, earlier));
    paths
}

impl<'a> Survey<'a> {
    pub(crate) fn new(host: &'a Host<'a>, rumpus: PathBuf) -> Result<Self> {
        let home = tidy(host.home);
        let mut survey = Self {
            host,
            rumpus,
            places: Places {
                data: home.join(".local/share"),
                config: home.join(".config"),
                home,
                untrusted: host.untrusted.iter().map(AsRef::as_ref).chain([host.project]).map(tidy).collect(),
                forbidden: Vec::new(),
                foreign: ["/proc", "/sys", "/dev"].map(PathBuf::from).into(),
            },
            disk: Disk::new()?,
            variables: BTreeMap::new(),
            managed: Vec::new(),
            settled: Vec::new(),
            on_path: HashSet::new(),
            last_on_path: Vec::new(),
            programs: HashSet::new(),
            examined: HashSet::new(),
            swept: HashMap::new(),
            masks: BTreeSet::new(),
            doubtful: BTreeSet::new(),
            links: BTreeMap::new(),
            answer: Programs::default(),
        };
        survey.orient();
        Ok(survey)
    }

    fn orient(&mut self) {
        // Another build may decide otherwise.
        self.disk.watch(&self.rumpus);
        if let Some(data) = self.folder_variable("XDG_DATA_HOME") {
            self.places.data = data;
        }
        if let Some(config) = self.folder_variable("XDG_CONFIG_HOME") {
            self.places.config = config;
        }
        if self.variable("WSL_DISTRO_NAME").is_some() || self.disk.look(Path::new("/run/WSL")).is_some() {
            self.places.foreign.extend(["/mnt", "/init", "/run/WSL"].map(PathBuf::from));
        }
        for folder in self.host.forbidden {
            // It may not exist yet, and is forbidden under its real name too.
            let real = folder.ancestors().find_map(|existing| {
                Some(existing.canonicalize().ok()?.join(folder.strip_prefix(existing).ok()?))
            });
            self.resolve(Path::new("/"), folder);
            self.places.forbidden.extend(real.iter().chain([folder]).map(|folder| tidy(folder)));
        }
    }

    pub(crate) fn variable(&mut self, name: &str) -> Option<OsString> {
        let value = self.variables.entry(name.to_owned()).or_insert_with(|| (self.host.variable)(name));
        value.clone().filter(|value| !value.is_empty())
    }

    pub(crate) fn folder_variable(&mut self, name: &str) -> Option<PathBuf> {
        self.variable(name).map(|value| tidy(value.as_ref())).filter(|path| path.is_absolute())
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.answer.environment.insert(name.to_owned(), value.into());
    }

    /// Gives the box a file, and a variable that points to it.
    pub(crate) fn pass_file(&mut self, variable: &str, name: &str, text: String) {
        self.set(variable, format!("/run/rumpus/{name}"));
        self.answer.files.push((name.to_owned(), text));
    }

    pub(crate) fn is_managed(&self, path: &Path) -> bool {
        is_system(path) || within_any(path, &self.managed)
    }

    pub(crate) fn is_shown(&self, path: &Path) -> bool {
        is_system(path) || within_any(path, &self.answer.mounts)
    }

    pub(crate) fn mount(&mut self, path: &Path) {
        if !self.is_shown(path) {
            self.answer.mounts.push(path.to_owned());
        }
    }

    /// Makes the links of a route exist in the box.
    pub(crate) fn keep_links(&mut self, route: Route) {
        self.links.extend(route.links.into_iter().filter(|(link, _)| !is_system(link)));
    }

    /// The answer, and what it rests on, unless that is still changing.
    pub(crate) fn finish(self) -> (Programs, Option<Basis>) {
        let mounts = outermost(self.answer.mounts);
        let untrusted = &self.places.untrusted;
        let needed = || self.programs.iter().chain(&self.on_path).chain(&self.managed);
        let unneeded = self.doubtful.into_iter().filter(|folder| !needed().any(|path| within(path, folder)));
        let masks = self.masks.into_iter().chain(unneeded).filter(|mask| {
            (is_system(mask) || within_any(mask, &mounts))
                && !untrusted.iter().any(|project| within(mask, project) || within(project, mask))
        });
        let masks = outermost(masks);
        let links = self.links.into_iter().filter(|(link, _)| !within_any(link, &mounts)).collect();
        let facts = self.disk.facts(|path| is_system(path) || within_any(path, &self.managed));
        let basis = facts.map(|facts| Basis { variables: self.variables.into_iter().collect(), facts });
        (Programs { mounts, links, masks, ..self.answer }, basis)
    }
}
