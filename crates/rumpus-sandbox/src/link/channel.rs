//! One duplex byte stream within a link. It buffers at most one window.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use rumpus_wire::{ChannelId, Flow, Frame, MAX_DATA, Malformed, WINDOW};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::{Shared, lock};

#[derive(Default)]
pub(super) struct State {
    received: VecDeque<u8>,
    /// The other end sends no more.
    ended: bool,
    /// The other end reads no more.
    closed: bool,
    /// Sent, and not yet given credit for.
    in_flight: usize,
    reader: Option<Waker>,
    writer: Option<Waker>,
}

impl State {
    pub(super) fn receive(&mut self, bytes: &[u8]) -> Result<(), Malformed> {
        if self.received.len() + bytes.len() > WINDOW {
            return Err(Malformed);
        }
        self.received.extend(bytes);
        self.reader.take().into_iter().for_each(Waker::wake);
        Ok(())
    }

    pub(super) fn apply(&mut self, flow: Flow) {
        match flow {
            Flow::Credit(bytes) => self.in_flight = self.in_flight.saturating_sub(bytes as usize),
            Flow::End => self.ended = true,
            Flow::Close => self.closed = true,
        }
        if flow == Flow::End { &mut self.reader } else { &mut self.writer }
            .take()
            .into_iter()
            .for_each(Waker::wake);
    }

    pub(super) fn hang_up(&mut self) {
        self.apply(Flow::End);
        self.apply(Flow::Close);
    }
}

/// Dropping it ends both directions; what was written is still delivered.
pub struct Channel {
    id: ChannelId,
    shared: Arc<Shared>,
    /// Read, and not yet given credit for.
    consumed: usize,
}

impl Channel {
    pub(super) fn open(id: ChannelId, shared: Arc<Shared>) -> Self {
        lock(&shared.channels).insert(id, State::default());
        Self { id, shared, consumed: 0 }
    }

    fn send(&self, flow: Flow) {
        self.shared.send(&Frame::<()>::Flow(self.id, flow));
    }
}

impl AsyncRead for Channel {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let mut channels = lock(&self.shared.channels);
        let Some(state) = channels.get_mut(&self.id) else { return Poll::Ready(Ok(())) };
        if state.received.is_empty() && !state.ended {
            state.reader = Some(context.waker().clone());
            return Poll::Pending;
        }
        let (first, _) = state.received.as_slices();
        let len = first.len().min(buffer.remaining());
        buffer.put_slice(&first[..len]);
        state.received.drain(..len);
        drop(channels);
        self.consumed += len;
        if self.consumed >= WINDOW / 4 {
            let credit = std::mem::take(&mut self.consumed);
            self.send(Flow::Credit(credit as u32));
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Channel {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut channels = lock(&self.shared.channels);
        let Some(state) = channels.get_mut(&self.id).filter(|state| !state.closed) else {
            return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
        };
        if state.in_flight == WINDOW {
            state.writer = Some(context.waker().clone());
            return Poll::Pending;
        }
        let len = bytes.len().min(MAX_DATA).min(WINDOW - state.in_flight);
        state.in_flight += len;
        drop(channels);
        self.shared.send(&Frame::<()>::Data(self.id, &bytes[..len]));
        Poll::Ready(Ok(len))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.send(Flow::End);
        Poll::Ready(Ok(()))
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        let state = lock(&self.shared.channels).remove(&self.id).unwrap_or_default();
        if !state.closed {
            self.send(Flow::End);
        }
        if !state.ended {
            self.send(Flow::Close);
        }
    }
}
