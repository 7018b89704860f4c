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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::scrub::Needles;

    fn scrub(stream: &[u8], size: usize) -> Vec<u8> {
        let mut frames = Frames::new(Scrubber::new(Needles::new(["the-real-value"].into_iter())));
        stream.chunks(size).flat_map(|piece| frames.push(piece)).collect()
    }

    fn frame(padding: usize, word: &str) -> Vec<u8> {
        let payload = "x".repeat(padding) + word;
        let length = match payload.len() {
            short @ ..126 => vec![short as u8],
            medium @ ..200 => [&[126][..], &(medium as u16).to_be_bytes()].concat(),
            long => [&[127][..], &(long as u64).to_be_bytes()].concat(),
        };
        [vec![0x81], length, payload.into()].concat()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whole_frames_come_out_masked(
            paddings in prop::collection::vec(0..300usize, 1..4),
            size in 8..99usize,
        ) {
            let pair = |padding, word| [frame(0, ""), frame(padding, word)].concat();
            let stream = |word| paddings.iter().flat_map(|n| pair(*n, word)).collect::<Vec<_>>();
            prop_assert_eq!(scrub(&stream("the-real-value"), size), stream("**************"));
        }

        #[test]
        fn noise_is_not_altered(noise: Vec<u8>, size in 1..40usize) {
            let out = scrub(&noise, size);
            prop_assert!(noise.starts_with(&out) && noise.len() - out.len() < 20);
        }
    }
}
