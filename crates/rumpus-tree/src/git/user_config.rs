//! The user's system and global git settings, as they apply to one repository.
//!
//! A settings file may lie in the project, as in a repository of dotfiles. A box could have written that one,
//! so it cannot bring in a file from outside the project, by an include, a symlink or `core.excludesFile`.

use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix_ignore::glob::wildmatch::Mode;
use rumpus_error::{Context, Result};

use super::repository::LARGEST_CONFIG;
use super::{Repository, parse_config};
use crate::{Folder, Route};

/// Git's own limit.
const DEEPEST_INCLUDE: usize = 10;
const MOST_FILES: usize = 1000;

/// The settings in git's order, so that the last of a key wins. Includes are replaced by what they bring.
///
/// `GIT_CONFIG_GLOBAL`, `GIT_CONFIG_SYSTEM` and `GIT_CONFIG_NOSYSTEM` are read from the environment.
/// `xdg_config_home` is the XDG config folder itself, by default `~/.config`.
pub fn user_config(
    home: &Path,
    xdg_config_home: &Path,
    repository: Option<&Repository>,
) -> Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    let no_system = env::var("GIT_CONFIG_NOSYSTEM").unwrap_or_default().to_ascii_lowercase();
    if ["", "0", "false", "no", "off"].contains(&no_system.as_str()) {
        files.push(env::var_os("GIT_CONFIG_SYSTEM").map_or("/etc/gitconfig".into(), PathBuf::from));
    }
    match env::var_os("GIT_CONFIG_GLOBAL") {
        Some(file) => files.push(file.into()),
        None => files.extend([xdg_config_home.join("git/config"), home.join(".gitconfig")]),
    }
    let mut reader = Reader { home, repository, settings: Vec::new(), files: 0 };
    files.iter().try_for_each(|file| reader.add(file, 0, false))?;
    Ok(reader.settings)
}

struct Reader<'a> {
    home: &'a Path,
    repository: Option<&'a Repository>,
    settings: Vec<(String, String)>,
    files: usize,
}

impl Reader<'_> {
    fn add(&mut self, file: &Path, depth: usize, from_project: bool) -> Result<()> {
        let Some(real) = self.resolve(file) else { return Ok(()) };
        let in_project = self.box_can_write(&real);
        if from_project && !in_project || real == Path::new("/dev/null") {
            return Ok(());
        }
        self.files += 1;
        if depth > DEEPEST_INCLUDE || self.files > MOST_FILES {
            return Err("its includes go round in a circle").at("read", file);
        }
        let text = read(&real)?;
        let folder = file.parent().unwrap_or(file);
        for (key, value) in parse_config(&text, file)? {
            let condition = key.strip_prefix("includeif.").and_then(|rest| rest.strip_suffix(".path"));
            if key != "include.path" && condition.is_none() {
                let leads_out = in_project && key == "core.excludesfile";
                self.settings.extend((!leads_out).then_some((key, value)));
            } else if condition.is_none_or(|condition| self.holds(condition, &real)) {
                let included =
                    value.strip_prefix("~/").map_or(folder.join(&value), |rest| self.home.join(rest));
                self.add(&included, depth + 1, in_project)?;
            }
        }
        Ok(())
    }

    fn box_can_write(&self, real: &Path) -> bool {
        self.repository
            .is_some_and(|found| real.starts_with(&found.root) || real.starts_with(&found.common_dir))
    }

    /// The real path of `file`, unless a link in the project leads out of the project.
    fn resolve(&self, file: &Path) -> Option<PathBuf> {
        let Route { real, links } = Route::of(&std::path::absolute(file).ok()?);
        let steered = links.iter().any(|link| self.box_can_write(link));
        (!steered || self.box_can_write(&real)).then_some(real)
    }

    /// Whether the condition of an `includeIf` in the file `real` holds.
    fn holds(&self, condition: &str, real: &Path) -> bool {
        let (Some(repository), Some((kind, pattern))) = (self.repository, condition.split_once(':')) else {
            return false;
        };
        let below = if pattern.ends_with('/') { "**" } else { "" };
        match kind {
            "gitdir" | "gitdir/i" => {
                let home = || self.home.canonicalize().unwrap_or_else(|_| self.home.to_owned());
                let pattern = match pattern.split_once('/') {
                    Some(("", _)) => pattern.into(),
                    Some(("~", rest)) => home().join(rest),
                    Some((".", rest)) => real.with_file_name("").join(rest),
                    _ => Path::new("**").join(pattern),
                };
                let case = if kind == "gitdir" { Mode::empty() } else { Mode::IGNORE_CASE };
                let pattern = [pattern.as_os_str().as_bytes(), below.as_bytes()].concat();
                matches(&pattern, repository.git_dir.as_os_str().as_bytes(), case)
            }
            "onbranch" => {
                let head = read(&repository.git_dir.join("HEAD")).unwrap_or_default();
                let branch = head.trim_ascii_end().strip_prefix(b"ref: refs/heads/");
                branch.is_some_and(|branch| {
                    matches(format!("{pattern}{below}").as_bytes(), branch, Mode::empty())
                })
            }
            "hasconfig" => pattern.strip_prefix("remote.*.url:").is_some_and(|pattern| {
                let file = repository.common_dir.join("config");
                let local = read(&file).and_then(|text| parse_config(&text, &file)).unwrap_or_default();
                let is_url = |key: &str| key.starts_with("remote.") && key.ends_with(".url");
                let mut urls = local.iter().chain(&self.settings).filter(|(key, _)| is_url(key));
                urls.any(|(_, url)| matches(pattern.as_bytes(), url.as_bytes(), Mode::empty()))
            }),
            _ => false,
        }
    }
}

/// Reads a file whose path holds no symlink. One that is absent, or closed to us, is empty, as for git.
fn read(real: &Path) -> Result<Vec<u8>> {
    let bytes = Folder::open(Path::new("/"))?.read(real.strip_prefix("/").unwrap_or(real), LARGEST_CONFIG);
    match bytes {
        Err(_) if rustix::fs::access(real, rustix::fs::Access::READ_OK).is_err() => Ok(Vec::new()),
        bytes => Ok(bytes?.unwrap_or_default()),
    }
}

fn matches(pattern: &[u8], text: &[u8], case: Mode) -> bool {
    gix_ignore::glob::wildmatch(pattern.into(), text.into(), Mode::NO_MATCH_SLASH_LITERAL | case)
}
