//! Running a command, and saying all that it printed when an expectation fails.

use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal};

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Expects status 0, and gives the output without its last line end.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self.stdout.trim_end_matches('\n')
    }

    /// Expects this status, and gives the errors.
    #[track_caller]
    pub fn fails(&self, status: i32) -> &str {
        assert_eq!(self.status, Some(status), "{self:#?}");
        &self.stderr
    }

    /// Expects standard error to hold `text`.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "expected {text:?} in {self:#?}");
        self
    }
}

pub trait Runs {
    fn run(&mut self) -> Ran;
    /// Starts it with its output and errors captured.
    fn start(&mut self) -> Background;
}

impl Runs for Command {
    fn run(&mut self) -> Ran {
        self.start().wait()
    }

    fn start(&mut self) -> Background {
        let child = self.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        Background(Some(child.unwrap_or_else(|error| panic!("cannot start {self:?}: {error}"))))
    }
}

/// Killed if it is dropped while running.
pub struct Background(Option<Child>);

impl Background {
    pub fn child(&mut self) -> &mut Child {
        self.0.as_mut().expect("a child that is not waited for")
    }

    pub fn signal(&mut self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(self.child()), signal).expect("a live child");
    }

    pub fn wait(mut self) -> Ran {
        let output = self.0.take().expect("a child").wait_with_output().expect("the child's output");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
