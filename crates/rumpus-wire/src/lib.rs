//! The protocol between a supervisor and the init of its box.
//!
//! One duplex byte stream carries typed messages and any number of byte channels, each with flow
//! control of its own, so a stalled reader holds up nothing else. This crate does no I/O and needs
//! no standard library, because init has none.

#![cfg_attr(not(test), no_std)]

extern crate alloc;

mod frame;
mod layout;
mod message;

pub use frame::{ChannelId, Flow, Frame, HEADER, MAX_DATA, MAX_FRAME, Malformed, WINDOW, data_header};
pub use layout::{Content, Cover, FileSystem, Step};
pub use message::{Control, Event, Failure, Launch, Nesting, Progress, Request, Size, Terminal, User};

/// Both ends send this first, and part at once if the numbers differ.
pub const VERSION: u32 = 1;
