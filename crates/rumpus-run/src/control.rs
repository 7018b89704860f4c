//! How other rumpus processes reach a run: a socket for each, in a folder that only the user can enter
//! and no box can see.
//!
//! A connection greets, gives one order, and follows it to its end.

mod client;
mod server;

use std::os::fd::{AsFd, AsRawFd};
use std::path::PathBuf;

use rumpus_error::Error;
use rumpus_sandbox::{Control, Progress};
use rumpus_tree::Folder;
use serde::{Deserialize, Serialize};

pub use client::Remote;
pub(crate) use server::Server;

use crate::{Ledger, Line, Obstacles, Spawn};

/// Goes up with any change to [`Order`] or [`Reply`]: a box may outlive an upgrade of rumpus.
const VERSION: u32 = 2;

/// The channels of the one process that a connection can start: input, output and errors.
const STREAMS: [u32; 3] = [1, 2, 3];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub project: String,
    pub command: String,
    /// Seconds since 1970.
    pub started: u64,
}

#[derive(Serialize, Deserialize)]
enum Order {
    Hello {
        version: u32,
    },
    Status,
    Spawn(Spawn),
    Control(Control),
    Finish,
    /// The project's private file has changed.
    Reload,
    Ledger,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    OtherVersion,
    Status(Status),
    Progress(Progress),
    Failed(String),
    Finished(Vec<Line>),
    Reloaded(Obstacles),
    Ledger(Ledger),
}

impl Reply {
    fn into_error(self) -> Error {
        match self {
            Self::OtherVersion => Error::new("the box was started by another version of rumpus")
                .hint("end it with `rumpus down`"),
            Self::Failed(message) => Error::new(message),
            _ => Error::new("the box gave an answer to another question"),
        }
    }
}

/// `RUN.KIND.PROJECT`, so that finding a project's box needs no connection.
fn socket_name(id: &str, stays_up: bool, project: &str) -> String {
    format!("{id}.{}.{project}", if stays_up { "up" } else { "run" })
}

/// A socket's path may have only 107 bytes, however deep the folder lies.
pub(crate) fn socket_path(folder: &Folder, name: &str) -> PathBuf {
    format!("/proc/self/fd/{}/{name}", folder.as_fd().as_raw_fd()).into()
}
