//! Starts the embedded init as PID 1 of new user and process namespaces.
//!
//! Init gets an empty environment, no terminal, and no descriptor but its stream. It is executed from
//! memory, so there is no file that a box could replace.

use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr;

use rumpus_error::{Context, Result};
use rumpus_wire::Failure;
use rustix::fs::{MemfdFlags, Mode, OFlags, SealFlags};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::advice;

const PROGRAM: &[u8] = include_bytes!(env!("RUMPUS_INIT"));
const STACK: usize = 64 << 10;

/// Dropping it kills init, and returns once the kernel has ended every process in the box.
pub(super) struct Init(Pid);

/// Prepared by the parent, since the child shares its memory and so must not allocate.
struct Start {
    program: OwnedFd,
    stream: [OwnedFd; 2],
    maps: [(&'static CStr, String); 3],
    failure: Option<(&'static str, Errno)>,
}

impl Init {
    pub(super) fn start(stream: [OwnedFd; 2]) -> Result<Self> {
        let maps = [
            // The kernel lets a user map their own group only after giving up `setgroups`.
            (c"/proc/self/setgroups", "deny".to_owned()),
            (c"/proc/self/gid_map", format!("0 {} 1", process::getegid().as_raw())),
            (c"/proc/self/uid_map", format!("0 {} 1", process::geteuid().as_raw())),
        ];
        let mut start = Start { program: load().cannot("load the box's init")?, stream, maps, failure: None };
        let mut stack = Box::<[u128]>::new_uninit_slice(STACK / size_of::<u128>());
        let top: *mut MaybeUninit<u128> = stack.as_mut_ptr_range().end;
        let flags =
            libc::CLONE_NEWUSER | libc::CLONE_NEWPID | libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: `CLONE_VFORK` suspends this thread until the child has executed init or exited, so the
        // stack and `start` outlive their use, and nothing else touches them meanwhile.
        let pid = unsafe { libc::clone(child, top.cast(), flags, (&raw mut start).cast()) };
        let explain = |action: &str, errno| advice::explain(&Failure { action: action.into(), errno });
        let Some(init) = Pid::from_raw(pid.max(0)).map(Self) else {
            return Err(explain(
                "make the box's namespaces",
                io::Error::last_os_error().raw_os_error().unwrap_or(0),
            ));
        };
        start.failure.map_or(Ok(init), |(action, errno)| Err(explain(action, errno.raw_os_error())))
    }

    pub(super) fn pid(&self) -> Pid {
        self.0
    }
}

impl Drop for Init {
    fn drop(&mut self) {
        let _ = process::kill_process(self.0, Signal::KILL);
        while process::waitpid(Some(self.0), WaitOptions::empty()).is_err_and(|errno| errno == Errno::INTR) {}
    }
}

fn load() -> io::Result<OwnedFd> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    // Kernels before 6.3 refuse `EXEC`; later ones can be set to need it.
    let create = |flags| rustix::fs::memfd_create(c"rumpus-init", flags);
    let mut file = File::from(create(flags | MemfdFlags::EXEC).or_else(|_| create(flags))?);
    file.write_all(PROGRAM)?;
    rustix::fs::fcntl_add_seals(
        &file,
        SealFlags::SEAL | SealFlags::WRITE | SealFlags::SHRINK | SealFlags::GROW,
    )?;
    Ok(file.into())
}

extern "C" fn child(start: *mut c_void) -> c_int {
    // SAFETY: `Init::start` passes its `Start`, and is suspended until this process leaves its memory.
    let start = unsafe { &mut *start.cast::<Start>() };
    start.failure = become_init(start).err();
    1
}

/// Returns only on failure.
fn become_init(start: &Start) -> Result<(), (&'static str, Errno)> {
    // Being root of the new namespace is what keeps init's capabilities across `execve`.
    for (path, text) in &start.maps {
        let file = rustix::fs::open(*path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty());
        file.and_then(|file| rustix::io::write(file, text.as_bytes()))
            .map_err(|errno| ("map the user into the box", errno))?;
    }
    let detach = || {
        process::setsid()?;
        rustix::stdio::dup2_stdin(&start.stream[0])?;
        rustix::stdio::dup2_stdout(&start.stream[1])?;
        rustix::stdio::dup2_stderr(rustix::fs::open(
            c"/dev/null",
            OFlags::WRONLY | OFlags::CLOEXEC,
            Mode::empty(),
        )?)
    };
    detach().map_err(|errno| ("detach the box from the terminal", errno))?;

    let (arguments, environment) = ([c"rumpus-init".as_ptr(), ptr::null()], [ptr::null::<libc::c_char>()]);
    if crate::keep_descriptors_from_children().is_ok() {
        let program = start.program.as_raw_fd();
        // SAFETY: the kernel reads an empty string, and two lists that end in null pointers.
        unsafe {
            libc::syscall(
                libc::SYS_execveat,
                program,
                c"".as_ptr(),
                arguments.as_ptr(),
                environment.as_ptr(),
                libc::AT_EMPTY_PATH,
            )
        };
    }
    Err((advice::START_INIT, Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::INVAL)))
}
