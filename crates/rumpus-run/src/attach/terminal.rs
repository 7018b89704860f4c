//! The user's terminal. It is raw only while rumpus is its foreground job and a box is attached, and
//! is always given back as it was.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rumpus_sandbox::Size;
use rustix::process::{self, Signal};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{self, LocalModes, OptionalActions, Termios};

const CTRL_D: u8 = 4;

#[derive(Clone)]
pub(super) struct Terminal {
    input: bool,
    output: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    attached: bool,
    /// The modes to give back; present while the terminal is raw.
    saved: Option<Termios>,
}

pub(super) struct Raw(Terminal);

impl Drop for Raw {
    fn drop(&mut self) {
        self.0.give_back();
    }
}

impl Terminal {
    pub(super) fn detect() -> Self {
        Self { input: termios::isatty(stdin()), output: termios::isatty(stdout()), state: Arc::default() }
    }

    pub(super) fn is_interactive(&self) -> bool {
        self.input && self.output
    }

    pub(super) fn for_box(&self) -> Option<rumpus_sandbox::Terminal> {
        // Some agents wait for ever on an input that is no terminal and stays silent.
        let (input, output, errors) = (self.input, self.output, !self.output && termios::isatty(stderr()));
        (input || output || errors).then(|| rumpus_sandbox::Terminal {
            size: self.size(),
            input,
            output,
            errors,
        })
    }

    pub(super) fn size(&self) -> Size {
        let size = |found: termios::Winsize| Size {
            rows: found.ws_row,
            columns: found.ws_col,
            width: found.ws_xpixel,
            height: found.ws_ypixel,
        };
        [stdout(), stderr(), stdin()]
            .into_iter()
            .find_map(|fd| termios::tcgetwinsize(fd).ok())
            .map(size)
            .unwrap_or_default()
    }

    pub(super) fn has_hung_up(&self) -> bool {
        self.is_interactive() && termios::tcgetattr(stdin()).is_err()
    }

    /// What stands for Ctrl-D after a terminal in line mode has taken the key itself.
    pub(super) fn end_of_input(&self) -> Option<Vec<u8>> {
        (self.input && !self.output && termios::tcgetattr(stdin()).is_ok()).then(|| vec![CTRL_D])
    }

    pub(super) fn raw_while_kept(&self) -> Raw {
        self.state().attached = true;
        self.make_raw();
        Raw(self.clone())
    }

    /// Does nothing in the background, where the terminal is another job's.
    pub(super) fn make_raw(&self) {
        let mut state = self.state();
        if state.attached
            && self.is_interactive()
            && is_foreground()
            && let Ok(mut modes) = termios::tcgetattr(stdin())
        {
            state.saved.get_or_insert_with(|| modes.clone());
            modes.make_raw();
            let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &modes);
        }
    }

    /// Whether what is typed now is meant for the box. In `rumpus run git log | less` it is the pager's,
    /// which shows by its having left line mode.
    pub(super) fn may_read(&self) -> bool {
        if !self.input {
            return true;
        }
        if self.output {
            if self.state().saved.is_none() {
                self.make_raw();
            }
            return self.state().saved.is_some() || self.has_hung_up();
        }
        is_foreground()
            && termios::tcgetattr(stdin())
                .ok()
                .is_none_or(|modes| modes.local_modes.contains(LocalModes::ICANON))
    }

    /// Stops this job as Ctrl-Z would, and returns when the shell continues it.
    pub(super) fn suspend(&self) {
        if self.is_interactive() {
            self.give_back();
            let _ = process::kill_current_process_group(Signal::TSTP);
            self.state().attached = true;
            self.make_raw();
        }
    }

    fn give_back(&self) {
        let mut state = self.state();
        state.attached = false;
        if let Some(modes) = state.saved.take() {
            let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &modes);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A terminal that is not this process's own has no job control.
fn is_foreground() -> bool {
    termios::tcgetpgrp(stdin()).ok().is_none_or(|group| group == process::getpgrp())
}
