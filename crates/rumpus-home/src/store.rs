//! One agent's shared credentials, and the rule for which copy is the newest. No I/O.

use std::collections::BTreeMap;

use rumpus_toolset::Login;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How many spent refresh tokens are remembered. Older ones lose by their file's time and their expiry.
const REMEMBERED: usize = 64;
const MOST_CREDENTIALS: usize = 64;

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Store {
    pub(crate) credentials: BTreeMap<String, Shared>,
    /// By the path of every home that has the agent's login, or may make one.
    pub(crate) homes: BTreeMap<String, Seen>,
}

/// The digest of each credential that a home had when it was last looked at.
pub(crate) type Seen = BTreeMap<String, String>;

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Shared {
    pub(crate) value: Value,
    /// When its file was written, in nanoseconds since 1970.
    written: i64,
    /// The digests of the refresh tokens that it has replaced.
    spent: Vec<String>,
}

pub(crate) fn digest(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    blake3::hash(value.to_string().as_bytes()).to_hex()[..32].to_owned()
}

impl Store {
    /// Takes a credential that has changed in a home as the shared one, unless it is a stale copy.
    pub(crate) fn offer(&mut self, login: &Login, name: &str, value: &Value, written: i64, now: i64) {
        if !self.credentials.contains_key(name) && self.credentials.len() >= MOST_CREDENTIALS {
            return;
        }
        let shared = self.credentials.entry(name.to_owned()).or_default();
        let refresh = |value: &Value| value.pointer(login.refresh.as_ref()?).map(digest);
        let expiry = |value: &Value| value.pointer(login.expires.as_ref()?)?.as_i64();
        let (old, new) = (refresh(&shared.value), refresh(value));
        let spent = new.as_ref().is_some_and(|token| shared.spent.contains(token));
        // A later expiry alone must not win, or a far-off one would outlast every new login.
        let lapsed = expiry(value).is_some_and(|at| at < now / 1_000_000 && Some(at) < expiry(&shared.value));
        if *value == shared.value || spent || lapsed || written < shared.written.min(now) {
            return;
        }
        shared.spent.extend(old.filter(|old| Some(old) != new.as_ref()));
        shared.spent.drain(..shared.spent.len().saturating_sub(REMEMBERED));
        (shared.value, shared.written) = (value.clone(), written.min(now));
    }
}
