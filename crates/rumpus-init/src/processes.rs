//! The processes that the supervisor started, and the reaping of all others.

use crate::spawn;
use alloc::collections::BTreeMap;
use rumpus_wire::{ChannelId, Control, Progress};
use rustix::fd::OwnedFd;
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};

pub(crate) struct Process {
    pub(crate) child: Pid,
    pub(crate) group: Pid,
    pub(crate) terminal: Option<OwnedFd>,
}

#[derive(Default)]
pub(crate) struct Processes(BTreeMap<ChannelId, Process>);

impl Processes {
    pub(crate) fn add(&mut self, id: ChannelId, process: Process) {
        self.0.insert(id, process);
    }

    /// The process may be gone already, so failures mean nothing.
    pub(crate) fn control(&self, id: ChannelId, control: Control) {
        let Some(process) = self.0.get(&id) else { return };
        match control {
            Control::Drain => {}
            Control::Resize(size) => {
                _ = process.terminal.as_ref().map(|terminal| spawn::resize(terminal, size))
            }
            Control::Signal(number) => {
                let Some(signal) = Signal::from_named_raw(number.into()) else { return };
                let _ = process::kill_process_group(process.group, signal);
                if signal == Signal::CONT || signal == Signal::KILL {
                    let _ = process::kill_process(process.child, Signal::CONT);
                }
            }
        }
    }

    /// The next thing that happened to one of the supervisor's processes.
    pub(crate) fn next_change(&mut self) -> Option<(ChannelId, Progress)> {
        loop {
            let (pid, status) = process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED).ok()??;
            let Some((&id, process)) = self.0.iter().find(|(_, process)| process.child == pid) else {
                continue;
            };
            if !status.stopped() {
                self.0.remove(&id);
                return Some((id, Progress::Exited(spawn::shell_status(status))));
            }
            if process.terminal.is_some() {
                return Some((id, Progress::Suspended));
            }
        }
    }
}

/// Kills every process but init. No fork can slip past, as the kernel holds its task list meanwhile.
pub(crate) fn kill_all() {
    // The "group" of 1 is `kill(-1)`.
    let _ = process::kill_process_group(Pid::INIT, Signal::KILL);
}

/// Every process in the box is a descendant of init, or an orphan that init has inherited.
pub(crate) fn none_left() -> bool {
    let options =
        process::WaitIdOptions::EXITED | process::WaitIdOptions::NOHANG | process::WaitIdOptions::NOWAIT;
    process::waitid(process::WaitId::All, options).is_err_and(|errno| errno == Errno::CHILD)
}
