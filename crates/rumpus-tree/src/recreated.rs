//! Which folders a build or an install recreates.
//!
//! Never the project itself, anything in `.git`, or a folder that holds a tracked file.

use std::path::Path;

use crate::Ignores;

/// The file by which a tool marks its folder as a cache.
pub const CACHE_TAG: &str = "CACHEDIR.TAG";
const SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";
const NAMES: [&str; 3] = ["node_modules", "target", ".venv"];

/// Whether `folder` is an ignored `node_modules`, `target` or `.venv`, or holds a valid [`CACHE_TAG`].
/// `tagged` says that it has an entry of that name. Other folders cost no system call.
pub fn is_recreated(ignores: &Ignores<'_>, folder: &Path, tagged: bool) -> bool {
    let Some(name) = folder.file_name() else { return false };
    let named = NAMES.iter().any(|known| name == *known);
    if !(named || tagged) || folder.iter().any(|part| part == ".git") {
        return false;
    }
    let signed = || {
        let tag = ignores.root.read(folder.join(CACHE_TAG), 1 << 16);
        tag.is_ok_and(|tag| tag.is_some_and(|tag| tag.starts_with(SIGNATURE)))
    };
    // Asking about an entry inside also honours a `.gitignore` of `*` there, as a virtual environment has.
    let ignored = || ignores.is_ignored(&folder.join("any entry"), false);
    (named && ignored() || tagged && signed()) && !ignores.is_tracked(folder)
}
