//! Runtimes behind one trait, and the supervisor's end of the stream to init.
//!
//! A [`Runtime`] applies a [`Plan`] and returns a [`Sandbox`]. Everything after that is the same on
//! every runtime, since all of it is said to init.

mod descriptors;
pub mod link;
mod native;
mod plan;
mod runtime;
mod sandbox;

pub use descriptors::keep_descriptors_from_children;
pub use native::Native;
pub use plan::{Cover, File, Mount, OWN_FOLDER, Plan, User, c_string};
pub use rumpus_wire::{Content, Control, Failure, Launch, Progress, Size, Terminal};
pub use runtime::{Instance, Runtime, choose};
pub use sandbox::{Connection, Handle, Happening, Process, Ready, Sandbox};
