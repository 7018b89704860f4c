//! Nothing is planted unseen: what a box leaves for the host to run is taken out, or named.

mod review;

pub use review::{Changed, Concern, Now, git_settings, review};
