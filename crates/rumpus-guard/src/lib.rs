//! Nothing is planted unseen: what a box leaves for the host to run is taken out, or named.
//!
//! - A [`Guard`] says which paths a box must not write, and takes out of git's other files whatever host git
//!   would run and the user did not have before.
//! - What it takes out is [`Kept`], and can be put back.
//! - [`review`] names the changed files that other tools run by themselves.
//!
//! Nothing here starts a program, waits on a FIFO or writes through a link.

mod baseline;
mod config;
mod disk;
mod fact;
mod guard;
mod harmless;
mod kept;
mod record;
mod review;
mod search;
mod sweep;
mod watch;

pub use baseline::Scope;
pub use guard::{Guard, Report, Started, adopt, covers, recover, sweep};
pub use kept::{Finding, Kept};
pub use review::{Changed, Concern, Now, git_settings, review};
pub use sweep::Cover;
pub use watch::Watch;
