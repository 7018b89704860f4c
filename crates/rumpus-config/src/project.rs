//! Which folder is the project, and what its files are called. Finding it runs nothing and opens no file.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rumpus_error::{Context, Error, Result};

use crate::{Dirs, values};

/// The project's own settings file, in its root.
pub const PROJECT_FILE: &str = ".rumpus.toml";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// Canonical.
    pub root: PathBuf,
    /// Where the command starts: canonical, and inside `root`.
    pub cwd: PathBuf,
    /// A folder name: `SLUG-HASH` of the root, or `@NAME` for `--project NAME`.
    pub id: String,
    /// For people: `NAME`, or else the root folder's name.
    pub name: String,
}

impl Project {
    pub fn find(dirs: &Dirs, cwd: &Path, workdir: Option<&Path>, name: Option<&str>) -> Result<Self> {
        let cwd = folder(cwd)?;
        let root = match workdir {
            Some(workdir) => {
                let workdir =
                    workdir.strip_prefix("~").map_or_else(|_| cwd.join(workdir), |p| dirs.home.join(p));
                folder(&workdir).map_err(|error| error.origin("--workdir"))?
            }
            None => work_tree(&cwd, &dirs.home).unwrap_or(&cwd).to_owned(),
        };
        let (id, name) = match name {
            Some(name) => {
                let name = values::label(name).map_err(|error| error.origin("--project"))?;
                (format!("@{name}"), name)
            }
            None => (id_of(&root), root.file_name().unwrap_or(root.as_os_str()).to_string_lossy().into()),
        };
        Ok(Self { cwd: if cwd.starts_with(&root) { cwd } else { root.clone() }, root, id, name })
    }

    pub fn state_dir(&self, dirs: &Dirs) -> PathBuf {
        dirs.state.join("projects").join(&self.id)
    }

    /// The user's settings for this project, which no box can reach.
    pub fn private_file(&self, dirs: &Dirs) -> PathBuf {
        dirs.config.join("projects").join(format!("{}.toml", self.id))
    }

    /// Whether the root is no project: the home or anything above it, or a folder of documents or credentials.
    pub fn is_broad(&self, dirs: &Dirs) -> bool {
        const PRIVATE: [&str; 9] =
            ["Documents", ".aws", ".config", ".docker", ".gnupg", ".kube", ".local", ".local/share", ".ssh"];
        dirs.home.starts_with(&self.root) || PRIVATE.iter().any(|name| self.root == dirs.home.join(name))
    }

    /// For what concerns the root's own files, and so does not follow `--project`.
    pub fn root_state_dir(&self, dirs: &Dirs) -> PathBuf {
        dirs.state.join("roots").join(id_of(&self.root))
    }

    /// Whether a box has had this real folder as its project. The home and what holds it do not count,
    /// or one run there would cast doubt on every link of the user's.
    pub fn has_been_root(dirs: &Dirs, folder: &Path) -> bool {
        let id = id_of(folder);
        !dirs.home.starts_with(folder)
            && ["projects", "roots"].iter().any(|kind| dirs.state.join(kind).join(&id).exists())
    }

    /// Trust and holds concern the root's file, so they follow the root and not `--project`.
    pub(crate) fn trust_dir(&self, dirs: &Dirs) -> PathBuf {
        dirs.state.join("trust").join(id_of(&self.root))
    }
}

fn folder(path: &Path) -> Result<PathBuf> {
    let real = path.canonicalize().at("open", path)?;
    if real.is_dir() { Ok(real) } else { Err(Error::new(format_args!("{} is not a folder", path.display()))) }
}

fn work_tree<'a>(cwd: &'a Path, home: &Path) -> Option<&'a Path> {
    // Anyone can put a `.git` in a folder like /tmp, and so make all of it the project.
    let shared = |dir: &Path| dir.metadata().map_or(true, |found| found.permissions().mode() & 0o002 != 0);
    cwd.ancestors()
        .take_while(|dir| *dir == cwd || !(home.starts_with(dir) || shared(dir)))
        .find(|dir| dir.join(".git").symlink_metadata().is_ok())
}

fn id_of(root: &Path) -> String {
    let name = root.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let slug = if words.is_empty() { "project".to_owned() } else { words.join("-") };
    format!("{slug:.20}-{:.16}", blake3::hash(root.as_os_str().as_bytes()).to_hex().as_str())
}
