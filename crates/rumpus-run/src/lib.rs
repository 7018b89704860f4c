//! One run, from start to report. Whatever needs a box gets it here, so the boundary is written once.
//!
//! [`Plan::resolve`] decides and changes nothing; [`Run::start`] applies a plan; [`attach`] ties a
//! process in the box to this process's terminal or pipes; [`control`] reaches the runs of other
//! rumpus processes. Everything runs on one tokio thread.

pub mod attach;
mod briefing;
pub mod checkpoint;
pub mod control;
pub mod guard;
mod hide;
mod household;
mod mount_points;
mod network;
mod plan;
mod report;
mod run;
mod spawner;
mod supervisor;

pub use hide::Hidden;
pub use network::{Ledger, Obstacles};
pub use plan::{Plan, Work, shims_folder};
pub use report::{Line, quote, some_of};
pub use rumpus_gateway::{Entry, Verdict};
pub use rumpus_sandbox::keep_descriptors_from_children;
pub use run::Run;
pub use spawner::{Spawn, Spawner, Streams};
