//! Merging: assignments go in one by one, later wins, and the origin of what is in force is remembered.

use std::collections::{HashMap, HashSet};

use rumpus_error::Result;
use serde_json::Value;

use crate::key::{Effect, Shape};
use crate::keys::KEYS;
use crate::layer::{Assignment, Entry};
use crate::paths::Places;
use crate::{Mount, Policy};

#[derive(Clone, Debug)]
pub(crate) struct Merged {
    policy: Policy,
    /// In the order applied. `None` once replaced.
    applied: Vec<Option<Assignment>>,
    slots: HashMap<Slot, usize>,
}

/// Of two assignments with the same slot, only one is in force.
type Slot = (usize, String, Option<String>);

fn slot(given: &Assignment) -> Slot {
    (given.row, given.name.clone(), given.key().is_itemised().then(|| given.string()))
}

impl Merged {
    pub(crate) fn new(defaults: Policy) -> Self {
        Self { policy: defaults, applied: Vec::new(), slots: HashMap::new() }
    }

    pub(crate) fn judge(&self, given: &Assignment, at: Places<'_>) -> Result<Effect> {
        let effect =
            (given.key().judge)(&self.policy, given, at).map_err(|error| error.origin(&given.origin))?;
        let current = self.slots.get(&slot(given)).and_then(|index| self.applied[*index].as_ref());
        let repeats = matches!(given.key().shape, Shape::One | Shape::Set | Shape::Whole)
            && current.is_some_and(|current| current.values == given.values);
        Ok(if effect == Effect::Widens && repeats { Effect::Nothing } else { effect })
    }

    pub(crate) fn apply(&mut self, given: Assignment, at: Places<'_>) -> Result<()> {
        let (shape, mut slot) = (given.key().shape, slot(&given));
        // One text names another file for each folder that it is relative to.
        if at.base != at.root && given.text().starts_with('.') {
            slot.2 = slot.2.map(|text| format!("{}\0{text}", at.base.display()));
        }
        if shape == Shape::Set && self.slots.contains_key(&slot) {
            return Ok(());
        }
        let count = self.policy.mounts.len();
        (given.key().apply)(&mut self.policy, &given, at).map_err(|error| error.origin(&given.origin))?;
        if let Some(mount) = self.policy.mounts.get(count) {
            slot.2 = Some(mount.target.to_string_lossy().into());
        }
        if let Some(earlier) = self.slots.insert(slot, self.applied.len())
            && shape != Shape::Steps
        {
            self.applied[earlier] = None;
        }
        self.applied.push(Some(given));
        Ok(())
    }

    /// The policy, and the assignments in force.
    pub(crate) fn finish(self) -> (Policy, Vec<Assignment>) {
        let mut policy = self.policy;
        let mut targets = HashSet::new();
        let is_last = |mount: &Mount| targets.insert(mount.target.clone());
        policy.mounts = policy.mounts.into_iter().rev().filter(is_last).collect();
        policy.mounts.reverse();
        policy.network.vm.take_if(|vm| vm.host.is_empty());
        (policy, self.applied.into_iter().flatten().collect())
    }
}

/// Every key in the order of `KEYS`: what is in force, or else its value in `policy` as the default.
pub(crate) fn listing(policy: &Policy, in_force: &[Assignment]) -> Vec<Entry> {
    let mut defaults = serde_json::to_value(policy).unwrap_or_default();
    defaults["claude_config"] = policy.link.iter().any(|agent| agent == "claude").into();
    let mut entries = Vec::new();
    for (row, key) in KEYS.iter().enumerate() {
        let before = entries.len();
        entries.extend(in_force.iter().filter(|given| given.row == row).map(Assignment::entry));
        let name = key.name.split(".*").next().unwrap_or_default();
        let table_is_listed = || entries.last().is_some_and(|last| last.key.split('.').next() == Some(name));
        if entries.len() == before && !(name != key.name && table_is_listed()) {
            let value = name.split('.').fold(&defaults, |table, part| &table[part]);
            // An agent that is set further down has no default worth showing.
            if value.as_object().is_none_or(|table| table.is_empty()) {
                entries.push(Entry {
                    key: name.to_owned(),
                    value: Value::clone(value),
                    origin: "default".into(),
                });
            }
        }
    }
    entries
}
