//! Safe forms of the system calls that rustix leaves out, or marks unsafe for programs with threads.

use alloc::ffi::CString;
use alloc::vec::Vec;
use core::arch::asm;
use core::ffi::CStr;
use linux_raw_sys::general as linux;
use rustix::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use rustix::io::{Errno, Result};
use rustix::mount::MountAttrFlags;
use rustix::process::{Pid, Signal};
use rustix::thread::UnshareFlags;

/// # Safety
/// The arguments must be what the call expects, and it must not touch memory or descriptors that
/// Rust values own, except through pointers lent for the purpose.
unsafe fn call(number: u32, arguments: [usize; 5]) -> Result<usize> {
    let [a, b, c, d, e] = arguments;
    let result: isize;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is the kernel's calling convention; `syscall` overwrites rcx and r11.
    unsafe {
        asm!("syscall", inlateout("rax") number as isize => result, in("rdi") a, in("rsi") b, in("rdx") c,
            in("r10") d, in("r8") e, lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: this is the kernel's calling convention.
    unsafe {
        asm!("svc 0", in("x8") number as usize, inlateout("x0") a => result, in("x1") b, in("x2") c,
            in("x3") d, in("x4") e, options(nostack));
    }
    usize::try_from(result).map_err(|_| Errno::from_raw_os_error(-result as i32))
}

fn address<T: ?Sized>(value: &T) -> usize {
    core::ptr::from_ref(value).cast::<u8>().expose_provenance()
}

fn number(fd: &impl AsFd) -> usize {
    fd.as_fd().as_raw_fd() as usize
}

pub(crate) fn exit(status: u8) -> ! {
    loop {
        // SAFETY: it takes a number and does not return.
        let _ = unsafe { call(linux::__NR_exit_group, [status.into(), 0, 0, 0, 0]) };
    }
}

/// The child's id in the parent, and `None` in the child.
pub(crate) fn fork(namespaces: UnshareFlags) -> Result<Option<Pid>> {
    let flags = (namespaces.bits() | linux::SIGCHLD) as usize;
    // SAFETY: with one thread there is no lock that the child could find held, and no memory is shared.
    unsafe { call(linux::__NR_clone, [flags, 0, 0, 0, 0]) }.map(|pid| Pid::from_raw(pid as i32))
}

pub(crate) fn unshare(namespaces: UnshareFlags) -> Result<()> {
    // SAFETY: with one thread, no descriptor table is split from another's.
    unsafe { rustix::thread::unshare_unsafe(namespaces) }
}

/// Returns only on failure.
pub(crate) fn execute(program: &CStr, arguments: &[CString], environment: &[CString]) -> Errno {
    let list = |texts: &[CString]| texts.iter().map(|text| address(&**text)).chain([0]).collect::<Vec<_>>();
    let (arguments, environment) = (list(arguments), list(environment));
    // SAFETY: both lists end with a null pointer, and they and their strings outlive the call.
    let result = unsafe {
        call(linux::__NR_execve, [address(program), address(&*arguments), address(&*environment), 0, 0])
    };
    result.err().unwrap_or(Errno::INVAL)
}

/// Closes every descriptor above the standard three.
///
/// # Safety
/// No value that owns one of them may be used or dropped afterwards.
pub(crate) unsafe fn close_others() {
    // SAFETY: the caller gives up these descriptors.
    let _ = unsafe { call(linux::__NR_close_range, [3, u32::MAX as usize, 0, 0, 0]) };
}

fn set_of(signals: &[Signal]) -> u64 {
    signals.iter().map(|signal| 1 << (signal.as_raw() - 1)).sum()
}

/// Blocks these signals and no others.
pub(crate) fn block_only(signals: &[Signal]) -> Result<()> {
    let set = set_of(signals);
    // SAFETY: the kernel reads the 8 bytes of `set`.
    unsafe { call(linux::__NR_rt_sigprocmask, [linux::SIG_SETMASK as usize, address(&set), 0, 8, 0]) }
        .map(drop)
}

/// Ignored signals stay ignored across `execve`, so whatever started init would reach into the box.
pub(crate) fn restore_default_action(signal: Signal) -> Result<()> {
    let default = [0u64; 4];
    // SAFETY: the kernel reads a `sigaction` of four words, and all zeros means `SIG_DFL`.
    unsafe { call(linux::__NR_rt_sigaction, [signal.as_raw() as usize, address(&default), 0, 8, 0]) }
        .map(drop)
}

/// A descriptor that is readable while one of these blocked signals is pending.
pub(crate) fn signal_descriptor(signals: &[Signal]) -> Result<OwnedFd> {
    let (set, flags) = (set_of(signals), (linux::O_CLOEXEC | linux::O_NONBLOCK) as usize);
    // SAFETY: the kernel reads the 8 bytes of `set`, and returns a descriptor that nothing else owns.
    unsafe {
        call(linux::__NR_signalfd4, [usize::MAX, address(&set), 8, flags, 0])
            .map(|fd| OwnedFd::from_raw_fd(fd as i32))
    }
}

/// Asks for `SIGIO` whenever a name appears in `folder`. Unlike inotify, this has no limit per user,
/// and closing it does not wait for the kernel.
pub(crate) fn notify_of_new_names(folder: impl AsFd) -> Result<()> {
    let events = (linux::DN_CREATE | linux::DN_MULTISHOT) as usize;
    // SAFETY: it takes only numbers.
    unsafe { call(linux::__NR_fcntl, [number(&folder), linux::F_NOTIFY as usize, events, 0, 0]) }.map(drop)
}

/// Adds restrictions to a mount, and if `below`, to all mounts under it.
pub(crate) fn restrict_mount(mount: impl AsFd, restrictions: MountAttrFlags, below: bool) -> Result<()> {
    let attributes = [u64::from(restrictions.bits()), 0, 0, 0];
    let flags = linux::AT_EMPTY_PATH | if below { linux::AT_RECURSIVE } else { 0 };
    let arguments =
        [number(&mount), address(c""), flags as usize, address(&attributes), size_of_val(&attributes)];
    // SAFETY: the kernel reads an empty string and a `mount_attr` of four words.
    unsafe { call(linux::__NR_mount_setattr, arguments) }.map(drop)
}

/// A classic BPF program: code, jump if true, jump if false, operand.
pub(crate) type Filter = [(u16, u8, u8, u32)];

/// Lends `use_it` the address of the filter as a `sock_fprog`.
fn with_program(filter: &Filter, use_it: impl FnOnce(usize) -> Result<usize>) -> Result<()> {
    let pack = |&(code, yes, no, operand): &(u16, u8, u8, u32)| {
        u64::from(code) | u64::from(yes) << 16 | u64::from(no) << 24 | u64::from(operand) << 32
    };
    let instructions: Vec<u64> = filter.iter().map(pack).collect();
    use_it(address(&[instructions.len(), address(&*instructions)])).map(drop)
}

pub(crate) fn filter_system_calls(filter: &Filter) -> Result<()> {
    const SET_MODE_FILTER: usize = 1;
    // Without this, kernels before 5.16 slow every filtered process with speculation barriers.
    const SPEC_ALLOW: usize = 4;
    // SAFETY: the kernel copies the program during the call.
    with_program(filter, |program| unsafe {
        call(linux::__NR_seccomp, [SET_MODE_FILTER, SPEC_ALLOW, program, 0, 0])
    })
}

pub(crate) fn filter_packets(socket: impl AsFd, filter: &Filter) -> Result<()> {
    const SOL_SOCKET: usize = 1;
    const ATTACH_FILTER: usize = 26;
    with_program(filter, |program| {
        // SAFETY: the kernel copies the 16-byte `sock_fprog` and its program during the call.
        unsafe { call(linux::__NR_setsockopt, [number(&socket), SOL_SOCKET, ATTACH_FILTER, program, 16]) }
    })
}
