//! Git's settings in the box: the user's name, e-mail and ignore rules, and with `git_config` the rest
//! that holds no token. They are the box's system settings, so its own `git config --global` still wins.

use std::env;
use std::path::{Path, PathBuf};

use rumpus_error::Result;
use rumpus_sandbox::File;
use rumpus_toolset::looks_like_token;
use rumpus_tree::{Folder, git};

use super::Plan;
use crate::Hidden;

/// Without these, commits made in the box would differ from those made on the host.
const ALWAYS: &[&str] = &[
    "user.name",
    "user.email",
    "author.name",
    "author.email",
    "committer.name",
    "committer.email",
    "init.defaultbranch",
    "core.autocrlf",
    "core.eol",
];
/// Git LFS would otherwise commit large files in place of their pointers.
const ALWAYS_BELOW: &str = "filter.lfs.";

/// Keys and sections that hold credentials, or need something that only the host has.
const NEVER: &[&str] = &[
    "commit.gpgsign",
    "core.askpass",
    "core.attributesfile",
    "core.excludesfile",
    "core.fsmonitor",
    "core.hookspath",
    "core.sshcommand",
    "commit.template",
    "credential.",
    "github.",
    "gitlab.",
    "gpg.",
    "http.",
    "https.",
    "imap.",
    "init.templatedir",
    "maintenance.",
    "push.gpgsign",
    "safe.",
    "sendemail.",
    "tag.gpgsign",
    "user.signingkey",
];
const SECRET_WORDS: [&str; 5] = ["token", "pass", "secret", "apikey", "auth"];

const IDENTITY_VARIABLES: [&str; 5] =
    ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL"];

const LARGEST_IGNORE_FILE: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct GitFiles {
    /// Pairs of `section.subsection.key` and value; the last of a key wins.
    pub(crate) settings: Vec<(String, String)>,
    ignore: String,
}

fn carries_over(key: &str, value: &str, everything: bool) -> bool {
    let name = key.rsplit('.').next().unwrap_or(key);
    let is_secret = || {
        looks_like_token(key)
            || looks_like_token(value)
            || !key.starts_with("alias.") && SECRET_WORDS.iter().any(|word| name.contains(word))
    };
    ALWAYS.contains(&key)
        || (everything || key.starts_with(ALWAYS_BELOW))
            && !NEVER.iter().any(|never| key.starts_with(never))
            && !is_secret()
}

pub(super) fn add(plan: &mut Plan) -> Result<()> {
    let home = &plan.dirs.home;
    let xdg = plan.dirs.config.parent().unwrap_or(home);
    let mut settings = git::user_config(home, xdg, plan.repository.as_ref())?;

    let named = settings.iter().rfind(|(key, _)| key == "core.excludesfile").map(|(_, path)| Path::new(path));
    let ignore_file = named
        .map_or_else(|| xdg.join("git/ignore"), |path| home.join(path.strip_prefix("~").unwrap_or(path)));
    let read = |file: PathBuf| {
        Folder::open(Path::new("/"))?.read(file.strip_prefix("/").unwrap_or(&file), LARGEST_IGNORE_FILE)
    };
    let ignore = plan.users_path(&ignore_file).and_then(read).ok().flatten().unwrap_or_default();
    let ignore = String::from_utf8_lossy(&ignore).into();

    settings.retain(|(key, value)| carries_over(key, value, plan.policy().git_config));
    settings.push(("core.excludesfile".into(), File::text("gitignore", "").path()));
    plan.git = GitFiles { settings, ignore };
    plan.environment.extend(
        IDENTITY_VARIABLES.into_iter().filter_map(|name| Some((name.to_owned(), env::var_os(name)?))),
    );
    plan.set_variable("GIT_CONFIG_SYSTEM", File::text("gitconfig", "").path());
    Ok(())
}

impl GitFiles {
    /// Hidden files are ignored, or `git add .` would stage their masks.
    pub(crate) fn files(&self, hidden: &Hidden) -> Result<[File; 2]> {
        let masks: String = hidden.paths().map(ignore_line).collect();
        Ok([
            File::text("gitconfig", git::config_text(&self.settings)?),
            File::text("gitignore", format!("{}\n{masks}", self.ignore)),
        ])
    }
}

/// A nested repository reads the same file from its own root, so `.env` files go by name.
fn ignore_line(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    let (anchor, path) =
        if name.as_encoded_bytes().starts_with(b".env") { ("", name) } else { ("/", path.as_os_str()) };
    let mut line = anchor.to_owned();
    for chunk in path.as_encoded_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\n' | '\r' => line.push('?'),
                '\\' | '*' | '?' | '[' | ' ' => line.extend(['\\', c]),
                _ => line.push(c),
            }
        }
        line += &"?".repeat(chunk.invalid().len());
    }
    line + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_config_brings_preferences_and_no_credentials() {
        let carried = |key, value| carries_over(key, value, true);
        assert!(
            carried("alias.co", "checkout")
                && carried("pull.rebase", "true")
                && carried("alias.authors", "shortlog")
        );
        assert!(!carried("http.https://example.com.extraheader", "Authorization: x"));
        assert!(!carried("url.https://me:hunter2hunter2@example.com/.insteadof", "https://example.com/"));
        assert!(!carried("tracker.apitoken", "abc") && !carried("credential.helper", "store"));
        assert!(!carries_over("alias.co", "checkout", false) && carries_over("user.name", "A", false));
    }

    #[test]
    fn an_ignore_line_matches_its_path_and_no_pattern() {
        assert_eq!(ignore_line(Path::new("a b/[x]*")), "/a\\ b/\\[x]\\*\n");
        assert_eq!(ignore_line(Path::new("web/.env.local")), ".env.local\n");
    }
}
