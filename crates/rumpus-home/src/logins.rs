//! Keeps each agent's credential in step between homes, through a store that no box can reach.
//!
//! Every sync looks at all the homes that the store knows, so a refresh is found even if its run was killed.
//! It writes only its own home, and never over a file that the agent may be writing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rumpus_config::Dirs;
use rumpus_error::Result;
use rumpus_toolset::{Agent, Login};
use rumpus_tree::{Folder, Metadata};
use serde_json::Value;

use crate::document::{Document, Fault};
use crate::store::{Store, digest};
use crate::{Home, credential, record};

const LARGEST: u64 = 1 << 20;

/// How long an unfinished file must have lain before its writer counts as dead.
const ABANDONED: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Logins {
    pub(crate) store: PathBuf,
    pub(crate) home: PathBuf,
    /// By the name of the agent's file in the store.
    pub(crate) logins: BTreeMap<String, Login>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Missing {
    Restore,
    /// The agent may be between removing its file and writing it: put in only what it has never had.
    Wait,
}

impl Logins {
    /// Touches no file.
    pub fn new(dirs: &Dirs, home: &Home, agents: &[Agent]) -> Self {
        Self { store: store_path(dirs), home: home.path().to_owned(), logins: by_file(agents) }
    }

    /// Call it before a run and after it. One agent's failure does not stop the others' sync.
    pub fn sync(&self) -> Result<()> {
        self.sync_with(Missing::Restore)
    }

    /// Signs every project out of these agents.
    pub fn forget(dirs: &Dirs, agents: &[Agent]) -> Result<()> {
        update(&store_path(dirs), &by_file(agents), |login, store| {
            for home in store.homes.keys() {
                let Ok(home) = Folder::open(Path::new(home)) else { continue };
                let Some(mut file) = LoginFile::read(&home, login) else { continue };
                let names = Vec::from_iter(credential::read(login, &file.document.fields).into_keys());
                names.iter().for_each(|name| credential::write(login, &mut file.document.fields, name, None));
                if file.document.fields.is_empty() && !login.file.ends_with(".env") {
                    home.remove_all(&login.file)?;
                } else if !names.is_empty() {
                    home.write(&login.file, file.document.into_text().as_bytes(), 0o600)?;
                }
            }
            store.credentials.clear();
            store.homes.values_mut().for_each(BTreeMap::clear);
            Ok(())
        })
    }

    /// Saves whatever is new in any home, before one is removed.
    pub(crate) fn collect(dirs: &Dirs) -> Result<()> {
        update(&store_path(dirs), &by_file(&Agent::all(&BTreeMap::new())?), |login, store| {
            collect(login, store);
            Ok(())
        })
    }

    pub(crate) fn sync_with(&self, missing: Missing) -> Result<()> {
        update(&self.store, &self.logins, |login, store| {
            let key = self.home.to_string_lossy();
            store.homes.entry(key.to_string()).or_default();
            let own = collect(login, store).into_iter().find(|(path, _)| *path == key);
            own.map_or(Ok(()), |(path, file)| deliver(login, store, &path, file, missing))
        })
    }
}

fn store_path(dirs: &Dirs) -> PathBuf {
    dirs.state.join("logins")
}

fn by_file(agents: &[Agent]) -> BTreeMap<String, Login> {
    agents.iter().filter_map(|agent| Some((format!("{}.json", agent.name), agent.login.clone()?))).collect()
}

/// Runs `change` on each agent's store under the lock, and saves those that it changed.
fn update(
    path: &Path,
    logins: &BTreeMap<String, Login>,
    change: impl Fn(&Login, &mut Store) -> Result<()>,
) -> Result<()> {
    if logins.is_empty() {
        return Ok(());
    }
    let folder = Folder::create(path)?;
    let _lock = record::lock(&folder)?;
    let update = |(name, login): (&String, &Login)| {
        let before: Store = record::read(&folder, name)?;
        let mut store = before.clone();
        let changed = change(login, &mut store);
        if store != before {
            record::write(&folder, name, &store)?;
        }
        changed
    };
    logins.iter().map(update).collect::<Vec<_>>().into_iter().collect()
}

struct LoginFile {
    document: Document,
    /// `None` if the file is absent.
    metadata: Option<Metadata>,
}

impl LoginFile {
    /// `None` if the file must be left alone.
    fn read(home: &Folder, login: &Login) -> Option<Self> {
        let Some(metadata) = home.metadata(&login.file).ok()? else {
            return Some(Self { document: Document::empty(&login.file), metadata: None });
        };
        let bytes = home.read(&login.file, LARGEST).ok()??;
        let abandoned = now().saturating_sub(metadata.modified) > ABANDONED.as_nanos() as i64;
        let document = match Document::parse(&login.file, &bytes) {
            _ if bytes.is_empty() && !abandoned => return None,
            Ok(document) => document,
            Err(Fault::Unfinished) if abandoned => Document::empty(&login.file),
            Err(_) => return None,
        };
        let file = Self { document, metadata: Some(metadata) };
        file.is_current(home, login).then_some(file)
    }

    fn is_current(&self, home: &Folder, login: &Login) -> bool {
        home.metadata(&login.file).is_ok_and(|metadata| metadata == self.metadata)
    }
}

/// Offers the store what has changed in each home, oldest first, and drops the homes that are gone.
fn collect(login: &Login, store: &mut Store) -> Vec<(String, LoginFile)> {
    let mut files = Vec::new();
    store.homes.retain(|path, _| match Folder::open(Path::new(path)) {
        Ok(home) => {
            files.extend(LoginFile::read(&home, login).map(|file| (path.clone(), file)));
            true
        }
        Err(_) => Path::new(path).exists(),
    });
    let written = |file: &LoginFile| file.metadata.map_or(0, |metadata| metadata.modified);
    files.sort_by_key(|(_, file)| written(file));
    for (path, file) in &files {
        for (name, value) in credential::read(login, &file.document.fields) {
            if let Some(value) = value.filter(|value| see(store, path, &name, value)) {
                store.offer(login, &name, &value, written(file), now());
            }
        }
    }
    files
}

/// Notes that a home has this credential, and says whether that is news.
fn see(store: &mut Store, home: &str, name: &str, value: &Value) -> bool {
    let digest = digest(value);
    store.homes.entry(home.to_owned()).or_default().insert(name.to_owned(), digest.clone()) != Some(digest)
}

/// Puts the shared credentials that a home lacks into its file.
fn deliver(
    login: &Login,
    store: &mut Store,
    path: &str,
    mut file: LoginFile,
    missing: Missing,
) -> Result<()> {
    let present = credential::read(login, &file.document.fields);
    let had =
        |name: &str, value| store.homes.get(path).and_then(|seen| seen.get(name)) == Some(&digest(value));
    let mut due = Vec::new();
    for (name, shared) in &store.credentials {
        let wanted = match present.get(name) {
            Some(own) => own.as_ref().is_some_and(|own| *own != shared.value),
            None => missing == Missing::Restore || !had(name, &shared.value),
        };
        if wanted {
            credential::write(login, &mut file.document.fields, name, Some(&shared.value));
            due.push((name.clone(), shared.value.clone()));
        }
    }
    if due.is_empty() {
        return Ok(());
    }
    let home = Folder::open(Path::new(path))?;
    if file.is_current(&home, login) {
        home.write(&login.file, file.document.into_text().as_bytes(), 0o600)?;
        due.iter().for_each(|(name, value)| _ = see(store, path, name, value));
    }
    Ok(())
}

fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_nanos() as i64)
}
