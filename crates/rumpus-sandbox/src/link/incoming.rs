//! The reading half of a link. Channels move only while [`Receiver::next`] is being awaited.

use std::collections::VecDeque;
use std::io::{self, IoSliceMut};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rumpus_wire::{Frame, Malformed, WINDOW};
use rustix::io::Errno;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use serde::de::DeserializeOwned;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{Shared, lock};

/// Each descriptor comes with the message that claims it, so few can be waiting.
const MOST_UNCLAIMED: usize = 8;

pub struct Receiver<M> {
    input: AsyncFd<OwnedFd>,
    is_socket: bool,
    buffer: Vec<u8>,
    /// The part of the buffer that is read and not yet decoded.
    filled: std::ops::Range<usize>,
    descriptors: VecDeque<OwnedFd>,
    shared: Arc<Shared>,
    message: PhantomData<fn() -> M>,
}

impl<M> Receiver<M> {
    pub(super) fn new(input: OwnedFd, shared: Arc<Shared>) -> io::Result<Self> {
        Ok(Self {
            is_socket: rustix::net::sockopt::socket_type(&input).is_ok(),
            input: super::register(input, Interest::READABLE)?,
            buffer: vec![0; WINDOW],
            filled: 0..0,
            descriptors: VecDeque::new(),
            shared,
            message: PhantomData,
        })
    }

    /// The descriptor that came with the last message. It is missing if this process had no room for it.
    pub fn take_descriptor(&mut self) -> Option<OwnedFd> {
        self.descriptors.pop_front()
    }

    /// Ends every channel. What has arrived can still be read.
    pub fn hang_up(&self) {
        lock(&self.shared.channels).values_mut().for_each(super::channel::State::hang_up);
    }

    /// Reads more. Returns whether the stream goes on.
    async fn fill(&mut self) -> io::Result<bool> {
        self.buffer.copy_within(self.filled.clone(), 0);
        self.filled = 0..self.filled.len();
        if self.filled.end == self.buffer.len() {
            self.buffer.resize(2 * self.buffer.len(), 0);
        }
        let room = &mut self.buffer[self.filled.end..];
        let read = |input: &OwnedFd| {
            let result = if self.is_socket {
                receive(input, room, &mut self.descriptors)
            } else {
                rustix::io::read(input, &mut *room)
            };
            // A peer that exits with our frames unread resets the socket.
            Ok(result.or_else(|errno| if errno == Errno::CONNRESET { Ok(0) } else { Err(errno) })?)
        };
        let len = self.input.async_io(Interest::READABLE, read).await?;
        self.filled.end += len;
        if self.descriptors.len() > MOST_UNCLAIMED { Err(breach(Malformed)) } else { Ok(len > 0) }
    }
}

impl<M: DeserializeOwned> Receiver<M> {
    /// The next message, or `None` when the stream has ended. It is safe to cancel.
    pub async fn next(&mut self) -> io::Result<Option<M>> {
        loop {
            while let Some((frame, len)) = Frame::decode(&self.buffer[self.filled.clone()]).map_err(breach)? {
                self.filled.start += len;
                let mut channels = lock(&self.shared.channels);
                match frame {
                    Frame::Message(message) => return Ok(Some(message)),
                    Frame::Data(id, bytes) => {
                        channels.get_mut(&id).map_or(Ok(()), |state| state.receive(bytes)).map_err(breach)?
                    }
                    Frame::Flow(id, flow) => {
                        channels.get_mut(&id).into_iter().for_each(|state| state.apply(flow))
                    }
                }
            }
            if !self.fill().await? {
                return Ok(None);
            }
        }
    }
}

impl<M> Drop for Receiver<M> {
    fn drop(&mut self) {
        self.hang_up();
    }
}

fn receive(
    socket: &OwnedFd,
    room: &mut [u8],
    descriptors: &mut VecDeque<OwnedFd>,
) -> rustix::io::Result<usize> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received =
        rustix::net::recvmsg(socket, &mut [IoSliceMut::new(room)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(fds) = message {
            descriptors.extend(fds);
        }
    }
    Ok(received.bytes)
}

fn breach(_: Malformed) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the other end broke the protocol")
}
