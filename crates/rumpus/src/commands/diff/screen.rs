//! A patch on its way to a terminal. The only escape sequences that pass are the colours added here.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::Child;

use rumpus_error::{Context, Result, printable};
use tokio::signal::unix::{SignalKind, signal};

use crate::output;

pub(super) struct Screen {
    out: BufWriter<Box<dyn Write>>,
    pager: Option<Child>,
    line: Vec<u8>,
    in_header: bool,
    has_colour: bool,
    /// The user has left the pager.
    is_closed: bool,
}

impl Screen {
    pub(super) fn new(mut pager: Option<Child>) -> Self {
        let out: Box<dyn Write> = match pager.as_mut().and_then(|pager| pager.stdin.take()) {
            Some(pipe) => {
                // Ctrl-C is the pager's. Were it to end us, the pager and the shell would share the terminal.
                _ = signal(SignalKind::interrupt());
                Box::new(pipe)
            }
            None => Box::new(io::stdout()),
        };
        let (out, has_colour) = (BufWriter::new(out), output::wants_colour());
        Self { out, pager, line: Vec::new(), in_header: false, has_colour, is_closed: false }
    }

    /// Waits for the pager. `written` is how the writing went.
    pub(super) fn close(mut self, written: Result<()>) -> Result<()> {
        let written = written.and(self.flush().cannot("write the output"));
        drop(self.out);
        self.pager.map(|mut pager| pager.wait()).transpose().cannot("wait for the pager")?;
        if self.is_closed { Ok(()) } else { written }
    }

    fn put_line(&mut self) -> io::Result<()> {
        let line = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&line);
        self.in_header = line.starts_with("diff --git ") || self.in_header && !line.starts_with("@@");
        let style = match line.bytes().next() {
            _ if !self.has_colour => None,
            _ if self.in_header => Some("1"),
            Some(b'#') => Some("33"),
            Some(b'@') => Some("36"),
            Some(b'+') => Some("32"),
            Some(b'-') => Some("31"),
            _ => None,
        };
        match style {
            Some(style) => writeln!(self.out, "\x1b[{style}m{}\x1b[0m", printable(&line)),
            None => writeln!(self.out, "{}", printable(&line)),
        }
    }

    fn noting(&mut self, result: io::Result<()>) -> io::Result<()> {
        result.inspect_err(|error| self.is_closed |= error.kind() == ErrorKind::BrokenPipe)
    }
}

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece);
            if self.line.pop_if(|last| *last == b'\n').is_some() {
                let result = self.put_line();
                self.noting(result)?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.out.flush();
        self.noting(result)
    }
}
