//! The native runtime: Linux namespaces and seccomp, with no daemon and no privileges.
//!
//! This side only starts init in new user and process namespaces. Init builds the rest from lists of
//! steps, while the supervisor gets on with its own work.

mod account;
mod advice;
mod cgroup;
mod filter;
mod init;
mod layout;
mod private_files;
mod superuser;

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use rumpus_error::{Context, Error, Result};
use rumpus_wire::{Failure, Nesting, Request};
use rustix::pipe::{PipeFlags, pipe_with};

use crate::{Cover, Instance, Plan, Runtime, Sandbox, User};
use cgroup::Cgroups;
use init::Init;

/// Stops a fork bomb, and is far above what a build or a browser needs.
const DEFAULT_PROCESSES: u32 = 8192;

pub struct Native {
    /// Talk to init over two pipes, as other runtimes must, and so pass no descriptors.
    pipes: bool,
    redirect: bool,
}

impl Native {
    /// `RUMPUS_NATIVE` may list `pipes` and `no-redirect`, to test the paths that other runtimes and
    /// kernels take. Neither changes the boundary.
    pub fn from_env() -> Self {
        let words = std::env::var("RUMPUS_NATIVE").unwrap_or_default();
        let has = |word| words.split(',').any(|given| given == word);
        Self { pipes: has("pipes"), redirect: !has("no-redirect") }
    }

    /// Input and output, for the supervisor and for init.
    fn stream(&self) -> std::io::Result<[[OwnedFd; 2]; 2]> {
        if self.pipes {
            let (down, up) = (pipe_with(PipeFlags::CLOEXEC)?, pipe_with(PipeFlags::CLOEXEC)?);
            return Ok([[up.0, down.1], [down.0, up.1]]);
        }
        let (ours, theirs) = UnixStream::pair()?;
        Ok([[ours.try_clone()?.into(), ours.into()], [theirs.try_clone()?.into(), theirs.into()]])
    }
}

impl Runtime for Native {
    fn name(&self) -> &'static str {
        "native"
    }

    fn user(&self, home: &Path) -> User {
        account::user(home)
    }

    fn start(&self, plan: &Plan) -> Result<Sandbox> {
        let superuser = rustix::process::geteuid().is_root();
        let cgroups = Cgroups::create(&plan.limits, superuser)?;
        let [[input, output], theirs] = self.stream().cannot("make a stream to the box")?;
        let init = Init::start(theirs)?;
        cgroups.admit(init.pid())?;
        let nesting = match plan.nested_sandboxes {
            false => Nesting::NoMounts,
            // The owner of a cgroup's files may change its limits, and root may freeze or kill the host's.
            true if superuser || !cgroups.is_empty() => Nesting::NoCgroups,
            true => Nesting::Any,
        };
        let max_processes = plan.limits.processes.unwrap_or(DEFAULT_PROCESSES);
        let user = rumpus_wire::User { uid: plan.user.uid, gid: plan.user.gid, max_processes, nesting };

        let sandbox =
            Sandbox::new(input, output, filter::program()?, Box::new(NativeBox { _init: init, cgroups }))?;
        sandbox.request(Request::Network { redirect: self.redirect });
        sandbox.request(Request::Root { hostname: layout::HOSTNAME.into(), steps: layout::steps(plan)? });
        sandbox.request(Request::User(user));
        sandbox.write(&plan.files)?;
        sandbox.cover(&[layout::covers(plan), plan.covers.clone()].concat())?;
        if superuser {
            let planned =
                |cover: &Cover| plan.mounts.iter().any(|mount| mount.source.starts_with(&cover.path));
            sandbox.cover(
                &superuser::covers(&plan.cache)?
                    .into_iter()
                    .filter(|cover| !planned(cover))
                    .collect::<Vec<_>>(),
            )?;
        }
        Ok(sandbox)
    }
}

/// A cgroup can be removed only when it is empty, so init goes first.
struct NativeBox {
    _init: Init,
    cgroups: Cgroups,
}

impl Instance for NativeBox {
    fn explain(&self, failure: &Failure) -> Error {
        advice::explain(failure)
    }

    fn ran_out_of_memory(&self) -> bool {
        self.cgroups.ran_out_of_memory()
    }
}
