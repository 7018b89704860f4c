//! Tells a client in the box why it got nowhere, in its own protocol where that has room for it.

use std::fmt::Display;
use std::time::Duration;

use hyper::StatusCode;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::ledger::Verdict;
use crate::stream::Stream;

/// How long a client has to show its protocol. One that waits for the server to speak never does.
const FIRST_WORD: Duration = Duration::from_millis(200);
const LAST_WORD: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Explanation {
    pub status: StatusCode,
    /// One line.
    pub text: String,
}

impl Explanation {
    pub(crate) fn of(destination: &dyn Display, verdict: &Verdict) -> Self {
        let (status, text) = match verdict {
            Verdict::Refused { reason, command } => {
                let cure =
                    command.as_ref().map(|command| format!(" To allow it, run this on the host: {command}"));
                let text = format!("rumpus refused {destination}: {reason}.{}", cure.unwrap_or_default());
                (StatusCode::FORBIDDEN, text)
            }
            Verdict::Failed { cause } => {
                (StatusCode::BAD_GATEWAY, format!("rumpus could not reach {destination}: {cause}."))
            }
            Verdict::Reached => (StatusCode::OK, format!("rumpus reached {destination}.")),
        };
        Self { status, text }
    }

    /// Waits for the client's first bytes, answers in kind, and closes.
    pub(crate) async fn give(self, mut stream: Stream, port: u16) {
        let patience = if matches!(port, 80 | 443) { LAST_WORD } else { FIRST_WORD };
        let mut first = [0; 16];
        let length = timeout(patience, stream.read(&mut first)).await.map_or(0, |read| read.unwrap_or(0));
        match self.reply_to(&first[..length], port) {
            Some(reply) => last_word(stream, &reply).await,
            None => stream.reset(),
        }
    }

    fn reply_to(&self, first: &[u8], port: u16) -> Option<Vec<u8>> {
        let method = first.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
        if first.starts_with(&[TLS_HANDSHAKE]) {
            Some(self.tls_alert())
        } else if first.starts_with(b"SSH-") || port == 22 {
            Some(self.ssh_disconnect())
        } else if method >= 3 && first.get(method).is_none_or(|byte| *byte == b' ') {
            Some(self.http())
        } else {
            None
        }
    }

    pub(crate) fn http(&self) -> Vec<u8> {
        let Self { status, text } = self;
        let headers =
            format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", text.len() + 1);
        format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}\n").into()
    }

    /// A fatal `access_denied` or `internal_error`. An alert has no room for words.
    fn tls_alert(&self) -> Vec<u8> {
        vec![21, 3, 3, 0, 2, 2, if self.status == StatusCode::FORBIDDEN { 49 } else { 80 }]
    }

    /// A line before the banner, which OpenSSH shows only with `-v`, then a disconnect message, which it
    /// always shows (RFC 4253, sections 4.2, 6 and 11.1).
    fn ssh_disconnect(&self) -> Vec<u8> {
        let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
        let payload = [vec![1, 0, 0, 0, 1], sized(self.text.as_bytes()), sized(b"")].concat();
        let padding = 16 - (5 + payload.len()) % 8;
        let packet = sized(&[vec![padding as u8], payload, vec![0; padding]].concat());
        [format!("{}\r\nSSH-2.0-rumpus\r\n", self.text).into(), packet].concat()
    }
}

const TLS_HANDSHAKE: u8 = 22;

/// Reads on for a moment after writing: to close with bytes unread is a reset, which can overtake the reply.
pub(crate) async fn last_word(mut stream: Stream, reply: &[u8]) {
    let parting = async {
        stream.write_all(reply).await?;
        stream.shutdown().await?;
        let mut unwanted = vec![0; 2048];
        while stream.read(&mut unwanted).await? > 0 {}
        std::io::Result::Ok(())
    };
    let _ = timeout(LAST_WORD, parting).await;
}
