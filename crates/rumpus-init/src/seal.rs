//! The last step of set-up, after which work may run.

use crate::failure::{Context, Result};
use crate::{mounts, syscall};
use rustix::fs::CWD;
use rustix::mount::{MountPropagationFlags, mount_change};

pub(crate) fn seal(filter: &syscall::Filter) -> Result<()> {
    // Files written to the root would vanish with the box; better that writing them fails.
    let root = mounts::open_last(CWD, c"/");
    root.and_then(|root| syscall::restrict_mount(root, mounts::READ_ONLY, false))
        .cannot("make the root read-only")?;
    // A cover that is laid again then also reaches sandboxes that the work has started.
    mount_change(c"/", MountPropagationFlags::SHARED | MountPropagationFlags::REC)
        .cannot("share the box's mounts")?;
    rustix::thread::set_no_new_privs(true).cannot("give up privileges")?;
    syscall::filter_system_calls(filter).cannot("filter system calls")
}
