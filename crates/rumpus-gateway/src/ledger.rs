//! What was reached, refused and failed. It is bounded for each verdict, so a flood of one hides none of
//! another.

use std::collections::HashMap;
use std::fmt::Display;
use std::io;
use std::mem::{Discriminant, discriminant};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::lock;
use crate::stream::Duplex;

/// Destinations beyond this many, for one verdict, are counted together.
const MAX_DESTINATIONS: usize = 1000;
const OTHERS: &str = "(others)";

/// One destination with one kind of verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// `HOST:PORT`, or a few words in parentheses.
    pub destination: String,
    /// The latest of its kind.
    pub verdict: Verdict,
    pub connections: u64,
    /// Bytes from the box.
    pub sent: u64,
    pub received: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Reached,
    /// `command` is the `rumpus allow ...` that would help, until the destination has been reached.
    Refused {
        reason: String,
        command: Option<String>,
    },
    Failed {
        cause: String,
    },
}

impl Verdict {
    pub(crate) fn refused(reason: impl Display) -> Self {
        Self::Refused { reason: reason.to_string(), command: None }
    }
}

impl From<rumpus_error::Error> for Verdict {
    fn from(error: rumpus_error::Error) -> Self {
        Self::Failed { cause: rumpus_error::printable(&error.message).chars().take(400).collect() }
    }
}

#[derive(Default)]
pub(crate) struct Ledger {
    book: Mutex<Book>,
}

#[derive(Default)]
struct Book {
    rows: Vec<Row>,
    index: HashMap<Discriminant<Verdict>, HashMap<String, usize>>,
}

struct Row {
    destination: String,
    verdict: Verdict,
    connections: u64,
    tally: Arc<Tally>,
}

impl Ledger {
    /// Counts a connection, and returns where to count its bytes.
    pub(crate) fn record(&self, destination: &dyn Display, verdict: &Verdict) -> Arc<Tally> {
        let (mut destination, mut verdict) = (destination.to_string(), verdict.clone());
        let Book { rows, index } = &mut *lock(&self.book);
        if verdict == Verdict::Reached {
            for at in index.values().filter_map(|known| known.get(&destination)) {
                rows[*at].verdict.forget_command();
            }
        }
        let known = index.entry(discriminant(&verdict)).or_default();
        if known.len() >= MAX_DESTINATIONS && !known.contains_key(&destination) {
            destination = OTHERS.into();
            verdict.forget_command();
        }
        let at = *known.entry(destination).or_insert_with_key(|destination| {
            let tally = Arc::default();
            rows.push(Row {
                destination: destination.clone(),
                verdict: verdict.clone(),
                connections: 0,
                tally,
            });
            rows.len() - 1
        });
        rows[at].verdict = verdict;
        rows[at].connections += 1;
        rows[at].tally.clone()
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        let entry = |row: &Row| Entry {
            destination: row.destination.clone(),
            verdict: row.verdict.clone(),
            connections: row.connections,
            sent: row.tally.sent.load(Relaxed),
            received: row.tally.received.load(Relaxed),
        };
        lock(&self.book).rows.iter().map(entry).collect()
    }
}

impl Verdict {
    fn forget_command(&mut self) {
        if let Self::Refused { command, .. } = self {
            *command = None;
        }
    }
}

#[derive(Default)]
pub(crate) struct Tally {
    sent: AtomicU64,
    received: AtomicU64,
}

impl Tally {
    pub(crate) fn sent(&self, bytes: usize) {
        self.sent.fetch_add(bytes as u64, Relaxed);
    }

    pub(crate) fn received(&self, bytes: usize) {
        self.received.fetch_add(bytes as u64, Relaxed);
    }
}

/// A stream to a server, whose bytes are counted.
pub(crate) struct Metered<S>(pub S, pub Arc<Tally>);

impl<S: Duplex> AsyncRead for Metered<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buf.filled().len();
        match ready!(Pin::new(&mut self.0).poll_read(cx, buf)) {
            // Many servers end TLS without saying so, and clients accept that. HTTP's own framing still
            // shows a body that was cut short.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
            outcome => outcome?,
        }
        self.1.received(buf.filled().len() - before);
        Poll::Ready(Ok(()))
    }
}

impl<S: Duplex> AsyncWrite for Metered<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, buf).map_ok(|written| {
            self.1.sent(written);
            written
        })
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_bounded_counted_and_hides_no_other_verdict() {
        let ledger = Ledger::default();
        for number in 0..MAX_DESTINATIONS + 50 {
            ledger.record(&number, &Verdict::refused("no"));
        }
        ledger.record(&"example.com:443", &Verdict::Reached);
        let rest: Vec<_> =
            ledger.entries().drain(MAX_DESTINATIONS..).map(|e| (e.destination, e.connections)).collect();
        assert_eq!(rest, [(OTHERS.into(), 50), ("example.com:443".into(), 1)]);
    }
}
