//! Earlier answers, each with the facts that it rests on.
//!
//! An answer is used only while every one of its facts holds. There are at most 256 files. One that is
//! damaged, meant for another question or impossible to write costs time and nothing else.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use rumpus_tree::Folder;
use serde::{Deserialize, Serialize};

use crate::disk::Fact;
use crate::{Host, Programs};

#[derive(Serialize, Deserialize)]
pub(crate) struct Basis {
    pub(crate) variables: Vec<(String, Option<OsString>)>,
    pub(crate) facts: Vec<(PathBuf, Fact)>,
}

/// The file for one question. It holds a checksum, keyed by the question, and then the answer.
pub(crate) struct Slot {
    question: [u8; blake3::KEY_LEN],
}

impl Slot {
    pub(crate) fn of(host: &Host, rumpus: &Path) -> Self {
        let path = PathBuf::from((host.variable)("PATH").unwrap_or_default());
        let fixed = [rumpus, host.home, host.project, &path].map(Path::to_owned);
        let mut hasher = blake3::Hasher::new();
        for list in [&fixed, host.untrusted, host.forbidden] {
            hasher.update(&list.len().to_le_bytes());
            for path in list {
                hasher.update(path.as_os_str().as_encoded_bytes()).update(b"\0");
            }
        }
        Self { question: hasher.finalize().into() }
    }

    fn name(&self) -> String {
        format!("programs-{:02x}", self.question[0])
    }

    pub(crate) fn load(&self, host: &Host) -> Option<Programs> {
        let bytes = fs::read(host.cache.join(self.name())).ok()?;
        let (checksum, answer) = bytes.split_at_checked(blake3::OUT_LEN)?;
        if blake3::keyed_hash(&self.question, answer) != *checksum {
            return None;
        }
        let (basis, programs): (Basis, Programs) = postcard::from_bytes(answer).ok()?;
        let current = basis.variables.iter().all(|(name, value)| (host.variable)(name) == *value)
            && basis.facts.iter().all(|(path, fact)| fact.holds(path));
        current.then_some(programs)
    }

    pub(crate) fn save(&self, host: &Host, basis: &Basis, programs: &Programs) {
        let Ok(answer) = postcard::to_allocvec(&(basis, programs)) else { return };
        let bytes = [blake3::keyed_hash(&self.question, &answer).as_bytes(), &answer[..]].concat();
        _ = Folder::create(host.cache).and_then(|cache| cache.write(self.name(), &bytes, 0o600));
    }
}
