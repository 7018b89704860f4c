//! The network rules that can change while a box runs: those of the project's private file.
//!
//! The other layers' rules stand for the whole run, so a box's rules are always those and the file's.

use std::path::Path;

use rumpus_error::Result;

use crate::layer::Assignment;
use crate::{HostPattern, Hosts, edit, file};

const ALLOW: &str = "network.allow";
const DENY: &str = "network.deny";

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub allow: Vec<HostPattern>,
    pub deny: Vec<HostPattern>,
    /// `network.local` is set to false.
    pub no_local: bool,
    /// `network.vm.enabled` is set to false.
    pub no_vm: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Allow,
    Deny,
}

impl Rules {
    /// Those of one of the user's own files, which may be absent.
    pub fn read(path: &Path) -> Result<Self> {
        let mut rules = Self::default();
        if let Some(text) = file::read_own(path)? {
            rules.add(&file::parse(&text, path)?.assignments)?;
        }
        Ok(rules)
    }

    pub(crate) fn add(&mut self, assignments: &[Assignment]) -> Result<()> {
        for given in assignments {
            match given.key().name {
                ALLOW => self.allow.push(given.parse()?),
                DENY => self.deny.push(given.parse()?),
                "network.local" => self.no_local = !given.flag(),
                "network.vm.enabled" => self.no_vm = !given.flag(),
                _ => {}
            }
        }
        Ok(())
    }
}

impl List {
    pub fn key(self) -> &'static str {
        if self == Self::Allow { ALLOW } else { DENY }
    }

    /// Adds a rule to a file, and takes out those of the other list that it reverses.
    pub fn add(self, file: &Path, rule: &HostPattern) -> Result<()> {
        let rules = Rules::read(file)?;
        let (other, theirs) =
            if self == Self::Allow { (Self::Deny, rules.deny) } else { (Self::Allow, rules.allow) };
        edit::add(file, self.key(), &rule.to_string())?;
        theirs.iter().filter(|old| rule.reverses(old)).try_for_each(|old| other.remove(file, old).map(drop))
    }

    /// Returns whether the rule was there.
    pub fn remove(self, file: &Path, rule: &HostPattern) -> Result<bool> {
        edit::remove(file, self.key(), &rule.to_string())
    }
}

impl HostPattern {
    /// Whether this stands for everything that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let below =
            |name: &str, parent: &str| name.strip_suffix(parent).is_some_and(|rest| rest.ends_with('.'));
        let in_block =
            |address, length| format!("{address}/{length}").parse().is_ok_and(|block| self.hosts == block);
        let hosts = match (&self.hosts, &other.hosts) {
            (Hosts::Any, _) => true,
            (Hosts::Below(parent), Hosts::Name(name) | Hosts::Below(name)) if below(name, parent) => true,
            (Hosts::Block(_, length), Hosts::Address(address)) => in_block(address, length),
            (Hosts::Block(_, length), Hosts::Block(first, longer)) => {
                length <= longer && in_block(first, length)
            }
            (ours, theirs) => ours == theirs,
        };
        hosts && self.port.is_none_or(|port| other.port == Some(port))
    }

    /// Whether this, said later, takes back `earlier`. A wildcard takes back no rule about a single host.
    pub fn reverses(&self, earlier: &Self) -> bool {
        self.hosts == earlier.hosts && self.covers(earlier)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_only_what_lies_wholly_within_it() {
        let covers =
            |wide: &str, narrow: &str| wide.parse::<HostPattern>().unwrap().covers(&narrow.parse().unwrap());
        assert!(covers("a.example", "A.example:22") && !covers("a.example:22", "a.example"));
        assert!(covers("*.example", "b.a.example") && !covers("*.a.example", "ba.example"));
        assert!(covers("10.0.0.0/8", "10.1.2.3:80") && !covers("10.0.0.0/8", "11.0.0.1"));
        assert!(covers("10.0.0.0/8", "10.1.0.0/16") && !covers("10.0.0.0/16", "10.0.0.0/8"));
    }
}
