//! Builds the box's root from a list of steps, and leaves the host's behind.
//!
//! Every path is opened with `RESOLVE_NO_SYMLINKS` and used through its descriptor, so a link that
//! an earlier or a concurrent box made cannot redirect a mount.

use crate::failure::{Context, Result};
use crate::syscall;
use alloc::ffi::CString;
use core::ffi::CStr;
use rumpus_wire::{FileSystem, Step};
use rustix::fd::{AsFd, BorrowedFd, OwnedFd};
use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::{self, Errno};
use rustix::mount::{self, FsMountFlags, FsOpenFlags, MountAttrFlags as Attributes, MountPropagationFlags};
use rustix::mount::{MoveMountFlags, OpenTreeFlags, UnmountFlags};
use rustix::thread::UnshareFlags;

const INERT: Attributes = Attributes::MOUNT_ATTR_NOSUID.union(Attributes::MOUNT_ATTR_NODEV);
pub(crate) const READ_ONLY: Attributes = INERT.union(Attributes::MOUNT_ATTR_RDONLY);

pub(crate) fn build(hostname: &str, steps: &[Step]) -> Result<()> {
    let namespaces =
        UnshareFlags::NEWNS | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS | UnshareFlags::NEWCGROUP;
    syscall::unshare(namespaces).cannot("make the box's namespaces")?;
    rustix::system::sethostname(hostname.as_bytes()).cannot("name the box")?;
    // Otherwise a disk that the host mounts later would appear in the box, and writable.
    mount::mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .cannot("detach from the host's mounts")?;

    // A lookup starts at the process's root and does not climb onto what is mounted there, so with the
    // new root on top of the old, every source is still in reach.
    let root = create(c"tmpfs", &[(c"mode", c"755")], INERT).cannot("make the box's root")?;
    mount::move_mount(&root, c"", CWD, c"/", MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)
        .cannot("mount the box's root")?;
    steps.iter().try_for_each(|step| apply(root.as_fd(), step))?;

    let enter = || {
        rustix::process::fchdir(&root)?;
        rustix::process::pivot_root(c".", c".")?;
        mount::unmount(c".", UnmountFlags::DETACH)
    };
    enter().cannot("enter the box's root")
}

fn apply(root: BorrowedFd<'_>, step: &Step) -> Result<()> {
    match step {
        Step::Bind { source, target, read_only } => {
            let tree =
                open(CWD, source).and_then(|source| copy(source, if *read_only { READ_ONLY } else { INERT }));
            place(root, tree.at("mount", source)?, target).at("mount at", target)
        }
        // Writing to a device is allowed on a read-only mount; `chmod` is not.
        Step::Device { path } => {
            let tree = open(CWD, path).and_then(|device| copy(device, Attributes::MOUNT_ATTR_RDONLY));
            tree.and_then(|tree| place(root, tree, path)).at("mount", path)
        }
        Step::Mount { kind, target } => {
            let tree = match kind {
                FileSystem::Proc => create(c"proc", &[], like_the_hosts(c"/proc")),
                // Refused where the host covers part of its own. Few programs mind an empty one.
                FileSystem::Sys => create(c"sysfs", &[], READ_ONLY | like_the_hosts(c"/sys"))
                    .or_else(|_| create(c"tmpfs", &[], READ_ONLY)),
                FileSystem::Terminals => create(
                    c"devpts",
                    &[(c"ptmxmode", c"666"), (c"mode", c"620")],
                    Attributes::MOUNT_ATTR_NOSUID,
                ),
                FileSystem::Scratch => create(c"tmpfs", &[(c"mode", c"1777")], INERT),
                FileSystem::Private => create(c"tmpfs", &[(c"mode", c"700")], INERT),
            };
            tree.and_then(|tree| place(root, tree, target)).at("mount", target)
        }
        Step::Link { path, target } => {
            parent(root, path).and_then(|(folder, name)| link(folder.as_fd(), name, target)).at("link", path)
        }
    }
}

/// The kernel gives a user namespace a fresh `/proc` or `/sys` only with the host's rule for access times.
fn like_the_hosts(path: &CStr) -> Attributes {
    // `ST_NOATIME`, `ST_NODIRATIME` and `ST_RELATIME`.
    let flags = fs::statfs(path).map_or(0x1000, |found| found.f_flags);
    let mut attributes = INERT | Attributes::MOUNT_ATTR_NOEXEC;
    attributes.set(Attributes::MOUNT_ATTR_NOATIME, flags & 0x400 != 0);
    attributes.set(Attributes::MOUNT_ATTR_NODIRATIME, flags & 0x800 != 0);
    attributes.set(Attributes::MOUNT_ATTR_STRICTATIME, flags & 0x1400 == 0);
    attributes
}

