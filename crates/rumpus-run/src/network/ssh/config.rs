//! The user's ssh settings, as far as they say which machine an alias means. ssh itself is not asked: it
//! would run the user's `Match exec` commands with a name that a box chose.

use std::path::Path;

use crate::Plan;

/// ssh's own limit.
const DEEPEST_INCLUDE: usize = 16;
const MOST_FILES: usize = 1000;

/// A keyword in lower case, and its value.
type Setting = (String, String);

#[derive(Debug, Default, PartialEq)]
pub(super) struct Host {
    name: String,
    user: Option<String>,
    port: Option<u16>,
    key_alias: Option<String>,
    /// The path of its public key.
    pub(super) public_key: Option<String>,
}

fn setting(line: &str) -> Option<Setting> {
    let (keyword, value) = line.trim().split_once([' ', '\t', '='])?;
    let value = value.trim_start_matches([' ', '\t', '=']);
    let comment = [" #", "\t#"].iter().filter_map(|start| value.find(start)).min();
    let value = value[..comment.unwrap_or(value.len())].trim();
    Some((keyword.to_ascii_lowercase(), value.replace(['"', '\''], "")))
}

/// `~/.ssh/config`, with what it includes in place.
pub(super) fn read(plan: &Plan) -> Vec<Setting> {
    let mut settings = Vec::new();
    include(plan, &plan.dirs.home.join(".ssh/config"), 0, &mut 0, &mut settings);
    settings
}

fn include(plan: &Plan, path: &Path, depth: usize, count: &mut usize, settings: &mut Vec<Setting>) {
    *count += 1;
    let text = plan.read_users_file(path).filter(|_| depth <= DEEPEST_INCLUDE && *count <= MOST_FILES);
    for (keyword, value) in text.unwrap_or_default().lines().filter_map(setting) {
        if keyword != "include" {
            settings.push((keyword, value));
            continue;
        }
        let block = settings.iter().rfind(|(keyword, _)| keyword == "host" || keyword == "match").cloned();
        for pattern in value
            .split_whitespace()
            .map(|pattern| plan.dirs.home.join(".ssh").join(plan.expand_home(pattern)))
        {
            let wanted = pattern.file_name().unwrap_or_default().to_string_lossy();
            let entries =
                pattern.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
            let mut found: Vec<_> =
                entries.filter(|entry| fits(&wanted, &entry.file_name().to_string_lossy())).collect();
            found.sort_by_key(std::fs::DirEntry::file_name);
            for entry in found {
                include(plan, &entry.path(), depth + 1, count, settings);
                settings.push(block.clone().unwrap_or_else(|| ("host".into(), "*".into())));
            }
        }
    }
}

impl Host {
    /// As in ssh, the first value that applies wins.
    pub(super) fn of(settings: &[Setting], alias: &str) -> Self {
        let mut applies = true;
        let applying = settings.iter().filter(|(keyword, value)| {
            match keyword.as_str() {
                "host" => applies = any_fits(value.split_whitespace(), alias),
                "match" => applies = value.eq_ignore_ascii_case("all"),
                _ => {}
            }
            applies
        });
        let applying: Vec<_> = applying.collect();
        let first =
            |wanted| applying.iter().find(|(keyword, _)| keyword == wanted).map(|(_, value)| value.clone());
        Self {
            name: first("hostname")
                .map_or(alias.into(), |name| name.replace("%h", alias))
                .to_ascii_lowercase(),
            user: first("user"),
            port: first("port").and_then(|port| port.parse().ok()),
            key_alias: first("hostkeyalias"),
            // Where an agent alone has the private key, the setting names the public one.
            public_key: first("identityfile").map(|path| {
                let below = ["%d/", "${HOME}/"].iter().find_map(|home| path.strip_prefix(home));
                let path = below.map_or_else(|| path.clone(), |below| format!("~/{below}"));
                format!("{}.pub", path.strip_suffix(".pub").unwrap_or(&path))
            }),
        }
    }

    pub(super) fn settings(&self) -> String {
        let settings = [
            ("HostName", Some(self.name.clone())),
            ("User", self.user.clone()),
            ("Port", self.port.map(|port| port.to_string())),
            ("HostKeyAlias", self.key_alias.clone()),
        ];
        settings
            .into_iter()
            .filter_map(|(keyword, value)| Some(format!("{keyword} \"{}\"\n", value?)))
            .collect()
    }

