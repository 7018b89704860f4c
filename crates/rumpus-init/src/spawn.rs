//! Starts one process of the work, on pipes or on a terminal.
//!
//! The kernel ignores Ctrl-Z for a process group that has no parent in its session. So on a terminal,
//! a small leader owns the session, runs the command as its foreground job, and mirrors its fate: it
//! stops when the command stops, and exits with the command's status.

use crate::failure::{Context, Result};
use crate::identity::Identity;
use crate::syscall;
use alloc::ffi::CString;
use alloc::vec::Vec;
use rumpus_wire::{Failure, Launch, Size, Terminal};
use rustix::fd::{AsFd, OwnedFd};
use rustix::fs::{Mode, OFlags};
use rustix::io::{self, Errno};
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use rustix::pty::OpenptFlags;
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, OutputModes, Winsize};
use rustix::thread::UnshareFlags;

pub(crate) struct Spawned {
    /// Init's own child: the command, or its leader.
    pub(crate) child: Pid,
    pub(crate) group: Pid,
    pub(crate) terminal: Option<OwnedFd>,
    pub(crate) input: OwnedFd,
    pub(crate) output: OwnedFd,
    /// `None` when errors go with the output.
    pub(crate) errors: Option<OwnedFd>,
}

/// What the new process tells init before `execve` closes the pipe: a kind, and a number.
#[derive(Clone, Copy)]
enum Note {
    Group,
    CannotPrepare,
    CannotEnter,
    CannotExecute,
}

pub(crate) fn spawn(launch: &Launch, identity: &Identity) -> Result<Spawned> {
    let (mut spawned, notes) = start(launch, identity).cannot("start a process")?;
    let mut note = [0; 5];
    while io::read(&notes, &mut note) == Ok(note.len()) {
        let [kind, number @ ..] = note;
        let number = i32::from_ne_bytes(number);
        if kind == Note::Group as u8 {
            spawned.group = Pid::from_raw(number).unwrap_or(spawned.child);
            continue;
        }
        let failed = Err(Errno::from_raw_os_error(number));
        return match kind {
            _ if kind == Note::CannotEnter as u8 => failed.at("enter", &launch.folder),
            _ if kind == Note::CannotExecute as u8 => failed.cannot(Failure::EXECUTE),
            _ => failed.cannot("prepare a process"),
        };
    }
    Ok(spawned)
}

fn start(launch: &Launch, identity: &Identity) -> io::Result<(Spawned, OwnedFd)> {
    let pty = launch.terminal.map(open_terminal).transpose()?;
    // Init's end and the process's end of one standard stream.
    let stream = |on_terminal: bool, inwards: bool| match pty.as_ref().filter(|_| on_terminal) {
        Some((outer, inner)) => Ok((io::fcntl_dupfd_cloexec(outer, 0)?, io::fcntl_dupfd_cloexec(inner, 0)?)),
        None => pipe_with(PipeFlags::CLOEXEC)
            .map(|(read, write)| if inwards { (write, read) } else { (read, write) }),
    };
    let on = launch.terminal.unwrap_or_default();
    let (input, stdin) = stream(on.input, true)?;
    let (output, stdout) = stream(on.output, false)?;
    let (errors, stderr) = (!launch.merge_errors).then(|| stream(on.errors, false)).transpose()?.unzip();
    let (notes, tell) = pipe_with(PipeFlags::CLOEXEC)?;

    let Some(child) = syscall::fork(UnshareFlags::empty())? else {
        let tell = |note: Note, number: i32| {
            _ = io::write(&tell, &[&[note as u8][..], &number.to_ne_bytes()].concat())
        };
        let (note, errno) = match prepare(
            [&stdin, &stdout, stderr.as_ref().unwrap_or(&stdout)],
            pty.as_ref().map(|(_, inner)| inner),
            identity,
        ) {
            Err(errno) => (Note::CannotPrepare, errno),
            Ok(()) => {
                tell(Note::Group, process::getpid().as_raw_pid());
                match process::chdir(&launch.folder) {
                    Err(errno) => (Note::CannotEnter, errno),
                    Ok(()) => (Note::CannotExecute, execute(launch)),
                }
            }
        };
        tell(note, errno.raw_os_error());
        syscall::exit(127)
    };
    let terminal = pty.map(|(outer, _)| outer);
    Ok((Spawned { child, group: child, terminal, input, output, errors }, notes))
}

