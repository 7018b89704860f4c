//! One way of a relay between two sockets, with no bytes ever held in this process.
//!
//! On Linux they move through a pipe, borrowed from a small pool only while they are in it. Without a pipe
//! they are peeked at, and taken from the sender only as far as the receiver took them.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::sync::Mutex;

use rustix::net::{RecvFlags, Shutdown, recv, shutdown};
use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;

use crate::lock;
use crate::relay::Broken;

/// All of a user's pipes share a quota of 64 MiB.
const MAX_PIPES: usize = 4;
const PIPE_SIZE: usize = 1 << 20;

pub(crate) struct Pipes {
    empty: Mutex<Vec<Pipe>>,
    loans: Semaphore,
}

struct Pipe {
    exit: OwnedFd,
    entrance: OwnedFd,
}

enum Step {
    Moved(usize),
    End,
    ReceiverGone,
}

impl Default for Pipes {
    fn default() -> Self {
        Self { empty: Mutex::default(), loans: Semaphore::new(MAX_PIPES) }
    }
}

impl Pipes {
    pub(crate) async fn pump(
        &self,
        from: &TcpStream,
        to: &TcpStream,
        count: impl Fn(usize),
    ) -> Result<(), Broken> {
        loop {
            from.readable().await.map_err(|_| Broken)?;
            match self.step(from, to).await {
                Ok(Step::Moved(bytes)) => count(bytes),
                Ok(Step::End) => {
                    let _ = shutdown(to, Shutdown::Write);
                    return Ok(());
                }
                Ok(Step::ReceiverGone) => return Ok(()),
                Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                Err(_) => return Err(Broken),
            }
            // A bulk transfer must not hold up the other connections.
            tokio::task::yield_now().await;
        }
    }

    async fn step(&self, from: &TcpStream, to: &TcpStream) -> io::Result<Step> {
        if let Ok(_loan) = self.loans.try_acquire()
            && let Some(pipe) = self.take()
        {
            let step = pipe.carry(from, to).await;
            // A pipe with bytes left in it is closed, as it is if this future is dropped.
            if !matches!(step, Ok(Step::ReceiverGone)) {
                lock(&self.empty).push(pipe);
            }
            return step;
        }
        to.writable().await?;
        peek_and_send(from, to)
    }

    fn take(&self) -> Option<Pipe> {
        lock(&self.empty).pop().or_else(Pipe::new)
    }
}

impl Pipe {
    async fn carry(&self, from: &TcpStream, to: &TcpStream) -> io::Result<Step> {
        let taken = from.try_io(Interest::READABLE, || splice(from, &self.entrance, PIPE_SIZE))?;
        let mut left = taken;
        while left > 0 {
            match to.async_io(Interest::WRITABLE, || splice(&self.exit, to, left)).await {
                Ok(sent @ 1..) => left -= sent,
                _ => return Ok(Step::ReceiverGone),
            }
        }
        Ok(if taken == 0 { Step::End } else { Step::Moved(taken) })
    }

    #[cfg(target_os = "linux")]
    fn new() -> Option<Self> {
        use rustix::pipe::{PipeFlags, fcntl_setpipe_size, pipe_with};
        let (exit, entrance) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK).ok()?;
        let _ = fcntl_setpipe_size(&entrance, PIPE_SIZE);
        Some(Self { exit, entrance })
    }

    #[cfg(not(target_os = "linux"))]
    fn new() -> Option<Self> {
        None
    }
}

#[cfg(target_os = "linux")]
fn splice(from: impl std::os::fd::AsFd, to: impl std::os::fd::AsFd, most: usize) -> io::Result<usize> {
    Ok(rustix::pipe::splice(from, None, to, None, most, rustix::pipe::SpliceFlags::NONBLOCK)?)
}

#[cfg(not(target_os = "linux"))]
fn splice<From, To>(_: From, _: To, _: usize) -> io::Result<usize> {
    Err(ErrorKind::Unsupported.into())
}

fn peek_and_send(from: &TcpStream, to: &TcpStream) -> io::Result<Step> {
    let mut buffer = [0; 64 * 1024];
    let (seen, _) = from.try_io(Interest::READABLE, || Ok(recv(from, &mut buffer, RecvFlags::PEEK)?))?;
    if seen == 0 {
        return Ok(Step::End);
    }
    match to.try_write(&buffer[..seen]) {
        Ok(sent) if recv(from, &mut buffer[..sent], RecvFlags::empty())?.0 == sent => Ok(Step::Moved(sent)),
        Ok(_) => Err(ErrorKind::UnexpectedEof.into()),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Err(error),
        Err(_) => Ok(Step::ReceiverGone),
    }
}
