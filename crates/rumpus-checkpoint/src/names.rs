//! File names as text. A name that is not plain is quoted as git quotes it, so no two names read the same.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::Serializer;

pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(crate) fn as_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// The name itself if it is printable ASCII, else in double quotes with C's escapes.
pub(crate) fn quoted(name: &[u8]) -> String {
    let escape = |byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", *byte as char),
        b' '..=b'~' => (*byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let text: String = name.iter().map(escape).collect();
    if text.len() == name.len() { text } else { format!("\"{text}\"") }
}

/// The name itself if it is UTF-8, else quoted.
pub(crate) fn text(name: &[u8]) -> String {
    str::from_utf8(name).map_or_else(|_| quoted(name), str::to_owned)
}

pub(crate) fn path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&text(as_bytes(path)))
}

pub(crate) fn paths<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| text(as_bytes(path))))
}

pub(crate) fn optional_path<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    match path {
        Some(path) => serializer.serialize_some(&text(as_bytes(path))),
        None => serializer.serialize_none(),
    }
}
