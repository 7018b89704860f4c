//! Checkpoints of a project, taken before and after each run, and the means to show and undo what changed.
//!
//! - The store lies outside the box, needs neither git nor an intact project, and shares no inode with it.
//! - Undo replaces or removes nothing that is not in the store, and writes through no symlink.
//! - An object reaches the disk before anything refers to it, so a kill or a power loss costs no checkpoint.
//!
//! A checkpoint is a tree of objects named by their content. `scan` takes one, `diff` compares two, `merge`
//! works out from three what an undo should leave, and `restore` makes the disk look like that.

mod checkpoint;
mod content;
mod diff;
mod gc;
mod git;
mod history;
mod left_out;
mod lines;
mod listings;
mod merge;
mod names;
mod node;
mod objects;
mod patch;
mod plan;
mod record;
mod recording;
mod restore;
mod scan;
mod store;
mod undo;

pub use content::Contents;
pub use diff::{Change, Diff, RepositoryChange, Totals, Version, VersionKind};
pub use gc::{Collected, Retention};
pub use git::{RefChange, RefStep};
pub use history::{Run, RunDiff};
pub use left_out::{LeftOut, LeftOutChange, Reason};
pub use lines::Lines;
pub use listings::{Inside, Listings};
pub use merge::{Conflict, ConflictKind};
pub use patch::Binary;
pub use plan::{Plan, PlanKind};
pub use record::{Action, RunInfo, State};
pub use recording::{Options, Recording, Summary, without_checkpoint};
pub use restore::{Outcome, Remark};
pub use scan::{LARGEST_IGNORED, OnProgress, Progress};
pub use store::Store;
