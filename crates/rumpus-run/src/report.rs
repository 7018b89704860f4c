//! What a run has to tell its user, before it starts and when it ends.

use std::ffi::OsStr;
use std::fmt::Display;

use rumpus_error::Error;
use serde::{Deserialize, Serialize};

/// One row of three columns: `refused   192.168.1.20:5432 (3x)   rumpus allow 192.168.1.20:5432`.
/// The texts may come from a box, so whoever prints them makes them printable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub label: String,
    pub subject: String,
    /// A reason, or a command to run.
    pub advice: String,
    /// Shown even with `--quiet`.
    pub urgent: bool,
}

impl Line {
    pub fn note(label: &str, subject: impl Display, advice: impl Display) -> Self {
        Self { label: label.into(), subject: subject.to_string(), advice: advice.to_string(), urgent: false }
    }

    pub fn urgent(label: &str, subject: impl Display, advice: impl Display) -> Self {
        Self { urgent: true, ..Self::note(label, subject, advice) }
    }

    /// Something that went wrong and need not stop the run.
    pub fn warning(error: Error) -> Self {
        Self::urgent("warning", error.message, error.hints.join("; "))
    }
}

/// A word as one would type it in a shell.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    shlex::try_quote(&word).map_or_else(|_| word.escape_default().to_string(), Into::into)
}

/// `a, b, c and 4 more`
pub fn some_of(items: impl ExactSizeIterator<Item = impl Display>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let shown = items.take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