pub(crate) fn write(path: &CStr, text: &str, mode: u32) -> Result<()> {
    let (folder, name) = open(CWD, c"/").and_then(|root| parent(root.as_fd(), path)).at("write", path)?;
    write_new(folder, name, text.as_bytes(), mode).at("write", path)
}

/// Opens a path for reference only. If its last component is a link, that is what is opened.
pub(crate) fn open_last(folder: impl AsFd, path: &CStr) -> io::Result<OwnedFd> {
    fs::openat2(
        folder,
        path,
        OFlags::PATH | OFlags::CLOEXEC | OFlags::NOFOLLOW,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )
}

fn open(folder: impl AsFd, path: &CStr) -> io::Result<OwnedFd> {
    fs::openat2(folder, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

pub(crate) fn is_folder(fd: impl AsFd) -> io::Result<bool> {
    Ok(FileType::from_raw_mode(fs::fstat(fd)?.st_mode).is_dir())
}

/// A detached copy of the mounts at `source`.
pub(crate) fn copy(source: impl AsFd, attributes: Attributes) -> io::Result<OwnedFd> {
    let flags =
        OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let tree = mount::open_tree(source, c"", flags | OpenTreeFlags::AT_EMPTY_PATH)?;
    if !attributes.is_empty() {
        syscall::restrict_mount(&tree, attributes, true)?;
    }
    Ok(tree)
}

pub(crate) fn attach(tree: OwnedFd, target: impl AsFd) -> io::Result<()> {
    mount::move_mount(
        tree,
        c"",
        target,
        c"",
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH,
    )
}

fn create(kind: &CStr, options: &[(&CStr, &CStr)], attributes: Attributes) -> io::Result<OwnedFd> {
    let context = mount::fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    options.iter().try_for_each(|(key, value)| mount::fsconfig_set_string(&context, *key, *value))?;
    mount::fsconfig_create(&context)?;
    mount::fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, attributes)
}

/// Attaches `tree` at `target`, making a file or folder to mount on if there is none.
fn place(root: BorrowedFd<'_>, tree: OwnedFd, target: &CStr) -> io::Result<()> {
    let (folder, name) = parent(root, target)?;
    let kind = if is_folder(&tree)? { FileType::Directory } else { FileType::RegularFile };
    attach(tree, find_or_make(folder.as_fd(), name, kind)?)
}

/// The folder that holds `path` in the new root, made if need be, and the name within it.
pub(crate) fn parent<'a>(root: BorrowedFd<'_>, path: &'a CStr) -> io::Result<(OwnedFd, &'a CStr)> {
    let (above, name) = split(path)?;
    let folder = match open(root, if above.is_empty() { c"." } else { &above.as_c_str()[1..] }) {
        Err(Errno::NOENT) => parent(root, &above)
            .and_then(|(folder, name)| find_or_make(folder.as_fd(), name, FileType::Directory)),
        found => found,
    };
    Ok((folder?, name))
}

/// `/a/b` as `/a` and `b`; `/a` as an empty path and `a`.
pub(crate) fn split(path: &CStr) -> io::Result<(CString, &CStr)> {
    let slash = path.to_bytes().iter().rposition(|&byte| byte == b'/').ok_or(Errno::INVAL)?;
    Ok((CString::new(&path.to_bytes()[..slash]).map_err(|_| Errno::INVAL)?, &path[slash + 1..]))
}

pub(crate) fn find_or_make(folder: BorrowedFd<'_>, name: &CStr, kind: FileType) -> io::Result<OwnedFd> {
    let made = match kind {
        FileType::Directory => fs::mkdirat(folder, name, Mode::from(0o755)),
        _ => fs::mknodat(folder, name, kind, Mode::from(0o644), 0),
    };
    match made {
        Ok(()) | Err(Errno::EXIST) => open(folder, name),
        Err(errno) => Err(errno),
    }
}

pub(crate) fn write_new(folder: impl AsFd, name: &CStr, mut bytes: &[u8], mode: u32) -> io::Result<()> {
    let file = fs::openat(
        folder,
        name,
        OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC,
        Mode::from(mode),
    )?;
    while !bytes.is_empty() {
        bytes = &bytes[io::write(&file, bytes)?..];
    }
    Ok(())
}

/// A link in the box's home outlives the run, so one that is out of date is replaced. Anything else
/// at that name is the user's, and stays.
fn link(folder: BorrowedFd<'_>, name: &CStr, target: &CStr) -> io::Result<()> {
    if fs::readlinkat(folder, name, []).is_ok_and(|current| *current != *target) {
        fs::unlinkat(folder, name, AtFlags::empty())?;
    }
    match fs::symlinkat(target, folder, name) {
        Err(Errno::EXIST) => Ok(()),
        result => result,
    }
}
