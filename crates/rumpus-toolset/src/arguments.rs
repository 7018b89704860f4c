//! Where our flags go among the user's arguments, for a launch and for the wrapper in the box's shell.
//!
//! The user's arguments keep their bytes and their order, and placing flags twice changes nothing.
//! [`Syntax::place`] and [`Syntax::script`] follow the same rule from the same data; a test holds them equal.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use serde::Deserialize;

/// As much of an agent's command line as placing a flag needs. Flags go first unless this says otherwise.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Syntax {
    /// Subcommands that take the flags after their name.
    sessions: Vec<String>,
    /// The subcommand to put before the flags when the user gives none.
    implied: Option<String>,
    /// Subcommands that take no flags.
    plain: Vec<String>,
    /// Options whose value could be taken for a subcommand, or may stand before one.
    valued: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Flag {
    pub(crate) args: Vec<String>,
    /// Only with autonomy.
    pub(crate) yolo: bool,
    /// Left out if the user gives one of these, alone or before `=`: the flag itself and those it clashes with.
    pub(crate) unless: Vec<String>,
}

impl Flag {
    pub(crate) fn is_among(&self, words: &[&[u8]]) -> bool {
        let mut names = words.iter().filter_map(|word| word.split(|byte| *byte == b'=').next());
        names.any(|name| among(&self.unless, name))
    }
}

fn among(list: &[String], word: &[u8]) -> bool {
    list.iter().any(|known| known.as_bytes() == word)
}

impl Syntax {
    pub(crate) fn place(&self, flags: &[Flag], user: &[OsString]) -> Vec<OsString> {
        let words: Vec<_> = user.iter().map(|arg| arg.as_bytes()).take_while(|word| *word != b"--").collect();
        let mut position = 0;
        let mut rest = words.iter().enumerate();
        while let Some((index, word)) = rest.next() {
            if among(&self.plain, word) {
                return user.to_vec();
            } else if among(&self.valued, word) {
                rest.next();
            } else if !word.starts_with(b"-") {
                position = if among(&self.sessions, word) { index + 1 } else { 0 };
                break;
            }
        }
        let ours = flags.iter().filter(|flag| !flag.is_among(&words)).flat_map(|flag| &flag.args);
        let implied = self.implied.iter().filter(|_| position == 0 && !flags.is_empty());
        let (before, after) = user.split_at(position);
        let ours = implied.chain(ours).map(OsString::from);
        before.iter().cloned().chain(ours).chain(after.iter().cloned()).collect()
    }

    /// A POSIX script that runs `command`, found on the `PATH`, with flags placed.
    pub(crate) fn script(&self, flags: &[Flag], command: &[String], install: &str) -> String {
        let arm = |list: &[String], action: &str| match list {
            [] => String::new(),
            _ => format!("{}) {action};; ", quoted(list).join("|")),
        };
        let mut script = include_str!("wrapper.sh").to_owned();
        script +=
            &format!("locate {} {}\n", quote(command.first().map_or("", String::as_str)), quote(install));
        script +=
            &format!("rumpus_fixed={}\n", quote(&quoted(command.get(1..).unwrap_or_default()).join(" ")));
        script += &format!(
            "kind() {{ case $1 in {}{}{}-*) rumpus_kind=option;; *) rumpus_kind=word;; esac; }}\nscan \"$@\"\n",
            arm(&self.plain, "rumpus_kind=plain"),
            arm(&self.valued, "rumpus_kind=valued"),
            arm(&self.sessions, "rumpus_kind=session"),
        );
        for flag in flags {
            script += &format!(
                "clashes() {{ case $1 in {}*) false;; esac; }}\ngiven \"$@\" || add {}\n",
                arm(&flag.unless, "true"),
                quote(&quoted(&flag.args).join(" ")),
            );
        }
        if let Some(implied) = self.implied.as_ref().filter(|_| !flags.is_empty()) {
            script += &format!("imply {}\n", quote(&quote(implied)));
        }
        script + "start \"$@\"\n"
    }
}

fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

fn quoted(words: &[String]) -> Vec<String> {
    words.iter().map(|word| quote(word)).collect()
}
