//! Values that name files: paths, mounts and patterns. Nothing here looks at the disk.

use std::path::{Component, Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;
use rumpus_error::{Error, Result};

use crate::Mount;
use crate::values::wrong;

/// What `~` and relative paths stand for in one layer.
#[derive(Clone, Copy)]
pub(crate) struct Places<'a> {
    pub home: &'a Path,
    pub root: &'a Path,
    pub base: &'a Path,
}

impl Places<'_> {
    pub(crate) fn path(self, text: &str) -> PathBuf {
        let text = Path::new(text);
        let whole = text.strip_prefix("~").map_or_else(|_| self.base.join(text), |rest| self.home.join(rest));
        let mut path = PathBuf::new();
        for part in whole.components() {
            if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
        }
        path
    }

    pub(crate) fn mount(self, text: &str, origin: &str) -> Result<Mount> {
        let (source, target, read_only) = split_mount(text)?;
        Ok(Mount {
            source: self.path(source),
            target: self.path(target),
            read_only,
            origin: origin.to_owned(),
        })
    }

    /// Anchors a pattern that was written as a path, which as a `.gitignore` line would match nothing.
    pub(crate) fn pattern(self, text: &str) -> Result<String> {
        let written = Path::new(text);
        // In a project at /app, `/app/key` keeps the meaning that it has in every other clone.
        let is_absolute = self.root.components().count() > 2 && written.starts_with(self.root);
        let is_path = is_absolute
            || written.starts_with("~")
            || written.components().any(|part| matches!(part, Component::CurDir | Component::ParentDir));
        if !is_path {
            return Ok(text.to_owned());
        }
        let path = self.path(text);
        let inside = path.strip_prefix(self.root).ok().filter(|inside| !inside.as_os_str().is_empty());
        let inside = inside.ok_or_else(|| wrong(text, "inside the project", "name files below its root"))?;
        // The folders that come from where the user stands are names, not globs.
        let shared = path.ancestors().find(|dir| self.base.starts_with(dir)).unwrap_or(self.root);
        let literal = shared.components().count().saturating_sub(self.root.components().count());
        let mut pattern = String::new();
        for (depth, part) in inside.iter().enumerate() {
            pattern.push('/');
            for c in part.to_string_lossy().chars() {
                if depth < literal && "\\*?[]{}".contains(c) {
                    pattern.push('\\');
                }
                pattern.push(c);
            }
        }
        Ok(pattern + if text.ends_with('/') { "/" } else { "" })
    }
}

pub(crate) fn path(text: &str) -> Result<String> {
    let path = text.trim();
    if path.is_empty() || path.contains(char::is_control) {
        Err(wrong(text, "a path", "write a path like ~/src or ../libs"))
    } else if path.starts_with('~') && !Path::new(path).starts_with("~") || path.starts_with('$') {
        Err(wrong(text, "a path", "only `~` and `~/` are expanded; put ./ in front for a file of this name"))
    } else {
        Ok(path.to_owned())
    }
}

pub(crate) fn absolute(text: &str) -> Result<String> {
    let path = path(text)?;
    if path.starts_with(['/', '~']) {
        Ok(path)
    } else {
        Err(wrong(text, "an absolute path", "start with / or ~"))
    }
}

pub(crate) fn mount(text: &str) -> Result<String> {
    let (source, target, read_only) = split_mount(text)?;
    let target = if target == source { String::new() } else { format!(":{target}") };
    Ok(format!("{source}{target}:{}", if read_only { "ro" } else { "rw" }))
}

fn split_mount(text: &str) -> Result<(&str, &str, bool)> {
    let usage = "write SOURCE[:TARGET][:ro|:rw]";
    let mut parts: Vec<_> = text.split(':').map(str::trim).collect();
    let is_mode = |part: &mut &str| part.eq_ignore_ascii_case("ro") || part.eq_ignore_ascii_case("rw");
    let read_only =
        text.contains(':') && parts.pop_if(is_mode).is_some_and(|mode| mode.eq_ignore_ascii_case("ro"));
    let checked = match parts[..] {
        [source] => path(source).map(|_| (source, source, read_only)),
        [source, target] => path(source).and(absolute(target)).map(|_| (source, target, read_only)),
        _ => return Err(wrong(text, "a mount", usage)),
    };
    checked.map_err(|error| error.hint(usage))
}

/// A `.gitignore` line that can only match more: with `!`, a project's `hide` could reveal.
pub(crate) fn pattern(text: &str) -> Result<String> {
    let line = text.trim_start();
    let line = if line.ends_with("\\ ") { line } else { line.trim_end() };
    let hint = if line.is_empty() || line.contains(char::is_control) {
        "write one pattern, like secrets/** or *.pem".to_owned()
    } else if line.starts_with('!') {
        "a pattern cannot be negated; exceptions to `hide` go in `reveal`".to_owned()
    } else if line.starts_with('#') {
        format!("write \\{line}")
    } else {
        match GitignoreBuilder::new("").allow_unclosed_class(false).add_line(None, line) {
            Ok(_) => return Ok(line.to_owned()),
            Err(error) => return Err(Error::new(error)),
        }
    };
    Err(wrong(text, "a pattern", &hint))
}
