//! Who the work is.
//!
//! Init's user namespace owns the mounts and the network. The work runs in an inner one, so even
//! with every capability there it cannot undo a mount, nor inspect or signal init.

use crate::failure::{Context, Result};
use crate::syscall;
use alloc::ffi::CString;
use alloc::format;
use core::ffi::CStr;
use rumpus_wire::{Nesting, User};
use rustix::fd::{AsFd, OwnedFd};
use rustix::fs::{self, Mode, OFlags};
use rustix::io::{self, Errno};
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{self, Resource, Rlimit, Signal};
use rustix::thread::{LinkNameSpaceType, UnshareFlags};

/// What a new process takes on before it becomes the work.
pub(crate) struct Identity {
    namespace: OwnedFd,
    max_processes: u64,
    open_files: Rlimit,
}

impl Identity {
    /// Init takes all the descriptors that it may have; the work gets the limit that init started with.
    pub(crate) fn new(user: &User) -> Result<Self> {
        let namespace = inner_namespace(user).cannot("make the work's user namespace")?;
        let open_files = process::getrlimit(Resource::Nofile);
        process::setrlimit(Resource::Nofile, Rlimit { current: open_files.maximum, ..open_files })
            .cannot("raise the limit on open files")?;
        let allowed = process::getrlimit(Resource::Nproc).maximum.unwrap_or(u64::MAX);
        Ok(Self { namespace, max_processes: allowed.min(user.max_processes.into()), open_files })
    }

    /// The capabilities that this gives in the inner namespace go at `execve`, since the user is not root.
    pub(crate) fn assume(&self) -> io::Result<()> {
        rustix::thread::move_into_link_name_space(self.namespace.as_fd(), Some(LinkNameSpaceType::User))?;
        process::setrlimit(Resource::Nofile, self.open_files)?;
        let processes = Some(self.max_processes);
        process::setrlimit(Resource::Nproc, Rlimit { current: processes, maximum: processes })
    }
}

/// A namespace needs a process to be born with; a descriptor keeps it after that.
fn inner_namespace(user: &User) -> io::Result<OwnedFd> {
    let (outcome, tell) = pipe_with(PipeFlags::CLOEXEC)?;
    let Some(holder) = syscall::fork(UnshareFlags::NEWUSER)? else {
        let _ = io::write(&tell, &configure(user).map_or_else(Errno::raw_os_error, |()| 0).to_ne_bytes());
        loop {
            rustix::event::pause();
        }
    };
    drop(tell);
    let path = CString::new(format!("/proc/{}/ns/user", holder.as_raw_pid())).map_err(|_| Errno::INVAL)?;
    let namespace = fs::open(path, OFlags::CLOEXEC, Mode::empty())?;
    let mut errno = Errno::SRCH.raw_os_error().to_ne_bytes();
    io::read(&outcome, &mut errno)?;
    process::kill_process(holder, Signal::KILL)?;
    match i32::from_ne_bytes(errno) {
        0 => Ok(namespace),
        errno => Err(Errno::from_raw_os_error(errno)),
    }
}

/// Runs in the new namespace. Its limits bind every namespace below it, and only a process with
/// capabilities in it can change them.
fn configure(user: &User) -> io::Result<()> {
    write_setting(c"/proc/self/uid_map", &format!("{} 0 1", user.uid))?;
    write_setting(c"/proc/self/gid_map", &format!("{} 0 1", user.gid))?;
    match user.nesting {
        Nesting::NoMounts => write_setting(c"/proc/sys/user/max_mnt_namespaces", "0"),
        Nesting::NoCgroups => write_setting(c"/proc/sys/user/max_cgroup_namespaces", "0"),
        Nesting::Any => Ok(()),
    }
}

pub(crate) fn write_setting(path: &CStr, value: &str) -> io::Result<()> {
    io::write(fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, value.as_bytes()).map(drop)
}
