//! Keeps a server's echo of a secret from the box, by overwriting it with as many `*`.
//!
//! The box can make a server repeat its guesses, so nothing that it can observe depends on how near a guess
//! is: only a whole value is masked, and what waits for the next bytes is any unfinished word, not just one
//! that starts like a secret. An event that ends in a line break, a quote or a bracket never waits.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use hyper::HeaderMap;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use hyper::header::HeaderValue;
use memchr::memmem::Finder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::{Sleep, sleep};

/// Local model servers take keys like `x` and `ollama`. Masking those would garble what the model writes.
const MIN_LENGTH: usize = 8;
/// How long an unfinished word waits for its end, in a body of unknown length.
const PATIENCE: Duration = Duration::from_millis(500);
/// Keys start with a prefix that is no secret, and binary events end in a checksum that may look like a word.
const MAX_GLIMPSE: usize = 7;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The spellings to look for.
pub(crate) struct Needles {
    finders: Vec<Finder<'static>>,
    in_word: [bool; 256],
    /// The most bytes of a needle that can have arrived without all of it.
    reach: usize,
    /// A word this short never waits in a stream. It is at most a fifth of any value.
    glimpse: usize,
}

impl Needles {
    pub(crate) fn new<'a>(values: impl Iterator<Item = &'a str>) -> Arc<Self> {
        let mut needles: Vec<_> =
            values.filter(|value| value.len() >= MIN_LENGTH).flat_map(spellings).collect();
        needles.sort();
        needles.dedup();
        let mut in_word = std::array::from_fn(|byte| (byte as u8).is_ascii_alphanumeric());
        for byte in needles.iter().flat_map(|needle| needle.bytes()).chain(*b"-._~+/=%\\") {
            in_word[usize::from(byte)] = true;
        }
        let reach = needles.iter().map(|needle| needle.len() - 1).max().unwrap_or(0);
        let glimpse = needles.iter().map(|needle| needle.len() / 5).fold(MAX_GLIMPSE, usize::min);
        let finders = needles.iter().map(|needle| Finder::new(needle).into_owned()).collect();
        Arc::new(Self { finders, in_word, reach, glimpse })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.finders.is_empty()
    }

    fn occur_in(&self, text: &[u8]) -> bool {
        self.finders.iter().any(|finder| finder.find(text).is_some())
    }

    /// Masks in `tail`, which stands for the last bytes of `text`, what is found in `text`.
    fn mask(&self, text: &[u8], tail: &mut [u8]) {
        let gone = text.len() - tail.len();
        for finder in &self.finders {
            for at in finder.find_iter(text) {
                tail[at.saturating_sub(gone)..(at + finder.needle().len()).saturating_sub(gone)].fill(b'*');
            }
        }
    }

    pub(crate) fn scrub_headers(&self, headers: &mut HeaderMap) {
        while let Some(name) = headers.keys().find(|name| self.occur_in(name.as_ref())).cloned() {
            headers.remove(name);
        }
        for value in headers.values_mut().filter(|value| self.occur_in(value.as_bytes())) {
            let mut masked = value.as_bytes().to_vec();
            self.mask(value.as_bytes(), &mut masked);
            *value = HeaderValue::from_bytes(&masked).unwrap_or(HeaderValue::from_static("*"));
        }
    }
}

