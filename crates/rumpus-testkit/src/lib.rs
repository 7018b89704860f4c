//! What the tests of the real binary stand on: scratch homes, a terminal, and a scripted model.

pub mod model;
pub mod offline;
mod ran;
mod server;
mod terminal;
pub mod timing;
mod wait;
mod world;

pub use ran::{Background, Ran, Runs};
pub use server::{Server, free_port};
pub use terminal::Terminal;
pub use wait::{eventually, is_running};
pub use world::{World, is_root};
