//! A project's persistent home, and the little that passes into it: answers, a briefing, logins, and the
//! user's own instructions.
//!
//! A box can write its home at any moment, so every access goes through [`rumpus_tree::Folder`]. Nothing is
//! ever written to the user's own files, and their logins are never read.

mod answers;
mod bring;
mod credential;
mod document;
mod home;
mod logins;
mod prepare;
mod record;
mod source;
mod store;
mod vet;
#[cfg(target_os = "linux")]
mod watch;

pub use bring::{Brought, Scope, has_own_instructions};
pub use home::Home;
pub use logins::Logins;
pub use rumpus_toolset::{looks_like_token, skills_paths};
#[cfg(target_os = "linux")]
pub use watch::Watch;
