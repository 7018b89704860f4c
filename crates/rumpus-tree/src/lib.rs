//! Access from the host to files that a box can write, and may be changing right now.
//!
//! Nothing here follows a symlink below a [`Folder`], waits on a FIFO or starts a program.

pub mod at;
mod folder;
mod metadata;
mod remove;

pub use folder::Folder;
pub use metadata::{Kind, Metadata};
