//! Git's settings files, byte for byte as git reads them, with the place of each setting.
//!
//! A more lenient or a stricter reading would let a box hide a setting, and a lossy one would not let the
//! guard cut one out and leave every other byte alone.

use std::ops::Range;

use crate::fact::Fact;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Setting {
    /// As `git config --list` gives it.
    pub key: Vec<u8>,
    pub value: Option<Vec<u8>>,
    pub header: Range<usize>,
    /// With its line's end, and its indentation.
    pub span: Range<usize>,
}

impl Setting {
    pub(crate) fn fact(&self) -> Fact {
        let kind = if self.value.is_some() { "setting" } else { "flag" };
        Fact::new(kind, &[&self.key, self.value.as_deref().unwrap_or_default()])
    }

    /// A settings file that holds this alone. `text` is the file that it came from.
    pub(crate) fn alone(&self, text: &[u8]) -> Vec<u8> {
        joined(&joined(&text[self.header.clone()], &text[self.span.clone()]), b"")
    }

    pub(crate) fn describe(&self) -> String {
        let key = String::from_utf8_lossy(&self.key);
        self.value
            .as_ref()
            .map_or(key.to_string(), |value| format!("{key} = {}", String::from_utf8_lossy(value)))
    }
}

/// `second` on a line of its own, even if the last line of `first` asks to be continued.
pub(crate) fn joined(first: &[u8], second: &[u8]) -> Vec<u8> {
    let ended = if first.is_empty() || first.ends_with(b"\n") { "" } else { "\n" };
    let continued = if first.trim_ascii_end().ends_with(b"\\") { "\n" } else { "" };
    [first, ended.as_bytes(), continued.as_bytes(), second].concat()
}

/// `text` with each of these settings, which are in its order, replaced by the lines beside it.
pub(crate) fn replace<'a>(text: &[u8], cuts: impl IntoIterator<Item = (&'a Setting, Vec<u8>)>) -> Vec<u8> {
    let (mut result, mut from) = (Vec::with_capacity(text.len()), 0);
    for (setting, lines) in cuts {
        result.extend_from_slice(&text[from..setting.span.start]);
        if result.last().is_some_and(|last| *last != b'\n') {
            result.push(b'\n');
        }
        result.extend(lines);
        from = setting.span.end;
    }
    result.extend_from_slice(&text[from..]);
    result
}

/// `None` if git would refuse the file, or if it holds a zero byte, at which git cuts a key short.
pub(crate) fn parse(text: &[u8]) -> Option<Vec<Setting>> {
    if text.contains(&0) {
        return None;
    }
    let mut reader = Reader { text, at: if text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 } };
    let (mut settings, mut section, mut header, mut key_bytes) = (Vec::new(), Vec::new(), 0..0, 0);
    while reader.at < text.len() {
        let start = reader.at;
        match reader.next() {
            byte if is_space(byte) => {}
            b'#' | b';' => while reader.next() != b'\n' {},
            b'[' => (section, header) = (reader.section()?, start..reader.at),
            first if first.is_ascii_alphabetic() => {
                let (name, value) = reader.setting(first)?;
                let indent = text[..start].iter().rev().take_while(|byte| b" \t".contains(byte)).count();
                let (key, span) = ([&section[..], &name].concat(), start - indent..reader.at);
                // One long header above many short lines would otherwise take memory without bound.
                key_bytes += key.len();
                if key_bytes > 16 * text.len().max(1 << 20) {
                    return None;
                }
                settings.push(Setting { key, value, header: header.clone(), span });
            }
            _ => return None,
        }
    }
    Some(settings)
}

