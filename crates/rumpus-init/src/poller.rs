//! Waits for descriptors, and says which part of init each ready one belongs to.

use alloc::vec::Vec;
use rumpus_wire::ChannelId;
use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::fd::{AsFd, OwnedFd};
use rustix::io::{Errno, Result};

#[derive(Clone, Copy)]
pub(crate) enum Token {
    Input,
    Output,
    Signals,
    Queries,
    Resets,
    Listener(u32),
    Channel(ChannelId),
}

impl Token {
    fn pack(self) -> EventData {
        let (kind, number) = match self {
            Self::Input => (0, 0),
            Self::Output => (1, 0),
            Self::Signals => (2, 0),
            Self::Queries => (3, 0),
            Self::Resets => (4, 0),
            Self::Listener(index) => (5, index),
            Self::Channel(channel) => (6, channel),
        };
        EventData::new_u64(kind << 32 | u64::from(number))
    }

    fn unpack(data: EventData) -> Self {
        let number = data.u64() as u32;
        match data.u64() >> 32 {
            0 => Self::Input,
            1 => Self::Output,
            2 => Self::Signals,
            3 => Self::Queries,
            4 => Self::Resets,
            5 => Self::Listener(number),
            _ => Self::Channel(number),
        }
    }
}

pub(crate) struct Poller(OwnedFd);

impl Poller {
    pub(crate) fn new() -> Result<Self> {
        epoll::create(CreateFlags::CLOEXEC).map(Self)
    }

    pub(crate) fn watch(&self, fd: impl AsFd, token: Token) -> Result<()> {
        epoll::add(&self.0, fd, token.pack(), EventFlags::IN)
    }

    /// Moves `current` to `wanted`. With no interest the descriptor leaves the set, since epoll would
    /// go on reporting a hang-up.
    pub(crate) fn update(
        &self,
        fd: impl AsFd,
        token: Token,
        current: &mut EventFlags,
        wanted: EventFlags,
    ) -> Result<()> {
        match core::mem::replace(current, wanted) {
            before if before == wanted => Ok(()),
            before if before.is_empty() => epoll::add(&self.0, fd, token.pack(), wanted),
            _ if wanted.is_empty() => epoll::delete(&self.0, fd),
            _ => epoll::modify(&self.0, fd, token.pack(), wanted),
        }
    }

    pub(crate) fn wait(&self) -> Result<impl Iterator<Item = Token> + use<>> {
        let mut events = Vec::with_capacity(64);
        match epoll::wait(&self.0, spare_capacity(&mut events), None) {
            Ok(_) | Err(Errno::INTR) => Ok(events.into_iter().map(|event| Token::unpack(event.data))),
            Err(errno) => Err(errno),
        }
    }
}
