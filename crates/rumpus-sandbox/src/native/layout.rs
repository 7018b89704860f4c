//! The file system of a native box: a plan, plus what every Linux program expects to find.

use std::path::{Path, PathBuf};

use rumpus_error::Result;
use rumpus_wire::{Content, FileSystem, Step};

use super::account;
use crate::{Cover, Plan, c_string};

pub(super) const HOSTNAME: &str = "rumpus";

const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

const LINKS: [(&str, &str); 6] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/var/run", "/run"),
];

/// Where a host keeps variables, tokens and other projects, in folders that the box is shown.
const BLANK: [&str; 6] =
    ["/etc/environment", "/etc/gitconfig", "/etc/profile", "/etc/profile.d", "/usr/local/src", "/usr/src"];

/// Parents come before what lies in them; at one path, the plan's mounts end up on top.
pub(super) fn steps(plan: &Plan) -> Result<Vec<Step>> {
    let runtime_folder = format!("/run/user/{}", plan.user.uid);
    let fresh = [
        ("/proc", FileSystem::Proc),
        ("/sys", FileSystem::Sys),
        ("/dev/pts", FileSystem::Terminals),
        ("/dev/shm", FileSystem::Scratch),
        ("/tmp", FileSystem::Scratch),
        ("/var/tmp", FileSystem::Scratch),
        (&runtime_folder, FileSystem::Private),
    ];
    let mut steps = Vec::new();
    for (target, kind) in fresh {
        steps.push(Step::Mount { kind, target: c_string(target)? });
    }
    for path in DEVICES {
        steps.push(Step::Device { path: c_string(path)? });
    }
    for mount in &plan.mounts {
        steps.push(Step::Bind {
            source: c_string(&mount.source)?,
            target: c_string(&mount.target)?,
            read_only: mount.read_only,
        });
    }
    let links = LINKS.iter().map(|(path, target)| (PathBuf::from(path), PathBuf::from(target)));
    for (path, target) in links.chain(plan.links.iter().cloned()) {
        steps.push(Step::Link { path: c_string(path)?, target: c_string(target)? });
    }
    steps.sort_by_cached_key(|step| {
        let (Step::Bind { target: path, .. }
        | Step::Mount { target: path, .. }
        | Step::Device { path }
        | Step::Link { path, .. }) = step;
        path.to_bytes().iter().filter(|&&byte| byte == b'/').count()
    });
    Ok(steps)
}

/// The files of `/etc` that describe the host, replaced by ones that describe the box.
pub(super) fn covers(plan: &Plan) -> Vec<Cover> {
    let replaced = [
        ("/etc/passwd", account::passwd(&plan.user)),
        ("/etc/group", account::group(&plan.user)),
        ("/etc/hosts", format!("127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n")),
        ("/etc/resolv.conf", "nameserver 127.0.0.1\n".into()),
        ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n".into()),
    ];
    let holds_a_mount =
        |path: &&str| plan.mounts.iter().any(|mount| mount.target.starts_with(Path::new(path)));
    let replaced = replaced.into_iter().filter(|(path, _)| !holds_a_mount(path));
    let blank = BLANK.into_iter().filter(|path| !holds_a_mount(path)).map(Cover::blank);
    replaced.map(|(path, text)| Cover::if_present(path, Content::Text(text))).chain(blank).collect()
}
