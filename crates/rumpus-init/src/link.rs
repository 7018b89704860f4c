//! Init's way to the supervisor. Sending never blocks, so init keeps its covers in place even while
//! the supervisor is suspended.

use crate::poller::{Poller, Token};
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem::MaybeUninit;
use rumpus_wire::{ChannelId, Event, Flow, Frame};
use rustix::event::epoll::EventFlags;
use rustix::fd::{AsFd, BorrowedFd, OwnedFd};
use rustix::io::{Errno, IoSlice, Result};
use rustix::net::{AddressFamily, SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

/// Frames that may wait before events that can be lost are dropped.
const BACKLOG: usize = 4096;

pub(crate) struct Link {
    output: BorrowedFd<'static>,
    waiting: VecDeque<(Vec<u8>, Option<OwnedFd>)>,
    /// How much of the first waiting frame has gone.
    sent: usize,
    interest: EventFlags,
    pub(crate) passes_descriptors: bool,
}

pub(crate) fn input() -> BorrowedFd<'static> {
    // SAFETY: init never closes its standard input.
    unsafe { rustix::stdio::stdin() }
}

impl Link {
    pub(crate) fn new() -> Result<Self> {
        // SAFETY: init never closes its standard output.
        let output = unsafe { rustix::stdio::stdout() };
        rustix::io::ioctl_fionbio(output, true)?;
        let passes_descriptors = rustix::net::sockopt::socket_domain(output) == Ok(AddressFamily::UNIX);
        Ok(Self {
            output,
            waiting: VecDeque::new(),
            sent: 0,
            interest: EventFlags::empty(),
            passes_descriptors,
        })
    }

    pub(crate) fn is_backed_up(&self) -> bool {
        self.waiting.len() > BACKLOG
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(crate) fn send(&mut self, event: Event) {
        self.queue(&Frame::Message(event), None);
    }

    pub(crate) fn send_with(&mut self, event: Event, fd: OwnedFd) {
        self.queue(&Frame::Message(event), Some(fd));
    }

    pub(crate) fn send_flow(&mut self, channel: ChannelId, flow: Flow) {
        self.queue(&Frame::Flow(channel, flow), None);
    }

    pub(crate) fn send_encoded(&mut self, frame: Vec<u8>) {
        self.waiting.push_back((frame, None));
    }

    fn queue(&mut self, frame: &Frame<'_, Event>, fd: Option<OwnedFd>) {
        let mut bytes = Vec::new();
        frame.encode(&mut bytes);
        self.waiting.push_back((bytes, fd));
    }

    /// Writes what the stream will take, and has the poller wake init for the rest.
    pub(crate) fn flush(&mut self, poller: &Poller) -> Result<()> {
        while !self.waiting.is_empty() {
            match self.write_some() {
                Ok(len) => self.advance(len),
                // The kernel bounds descriptors in flight; they drain as the supervisor reads.
                Err(Errno::AGAIN | Errno::TOOMANYREFS) => break,
                Err(errno) => return Err(errno),
            }
        }
        let wanted = if self.waiting.is_empty() { EventFlags::empty() } else { EventFlags::OUT };
        poller.update(self.output, Token::Output, &mut self.interest, wanted)
    }

    fn write_some(&mut self) -> Result<usize> {
        let (first, fd) = &self.waiting[0];
        let plain = self.waiting.iter().skip(1).take(63).take_while(|(_, fd)| fd.is_none());
        let slices: Vec<_> = [&first[self.sent..]]
            .into_iter()
            .chain(plain.map(|(bytes, _)| &bytes[..]))
            .map(IoSlice::new)
            .collect();
        let Some(fd) = fd else { return rustix::io::writev(self.output, &slices) };
        let fds = [fd.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&fds));
        let len = rustix::net::sendmsg(self.output, &slices, &mut control, SendFlags::empty())?;
        self.waiting[0].1 = None;
        Ok(len)
    }

    fn advance(&mut self, len: usize) {
        self.sent += len;
        while let Some((frame, _)) = self.waiting.pop_front_if(|(frame, _)| frame.len() <= self.sent) {
            self.sent -= frame.len();
        }
    }
}
