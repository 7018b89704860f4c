//! Ties pipes, terminals and sockets to channels. A descriptor is read only while the supervisor has
//! given credit, and credit is returned only for bytes that a descriptor has taken.

use crate::link::Link;
use crate::poller::{Poller, Token};
use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use rumpus_wire::{ChannelId, Flow, HEADER, MAX_DATA, WINDOW, data_header};
use rustix::event::epoll::EventFlags;
use rustix::fd::OwnedFd;
use rustix::io::{Errno, Result};
use rustix::net::Shutdown;

/// The most that a pipe can hold, and so the most that a process can have left behind.
const LEFT_BEHIND: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    /// From the supervisor into the box.
    In,
    Out,
    Both,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Open,
    /// The process has exited: what it wrote is sent, up to this many bytes.
    Draining(usize),
    /// Its children may still write. They must neither block nor get `SIGPIPE`.
    Discarding,
    Done,
}

struct Channel {
    fd: OwnedFd,
    source: Source,
    credit: usize,
    /// Bytes on their way in; `None` once that direction is over.
    sink: Option<VecDeque<u8>>,
    sink_ends: bool,
    interest: EventFlags,
}

pub(crate) struct Channels {
    open: BTreeMap<ChannelId, Channel>,
    buffer: Vec<u8>,
}

impl Channels {
    pub(crate) fn new() -> Self {
        Self { open: BTreeMap::new(), buffer: Vec::new() }
    }

    pub(crate) fn add(
        &mut self,
        id: ChannelId,
        fd: OwnedFd,
        direction: Direction,
        poller: &Poller,
    ) -> Result<()> {
        rustix::io::ioctl_fionbio(&fd, true)?;
        let source = if direction == Direction::In { Source::Done } else { Source::Open };
        let sink = (direction != Direction::Out).then(VecDeque::new);
        let mut channel =
            Channel { fd, source, credit: WINDOW, sink, sink_ends: false, interest: EventFlags::empty() };
        channel.register(id, poller)?;
        self.open.insert(id, channel);
        Ok(())
    }

    pub(crate) fn data(&mut self, id: ChannelId, bytes: &[u8]) {
        if let Some(sink) = self.open.get_mut(&id).and_then(|channel| channel.sink.as_mut()) {
            sink.extend(bytes);
        }
    }

    pub(crate) fn flow(&mut self, id: ChannelId, flow: Flow) {
        let Some(channel) = self.open.get_mut(&id) else { return };
        match flow {
            Flow::Credit(bytes) => channel.credit += bytes as usize,
            Flow::End => channel.sink_ends = true,
            Flow::Close if channel.source == Source::Discarding => {}
            Flow::Close => channel.source = Source::Done,
        }
    }

    /// Ends an output channel once what is already written has been sent.
    pub(crate) fn drain(&mut self, id: ChannelId) {
        if let Some(channel) = self.open.get_mut(&id).filter(|channel| channel.source == Source::Open) {
            channel.source = Source::Draining(LEFT_BEHIND);
        }
    }

    /// Moves whatever can move on this channel, and closes it when both directions are over.
    pub(crate) fn pump(&mut self, id: ChannelId, link: &mut Link, poller: &Poller) -> Result<()> {
        let Some(channel) = self.open.get_mut(&id) else { return Ok(()) };
        channel.write(id, link);
        while channel.read(id, link, &mut self.buffer) {}
        channel.register(id, poller)?;
        if channel.source == Source::Done && channel.sink.is_none() {
            self.open.remove(&id);
        }
        Ok(())
    }
}

impl Channel {
    fn register(&mut self, id: ChannelId, poller: &Poller) -> Result<()> {
        let mut wanted = EventFlags::empty();
        wanted.set(EventFlags::IN, self.readable() > 0);
        wanted.set(EventFlags::OUT, self.sink.as_ref().is_some_and(|sink| !sink.is_empty()));
        poller.update(&self.fd, Token::Channel(id), &mut self.interest, wanted)
    }

    fn readable(&self) -> usize {
        match self.source {
            Source::Open | Source::Draining(_) => self.credit.min(MAX_DATA),
            Source::Discarding => MAX_DATA,
            Source::Done => 0,
        }
    }

    fn write(&mut self, id: ChannelId, link: &mut Link) {
        let Some(sink) = &mut self.sink else { return };
        while !sink.is_empty() {
            match rustix::io::write(&self.fd, sink.as_slices().0) {
                Ok(len) => {
                    sink.drain(..len);
                    link.send_flow(id, Flow::Credit(len as u32));
                }
                Err(Errno::AGAIN) => return,
                Err(_) => {
                    self.sink = None;
                    return link.send_flow(id, Flow::Close);
                }
            }
        }
        sink.shrink_to(0);
        if self.sink_ends {
            // A pipe is no socket, and ends when the channel is dropped.
            let _ = rustix::net::shutdown(&self.fd, Shutdown::Write);
            self.sink = None;
        }
    }

    /// Reads once. Returns whether to read again without waiting for the poller.
    fn read(&mut self, id: ChannelId, link: &mut Link, buffer: &mut Vec<u8>) -> bool {
        let most = self.readable();
        if most == 0 {
            return false;
        }
        buffer.reserve(MAX_DATA);
        let result =
            rustix::io::read(&self.fd, &mut buffer.spare_capacity_mut()[..most]).map(|(bytes, _)| &*bytes);
        let next = match (result, self.source) {
            (Ok([_, ..]), Source::Discarding) | (Err(Errno::AGAIN), Source::Open | Source::Discarding) => {
                return false;
            }
            (_, Source::Discarding) => {
                self.source = Source::Done;
                return false;
            }
            (Ok(bytes @ [_, ..]), source) => {
                self.credit -= bytes.len();
                let mut frame = Vec::with_capacity(HEADER + bytes.len());
                frame.extend_from_slice(&data_header(id, bytes.len()));
                frame.extend_from_slice(bytes);
                link.send_encoded(frame);
                let Source::Draining(left) = source else { return false };
                if left > bytes.len() {
                    self.source = Source::Draining(left - bytes.len());
                    return true;
                }
                Source::Discarding
            }
            (Err(Errno::AGAIN), _) => Source::Discarding,
            // A terminal with no process left on it gives `EIO` where a pipe gives nothing.
            (Ok(_) | Err(_), _) => Source::Done,
        };
        self.source = next;
        link.send_flow(id, Flow::End);
        false
    }
}
