//! How a box's file system is put together. Every path is absolute, and init follows no symbolic
//! link in any of them, on the host or in the box.

use alloc::ffi::CString;
use alloc::string::String;
use serde::{Deserialize, Serialize};

/// One step in building a root, which starts empty. Missing parent folders are made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// Shows a file or folder of the host, with whatever is mounted below it.
    Bind {
        source: CString,
        target: CString,
        read_only: bool,
    },
    /// Shows a device of the host, such that its mode and owner cannot be changed.
    Device {
        path: CString,
    },
    Mount {
        kind: FileSystem,
        target: CString,
    },
    Link {
        path: CString,
        target: CString,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileSystem {
    Proc,
    Sys,
    Terminals,
    /// In memory, writable by all, like `/tmp`.
    Scratch,
    /// In memory, for the box's user alone.
    Private,
}

/// Something laid over a path that exists in the box. The work cannot remove, rename or look
/// under it, and init lays it again when the host replaces what is below.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cover {
    pub path: CString,
    pub content: Content,
    /// Whether the box may start although `path` is not there.
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// A read-only file with this text; over a folder, an empty read-only folder.
    Text(String),
    /// A read-only copy of the file, with this text at its end.
    Appended(String),
    /// What is there, read-only.
    ReadOnly,
    /// What is there, as writable as before.
    Pinned,
}
