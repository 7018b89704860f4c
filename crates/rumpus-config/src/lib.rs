//! Settings: layers in, a [`Policy`] out.
//!
//! The project's own file comes with a clone and can be written from a box, so it widens nothing without
//! [`trust`], and a [`Hold`] keeps a box from taking its narrowing keys away. Loading writes nothing.

mod dirs;
pub mod edit;
mod file;
mod hold;
mod key;
mod keys;
mod layer;
mod merge;
mod network;
mod paths;
mod policy;
mod project;
mod rules;
mod settings;
mod suggest;
pub mod trust;
mod values;

pub use dirs::Dirs;
pub use hold::Hold;
pub use layer::{Entry, Layer};
pub use network::*;
pub use policy::{Backlog, Build, Checkpoint, CustomAgent, Limits, Mount, Policy, Runtime};
pub use project::{PROJECT_FILE, Project};
pub use rules::{List, Rules};
pub use settings::Settings;
