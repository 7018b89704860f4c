//! Descriptors that rumpus has inherited, such as a caller's lock, are not for its children.

/// Marks every descriptor but the standard three to be closed by `execve`. It does not allocate.
pub fn keep_descriptors_from_children() -> std::io::Result<()> {
    // SAFETY: with this flag the call closes nothing, so no owner loses its descriptor.
    let result = unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    if result == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}
