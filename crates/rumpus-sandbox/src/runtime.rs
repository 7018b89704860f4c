//! What every runtime does, and which one a policy gets.

use rumpus_config::{Policy, Runtime as Choice};
use rumpus_error::{Error, Result};
use rumpus_wire::Failure;

use crate::{Native, Plan, Sandbox, User};

pub trait Runtime {
    fn name(&self) -> &'static str;

    /// Who the work will be.
    fn user(&self, home: &std::path::Path) -> User;

    /// Starts init in a new box and returns at once, so that the caller can work while the box is
    /// built. Must be called within a tokio runtime.
    fn start(&self, plan: &Plan) -> Result<Sandbox>;
}

/// A box as its runtime knows it. Dropping it ends every process in the box.
pub trait Instance: Send {
    /// Turns a failure of init into an error with advice.
    fn explain(&self, failure: &Failure) -> Error;

    /// Whether the kernel has killed a process for going over the box's memory limit.
    fn ran_out_of_memory(&self) -> bool;
}

/// A runtime that enforces all of `policy`. Nothing weaker is ever chosen in its place.
pub fn choose(policy: &Policy) -> Result<Box<dyn Runtime>> {
    let refuse =
        |what: String, hint: &str| Err(Error::new(format_args!("this version of rumpus {what}")).hint(hint));
    let build = &policy.build;
    if !matches!(policy.runtime, Choice::Auto | Choice::Native) {
        refuse(format!("has no `{}` runtime", policy.runtime), "use `--runtime native`")
    } else if policy.image.is_some()
        || [&build.packages, &build.root_steps, &build.custom_steps].iter().any(|list| !list.is_empty())
    {
        refuse(
            "cannot run or build an image".into(),
            "leave out `image` and `[build]`; the box has the programs on your PATH",
        )
    } else if !policy.tools.is_empty() {
        refuse("cannot install tools".into(), "leave out `tools`; the box has the programs on your PATH")
    } else {
        Ok(Box::new(Native::from_env()))
    }
}
