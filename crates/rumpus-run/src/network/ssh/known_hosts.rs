//! Picks one host's keys from a file of known hosts, whose other hosts stay unknown to the box.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;

use super::config::any_fits;

/// Each line is written anew, for this host alone.
pub(super) fn lines_of(text: &str, host: &str) -> String {
    let line = |line: &str| {
        let mut words = line.split_whitespace().peekable();
        let marker = words.next_if(|word| word.starts_with('@')).map(|marker| format!("{marker} "));
        let (names, kind, key) = (words.next()?, words.next()?, words.next()?);
        let is_its = hashes_to(host, names).unwrap_or_else(|| any_fits(names.split(','), host));
        (is_its && !names.starts_with('#'))
            .then(|| format!("{}{host} {kind} {key}\n", marker.unwrap_or_default()))
    };
    text.lines().filter_map(line).collect()
}

/// `None` unless `names` is `|1|SALT|HASH`.
fn hashes_to(host: &str, names: &str) -> Option<bool> {
    let (salt, hash) = names.strip_prefix("|1|")?.split_once('|')?;
    let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &BASE64_STANDARD.decode(salt).ok()?);
    Some(hmac::verify(&key, host.as_bytes(), &BASE64_STANDARD.decode(hash).ok()?).is_ok())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn no_other_host_and_no_comment_comes_along() {
        let text = "b,a k1 A me@home\r\n#x,a k2 B\n@revoked * k3 C\nab k4 D\n|1|x\n";
        assert_eq!(lines_of(text, "a"), "a k1 A\n@revoked a k3 C\n");
    }

    proptest! {
        #![proptest_config(crate::network::seeded())]

        #[test]
        fn every_line_is_about_the_one_host(text in "([ab*,!é= \n#]|\\|1\\||\\||@x ){0,30}") {
            prop_assert!(lines_of(&text, "a").lines().all(|line| line.trim_start_matches("@x ").starts_with("a ")));
        }
    }
}
