//! A real pseudo-terminal to type into and read from.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::time::Instant;

use pty_process::Size;
use pty_process::blocking::Pty;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::LocalModes;

use crate::wait::PATIENCE;

/// Dropping it closes the terminal, as closing its window would.
pub struct Terminal {
    pty: Pty,
    child: Child,
    /// Printed, and not yet matched by [`Self::expect`].
    unread: Vec<u8>,
}

impl Terminal {
    /// Starts a command of [`crate::World`] as the leader of a new terminal of 24 by 80.
    pub fn start(like: &Command) -> Self {
        let (pty, inner) = pty_process::blocking::open().expect("a terminal");
        pty.resize(Size::new(24, 80)).expect("the terminal's size");
        let variables = like.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let command = pty_process::blocking::Command::new(like.get_program())
            .args(like.get_args())
            .env_clear()
            .envs(variables);
        let child = command
            .current_dir(like.get_current_dir().expect("a folder"))
            .spawn(inner)
            .expect("a child on the terminal");
        Self { pty, child, unread: Vec::new() }
    }

    pub fn send(&mut self, keys: &str) {
        self.pty.write_all(keys.as_bytes()).expect("an open terminal");
    }

    /// Waits for `text`, and gives what was printed up to its end.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        let start = Instant::now();
        loop {
            if let Some(at) = self.unread.windows(text.len()).position(|window| window == text.as_bytes()) {
                return String::from_utf8_lossy(&self.unread.drain(..at + text.len()).collect::<Vec<_>>())
                    .into();
            }
            let mut buffer = [0; 4096];
            let ready =
                poll(&mut [PollFd::new(&self.pty, PollFlags::IN)], Some(&Timespec { tv_sec: 1, tv_nsec: 0 }));
            let len = if ready == Ok(1) { self.pty.read(&mut buffer).ok() } else { Some(0) };
            let screen = String::from_utf8_lossy(&self.unread);
            assert!(len.is_some() && start.elapsed() < PATIENCE, "expected {text:?} after:\n{screen}");
            self.unread.extend(&buffer[..len.unwrap_or(0)]);
        }
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        self.pty.resize(Size::new(rows, columns)).expect("the terminal's size");
    }

    pub fn is_raw(&self) -> bool {
        !rustix::termios::tcgetattr(&self.pty)
            .expect("the terminal's modes")
            .local_modes
            .contains(LocalModes::ICANON)
    }

    pub fn wait(&mut self) -> Option<i32> {
        crate::eventually("the terminal's command exits", || {
            self.child.try_wait().expect("a child").is_some()
        });
        self.child.wait().expect("a child").code()
    }
}
