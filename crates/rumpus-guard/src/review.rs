//! Which of a run's changes the host's tools would run by themselves. The decision follows no link.

mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rumpus_tree::Folder;
use rumpus_tree::git::{self, Repository};
use serde::{Deserialize, Serialize};

/// The kernel's own limit.
const MOST_LINKS: usize = 40;
const BARE: &str = "a bare repository: git obeys its settings in there";

/// A path that a run changed, relative to the project. A new repository is its `.git`.
#[derive(Clone, Copy, Debug)]
pub struct Changed<'a> {
    pub path: &'a Path,
    /// Nothing was there before the run.
    pub added: bool,
    pub now: Now<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Now<'a> {
    Removed,
    File,
    Folder,
    Link(&'a Path),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Concern {
    pub path: PathBuf,
    pub why: &'static str,
}

/// What git runs at a place that a setting names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Runs {
    Hooks,
    File,
}

impl Runs {
    pub(crate) fn why(self) -> &'static str {
        match self {
            Self::Hooks => "git runs the hooks in this folder",
            Self::File => "a git setting runs this file",
        }
    }
}

/// The words of a setting that may be paths to what git runs.
pub(crate) fn run_by<'a>(key: &str, value: &'a str) -> Vec<(&'a str, Runs)> {
    if key == "core.hookspath" {
        return vec![(value, Runs::Hooks)];
    }
    let is_command = table::COMMAND_KEYS.iter().any(|start| key.starts_with(start));
    let words = value.split(|c: char| c.is_whitespace() || "!\"';&|()".contains(c));
    words.filter(|word| is_command && word.contains(['/', '.'])).map(|word| (word, Runs::File)).collect()
}

/// The user's git settings and then the repository's, for [`review`]. What cannot be read is left out.
pub fn git_settings(
    home: &Path,
    xdg_config_home: &Path,
    repository: Option<&Repository>,
) -> Vec<(String, String)> {
    let read = |folder: &Path, name| {
        let text = Folder::open_real(folder).ok()??.read(name, 16 << 20).ok()??;
        git::parse_config(&text, folder).ok()
    };
    let own = repository
        .into_iter()
        .flat_map(|found| [read(&found.common_dir, "config"), read(&found.git_dir, "config.worktree")]);
    let users = git::user_config(home, xdg_config_home, repository).unwrap_or_default();
    users.into_iter().chain(own.flatten().flatten()).collect()
}

/// The changes to look at before the host's tools do, by path. `root` is the project's real path.
pub fn review(changes: &[Changed<'_>], root: &Path, git_settings: &[(String, String)]) -> Vec<Concern> {
    let named = named_by_git(root, git_settings);
    let present = || changes.iter().filter(|change| change.now != Now::Removed);
    let links: BTreeMap<_, _> = present()
        .filter_map(|change| match change.now {
            Now::Link(target) => Some((root.join(change.path), target)),
            _ => None,
        })
        .collect();
    let folded: BTreeSet<_> = present().map(|change| fold(change.path)).collect();
    let is_made_bare = |folder: &Path| {
        let has = |name| folded.contains(&folder.join(name));
        has("commondir") || has("refs") && (has("objects") || has("config"))
    };

    let mut concerns = BTreeMap::new();
    for change in present() {
        let path = fold(change.path);
        let (folder, is_link) = (path.parent().unwrap_or(&path), matches!(change.now, Now::Link(_)));
        let above = change.path.parent().unwrap_or(change.path);
        let concern = if path.ends_with(".git") {
            let is_new = change.added || change.now != Now::Folder;
            (is_new && path != Path::new(".git")).then_some((above, "a new repository, with its own hooks"))
        } else if path.ends_with("head") && change.now != Now::Folder && is_made_bare(folder) {
            Some((above, BARE))
        } else if let Some(bare) = bare_repository(root, change, &path) {
            Some((bare, BARE))
        } else if change.now == Now::Folder {
            None
        } else {
            let by_git = named.iter().find(|(place, _)| path.starts_with(place) || place.starts_with(&path));
            // Packages often ship their authors' CI and editor files, which nothing reads there.
            let is_packaged = folder.iter().any(|part| part == "node_modules" || part == "site-packages");
            let why =
                by_git.map(|(_, why)| *why).or_else(|| table::why(&path, is_link).filter(|_| !is_packaged));
            let leaves = || is_link && !follow(&root.join(change.path), &links).starts_with(root);
            why.or_else(|| leaves().then_some("this link leaves the project")).map(|why| (change.path, why))
        };
        concerns.extend(concern);
    }
    let shown = |path: &Path| if path.as_os_str().is_empty() { ".".into() } else { path.to_owned() };
    concerns.into_iter().map(|(path, why)| Concern { path: shown(path), why }).collect()
}

/// Through upper case, so that the long s and the Kelvin sign fold as file systems fold them.
fn fold(path: &Path) -> PathBuf {
    path.to_string_lossy().to_uppercase().to_lowercase().into()
}

/// The places in the project that git's settings name, folded.
fn named_by_git(root: &Path, settings: &[(String, String)]) -> Vec<(PathBuf, &'static str)> {
    let inside = |text: &str| {
        let real = git::resolve_pointer(root, text.as_bytes());
        real.strip_prefix(root).ok().filter(|below| !below.as_os_str().is_empty()).map(fold)
    };
    let words = settings.iter().flat_map(|(key, value)| run_by(key, value));
    words.filter_map(|(word, runs)| Some((inside(word)?, runs.why()))).collect()
}

/// The bare repository that this change may have completed, or whose settings or hooks it is among.
fn bare_repository<'a>(root: &Path, change: &Changed<'a>, folded: &Path) -> Option<&'a Path> {
    let is_part =
        ["head", "config", "config.worktree", "commondir", "hooks"].iter().any(|name| folded.ends_with(name))
            || change.added && (folded.ends_with("refs") || folded.ends_with("objects"));
    let is_hook = folded.parent()?.ends_with("hooks");
    let folder = change.path.ancestors().nth(if is_hook { 2 } else { 1 }).filter(|_| is_part || is_hook)?;
    let opened = Folder::open_real(&root.join(folder)).ok()??;
    let has = |name| opened.metadata(name).is_ok_and(|found| found.is_some());
    is_git_folder(has).then_some(folder).filter(|_| !folded.iter().any(|name| name == ".git"))
}

