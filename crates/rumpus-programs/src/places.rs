//! What a link-free path means, judged by its spelling alone.

use std::path::{Path, PathBuf};

use crate::SYSTEM;

/// Folders that many programs, or a person's own files, share. `*` is any name.
#[rustfmt::skip]
const SHARED: &[&str] = &[
    "/", "/home", "/home/*", "/Users", "/Users/*", "/root", "/opt", "/srv", "/tmp", "/snap", "/nix",
    "/var", "/var/*", "/run", "/run/user", "/run/user/*", "/mnt", "/mnt/*", "/media", "/media/*", "/media/*/*",
];

/// The same, in the home.
#[rustfmt::skip]
const SHARED_IN_HOME: &[&str] = &[
    ".cache", ".config", ".local", ".local/opt", ".local/share", ".local/state", ".var", ".var/app",
    "Applications", "Desktop", "Documents", "Downloads", "Dropbox", "Library", "apps", "code", "dev", "git",
    "opt", "projects", "repos", "snap", "src", "tmp", "work", "workspace",
];

/// Folders in the home that hold one folder per application.
const APPLICATIONS: &[&str] = &[".local/share", ".local/opt", ".cache", "Applications", "opt"];

pub(crate) fn within(path: &Path, folder: impl AsRef<Path>) -> bool {
    let folder = folder.as_ref().as_os_str().as_encoded_bytes();
    let rest = path.as_os_str().as_encoded_bytes().strip_prefix(folder);
    rest.is_some_and(|rest| matches!(rest, [] | [b'/', ..]) || folder == b"/")
}

pub(crate) fn within_any(path: &Path, folders: impl IntoIterator<Item: AsRef<Path>>) -> bool {
    folders.into_iter().any(|folder| within(path, folder))
}

/// The last name of a path; empty if it is not text.
pub(crate) fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub(crate) fn is_system(path: &Path) -> bool {
    within_any(path, SYSTEM)
}

/// Whether the distribution installed it, so that it holds no credential and needs only [`SYSTEM`].
pub(crate) fn is_stock(path: &Path) -> bool {
    is_system(path) && !within(path, "/usr/local")
}

/// The folder that holds this folder of programs, if it is named like one.
pub(crate) fn prefix_of(folder: &Path) -> Option<&Path> {
    matches!(name(folder), "bin" | ".bin" | "sbin" | "condabin" | "libexec").then(|| parent(folder))
}

fn fits(path: &Path, pattern: &str) -> bool {
    let pattern = Path::new(pattern);
    path.iter().count() == pattern.iter().count()
        && path.iter().zip(pattern).all(|(name, wanted)| wanted == "*" || name.eq_ignore_ascii_case(wanted))
}

pub(crate) struct Places {
    pub(crate) home: PathBuf,
    pub(crate) data: PathBuf,
    pub(crate) config: PathBuf,
    pub(crate) untrusted: Vec<PathBuf>,
    pub(crate) forbidden: Vec<PathBuf>,
    /// What is never looked at unless the project lies there: the kernel's folders and Windows's drives.
    pub(crate) foreign: Vec<PathBuf>,
}

impl Places {
    /// Whether showing this folder whole would show more than one installation.
    pub(crate) fn is_shared(&self, folder: &Path) -> bool {
        let in_home = folder.strip_prefix(&self.home).ok();
        [&self.home, &self.data, &self.config]
            .into_iter()
            .chain(&self.forbidden)
            .any(|own| within(own, folder))
            || SHARED.iter().any(|pattern| fits(folder, pattern))
            || in_home.is_some_and(|path| SHARED_IN_HOME.iter().any(|pattern| fits(path, pattern)))
    }

    /// Whether this folder is shared, or holds the project and so perhaps others.
    pub(crate) fn is_wide(&self, folder: &Path) -> bool {
        self.is_shared(folder) || self.untrusted.iter().any(|project| within(project, folder))
    }

    /// Whether a program keeps its settings and history directly in this folder, or a person their files.
    pub(crate) fn is_personal(&self, folder: &Path) -> bool {
        [&self.home, &self.config].iter().any(|holder| parent(folder) == *holder)
    }

    /// Whether installers, rather than people, make folders here.
    pub(crate) fn is_for_applications(&self, path: &Path) -> bool {
        let Ok(relative) = path.strip_prefix(&self.home) else {
            return within(path, "/opt") || within(path, &self.data);
        };
        relative.as_os_str().as_encoded_bytes().starts_with(b".") || within_any(relative, APPLICATIONS)
    }

    /// Where installs made in the box go: a prefix in the box's own home.
    pub(crate) fn box_prefix(&self) -> PathBuf {
        self.home.join(".local/box")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn within_compares_whole_names() {
        assert!(within(Path::new("/usr/bin"), "/usr") && within(Path::new("/usr"), "/usr"));
        assert!(within(Path::new("/usr"), "/"));
        assert!(!within(Path::new("/usr2"), "/usr") && !within(Path::new("/"), "/usr"));
    }

    #[test]
    fn shared_folders_differ_from_an_applications_own() {
        let places = Places {
            home: "/data/homes/u".into(),
            data: "/data/xdg".into(),
            config: "/data/homes/u/.config".into(),
            untrusted: vec!["/data/clients/a/project".into()],
            forbidden: vec!["/data/state/rumpus".into()],
            foreign: Vec::new(),
        };
        let shared = ["/", "/opt", "/home/v", "/var/lib", "/data/homes", "/data/xdg", "/data/state"];
        for folder in shared.into_iter().chain(["/data/homes/u/Projects", "/data/clients/a"]) {
            assert!(places.is_wide(Path::new(folder)), "{folder}");
        }
        for folder in ["/opt/google/chrome", "/data/xdg/claude/versions", "/data/homes/u/.local/bin"] {
            let folder = Path::new(folder);
            assert!(!places.is_wide(folder) && places.is_for_applications(folder), "{folder:?}");
        }
    }
}
