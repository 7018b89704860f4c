//! Puts real values in place of placeholders, as pure functions on a request's head.
//!
//! A request that gains a secret names the connection's own host and no other, has it only where a credential
//! belongs, and asks for a response that can be scrubbed. Any other request is left as it is.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONTENT_ENCODING, HOST, HeaderName, HeaderValue, TRANSFER_ENCODING,
    UPGRADE,
};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Method};
use memchr::memmem;

use crate::downloads;
use crate::ledger::Verdict;
use crate::secrets::Held;
use crate::target::Target;

/// A header whose name holds one of these is meant for credentials.
const CREDENTIAL_WORDS: [&str; 6] = ["auth", "credential", "key", "password", "secret", "token"];

/// Servers act on headers that start like these, or repeat them, perhaps in a form that scrubbing would miss.
const NEVER: &str = "accept access-control- baggage cache-control connection content- expect forwarded from \
    host idempotency- if- keep-alive link location origin prefer proxy- range referer request-id \
    sec-websocket-key trace trailer transfer- upgrade user-agent via x-correlation- x-forwarded- x-request- \
    x-trace-";

/// These could send a request on to another site, or have the response encoded.
const DROPPED: &str = "accept-charset forwarded sec-websocket-extensions te x-forwarded-host \
    x-forwarded-server x-host x-http-host-override x-original-host x-original-url x-rewrite-url";

/// Swaps the placeholders of `secrets`, which are those of `target`. Returns whether there were any.
pub(crate) fn swap(head: &mut Parts, secrets: &[&Held], target: &Target, tls: bool) -> Result<bool, Verdict> {
    let mut swapped = false;
    for held in secrets {
        let mut found = false;
        if let Some(below) = &held.downloads {
            let is_there = |value| with_secret(&AUTHORIZATION, value, held).is_some();
            if !head.headers.get_all(AUTHORIZATION).iter().any(is_there) {
                continue;
            }
            if !downloads::may_log_in(&head.method, head.uri.path(), below)? {
                head.headers.remove(AUTHORIZATION);
            }
        }
        for (name, value) in head.headers.iter_mut() {
            if let Some(real) = with_secret(name, value, held) {
                (*value, found) = (real, true);
            }
        }
        if found && !site(head, target).is_some_and(|site| held.belongs_at(&site, target, tls)) {
            return Err(Verdict::refused(
                "a request with a secret named another host than the one it was sent to",
            ));
        }
        swapped |= found;
    }
    if !swapped {
        return Ok(false);
    }
    let echoes = ["TRACE", "TRACK"].iter().any(|method| head.method.as_str().eq_ignore_ascii_case(method));
    if echoes || head.method == Method::CONNECT {
        return Err(Verdict::refused("a secret cannot go in a TRACE or a CONNECT"));
    }
    for name in DROPPED.split(' ') {
        head.headers.remove(name);
    }
    if secrets.iter().any(|held| held.downloads.is_some()) {
        downloads::OTHER_METHOD.into_iter().for_each(|name| drop(head.headers.remove(name)));
    }
    if !is_websocket(&head.headers) {
        head.headers.remove(UPGRADE);
    }
    head.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    Ok(true)
}

/// The host that a request names, if it names just one.
fn site(head: &Parts, target: &Target) -> Option<Target> {
    let mut hosts = head.headers.get_all(HOST).iter();
    let site = Target::parse(hosts.next()?.to_str().ok()?, target.port)?;
    hosts.next().is_none().then_some(site)
}

fn with_secret(name: &HeaderName, value: &HeaderValue, held: &Held) -> Option<HeaderValue> {
    let real = replace(value.as_bytes(), held).filter(|_| may_carry(name.as_str(), held)).or_else(|| {
        let (scheme, login) = value.to_str().ok().filter(|_| name == AUTHORIZATION)?.split_once(' ')?;
        let login =
            BASE64_STANDARD.decode(login.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
        // A mirror's user name may be its token, so the placeholder stands for both name and password.
        let login = if held.downloads.is_some() { login.strip_suffix(b":")? } else { &login };
        Some(format!("{scheme} {}", BASE64_STANDARD.encode(replace(login, held)?)).into_bytes())
    })?;
    let mut real = HeaderValue::from_bytes(&real).ok()?;
    real.set_sensitive(true);
    Some(real)
}

/// Only the user knows which header their own service reads, so their secrets may go in any that is not ruled
/// out.
fn may_carry(name: &str, held: &Held) -> bool {
    if held.downloads.is_some() {
        return name == AUTHORIZATION;
    }
    !NEVER.split(' ').any(|start| name.starts_with(start))
        && (!held.known || CREDENTIAL_WORDS.iter().any(|word| name.contains(word)))
}

/// Only the first, so that a header cannot be made to grow without bounds.
fn replace(text: &[u8], held: &Held) -> Option<Vec<u8>> {
    let at = memmem::find(text, held.placeholder.as_bytes())?;
    Some([&text[..at], held.value.as_bytes(), &text[at + held.placeholder.len()..]].concat())
}

pub(crate) fn is_websocket(headers: &HeaderMap) -> bool {
    headers.contains_key(UPGRADE) && all_are(headers, UPGRADE, "websocket")
}

/// Whether a response's body is compressed, which would hide an echo from scrubbing.
pub(crate) fn is_compressed(headers: &HeaderMap) -> bool {
    let compresses = |value: &HeaderValue| {
        let codings = value.as_bytes().to_ascii_lowercase();
        // Servers also put such words as `none` and `utf-8` here, which clients ignore.
        ["br", "compress", "dc", "deflate", "zip", "zstd"]
            .iter()
            .any(|c| memmem::find(&codings, c.as_bytes()).is_some())
    };
    headers.get_all(CONTENT_ENCODING).iter().any(compresses)
        || !all_are(headers, TRANSFER_ENCODING, "chunked")
}

fn all_are(headers: &HeaderMap, name: HeaderName, word: &str) -> bool {
    headers.get_all(name).iter().all(|value| value.as_bytes().eq_ignore_ascii_case(word.as_bytes()))
}
