//! What the two ends say to each other.
//!
//! Init handles requests in order and ends the box at the first failure before [`Request::Seal`],
//! so nothing ever runs in a box that is half made.

use crate::{ChannelId, Cover, Step};
use alloc::ffi::CString;
use alloc::string::String;
use alloc::vec::Vec;
use serde::{Deserialize, Serialize};

/// From the supervisor to init.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    Hello {
        version: u32,
    },
    /// Gives the box a network of its own: loopback, DNS, and if asked, the redirect of all TCP.
    Network {
        redirect: bool,
    },
    /// Gives the box a root of its own.
    Root {
        hostname: String,
        steps: Vec<Step>,
    },
    /// Says who the work is. It comes before any cover over `/proc`.
    User(User),
    /// Makes a new file in the box, and the folders above it.
    Write {
        path: CString,
        text: String,
        mode: u32,
    },
    Cover(Vec<Cover>),
    /// Ends set-up. Answered by [`Event::Ready`].
    Seal {
        /// A classic BPF program for seccomp: code, jump if true, jump if false, operand.
        filter: Vec<(u16, u8, u8, u32)>,
    },
    /// Starts a process. Its input, output and errors are the channels `process`, `process + 1` and
    /// `process + 2`.
    Spawn {
        process: ChannelId,
        launch: Launch,
    },
    Control {
        process: ChannelId,
        control: Control,
    },
    /// Reports connections to a port: those to localhost, or those to any address.
    Listen {
        port: u16,
        loopback: bool,
    },
    /// Reports connections to a new socket at this path, for the user's ssh agent.
    ListenForSsh {
        path: CString,
    },
    /// Connects a channel to a port on the box's localhost.
    Dial {
        channel: ChannelId,
        port: u16,
    },
    /// The reply to an [`Event::Query`].
    Answer {
        client: (u32, u16),
        packet: Vec<u8>,
    },
    /// Ends every other process in the box. Answered by [`Event::Empty`], after which init exits.
    Stop,
}

/// From init to the supervisor, which trusts none of it.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    Hello {
        version: u32,
    },
    /// Init cannot go on, and exits.
    Failed(Failure),
    /// `proxy_port` is on the box's localhost. Connections made to it on purpose speak HTTP proxy.
    Ready {
        redirect: bool,
        proxy_port: u16,
    },
    Process {
        process: ChannelId,
        progress: Progress,
    },
    Query {
        client: (u32, u16),
        packet: Vec<u8>,
    },
    /// A TCP connection from inside. Without a channel, the socket itself came with this frame.
    Connected {
        channel: Option<ChannelId>,
        address: u32,
        port: u16,
    },
    /// A connection to the socket of [`Request::ListenForSsh`].
    SshConnected {
        channel: ChannelId,
    },
    /// Something tried a port on the box's localhost where nothing listens.
    Unanswered {
        port: u16,
    },
    /// A [`Request::Listen`] failed, because the work already listens there.
    PortTaken {
        port: u16,
    },
    Empty,
}

/// The work has a user namespace of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
    pub max_processes: u32,
    pub nesting: Nesting,
}

/// Which namespaces the work may make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Nesting {
    /// No mount namespace, and so no mounts at all.
    NoMounts,
    /// No cgroup namespace, which it would need to mount the cgroup that the box is in.
    NoCgroups,
    Any,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// The first is looked up on the `PATH` of `environment`.
    pub arguments: Vec<CString>,
    pub environment: Vec<CString>,
    pub folder: CString,
    pub terminal: Option<Terminal>,
    /// Errors go where output goes, which keeps the two in order.
    pub merge_errors: bool,
}

/// A terminal for some of a process's streams. With both input and output on it, it stands in for a raw
/// one; otherwise the user's own terminal still echoes, edits lines and adds carriage returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terminal {
    pub size: Size,
    pub input: bool,
    pub output: bool,
    /// Only without `output`, since the two could not be told apart.
    pub errors: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
    pub width: u16,
    pub height: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Control {
    /// A Linux signal number, for the process's whole group.
    Signal(u8),
    Resize(Size),
    /// Ends the output channels at what is written now, though other processes still hold them open.
    Drain,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Progress {
    NotStarted(Failure),
    /// By job control, as with Ctrl-Z.
    Suspended,
    /// With its status as a shell gives it.
    Exited(u8),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// Completes "cannot ...".
    pub action: String,
    pub errno: i32,
}

impl Failure {
    /// The action of a failure that is the program's own: it is missing, or cannot be executed.
    pub const EXECUTE: &str = "execute";
}
