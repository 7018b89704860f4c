//! Questions for the user. With no terminal, nothing is asked.

use std::io::{self, IsTerminal, Write};

use rumpus_error::{Context, Error, Result, printable};

use crate::output;

pub(crate) fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The line that the user typed, trimmed.
pub(crate) fn ask(question: &str) -> Result<String> {
    let _ = write!(io::stderr(), "{} ", printable(question));
    let mut answer = String::new();
    match io::stdin().read_line(&mut answer).cannot("read your answer")? {
        0 => Err(Error::new("no answer was given")),
        _ => Ok(answer.trim().to_owned()),
    }
}

pub(crate) fn yes_or_no(question: &str, default: bool) -> Result<bool> {
    loop {
        match ask(&format!("{question} {}", if default { "[Y/n]" } else { "[y/N]" }))?.to_lowercase().as_str()
        {
            "" => return Ok(default),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => output::say("Please answer y or n."),
        }
    }
}

/// Goes on only after a yes. `without_terminal` is the error where nobody can be asked.
pub(crate) fn confirm(question: &str, without_terminal: impl FnOnce() -> Error) -> Result<()> {
    if !is_possible() {
        return Err(without_terminal());
    }
    if yes_or_no(question, false)? { Ok(()) } else { Err(Error::new("stopped, with nothing changed")) }
}
