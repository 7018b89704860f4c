//! The writing half of a link. Sending never waits: a frame goes at once if the stream has room, and
//! otherwise a task writes it later.

use std::collections::VecDeque;
use std::io;
use std::marker::PhantomData;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};

use rumpus_wire::{ChannelId, Frame};
use rustix::io::Errno;
use serde::Serialize;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{Channel, Shared, lock};

/// A peer that leaves this much unread has stopped reading, and is sent nothing more.
const MOST_UNSENT: usize = 64 << 20;

pub(super) struct Output {
    fd: AsyncFd<OwnedFd>,
    /// `None` once the stream is broken.
    unsent: Mutex<Option<VecDeque<u8>>>,
}

impl Output {
    pub(super) fn new(fd: OwnedFd) -> io::Result<Self> {
        Ok(Self { fd: super::register(fd, Interest::WRITABLE)?, unsent: Mutex::new(Some(VecDeque::new())) })
    }

    /// Writes what the stream will take. Fails only with `WouldBlock`.
    fn write(&self, unsent: &mut Option<VecDeque<u8>>) -> io::Result<()> {
        while let Some(bytes) = unsent.as_mut().filter(|bytes| !bytes.is_empty()) {
            match rustix::io::write(&self.fd, bytes.as_slices().0) {
                Ok(len) => drop(bytes.drain(..len)),
                Err(Errno::AGAIN) if bytes.len() <= MOST_UNSENT => {
                    return Err(io::ErrorKind::WouldBlock.into());
                }
                Err(_) => *unsent = None,
            }
        }
        Ok(())
    }

    async fn flush(&self) {
        let _ = self.fd.async_io(Interest::WRITABLE, |_| self.write(&mut lock(&self.unsent))).await;
    }
}

impl Shared {
    pub(super) fn send<M: Serialize>(self: &Arc<Self>, frame: &Frame<'_, M>) {
        let mut bytes = Vec::new();
        frame.encode(&mut bytes);
        let mut unsent = lock(&self.output.unsent);
        let Some(queue) = unsent.as_mut() else { return };
        let task_is_writing = !queue.is_empty();
        if task_is_writing {
            queue.extend(bytes)
        } else {
            *queue = bytes.into()
        }
        if self.output.write(&mut unsent).is_err() && !task_is_writing {
            let shared = Arc::clone(self);
            // A channel may be dropped after its runtime, when nothing is left to say.
            if let Ok(runtime) = tokio::runtime::Handle::try_current() {
                drop(unsent);
                runtime.spawn(async move { shared.output.flush().await });
            }
        }
    }
}

pub struct Sender<M>(Arc<Shared>, PhantomData<fn(M)>);

impl<M> Clone for Sender<M> {
    fn clone(&self) -> Self {
        Self::new(Arc::clone(&self.0))
    }
}

impl<M> Sender<M> {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self(shared, PhantomData)
    }

    /// Opens this end of a channel. Data that arrived for it earlier is lost.
    pub fn channel(&self, id: ChannelId) -> Channel {
        Channel::open(id, Arc::clone(&self.0))
    }

    /// Waits until everything sent has left, or never can.
    pub async fn flush(&self) {
        self.0.output.flush().await;
    }
}

impl<M: Serialize> Sender<M> {
    /// A broken stream shows at the [`super::Receiver`].
    pub fn send(&self, message: M) {
        self.0.send(&Frame::Message(message));
    }
}
