//! Access from the host to files that a box can write, and may be changing right now.
//!
//! Nothing here follows a symlink below a [`Folder`], waits on a FIFO or starts a program.

pub mod at;
mod folder;
pub mod git;
mod ignore;
mod metadata;
mod recreated;
mod remove;
mod route;
mod spread;
mod walk;

pub use folder::Folder;
pub use ignore::{Ignores, Patterns};
pub use metadata::{Kind, Metadata};
pub use recreated::{CACHE_TAG, is_recreated};
pub use route::Route;
pub use spread::spread;
pub use walk::{DEEPEST, Listing, Unread, find, walk};
