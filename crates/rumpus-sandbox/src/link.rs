//! Typed messages and flow-controlled channels over one duplex byte stream.
//!
//! The other end is not trusted: whatever it sends or fails to read, memory stays bounded, and a
//! breach of the protocol ends the link. It joins the supervisor to init, and `rumpus exec` to the
//! supervisor.

mod channel;
mod incoming;
mod outgoing;

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub use channel::Channel;
pub use incoming::Receiver;
pub use outgoing::Sender;

struct Shared {
    output: outgoing::Output,
    channels: Mutex<HashMap<rumpus_wire::ChannelId, channel::State>>,
}

/// A link that reads `In` from `input` and writes `Out` to `output`. Both become non-blocking.
pub fn open<Out, In>(input: OwnedFd, output: OwnedFd) -> io::Result<(Sender<Out>, Receiver<In>)> {
    let shared = Arc::new(Shared { output: outgoing::Output::new(output)?, channels: Mutex::default() });
    Ok((Sender::new(Arc::clone(&shared)), Receiver::new(input, shared)?))
}

pub fn over_socket<Out, In>(socket: impl Into<OwnedFd>) -> io::Result<(Sender<Out>, Receiver<In>)> {
    let socket = socket.into();
    open(socket.try_clone()?, socket)
}

fn register(fd: OwnedFd, interest: Interest) -> io::Result<AsyncFd<OwnedFd>> {
    rustix::io::ioctl_fionbio(&fd, true)?;
    // SAFETY: an `OwnedFd` keeps its one descriptor open until it is dropped.
    Ok(unsafe { AsyncFd::register_with_interest(fd, interest) }?)
}

/// No lock here guards an invariant that a panic could break.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::net::UnixStream;

    use rumpus_wire::{Frame, MAX_DATA, WINDOW};
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    fn end(socket: UnixStream) -> Sender<u8> {
        let (sender, mut receiver) = over_socket::<u8, u8>(socket).unwrap();
        tokio::spawn(async move { while let Ok(Some(_)) = receiver.next().await {} });
        sender
    }

    #[tokio::test]
    async fn a_stalled_channel_holds_up_no_other_and_loses_nothing() {
        let (left, right) = UnixStream::pair().unwrap();
        let (left, right) = (end(left), end(right));
        let bytes: Vec<u8> = (0..5 * WINDOW).map(|i| (i % 251) as u8).collect();
        let readers = [right.channel(1), right.channel(2)];
        for id in [1, 2] {
            let (mut writer, bytes) = (left.channel(id), bytes.clone());
            tokio::spawn(async move { writer.write_all(&bytes).await });
        }
        for mut reader in readers.into_iter().rev() {
            let mut received = Vec::new();
            reader.read_to_end(&mut received).await.unwrap();
            assert!(received == bytes);
        }
    }

    #[tokio::test]
    async fn writing_fails_once_the_reader_is_gone() {
        let (left, right) = UnixStream::pair().unwrap();
        let (left, right) = (end(left), end(right));
        let mut writer = left.channel(1);
        drop(right.channel(1));
        let error = writer.write_all(&vec![0; 2 * WINDOW]).await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::BrokenPipe);
    }

    #[tokio::test]
    async fn a_peer_that_overruns_its_credit_ends_the_link() {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        let (sender, mut receiver) = over_socket::<u8, u8>(ours).unwrap();
        let _unread = sender.channel(1);
        std::thread::spawn(move || {
            let mut frame = Vec::new();
            Frame::<u8>::Data(1, &[0; MAX_DATA]).encode(&mut frame);
            while theirs.write_all(&frame).is_ok() {}
        });
        assert_eq!(receiver.next().await.unwrap_err().kind(), io::ErrorKind::InvalidData);
    }
}
