//! What a box is to hold: plain data, which `--dry-run` shows and a runtime applies.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rumpus_config::Limits;
use rumpus_error::{Context, Result};
use rumpus_wire::Content;

/// Where the box finds the [`File`]s that rumpus writes for it.
pub const OWN_FOLDER: &str = "/run/rumpus";

#[derive(Clone, Debug)]
pub struct Plan {
    pub user: User,
    /// Of two at the same target, the later is on top.
    pub mounts: Vec<Mount>,
    /// Symbolic links, each a path and its target.
    pub links: Vec<(PathBuf, PathBuf)>,
    pub files: Vec<File>,
    pub covers: Vec<Cover>,
    pub limits: Limits,
    /// A folder of the host for the runtime's own use. It need not exist.
    pub cache: PathBuf,
    /// Whether the work may make mount namespaces, from which covered files can be renamed and removed.
    pub nested_sandboxes: bool,
}

/// Who the work is. What it writes belongs to the host's user, whatever these numbers are.
#[derive(Clone, Debug)]
pub struct User {
    pub name: String,
    pub group: String,
    pub uid: u32,
    pub gid: u32,
    pub home: PathBuf,
    pub shell: PathBuf,
}

/// Neither path holds a symbolic link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub read_only: bool,
}

impl Mount {
    /// Shows a path of the host at the same path in the box.
    pub fn same(path: impl Into<PathBuf>, read_only: bool) -> Self {
        let source = path.into();
        Self { target: source.clone(), source, read_only }
    }
}

/// A read-only file below [`OWN_FOLDER`].
#[derive(Clone, Debug)]
pub struct File {
    pub name: String,
    pub text: String,
    pub executable: bool,
}

impl File {
    pub fn text(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), executable: false }
    }

    pub fn path(&self) -> String {
        format!("{OWN_FOLDER}/{}", self.name)
    }
}

/// Something laid over a path in the box, which the work cannot remove, rename or look under.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cover {
    pub path: PathBuf,
    pub content: Content,
    /// Whether the box may start although `path` is not there.
    pub optional: bool,
}

impl Cover {
    pub fn required(path: impl Into<PathBuf>, content: Content) -> Self {
        Self { path: path.into(), content, optional: false }
    }

    pub fn if_present(path: impl Into<PathBuf>, content: Content) -> Self {
        Self { path: path.into(), content, optional: true }
    }

    /// An empty file or folder in place of whatever may be there.
    pub fn blank(path: impl Into<PathBuf>) -> Self {
        Self::if_present(path, Content::Text(String::new()))
    }

    pub(crate) fn request(covers: &[Self]) -> Result<rumpus_wire::Request> {
        let convert = |cover: &Self| {
            Ok(rumpus_wire::Cover {
                path: c_string(&cover.path)?,
                content: cover.content.clone(),
                optional: cover.optional,
            })
        };
        covers.iter().map(convert).collect::<Result<_>>().map(rumpus_wire::Request::Cover)
    }
}

pub fn c_string(text: impl AsRef<OsStr>) -> Result<CString> {
    let text = text.as_ref();
    CString::new(text.as_bytes()).map_err(|_| "it holds a zero byte").at("pass", text)
}
