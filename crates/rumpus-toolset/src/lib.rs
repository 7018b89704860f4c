//! The agents, as data: what each is called, how it is started, and what it needs from outside the box.
//!
//! Nothing here touches a file, the network or the process's environment.

mod agent;
mod arguments;
mod base_url;
mod catalog;
mod launch;
mod template;
mod token;

pub use agent::{Agent, Answer, Login, Own};
pub use catalog::{builtin_names, is_builtin, skills_paths};
pub use launch::{Context, Launch, Secret};
pub use token::{looks_like_token, remove_secrets};