fn open_terminal(terminal: Terminal) -> io::Result<(OwnedFd, OwnedFd)> {
    let outer =
        rustix::fs::open(c"/dev/ptmx", OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::pty::unlockpt(&outer)?;
    let inner = rustix::pty::ioctl_tiocgptpeer(
        &outer,
        OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC,
    )?;
    resize(&outer, terminal.size)?;
    let mut modes = termios::tcgetattr(&inner)?;
    modes.input_modes |= InputModes::IUTF8;
    let is_interactive = terminal.input && terminal.output;
    modes.output_modes.set(OutputModes::OPOST, is_interactive);
    modes.local_modes.set(LocalModes::ECHO, is_interactive);
    termios::tcsetattr(&inner, OptionalActions::Now, &modes)?;
    Ok((outer, inner))
}

pub(crate) fn resize(terminal: impl AsFd, size: Size) -> io::Result<()> {
    termios::tcsetwinsize(
        terminal,
        Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: size.width, ws_ypixel: size.height },
    )
}

/// Runs in the child, and returns in the process that is to become the command.
fn prepare(
    [stdin, stdout, stderr]: [&OwnedFd; 3],
    terminal: Option<&OwnedFd>,
    identity: &Identity,
) -> io::Result<()> {
    process::setsid()?;
    rustix::stdio::dup2_stdin(stdin)?;
    rustix::stdio::dup2_stdout(stdout)?;
    rustix::stdio::dup2_stderr(stderr)?;
    if let Some(terminal) = terminal {
        process::ioctl_tiocsctty(terminal)?;
        // Taking the foreground from the background would stop the process. The leader keeps the others
        // blocked so that it outlives a hang-up, and passes on the command's own status.
        syscall::block_only(&[Signal::TTOU, Signal::HUP, Signal::INT, Signal::TERM])?;
        if let Some(command) = syscall::fork(UnshareFlags::empty())? {
            // SAFETY: `lead` never returns, so nothing that owns a descriptor is used or dropped again.
            unsafe { syscall::close_others() };
            lead(command);
        }
        process::setpgid(None, None)?;
        termios::tcsetpgrp(terminal, process::getpid())?;
    }
    identity.assume()?;
    syscall::block_only(&[])
}

fn lead(command: Pid) -> ! {
    loop {
        match process::waitpid(Some(command), WaitOptions::UNTRACED) {
            Ok(Some((_, status))) if status.stopped() => {
                _ = process::kill_process(process::getpid(), Signal::STOP)
            }
            Ok(Some((_, status))) => {
                // A leader's exit hangs up on the foreground, which would end what the command left running.
                let terminal = rustix::fs::open(c"/dev/tty", OFlags::RDWR, Mode::empty());
                let _ = terminal.and_then(|terminal| termios::tcsetpgrp(terminal, process::getpid()));
                syscall::exit(shell_status(status))
            }
            Ok(None) | Err(Errno::INTR) => {}
            Err(_) => syscall::exit(125),
        }
    }
}

pub(crate) fn shell_status(status: WaitStatus) -> u8 {
    status.exit_status().unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or(0)) as u8
}

/// Searches `PATH` as a shell does, and like one, hands a script with no `#!` line to `/bin/sh`.
fn execute(launch: &Launch) -> Errno {
    let Some((name, rest)) = launch.arguments.split_first().filter(|(name, _)| !name.is_empty()) else {
        return Errno::NOENT;
    };
    let path = launch.environment.iter().find_map(|entry| entry.to_bytes().strip_prefix(b"PATH="));
    let folders =
        path.filter(|_| !name.to_bytes().contains(&b'/')).unwrap_or_default().split(|&byte| byte == b':');
    let mut worst = Errno::NOENT;
    for folder in folders {
        let slash: &[u8] = if folder.is_empty() { b"" } else { b"/" };
        let Ok(program) = CString::new([folder, slash, name.to_bytes()].concat()) else { continue };
        match syscall::execute(&program, &launch.arguments, &launch.environment) {
            Errno::NOENT | Errno::NOTDIR => {}
            Errno::ACCESS => worst = Errno::ACCESS,
            Errno::NOEXEC => {
                let arguments: Vec<_> =
                    [c"sh".into(), program].into_iter().chain(rest.iter().cloned()).collect();
                return syscall::execute(c"/bin/sh", &arguments, &launch.environment);
            }
            errno => return errno,
        }
    }
    worst
}
