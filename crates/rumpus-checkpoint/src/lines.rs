//! Comparing two versions of a text, line by line.

use imara_diff::{Algorithm, Diff, InternedInput, sources::byte_lines};
use rumpus_error::Result;
use serde::Serialize;

use crate::node::Content;
use crate::objects::Objects;

/// A larger file counts as binary, which bounds the time and memory that a comparison takes.
const LARGEST_TEXT: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Lines {
    pub added: u64,
    pub removed: u64,
}

/// Both versions, an absent one as empty, unless either is binary.
pub(crate) fn texts(objects: &Objects, versions: [Option<Content>; 2]) -> Result<Option<[Vec<u8>; 2]>> {
    let mut texts = [Vec::new(), Vec::new()];
    for (text, content) in texts.iter_mut().zip(versions) {
        let Some(content) = content else { continue };
        match objects.bytes(content, LARGEST_TEXT)? {
            Some(bytes) if !bytes.contains(&0) => *text = bytes,
            _ => return Ok(None),
        }
    }
    Ok(Some(texts))
}

pub(crate) fn compare([before, after]: &[Vec<u8>; 2]) -> (InternedInput<&[u8]>, Diff) {
    let input = InternedInput::new(byte_lines(before), byte_lines(after));
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    (input, diff)
}

pub(crate) fn count(objects: &Objects, versions: [Option<Content>; 2]) -> Result<Option<Lines>> {
    if versions[0] == versions[1] {
        return Ok(Some(Lines::default()));
    }
    Ok(texts(objects, versions)?.map(|texts| {
        if texts.iter().any(Vec::is_empty) {
            let [removed, added] = texts.map(|text| byte_lines(&text).count() as u64);
            return Lines { added, removed };
        }
        let (_, diff) = compare(&texts);
        Lines { added: diff.count_additions().into(), removed: diff.count_removals().into() }
    }))
}
