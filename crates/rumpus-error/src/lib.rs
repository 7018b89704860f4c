//! The one error type of rumpus, and the one way to make foreign text safe for a terminal.
//!
//! An error is data: a cause, where the offending value came from, and what to do about it.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    /// A file and line, or an option.
    pub origin: Option<String>,
    pub hints: Vec<String>,
}

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), origin: None, hints: Vec::new() }
    }

    /// `cannot ACTION: CAUSE`
    pub fn cannot(action: impl Display, cause: impl Display) -> Self {
        let cause = cause.to_string();
        let words = cause.split(" (os error").next().unwrap_or_default();
        Self::new(format_args!("cannot {action}: {words}"))
    }

    /// `cannot VERB PATH: CAUSE`
    pub fn at(verb: &str, path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::cannot(format_args!("{verb} {}", path.as_ref().display()), cause)
    }

    #[must_use]
    pub fn origin(mut self, origin: impl Display) -> Self {
        self.origin = Some(origin.to_string());
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hints.push(hint.to_string());
        self
    }
}

/// The message, then a `from:` line and `hint:` lines. Control characters are spelled out.
impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.message))?;
        if let Some(origin) = &self.origin {
            write!(f, "\n  from: {}", printable(origin))?;
        }
        self.hints.iter().try_for_each(|hint| write!(f, "\n  hint: {}", printable(hint)))
    }
}

impl std::error::Error for Error {}

/// Turns a library's error into ours by saying what was being done.
pub trait Context<T> {
    /// `cannot ACTION: CAUSE`
    fn cannot(self, action: impl Display) -> Result<T>;

    /// `cannot VERB PATH: CAUSE`
    fn at(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn cannot(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| Error::cannot(action, cause))
    }

    fn at(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::at(verb, path, cause))
    }
}

/// Spells out whatever could move the cursor, send an escape sequence or reorder a line. Tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        (c.is_control() && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(acts) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if acts(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_shows_cause_origin_and_hint() {
        let missing = Err::<(), _>(std::io::Error::from_raw_os_error(2));
        let error = missing.at("mount", "../libs").unwrap_err().origin(".rumpus.toml:4").hint("create it");
        assert_eq!(
            error.to_string(),
            "cannot mount ../libs: No such file or directory\n  from: .rumpus.toml:4\n  hint: create it"
        );
    }

    #[test]
    fn foreign_text_cannot_drive_the_terminal() {
        assert_eq!(printable("a\x1b[2J\r\n\u{9b}\u{202e}\té"), "a\\u{1b}[2J\\r\\n\\u{9b}\\u{202e}\té");
    }
}
