//! The identity of one thing that git would run or follow: a setting, a line, a file or a link.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Fact([u8; 32]);

impl Fact {
    pub(crate) fn new(kind: &str, parts: &[&[u8]]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in [kind.as_bytes()].iter().chain(parts) {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        Self(hasher.finalize().into())
    }

    /// A name for this fact at this place. It is too long for a box to find a second fact that has it.
    pub(crate) fn name_at(self, path: &std::path::Path) -> String {
        let Self(bytes) = Self::new("place", &[path.as_os_str().as_encoded_bytes(), &self.0]);
        blake3::Hash::from_bytes(bytes).to_hex()[..32].to_owned()
    }
}
