//! `hide`, `reveal` and the default rule for `.env` files, as tests on a path within the project.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use rumpus_config::Policy;
use rumpus_tree::{Folder, Kind, Patterns};

const EXAMPLE_WORDS: [&str; 9] =
    ["default", "defaults", "dist", "example", "examples", "sample", "schema", "template", "tpl"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    /// It is a `.env` file.
    Default,
    Named,
}

pub(super) struct Rules {
    hide_lines: String,
    hide: Patterns,
    reveal: Patterns,
}

impl Rules {
    pub(super) fn new(policy: &Policy) -> Self {
        Self::of(&policy.hide.join("\n"), &policy.reveal.join("\n"))
    }

    fn of(hide: &str, reveal: &str) -> Self {
        Self {
            hide_lines: hide.into(),
            hide: Patterns::parse(hide.as_bytes()),
            reveal: Patterns::parse(reveal.as_bytes()),
        }
    }

    /// A quick test by name alone, which most files fail.
    pub(super) fn may_match(&self, name: &OsStr) -> bool {
        !self.hide.is_empty() || is_env_file(name)
    }

    pub(super) fn reason(&self, path: &Path, kind: Kind) -> Option<Reason> {
        let reason = if covers(&self.hide, path, kind) {
            Reason::Named
        } else if kind != Kind::Folder
            && path.file_name().is_some_and(|name| is_env_file(name) && !is_example(name))
        {
            Reason::Default
        } else {
            return None;
        };
        (!self.reveal(path, kind)).then_some(reason)
    }

    pub(super) fn reveal(&self, path: &Path, kind: Kind) -> bool {
        covers(&self.reveal, path, kind)
    }

    /// Whether something below a folder is revealed, so that the folder cannot be hidden whole.
    pub(super) fn reveal_within(&self, root: &Folder, path: &Path) -> bool {
        let Some(folder) = root.folder(path).ok().flatten().filter(|_| !self.reveal.is_empty()) else {
            return false;
        };
        let found = AtomicBool::new(false);
        rumpus_tree::walk(&folder, |listing| {
            let is_revealed =
                |(name, kind): &(_, Kind)| self.reveal(&path.join(&listing.path).join(name), *kind);
            found.fetch_or(listing.entries.iter().any(is_revealed), Ordering::Relaxed);
        });
        found.into_inner()
    }

    /// Whether a `hide` pattern spells out this folder's name. Only then is a build's output searched.
    pub(super) fn name(&self, folder: &Path) -> bool {
        folder.file_name().and_then(OsStr::to_str).is_some_and(|name| self.hide_lines.contains(name))
    }
}

/// Whether the patterns match `path`, a folder above it, or all that it could hold.
fn covers(patterns: &Patterns, path: &Path, kind: Kind) -> bool {
    let matches = |path: &Path, is_folder| patterns.verdict(path, is_folder) == Some(true);
    !patterns.is_empty()
        && (matches(path, kind == Kind::Folder)
            || path.ancestors().skip(1).any(|above| !above.as_os_str().is_empty() && matches(above, true))
            || kind == Kind::Folder && matches(&path.join("\u{1}"), false))
}

fn is_env_file(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b".env"))
        && matches!(name.get(4), None | Some(b'.'))
}

pub(super) fn is_example(name: &OsStr) -> bool {
    name.to_string_lossy()
        .rsplit('.')
        .next()
        .is_some_and(|last| EXAMPLE_WORDS.iter().any(|word| last.eq_ignore_ascii_case(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_rule_takes_env_files_but_not_examples_or_folders() {
        let reason = |path: &str, kind| Rules::of("", ".env.test").reason(Path::new(path), kind);
        for hidden in [".env", "web/.env.local", ".ENV.Production", ".env.example.bak"] {
            assert_eq!(reason(hidden, Kind::File), Some(Reason::Default), "{hidden}");
        }
        for shown in [".env.example", ".env.local.Sample", ".envrc", "my.env", ".env.test"] {
            assert_eq!(reason(shown, Kind::File), None, "{shown}");
        }
        assert_eq!(reason(".env", Kind::Folder), None);
    }

    #[test]
    fn a_pattern_for_all_that_a_folder_holds_takes_the_folder() {
        let reason =
            |path: &str, kind| Rules::of("secrets/**\n*.pem", "secrets/public").reason(Path::new(path), kind);
        assert_eq!(reason("secrets", Kind::Folder), Some(Reason::Named));
        assert_eq!(reason("a/key.pem", Kind::File), Some(Reason::Named));
        assert_eq!(reason("a", Kind::Folder), None);
        assert_eq!(reason("secrets/public/key.pem", Kind::File), None);
    }
}
