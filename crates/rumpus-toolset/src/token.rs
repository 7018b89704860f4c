//! Tells secrets from other text, by their shape and by the names they are given. Time is linear in the text.
//!
//! This is a guess: it knows the common vendors' tokens, private keys, passwords in URLs, and assignments to
//! names like `api_key`. It does not know a password that stands alone.

use serde_json::Value;

const PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "GOCSPX-",
    "npm_",
    "pypi-",
    "hf_",
    "gsk_",
    "xai-",
    "ksk_",
    "pplx-",
    "tvly-",
    "lin_api_",
    "ntn_",
    "sbp_",
    "dop_v1_",
    "dckr_pat_",
    "ATATT",
    "sntrys_",
    "hvs.",
];

const SECRET_NAMES: &[&str] = &[
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "credential",
    "credentials",
    "authorization",
];

/// Keys whose whole value is for passing secrets, or for fetching one from the host's stores.
const CARRIERS: &[&str] =
    &["env", "environment", "environmentpolicy", "headers", "helper", "queryparams", "cookie"];

pub fn looks_like_token(text: &str) -> bool {
    let lone = text.trim();
    let random = (32..=128).contains(&lone.len())
        && lone.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && [char::is_uppercase, char::is_lowercase, char::is_numeric]
            .iter()
            .all(|class| lone.contains(class));
    random
        || text.contains("PRIVATE KEY-----")
        || text.split("://").skip(1).any(has_password)
        || has_secret_word(text)
}

fn has_password(after_scheme: &str) -> bool {
    let ends = |c: char| c.is_whitespace() || "/?#\"'".contains(c);
    let authority = after_scheme.split(ends).next().unwrap_or_default();
    authority.rsplit_once('@').is_some_and(|(login, _)| match login.split_once(':') {
        Some((_, password)) => !is_reference(password),
        None => is_opaque(login, 20),
    })
}

/// What the words so far lead us to expect of the next.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Anything,
    /// After `api_key`.
    Sign,
    /// After `api_key =`, `--token` or `Bearer`.
    Value,
    /// After `Authorization: Basic`.
    Credential,
}

fn has_secret_word(text: &str) -> bool {
    let in_word = |c: char| c.is_ascii_alphanumeric() || "-_.+/".contains(c);
    let mut next = Next::Anything;
    for piece in text.split_inclusive(|c| !in_word(c)) {
        let word = piece.trim_end_matches(|c| !in_word(c));
        if !word.is_empty() {
            let expected = match next {
                Next::Value => is_opaque(word, 10) && !word.starts_with(['/', '.']),
                Next::Credential => word.len() >= 8 && !is_reference(word),
                Next::Anything | Next::Sign => false,
            };
            if expected || word.split('/').any(is_vendors) {
                return true;
            }
            let among = |words: &[&str]| words.iter().any(|known| word.eq_ignore_ascii_case(known));
            next = match next {
                Next::Value if among(&["bearer", "basic", "token"]) => Next::Credential,
                _ if among(&["bearer"]) || (word.starts_with("--") && names_secret(word)) => Next::Value,
                _ if names_secret(word) => Next::Sign,
                _ => Next::Anything,
            };
        }
        next = match &piece[word.len()..] {
            ":" | "=" if next == Next::Sign => Next::Value,
            ":" | "=" | " " | "\t" | "\"" | "'" | "`" => next,
            _ => Next::Anything,
        };
    }
    false
}

fn is_vendors(word: &str) -> bool {
    let mixed = |rest: &str| rest.contains(char::is_uppercase) && rest.contains(char::is_lowercase);
    let random = |rest: &str| rest.len() >= 16 && (is_opaque(rest, 8) || (mixed(rest) && has_run(rest, 12)));
    let signed = word.starts_with("eyJ") && word.contains(".eyJ");
    signed || PREFIXES.iter().any(|start| word.strip_prefix(start).is_some_and(random))
}

fn is_opaque(word: &str, run: usize) -> bool {
    has_run(word, run) && word.contains(char::is_numeric) && word.contains(char::is_alphabetic)
}

/// Whether `least` letters and digits stand together, as they do not in `sk-learn-in-10-steps`.
fn has_run(word: &str, least: usize) -> bool {
    word.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= least)
}

/// `$NAME`, `{env:NAME}`, `<password>` or `NAME`: says where a secret is, and is none.
fn is_reference(value: &str) -> bool {
    let variable =
        value.contains('_') && value.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    value.is_empty() || variable || value.starts_with(['$', '{', '<'])
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| {
        let mut letters = name.bytes().rev().filter(u8::is_ascii_alphanumeric);
        ending
            .bytes()
            .rev()
            .all(|byte| letters.next().is_some_and(|letter| letter.eq_ignore_ascii_case(&byte)))
    })
}

pub(crate) fn names_secret(name: &str) -> bool {
    ends_in(name, SECRET_NAMES)
}

/// Takes out of settings whatever holds or may hold a secret, and returns the dotted name of each.
pub fn remove_secrets(settings: &mut Value) -> Vec<String> {
    let mut removed = Vec::new();
    remove_below(settings, "", &mut removed);
    removed
}

fn remove_below(value: &mut Value, path: &str, removed: &mut Vec<String>) {
    let mut keep = |name: &str, value: &mut Value, secret: bool| {
        let path = if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        if secret || value.as_str().is_some_and(looks_like_token) {
            removed.push(path);
            return false;
        }
        remove_below(value, &path, removed);
        true
    };
    let is_literal = |value: &Value| value.as_str().is_some_and(|text| !is_reference(text));
    match value {
        Value::Object(fields) => fields.retain(|key, value| match looks_like_token(key) {
            true => keep("(a key)", value, true),
            false => {
                let carries =
                    ends_in(key, CARRIERS) && (value.is_object() || value.is_array() || is_literal(value));
                keep(key, value, carries || (names_secret(key) && is_literal(value)))
            }
        }),
        Value::Array(items) => {
            let (mut index, mut after_option) = (0, false);
            items.retain_mut(|item| {
                let secret = after_option && is_literal(item);
                after_option = item.as_str().is_some_and(|text| text.starts_with('-') && names_secret(text));
                index += 1;
                keep(&(index - 1).to_string(), item, secret)
            });
        }
        _ => {}
    }
}
