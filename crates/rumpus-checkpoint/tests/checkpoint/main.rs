#![allow(clippy::unwrap_used)]

mod diff;
mod failure;
mod format;
mod git;
mod left_out;
mod project;
mod property;
mod store;
mod undo;
mod worktree;
