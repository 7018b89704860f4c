//! The last step of set-up, after which work may run.
//!
//! Init's user namespace owns the mounts and the network. The work runs in an inner one, so even
//! with every capability there it cannot undo a mount, nor inspect or signal init.

use crate::failure::{Context, Result};
use crate::{mounts, syscall};
use alloc::ffi::CString;
use alloc::format;
use core::ffi::CStr;
use rumpus_wire::Seal;
use rustix::fd::{AsFd, OwnedFd};
use rustix::fs::{self, CWD, Mode, OFlags};
use rustix::io::{self, Errno};
use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::process::{self, Resource, Rlimit, Signal};
use rustix::thread::{LinkNameSpaceType, UnshareFlags};

/// What a new process takes on before it becomes the work.
pub(crate) struct Identity {
    namespace: OwnedFd,
    max_processes: u64,
    open_files: Rlimit,
}

pub(crate) fn seal(seal: &Seal) -> Result<Identity> {
    // Files written to the root would vanish with the box; better that writing them fails.
    let root = mounts::open_last(CWD, c"/");
    root.and_then(|root| syscall::restrict_mount(root, mounts::READ_ONLY, false))
        .cannot("make the root read-only")?;
    // A cover that is laid again then also reaches sandboxes that the work has started.
    mount_change(c"/", MountPropagationFlags::SHARED | MountPropagationFlags::REC)
        .cannot("share the box's mounts")?;
    let namespace = inner_namespace(seal).cannot("make the work's user namespace")?;
    rustix::thread::set_no_new_privs(true).cannot("give up privileges")?;
    syscall::filter_system_calls(&seal.filter).cannot("filter system calls")?;

    let open_files = process::getrlimit(Resource::Nofile);
    process::setrlimit(Resource::Nofile, Rlimit { current: open_files.maximum, ..open_files })
        .cannot("raise the limit on open files")?;
    let allowed = process::getrlimit(Resource::Nproc).maximum.unwrap_or(u64::MAX);
    Ok(Identity { namespace, max_processes: allowed.min(seal.max_processes.into()), open_files })
}

/// The limit belongs to init's user namespace, and binds every namespace below it.
pub(crate) fn forbid_cgroup_namespaces() -> Result<()> {
    write_setting(c"/proc/sys/user/max_cgroup_namespaces", "0").cannot("forbid cgroup namespaces")
}

/// A namespace needs a process to be born with; a descriptor keeps it after that.
fn inner_namespace(seal: &Seal) -> io::Result<OwnedFd> {
    let Some(holder) = syscall::fork(UnshareFlags::NEWUSER)? else {
        loop {
            rustix::event::pause();
        }
    };
    let path = |name| CString::new(format!("/proc/{}/{name}", holder.as_raw_pid())).map_err(|_| Errno::INVAL);
    write_setting(&path("uid_map")?, &format!("{} 0 1", seal.uid))?;
    write_setting(&path("gid_map")?, &format!("{} 0 1", seal.gid))?;
    let namespace = fs::open(path("ns/user")?, OFlags::CLOEXEC, Mode::empty())?;
    process::kill_process(holder, Signal::KILL)?;
    Ok(namespace)
}

impl Identity {
    /// The capabilities that this gives in the inner namespace go at `execve`, since the user is not root.
    pub(crate) fn assume(&self) -> io::Result<()> {
        rustix::thread::move_into_link_name_space(self.namespace.as_fd(), Some(LinkNameSpaceType::User))?;
        process::setrlimit(Resource::Nofile, self.open_files)?;
        process::setrlimit(
            Resource::Nproc,
            Rlimit { current: Some(self.max_processes), maximum: Some(self.max_processes) },
        )
    }
}

pub(crate) fn write_setting(path: &CStr, value: &str) -> io::Result<()> {
    io::write(fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, value.as_bytes()).map(drop)
}
