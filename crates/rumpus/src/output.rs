//! Everything that rumpus prints: data on standard output, and all else on standard error.
//!
//! Text that may come from a box or a file is made printable here. Nothing is said by colour alone.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use rumpus_error::{Context, Error, Result, printable};
use rumpus_run::Line;
use serde::Serialize;

/// A longer cell does not push the next column of every other row.
const WIDEST_ALIGNED: usize = 48;

/// A reader that has gone, as `head` does, has had all that it wanted.
pub(crate) fn data(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
        result => result.cannot("write the output"),
    }
}

pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    let mut text = String::new();
    // JSON itself escapes only the first 32 of the characters that act on a terminal.
    for c in serde_json::to_string_pretty(value).cannot("write JSON")?.chars() {
        let acts = c > '~' && printable(c.encode_utf8(&mut [0; 4])).starts_with('\\');
        if acts { text += &format!("\\u{:04x}", u32::from(c)) } else { text.push(c) }
    }
    data(text + "\n")
}

/// Rows of cells in aligned columns.
pub(crate) fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| printable(&cell).into_owned())).collect();
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).filter(|width| *width <= WIDEST_ALIGNED).max()
    };
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}   ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

pub(crate) fn columns<'a>(lines: impl IntoIterator<Item = &'a Line>) -> String {
    table(lines.into_iter().map(|line| [line.label.clone(), line.subject.clone(), line.advice.clone()]))
}

/// The notices or the report of a run.
pub(crate) fn lines(lines: &[Line], quiet: bool) {
    let shown: Vec<_> = lines.iter().filter(|line| line.urgent || !quiet).collect();
    for (line, text) in shown.iter().zip(columns(shown.iter().copied()).lines()) {
        let rest = text.strip_prefix(&line.label).unwrap_or(text);
        say(format_args!("{}{rest}", paint(&line.label, if line.urgent { "1;33" } else { "1" })));
    }
}

/// The caller makes foreign text printable.
pub(crate) fn say(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub(crate) fn error(error: &Error) {
    say(format_args!("{} {error}", paint("error:", "1;31")));
}

pub(crate) fn wants_colour() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    !is_set("NO_COLOR") && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
}

/// For standard error.
pub(crate) fn paint(text: &str, style: &str) -> String {
    if !wants_colour() || !io::stderr().is_terminal() {
        text.to_owned()
    } else {
        format!("\x1b[{style}m{text}\x1b[0m")
    }
}