    /// Its name among the known hosts. A remote's own port wins.
    pub(super) fn known_as(&self, port: Option<u16>) -> String {
        self.key_alias.clone().unwrap_or_else(|| match port.or(self.port) {
            None | Some(22) => self.name.clone(),
            Some(port) => format!("[{}]:{port}", self.name),
        })
    }
}

/// An agent's own settings, less those about files that the box does not have.
pub(super) fn without_host_paths(text: &str) -> String {
    const DROPPED: [&str; 5] =
        ["identitiesonly", "identityagent", "identityfile", "include", "userknownhostsfile"];
    let is_kept = |line: &&str| setting(line).is_none_or(|(keyword, _)| !DROPPED.contains(&keyword.as_str()));
    text.lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect()
}

/// Whether one of the patterns fits, and none that starts with `!`.
pub(super) fn any_fits<'a>(patterns: impl Iterator<Item = &'a str>, name: &str) -> bool {
    let fitting: Vec<_> = patterns.filter(|pattern| fits(pattern.trim_start_matches('!'), name)).collect();
    !fitting.is_empty() && !fitting.iter().any(|pattern| pattern.starts_with('!'))
}

/// With `*` and `?`.
fn fits(pattern: &str, name: &str) -> bool {
    let name = name.as_bytes();
    // Whether the pattern so far fits the name's first bytes, for each count of them.
    let mut fitted: Vec<_> = (0..=name.len()).map(|count| count == 0).collect();
    for sign in pattern.bytes() {
        if sign == b'*' {
            let first = fitted.iter().position(|fits| *fits).unwrap_or(fitted.len());
            fitted[first..].fill(true);
        } else {
            for (at, byte) in name.iter().enumerate().rev() {
                fitted[at + 1] = fitted[at] && (sign == b'?' || sign.eq_ignore_ascii_case(byte));
            }
            fitted[0] = false;
        }
    }
    fitted[name.len()]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_first_value_that_applies_wins() {
        let text = "Match exec x\n User no\r\nhost w* !web\n\tHostName=%h.Example.com # note\n Port 2222\n\
            Host *\n User \"git\"\n Port 1\n ProxyCommand x";
        let settings: Vec<_> = text.lines().filter_map(setting).collect();
        let work = Host::of(&settings, "work");
        assert_eq!(work.settings(), "HostName \"work.example.com\"\nUser \"git\"\nPort \"2222\"\n");
        assert_eq!(
            [work.known_as(None), work.known_as(Some(22))],
            ["[work.example.com]:2222", "work.example.com"]
        );
        assert_eq!(Host::of(&settings, "web").known_as(None), "[web]:1");
    }

    #[test]
    fn a_key_and_a_port_are_found_in_each_spelling() {
        for path in ["~/.ssh/k", "~/.ssh/k.pub", "'%d/.ssh/k'", "\"${HOME}/.ssh/k\"\t# work"] {
            let text = format!("IdentityFile {path}\r\nPORT 7\t# note");
            let host = Host::of(&text.lines().filter_map(setting).collect::<Vec<_>>(), "a");
            assert_eq!((host.public_key.as_deref(), host.port), (Some("~/.ssh/k.pub"), Some(7)), "{path}");
        }
    }

    #[test]
    fn patterns_fit_whole_names() {
        assert!(fits("*", "") && fits("a*b?d", "aXbbcd") && fits("*.example", "a.EXAMPLE"));
        assert!(!fits("a", "ab") && !fits("?", "") && !fits("a*b", "abc") && !fits("b*", "ab"));
    }

    proptest! {
        #![proptest_config(crate::network::seeded())]

        #[test]
        fn no_noise_is_read_into_a_later_block(noise in "(Host |Match |Include |[a*!?=#é\" \t\n]){0,20}") {
            let settings: Vec<_> = format!("{noise}\nHost a\nPort 7").lines().filter_map(setting).collect();
            prop_assert_eq!(Host::of(&settings, "a").known_as(None), "[a]:7");
        }
    }
}
