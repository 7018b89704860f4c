//! Framing: a length, a channel, and a body. Channel 0 carries flow control and messages.
//!
//! Decoding never panics and never asks for more than [`MAX_FRAME`] bytes, whatever the input.

use alloc::vec::Vec;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The supervisor numbers its channels from 1, and init numbers its own from 2^31.
pub type ChannelId = u32;

pub const HEADER: usize = 8;
/// Room for the longest command line that Linux takes.
pub const MAX_FRAME: usize = 8 << 20;
pub const MAX_DATA: usize = 64 << 10;
/// Bytes that may be sent on a channel before the reader gives credit.
pub const WINDOW: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flow {
    /// The reader has consumed this many more bytes.
    Credit(u32),
    /// The writer has no more to send.
    End,
    /// The reader wants no more.
    Close,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Frame<'a, M> {
    Data(ChannelId, &'a [u8]),
    Flow(ChannelId, Flow),
    Message(M),
}

#[derive(Serialize, Deserialize)]
enum Body<M> {
    Flow(ChannelId, Flow),
    Message(M),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Malformed;

/// What precedes `len` bytes of data on `channel`.
pub fn data_header(channel: ChannelId, len: usize) -> [u8; HEADER] {
    (u64::from(channel) << 32 | len as u64).to_le_bytes()
}

impl<M: Serialize> Frame<'_, M> {
    pub fn encode(&self, out: &mut Vec<u8>) {
        let body = match self {
            Self::Data(channel, bytes) => return append(out, *channel, bytes),
            Self::Flow(channel, flow) => Body::Flow(*channel, *flow),
            Self::Message(message) => Body::Message(message),
        };
        append(out, 0, &postcard::to_allocvec(&body).expect("messages are plain data"));
    }
}

fn append(out: &mut Vec<u8>, channel: ChannelId, body: &[u8]) {
    out.extend_from_slice(&data_header(channel, body.len()));
    out.extend_from_slice(body);
}

impl<'a, M: DeserializeOwned> Frame<'a, M> {
    /// The first frame of `input` and its length in bytes, or `None` until all of it is there.
    pub fn decode(input: &'a [u8]) -> Result<Option<(Self, usize)>, Malformed> {
        let Some((header, rest)) = input.split_first_chunk::<HEADER>() else { return Ok(None) };
        let header = u64::from_le_bytes(*header);
        let (channel, len) = ((header >> 32) as ChannelId, header as u32 as usize);
        if len > if channel == 0 { MAX_FRAME } else { MAX_DATA } {
            return Err(Malformed);
        }
        let Some(body) = rest.get(..len) else { return Ok(None) };
        let frame = match channel {
            0 => match postcard::from_bytes(body).map_err(|_| Malformed)? {
                Body::Flow(channel, flow) => Self::Flow(channel, flow),
                Body::Message(message) => Self::Message(message),
            },
            _ => Self::Data(channel, body),
        };
        Ok(Some((frame, HEADER + len)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Event;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn frames_come_back_as_sent_and_only_when_whole() {
        let frames = [
            Frame::Message(Event::Query { client: (1, 2), packet: vec![0, 255] }),
            Frame::Data(7, b"\0\xff"),
            Frame::Flow(1 << 31, Flow::Credit(9)),
        ];
        for frame in frames {
            let mut bytes = Vec::new();
            frame.encode(&mut bytes);
            for cut in 0..bytes.len() {
                assert_eq!(Frame::<Event>::decode(&bytes[..cut]), Ok(None));
            }
            assert_eq!(Frame::decode(&bytes), Ok(Some((frame, bytes.len()))));
        }
    }

    #[test]
    fn an_oversized_frame_is_refused_from_its_header() {
        assert_eq!(Frame::<Event>::decode(&data_header(0, MAX_FRAME + 1)), Err(Malformed));
        assert_eq!(Frame::<Event>::decode(&data_header(1, MAX_DATA + 1)), Err(Malformed));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_body_decodes_whole_or_is_malformed(body in prop::collection::vec(prop_oneof![0u8..12, any::<u8>()], 0..24)) {
            let input = [&data_header(0, body.len())[..], &body].concat();
            if let Ok(frame) = Frame::<Event>::decode(&input) {
                prop_assert_eq!(frame.map(|(_, used)| used), Some(input.len()));
            }
        }
    }
}