fn is_space(byte: u8) -> bool {
    b" \t\r\n".contains(&byte)
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    /// CRLF and the end of the file both read as a newline.
    fn next(&mut self) -> u8 {
        let (byte, length) = match self.text[self.at..] {
            [] => (b'\n', 0),
            [b'\r', b'\n', ..] => (b'\n', 2),
            [byte, ..] => (byte, 1),
        };
        self.at += length;
        byte
    }

    fn next_on_line(&mut self) -> Option<u8> {
        Some(self.next()).filter(|byte| *byte != b'\n')
    }

    /// What comes before a key's last part, with the final dot.
    fn section(&mut self) -> Option<Vec<u8>> {
        let mut name = Vec::new();
        let mut byte = self.next_on_line()?;
        while is_name(byte) || byte == b'.' {
            name.push(byte.to_ascii_lowercase());
            byte = self.next_on_line()?;
        }
        if is_space(byte) {
            while is_space(byte) {
                byte = self.next_on_line()?;
            }
            name.push((byte == b'"').then_some(b'.')?);
            loop {
                match self.next_on_line()? {
                    b'"' => break,
                    b'\\' => name.push(self.next_on_line()?),
                    other => name.push(other),
                }
            }
            byte = self.next();
        }
        (byte == b']' && !name.is_empty()).then(|| [&name[..], b"."].concat())
    }

    fn setting(&mut self, mut byte: u8) -> Option<(Vec<u8>, Option<Vec<u8>>)> {
        let mut name = Vec::new();
        while is_name(byte) {
            name.push(byte.to_ascii_lowercase());
            byte = self.next();
        }
        while b" \t".contains(&byte) {
            byte = self.next();
        }
        match byte {
            b'\n' => Some((name, None)),
            b'=' => Some((name, Some(self.value()?))),
            _ => None,
        }
    }

    fn value(&mut self) -> Option<Vec<u8>> {
        let (mut value, mut length, mut quoted, mut comment) = (Vec::new(), 0, false, false);
        while let Some(byte) = self.next_on_line() {
            match byte {
                _ if comment => continue,
                _ if is_space(byte) && !quoted => {
                    value.extend((!value.is_empty()).then_some(byte));
                    continue;
                }
                b'#' | b';' if !quoted => {
                    comment = true;
                    continue;
                }
                b'"' => quoted = !quoted,
                b'\\' => match self.next() {
                    b'\n' => {}
                    b't' => value.push(b'\t'),
                    b'b' => value.push(8),
                    b'n' => value.push(b'\n'),
                    same @ (b'\\' | b'"') => value.push(same),
                    _ => return None,
                },
                _ => value.push(byte),
            }
            length = value.len();
        }
        value.truncate(length);
        (!quoted).then_some(value)
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const PIECES: &[&str] = &[
        "[core]",
        "[A \"b\\\"C\"]",
        "[a.B]",
        "\n",
        "\n",
        "\r\n",
        "\r",
        " ",
        "\t",
        "\nKey=",
        "\nk = v",
        "x",
        "\"",
        "\"q;\"",
        "\\\n",
        "\\n",
        "\\",
        "#",
        ";",
        "=",
        "é",
    ];

    /// Older versions of git turn white space within a value into spaces.
    fn spaced(bytes: &[u8]) -> String {
        String::from_utf8_lossy(bytes).replace(['\t', '\r'], " ")
    }

    fn listed<'a>(settings: impl IntoIterator<Item = &'a Setting>) -> String {
        let line = |setting: &Setting| {
            let value = setting.value.as_ref().map(|value| [b"\n", &value[..]].concat());
            spaced(&[&setting.key[..], &value.unwrap_or_default(), b"\0"].concat())
        };
        settings.into_iter().map(line).collect()
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(400) })]

        #[test]
        fn git_reads_the_same_and_a_cut_takes_one_setting(
            pieces in prop::collection::vec(prop::sample::select(PIECES), 0..10),
        ) {
            let text = format!("\u{feff}[s]a={}", pieces.concat()).into_bytes();
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &text).unwrap();
            let git = Command::new("git").args(["config", "-zl", "-f"]).arg(file.path()).output().unwrap();
            let settings = parse(&text);
            prop_assert_eq!(settings.as_ref().map(listed), git.status.success().then(|| spaced(&git.stdout)));

            let settings = settings.unwrap_or_default();
            for cut in &settings {
                let rest = replace(&text, [(cut, Vec::new())]);
                let back = parse(&joined(&rest, &cut.alone(&text))).unwrap();
                prop_assert_eq!(listed(&back), listed(settings.iter().filter(|other| *other != cut).chain([cut])));
            }
        }
    }
}
