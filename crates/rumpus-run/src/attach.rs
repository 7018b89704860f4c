//! Ties a process in a box to this process's terminal or pipes, so that it feels like a plain child.
//!
//! The box never holds a descriptor of the user's: bytes are copied, unchanged, and a terminal in the
//! box stands in for the real one. Signals, size changes and job control pass both ways.

mod signals;
mod streams;
mod terminal;

use std::ffi::OsStr;
use std::io;
use std::time::Duration;

use rumpus_error::{Error, Result};
use rumpus_sandbox::{Control, Failure, Process, Progress};
use rustix::process::Signal;
use tokio::time::{Instant, sleep_until};

use crate::Streams;
pub use signals::Signals;
use terminal::Terminal;

/// How long a process has to end by itself after rumpus is told to.
const AFTER_TERM: Duration = Duration::from_secs(10);
const AFTER_HANG_UP: Duration = Duration::from_secs(2);
/// How long output is awaited from processes that a command has left behind, such as a `tee`.
const AFTER_EXIT: Duration = Duration::from_millis(250);

pub enum Outcome {
    /// With the status that a shell would give.
    Exited(u8),
    /// With 127 if the program is missing, 126 if it cannot be executed, and otherwise 125.
    Failed(u8, Error),
    /// The box ended first.
    CutOff,
}

pub struct Attachment {
    terminal: Terminal,
    signals: Signals,
}

impl Attachment {
    /// From here on, signals are kept for the process instead of ending rumpus.
    pub fn new() -> Result<Self> {
        let terminal = Terminal::detect();
        Ok(Self { signals: Signals::catch(!terminal.is_interactive())?, terminal })
    }

    /// What to start the process with.
    pub fn streams(&self) -> Streams {
        Streams { terminal: self.terminal.for_box(), merge_errors: streams::errors_go_with_output() }
    }

    /// Returns when the process has exited and its output is delivered. `program` names it in an error.
    pub async fn follow(&mut self, process: Process, program: &OsStr) -> Outcome {
        let Process { input, output, errors, mut progress, control } = process;
        let Self { terminal, signals } = self;
        let signal = |signal: Signal| control(Control::Signal(signal.as_raw() as u8));
        let _raw = terminal.raw_while_kept();
        let mut typed = std::pin::pin!(streams::send_input(input, terminal.clone()));
        let mut printed = std::pin::pin!(async {
            tokio::join!(
                streams::deliver(output, rustix::stdio::stdout()),
                streams::deliver(errors, rustix::stdio::stderr())
            )
        });
        let (mut is_typed, mut is_printed, mut status, mut deadline) = (false, false, None, None::<Instant>);
        let (mut drain_at, mut lost) = (None, None);
        while status.is_none() || !is_printed {
            let within = move |time| deadline.or(Some(Instant::now() + time));
            tokio::select! {
                (output, errors) = &mut printed, if !is_printed => (is_printed, lost) = (true, output.and(errors).err()),
                () = sleep_until_some(drain_at) => {
                    drain_at = None;
                    control(Control::Drain);
                }
                () = &mut typed, if !is_typed && status.is_none() => {
                    is_typed = true;
                    if terminal.has_hung_up() {
                        signal(Signal::HUP);
                        deadline = within(AFTER_HANG_UP);
                    }
                }
                changed = progress.changed(), if status.is_none() => match changed.ok().and(progress.borrow_and_update().clone()) {
                    Some(Progress::Exited(code)) => (status, drain_at) = (Some(Outcome::Exited(code)), Some(Instant::now() + AFTER_EXIT)),
                    Some(Progress::NotStarted(failure)) => return not_started(&failure, program),
                    Some(Progress::Suspended) => {
                        terminal.suspend();
                        control(Control::Resize(terminal.size()));
                        signal(Signal::CONT);
                    }
                    None => status = Some(Outcome::CutOff),
                },
                caught = signals.next() => match caught {
                    Signal::WINCH | Signal::CONT => {
                        terminal.make_raw();
                        control(Control::Resize(terminal.size()));
                    }
                    Signal::TSTP => {
                        signal(Signal::STOP);
                        let _ = rustix::process::kill_process(rustix::process::getpid(), Signal::STOP);
                        signal(Signal::CONT);
                    }
                    // Only a reader that has stopped reading can be holding things up.
                    _ if status.is_some() => break,
                    _ => {
                        signal(caught);
                        match caught {
                            Signal::HUP => deadline = within(AFTER_HANG_UP),
                            Signal::TERM => deadline = within(AFTER_TERM),
                            _ => {}
                        }
                    }
                },
                () = sleep_until_some(deadline) => {
                    signal(Signal::KILL);
                    return status.unwrap_or(Outcome::Exited(128 + Signal::KILL.as_raw() as u8));
                }
            }
        }
        lost.map(|error| Outcome::Failed(125, error)).or(status).unwrap_or(Outcome::CutOff)
    }
}

async fn sleep_until_some(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}

fn not_started(failure: &Failure, program: &OsStr) -> Outcome {
    let cause = io::Error::from_raw_os_error(failure.errno);
    match failure.action == Failure::EXECUTE {
        true if cause.kind() == io::ErrorKind::NotFound => {
            Outcome::Failed(127, Error::at("run", program, "it is not in the box"))
        }
        true => Outcome::Failed(126, Error::at("run", program, cause)),
        false => Outcome::Failed(125, Error::cannot(&failure.action, cause)),
    }
}
