//! What the start of an executable file says about it.

use std::path::{Path, PathBuf};

/// How much of a file to read.
pub(crate) const HEAD: usize = 4096;

/// ELF, or Mach-O.
pub(crate) fn is_compiled(head: &[u8]) -> bool {
    matches!(head, [0x7f, b'E', b'L', b'F', ..] | [0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, ..])
}

/// The executable bit alone says little: on some file systems every file has it.
pub(crate) fn is_program(head: &[u8]) -> bool {
    head.starts_with(b"#!") || is_compiled(head)
}

/// The programs that a script names by absolute path: its interpreter, and those that it hands over to
/// with `exec`. Python's installers use the latter for an interpreter whose path is long or has spaces.
pub(crate) fn needs(head: &[u8], home: &Path) -> Vec<PathBuf> {
    let Some(script) = head.strip_prefix(b"#!") else { return Vec::new() };
    let script = String::from_utf8_lossy(script);
    let mut lines = script.lines().map(str::trim_start);
    let interpreter = lines.next().into_iter().flat_map(str::split_whitespace);
    let handovers = lines.filter_map(|line| line.strip_prefix("exec ").or(line.strip_prefix("'''exec' ")));
    let expand = |word: &str| {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| word.strip_prefix(start));
        in_home.map_or_else(|| word.into(), |rest| home.join(rest))
    };
    let words = interpreter.chain(handovers.filter_map(first_word));
    words.map(expand).filter(|path| path.is_absolute()).collect()
}

fn first_word(command: &str) -> Option<&str> {
    let command = command.trim_start();
    match command.chars().next()? {
        quote @ ('"' | '\'') => command.split(quote).nth(1),
        _ => command.split_whitespace().next(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_needs_its_interpreter_and_what_it_hands_over_to() {
        for (script, wanted) in [
            ("#! /opt/py/bin/python -E\r\nimport x\r\n", &["/opt/py/bin/python"][..]),
            ("#!/usr/bin/env -S /opt/node --flag\n", &["/usr/bin/env", "/opt/node"]),
            ("#!/bin/sh\n'''exec' '/a b/é/python' \"$0\" \"$@\"\n", &["/bin/sh", "/a b/é/python"]),
            (
                "#!/bin/sh\ncat /etc/x\n  exec \"$HOME/.app/run\" \"$@\"\nexec node",
                &["/bin/sh", "/h/.app/run"],
            ),
            ("exec /no/shebang", &[]),
            ("#!", &[]),
        ] {
            let wanted: Vec<_> = wanted.iter().map(PathBuf::from).collect();
            assert_eq!(needs(script.as_bytes(), Path::new("/h")), wanted, "{script}");
        }
    }
}
