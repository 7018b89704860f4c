//! Reading git's files without running git, and without trusting what a box may have written in them.

mod config;
mod index;
mod repository;
mod user_config;

pub use config::{config_text, parse_config};
pub use index::{Index, IndexEntry};
pub use repository::{Repository, resolve_pointer};
pub use user_config::user_config;
