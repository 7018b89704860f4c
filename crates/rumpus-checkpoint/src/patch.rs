//! A change as a patch that `git apply` takes.
//!
//! Names are quoted, but content is as it was: the caller makes each line printable for a terminal. A patch
//! cannot carry empty folders, or any mode bit but the owner's execute bit.

use std::io::Write;
use std::ops::Range;

use imara_diff::{Hunk, Token};
use miniz_oxide::DataFormat;
use miniz_oxide::deflate::CompressionLevel;
use miniz_oxide::deflate::core::{CompressorOxide, TDEFLFlush, compress_to_output};
use rumpus_error::{Context, Result};

use crate::names::{as_bytes, quoted};
use crate::node::Content;
use crate::{Change, Contents, Version, VersionKind, lines};

const CONTEXT: u32 = 3;
/// `git apply` refuses a patch of a gibibyte.
const LARGEST_BINARY: u64 = 512 << 20;
const BYTES_PER_LINE: usize = 52;
const BASE_85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// What a patch does with a binary file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// Says that it differs, for reading.
    Mention,
    /// Carries it, up to 512 MiB, for a repository with SHA-1 ids or for none.
    Carry,
    /// Carries it, for a repository with SHA-256 ids.
    CarrySha256,
}

impl Contents {
    /// Writes the patch for one of a diff's `files`. A change to a folder alone writes nothing.
    pub fn write_patch(&self, change: &Change, binary: Binary, out: &mut dyn Write) -> Result<()> {
        let [before, after] =
            [&change.before, &change.after].map(|side| side.as_ref().filter(|side| side.content.is_some()));
        let mut patch = Patch { contents: self, path: as_bytes(&change.path), binary, out };
        if before.zip(after).is_some_and(|(before, after)| before.kind != after.kind) {
            patch.file(before, None)?;
            return patch.file(None, after);
        }
        patch.file(before, after)
    }
}

struct Patch<'a> {
    contents: &'a Contents,
    path: &'a [u8],
    binary: Binary,
    out: &'a mut dyn Write,
}

