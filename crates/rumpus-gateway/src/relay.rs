//! Moves bytes both ways until both ways have ended. Each way ends by itself, so half-closed connections
//! work, and an idle connection holds no buffer.

use std::future::poll_fn;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};

use crate::ledger::{Metered, Tally};
use crate::splice::Pipes;
use crate::stream::{Duplex, Stream};

const PIECE: usize = 32 * 1024;

/// The stream that was being read broke off.
///
/// A failed write is not that: a server may answer and close while the box is still sending, and the answer
/// must arrive. The other way reads from the same dead stream, and so ends soon.
pub(crate) struct Broken;

pub(crate) async fn streams(
    inside: &mut Stream,
    outside: &mut Stream,
    tally: Arc<Tally>,
    pipes: &Pipes,
) -> Result<(), Broken> {
    if let (Stream::Socket(inside), Stream::Socket(outside)) = (&*inside, &*outside) {
        let up = pipes.pump(inside, outside, |bytes| tally.sent(bytes));
        let down = pipes.pump(outside, inside, |bytes| tally.received(bytes));
        return tokio::try_join!(up, down).map(drop);
    }
    filtered(inside, Metered(outside, tally), |piece| piece).await
}

/// What comes from outside passes through `filter`.
pub(crate) async fn filtered(
    inside: impl Duplex,
    outside: impl Duplex,
    filter: impl FnMut(Vec<u8>) -> Vec<u8>,
) -> Result<(), Broken> {
    let (from_inside, to_inside) = tokio::io::split(inside);
    let (from_outside, to_outside) = tokio::io::split(outside);
    tokio::try_join!(copy(from_inside, to_outside, |piece| piece), copy(from_outside, to_inside, filter))
        .map(drop)
}

async fn copy(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    mut filter: impl FnMut(Vec<u8>) -> Vec<u8>,
) -> Result<(), Broken> {
    loop {
        let read = poll_fn(|cx| {
            let mut space = [MaybeUninit::uninit(); PIECE];
            let mut buffer = ReadBuf::uninit(&mut space);
            Pin::new(&mut from).poll_read(cx, &mut buffer).map_ok(|()| buffer.filled().to_vec())
        });
        let piece = read.await.map_err(|_| Broken)?;
        if piece.is_empty() {
            let _ = to.shutdown().await;
            return Ok(());
        }
        if to.write_all(&filter(piece)).await.is_err() || to.flush().await.is_err() {
            return Ok(());
        }
    }
}
