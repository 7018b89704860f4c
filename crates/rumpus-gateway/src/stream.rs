//! The byte streams that the gateway serves and makes.

use std::io::{self, Cursor};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::body::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// A stream whose `shutdown` ends only the direction that it writes.
pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub enum Stream {
    /// The kernel can move its bytes without copying them.
    Socket(TcpStream),
    Channel(Box<dyn Duplex>),
}

impl Stream {
    /// Sends each write at once. Whoever wrote the bytes has already chosen when to.
    pub(crate) fn without_delay(self) -> Self {
        if let Self::Socket(socket) = &self {
            let _ = socket.set_nodelay(true);
        }
        self
    }

    /// Closes so that the peer sees an error, and cannot take a part for the whole.
    pub(crate) fn reset(self) {
        if let Self::Socket(socket) = &self {
            let _ = rustix::net::sockopt::set_socket_linger(socket, Some(Duration::ZERO));
        }
    }

    /// Puts back bytes that were read too early.
    pub(crate) fn unread(self, bytes: Bytes) -> Self {
        if bytes.is_empty() {
            return self;
        }
        let (reader, writer) = tokio::io::split(self);
        Self::Channel(Box::new(tokio::io::join(Cursor::new(bytes).chain(reader), writer)))
    }

    fn duplex(self: Pin<&mut Self>) -> Pin<&mut dyn Duplex> {
        match self.get_mut() {
            Self::Socket(socket) => Pin::new(socket),
            Self::Channel(channel) => Pin::new(channel),
        }
    }
}

impl AsyncRead for Stream {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.duplex().poll_read(cx, buf)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        self.duplex().poll_write(cx, buf)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.duplex().poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.duplex().poll_shutdown(cx)
    }
}