/// Whether git takes a folder with these entries for a repository.
pub(crate) fn is_git_folder(has: impl Fn(&'static str) -> bool) -> bool {
    has("HEAD") && (has("commondir") || has("refs") && has("objects"))
}

/// Where a path leads, by way of the links that the run made.
fn follow(path: &Path, links: &BTreeMap<PathBuf, &Path>) -> PathBuf {
    let (mut real, mut followed) = (PathBuf::new(), 0);
    let mut rest: Vec<_> = path.components().rev().collect();
    while let Some(component) = rest.pop() {
        if component == Component::ParentDir {
            _ = real.pop()
        } else {
            real.push(component)
        }
        if let Some(target) = links.get(&real).filter(|target| !target.as_os_str().as_bytes().is_empty()) {
            followed += 1;
            if followed > MOST_LINKS {
                break;
            }
            real.pop();
            rest.extend(target.components().rev());
        }
    }
    real
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(changes: &[(&str, Now<'_>)], settings: &[(&str, &str)]) -> Vec<String> {
        let changes: Vec<_> = changes
            .iter()
            .map(|(path, now)| Changed { path: Path::new(path), added: true, now: *now })
            .collect();
        let settings: Vec<_> =
            settings.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let concerns = review(&changes, Path::new("/src/shop"), &settings);
        concerns.iter().map(|concern| concern.path.display().to_string()).collect()
    }

    fn link(target: &str) -> Now<'_> {
        Now::Link(Path::new(target))
    }

    #[test]
    fn a_packages_own_tool_files_are_not_named() {
        let changes = [("node_modules/left/.travis.yml", Now::File), (".travis.yml", Now::File)];
        assert_eq!(named(&changes, &[]), [".travis.yml"]);
    }

    #[test]
    fn tool_files_are_named_at_any_depth_and_in_any_case() {
        for path in [
            ".envrc",
            "web/.VSCode/Tasks.json",
            ".v\u{17f}code/tasks.json",
            ".github/workflows/ci.yml",
            "a/b/.husky/pre-commit",
            "mise.local.toml",
            "shop.code-workspace",
            ".claude/settings.local.json",
            "crates/x/.cargo/config.toml",
        ] {
            assert_eq!(named(&[(path, Now::File)], &[]), [path]);
            assert!(named(&[(path, Now::Removed)], &[]).is_empty());
        }
        for path in ["src/main.rs", "tasks.json", ".github/CODEOWNERS", "config.toml", "src/head", ".vscode"]
        {
            assert!(named(&[(path, Now::File)], &[]).is_empty(), "{path}");
        }
    }

    #[test]
    fn a_link_in_place_of_a_tool_folder_is_named() {
        assert_eq!(named(&[(".vscode", link("docs")), ("latest", link("docs"))], &[]), [".vscode"]);
    }

    #[test]
    fn what_git_settings_name_is_named() {
        let changes = [("ci/hooks/pre-push", Now::File), ("bin/clean.sh", Now::File), ("ci/x", Now::File)];
        let settings = [("core.hookspath", "/src/shop/ci/hooks"), ("filter.a.clean", "sh ./bin/clean.sh %f")];
        assert_eq!(named(&changes, &settings), ["bin/clean.sh", "ci/hooks/pre-push"]);
        assert!(named(&changes, &[]).is_empty());
    }

    #[test]
    fn links_that_leave_are_named_even_by_way_of_another() {
        let changes = [("a/in", link("../b")), ("a/top", link("..")), ("out", link("a/top/../x"))];
        assert_eq!(named(&changes, &[]), ["out"]);
        assert_eq!(named(&[("key", link("/etc/x")), ("loop", link("loop"))], &[]), ["key"]);
    }

    #[test]
    fn new_repositories_are_named_but_not_the_projects_own() {
        let bare = [("b/HEAD", Now::File), ("b/refs", Now::Folder), ("b/objects", Now::Folder)];
        assert_eq!(named(&bare, &[]), ["b"]);
        assert_eq!(named(&[(".git", Now::Folder), ("lib/.git", Now::Folder)], &[]), ["lib"]);
    }
}