impl Patch<'_> {
    fn put(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        self.out.write_all(text.as_ref()).cannot("write the patch")
    }

    fn file(&mut self, before: Option<&Version>, after: Option<&Version>) -> Result<()> {
        let mode = |version: &Version| match version.kind {
            VersionKind::Symlink => "120000",
            _ if version.mode & 0o100 != 0 => "100755",
            _ => "100644",
        };
        let versions = [before, after].map(|version| version?.content);
        let header = match (before.map(mode), after.map(mode)) {
            (None, Some(new)) => format!("new file mode {new}\n"),
            (Some(old), None) => format!("deleted file mode {old}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
            _ if versions[0] == versions[1] => return Ok(()),
            _ => String::new(),
        };
        let [a, b] = ["a/", "b/"].map(|side| quoted(&[side.as_bytes(), self.path].concat()));
        self.put(format!("diff --git {a} {b}\n{header}"))?;
        if versions[0] == versions[1] {
            return Ok(());
        }
        let (a, b) = (before.map_or("/dev/null", |_| &a), after.map_or("/dev/null", |_| &b));
        let too_large = versions.iter().flatten().any(|content| content.size > LARGEST_BINARY);
        match lines::texts(&self.contents.0, versions)? {
            Some(texts) if texts[0] == texts[1] => Ok(()),
            Some(texts) => {
                // A tab marks the end of a name that holds a space.
                let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
                self.put(format!("--- {a}{}\n+++ {b}{}\n", end(a), end(b)))?;
                self.hunks(&texts)
            }
            None if self.binary == Binary::Mention || too_large => {
                self.put(format!("Binary files {a} and {b} differ\n"))
            }
            None => {
                let (old, new) = (self.blob_id(versions[0])?, self.blob_id(versions[1])?);
                self.put(format!("index {old}..{new}\nGIT binary patch\n"))?;
                self.literal(versions[1])?;
                self.literal(versions[0])
            }
        }
    }

    fn hunks(&mut self, texts: &[Vec<u8>; 2]) -> Result<()> {
        let (input, diff) = lines::compare(texts);
        let hunks: Vec<Hunk> = diff.hunks().collect();
        for group in hunks.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT) {
            let (first, last) = (&group[0], &group[group.len() - 1]);
            let (lead, trail) =
                (first.before.start.min(CONTEXT), (input.before.len() as u32 - last.before.end).min(CONTEXT));
            let span = |start: u32, end: u32| {
                let count = end + trail - (start - lead);
                format!("{},{count}", start - lead + u32::from(count > 0))
            };
            let (old, new) =
                (span(first.before.start, last.before.end), span(first.after.start, last.after.end));
            self.put(format!("@@ -{old} +{new} @@\n"))?;
            let mut put = |sign: &[u8], side: &[Token], range: Range<u32>| {
                side[range.start as usize..range.end as usize].iter().try_for_each(|token| {
                    let line = input.interner[*token];
                    let end: &[u8] =
                        if line.ends_with(b"\n") { b"" } else { b"\n\\ No newline at end of file\n" };
                    self.put([sign, line, end].concat())
                })
            };
            let mut at = first.before.start - lead;
            for hunk in group {
                put(b" ", &input.before, at..hunk.before.start)?;
                put(b"-", &input.before, hunk.before.clone())?;
                put(b"+", &input.after, hunk.after.clone())?;
                at = hunk.before.end;
            }
            put(b" ", &input.before, at..at + trail)?;
        }
        Ok(())
    }

    fn blob_id(&self, content: Option<Content>) -> Result<gix_hash::ObjectId> {
        let kind =
            if self.binary == Binary::CarrySha256 { gix_hash::Kind::Sha256 } else { gix_hash::Kind::Sha1 };
        let Some(content) = content else { return Ok(kind.null()) };
        let mut hasher = gix_hash::hasher(kind);
        hasher.update(format!("blob {}\0", content.size).as_bytes());
        self.contents.0.stream(content, |bytes| {
            hasher.update(bytes);
            Ok(())
        })?;
        hasher.try_finalize().cannot("write the patch")
    }

    /// A whole version, deflated, in git's base 85.
    fn literal(&mut self, content: Option<Content>) -> Result<()> {
        self.put(format!("literal {}\n", content.map_or(0, |content| content.size)))?;
        let contents = self.contents;
        let mut compressor =
            CompressorOxide::with_format_and_level(DataFormat::Zlib, CompressionLevel::BestSpeed);
        let mut deflated = Vec::new();
        let mut feed = |bytes: &[u8], flush| {
            compress_to_output(&mut compressor, bytes, flush, |part| {
                deflated.extend_from_slice(part);
                true
            });
            let spare = if flush == TDEFLFlush::Finish { 0 } else { deflated.len() % BYTES_PER_LINE };
            let ready: Vec<_> = deflated.drain(..deflated.len() - spare).collect();
            self.put(ready.chunks(BYTES_PER_LINE).flat_map(base_85_line).collect::<Vec<_>>())
        };
        if let Some(content) = content {
            contents.0.stream(content, |bytes| feed(bytes, TDEFLFlush::None))?;
        }
        feed(&[], TDEFLFlush::Finish)?;
        self.put("\n")
    }
}

/// A letter for the number of bytes, then five digits for every four of them.
fn base_85_line(bytes: &[u8]) -> Vec<u8> {
    let count = bytes.len() as u8;
    let mut line = vec![if count <= 26 { b'A' + count - 1 } else { b'a' + count - 27 }];
    for group in bytes.chunks(4) {
        let number = u32::from_be_bytes(std::array::from_fn(|at| group.get(at).copied().unwrap_or(0)));
        line.extend((0..5).rev().map(|place| BASE_85[(number / 85u32.pow(place) % 85) as usize]));
    }
    line.push(b'\n');
    line
}