/// As it is, in one letter case, in a URL, in JSON, and at each of the three offsets that it can have in
/// base64.
fn spellings(value: &str) -> Vec<String> {
    let json = value.replace('\\', "\\\\").replace('"', "\\\"");
    let url = utf8_percent_encode(value, RESERVED).to_string();
    let mut all =
        vec![value.into(), value.to_lowercase(), value.to_uppercase(), url, json.replace('/', "\\/"), json];
    for offset in 0..3 {
        let encoded = BASE64_STANDARD_NO_PAD.encode(" ".repeat(offset) + value);
        all.push(encoded[(offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6].into());
    }
    all
}

/// Scrubs a stream that arrives in pieces. Its length never changes.
pub(crate) struct Scrubber {
    needles: Arc<Needles>,
    /// The latest bytes, as they came.
    recent: Vec<u8>,
    /// The end of those, not yet given out.
    held: Vec<u8>,
}

impl Scrubber {
    pub(crate) fn new(needles: Arc<Needles>) -> Self {
        Self { needles, recent: Vec::new(), held: Vec::new() }
    }

    /// Takes a piece, and returns what may go on to the box.
    pub(crate) fn push(&mut self, piece: &[u8]) -> Vec<u8> {
        let text = [&self.recent, piece].concat();
        let mut out = [&self.held, piece].concat();
        self.needles.mask(&text, &mut out);
        self.recent = text[text.len().saturating_sub(self.needles.reach)..].to_vec();
        self.held = out.split_off(out.len().saturating_sub(self.word()));
        out
    }

    /// The length of the unfinished word.
    fn word(&self) -> usize {
        self.recent.iter().rev().take_while(|byte| self.needles.in_word[usize::from(**byte)]).count()
    }

    /// Gives out the unfinished word. Should it go on to be a secret, the rest is still masked.
    pub(crate) fn flush(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

/// A response's body, scrubbed.
pub(crate) struct Scrubbed {
    body: Incoming,
    scrubber: Scrubber,
    waiting: Option<Pin<Box<Sleep>>>,
    trailers: Option<HeaderMap>,
}

impl Scrubbed {
    pub(crate) fn new(body: Incoming, needles: Arc<Needles>) -> Self {
        Self { body, scrubber: Scrubber::new(needles), waiting: None, trailers: None }
    }
}

impl Body for Scrubbed {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Self { body, scrubber, waiting, trailers } = self.get_mut();
        if scrubber.needles.is_empty() {
            return Pin::new(body).poll_frame(cx);
        }
        loop {
            if let Some(trailers) = trailers.take() {
                return Poll::Ready(Some(Ok(Frame::trailers(trailers))));
            }
            let out = match Pin::new(&mut *body).poll_frame(cx)? {
                Poll::Ready(Some(frame)) => match frame.into_data() {
                    Ok(piece) => scrubber.push(&piece),
                    Err(frame) => {
                        *trailers = frame.into_trailers().ok();
                        trailers.iter_mut().for_each(|trailers| scrubber.needles.scrub_headers(trailers));
                        scrubber.flush()
                    }
                },
                Poll::Ready(None) if scrubber.held.is_empty() => return Poll::Ready(None),
                Poll::Ready(None) => scrubber.flush(),
                Poll::Pending if scrubber.held.is_empty() || body.size_hint().exact().is_some() => {
                    return Poll::Pending;
                }
                Poll::Pending if scrubber.word() <= scrubber.needles.glimpse => scrubber.flush(),
                Poll::Pending => {
                    ready!(waiting.get_or_insert_with(|| Box::pin(sleep(PATIENCE))).as_mut().poll(cx));
                    scrubber.flush()
                }
            };
            *waiting = None;
            if !out.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(out.into()))));
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream() && self.scrubber.held.is_empty() && self.trailers.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        let exact = |rest| SizeHint::with_exact(rest + self.scrubber.held.len() as u64);
        self.body.size_hint().exact().map(exact).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const VALUE: &str = "sk-Real/Value+0123456789";

    fn scrubber() -> Scrubber {
        Scrubber::new(Needles::new([VALUE, "ollama"].into_iter()))
    }

    fn scrub(text: &str, size: usize) -> String {
        let mut scrubber = scrubber();
        let mut out: Vec<u8> = text.as_bytes().chunks(size).flat_map(|piece| scrubber.push(piece)).collect();
        out.extend(scrubber.flush());
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn encoded_echoes_are_masked() {
        for echo in ["sk-Real%2FValue%2B0123456789", r"sk-Real\/Value+0123456789", "sk-real/value+0123456789"]
        {
            assert_eq!(scrub(echo, 5), "*".repeat(echo.len()));
        }
        for user in ["", "a", "ab"] {
            let masked = scrub(&BASE64_STANDARD_NO_PAD.encode(format!("{user}:{VALUE}")), 5);
            assert!(masked.matches('*').count() >= VALUE.len() * 4 / 3 - 1, "{masked}");
        }
    }

    #[test]
    fn a_good_guess_is_treated_like_a_bad_one() {
        assert_eq!(scrubber().push(b"try sk-Real/Val"), scrubber().push(b"try sk-Fake/Val"));
        assert_eq!(scrub("ollama sk-Real/Value+012345678", 4), "ollama sk-Real/Value+012345678");
    }

    #[test]
    fn the_rest_is_masked_after_a_flush() {
        let mut scrubber = scrubber();
        scrubber.push(b"sk-Re");
        assert_eq!(scrubber.flush(), b"sk-Re");
        assert_eq!(scrubber.push(b"al/Value+0123456789\n"), b"*******************\n");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_the_value_changes_however_it_is_cut(
            around in prop::collection::vec("[ -~]{0,40}", 1..4),
            size in 1..70usize,
        ) {
            prop_assert_eq!(scrub(&around.join(VALUE), size), around.join(&"*".repeat(VALUE.len())));
        }

        #[test]
        fn a_finished_event_never_waits(event in "[ -~]{0,80}[\n}]") {
            prop_assert_eq!(scrubber().push(event.as_bytes()), event.as_bytes());
        }
    }
}
