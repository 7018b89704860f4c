//! Scrubs the frames that a WebSocket server sends. Each goes on to the box as soon as it is whole.

use crate::scrub::Scrubber;

pub(crate) struct Frames {
    scrubber: Scrubber,
    /// The next frame's header, as far as it has come.
    header: Vec<u8>,
    /// What is still to come of the current frame's payload.
    remaining: u64,
}

impl Frames {
    pub(crate) fn new(scrubber: Scrubber) -> Self {
        Self { scrubber, header: Vec::new(), remaining: 0 }
    }

    /// Takes a piece of the stream, and returns what may go on to the box.
    pub(crate) fn push(&mut self, mut piece: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(piece.len());
        while let [first, rest @ ..] = piece {
            if self.remaining == 0 {
                self.header.push(*first);
                piece = rest;
                if let Some(length) = payload_length(&self.header) {
                    self.remaining = length;
                    out.append(&mut self.header);
                }
                continue;
            }
            let payload;
            (payload, piece) = piece.split_at(self.remaining.min(piece.len() as u64) as usize);
            self.remaining -= payload.len() as u64;
            out.extend(self.scrubber.push(payload));
            if self.remaining == 0 {
                out.extend(self.scrubber.flush());
            }
        }
        out
    }
}

/// `None` until the header is whole (RFC 6455, section 5.2).
fn payload_length(header: &[u8]) -> Option<u64> {
    let [_, second, rest @ ..] = header else { return None };
    let masking_key = if second & 0x80 == 0 { 0 } else { 4 };
    match (second & 0x7f, &rest[..rest.len().checked_sub(masking_key)?]) {
        (length @ ..126, _) => Some(length.into()),
        (126, bytes) => Some(u16::from_be_bytes(bytes.try_into().ok()?).into()),
        (_, bytes) => Some(u64::from_be_bytes(bytes.try_into().ok()?)),
    }
}
