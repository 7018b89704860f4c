//! Merging: assignments go in one by one, later wins, and the origin of what is in force is remembered.

use std::collections::{HashMap, HashSet};

use rumpus_error::Result;

use crate::key::{Effect, Shape};
use crate::keys::KEYS;
use crate::layer::{Assignment, Entry};
use crate::paths::Places;
use crate::{Mount, Policy, Rules};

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
        // A mount replaces the one with its target, whatever their texts.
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

    pub(crate) fn rules(&self) -> Rules {
        let network = &self.policy.network;
        Rules { allow: network.allow.clone(), deny: network.deny.clone(), ..Rules::default() }
    }

    /// The policy, and the assignments in force.
    pub(crate) fn finish(self) -> (Policy, Vec<Assignment>) {
        let mut policy = self.policy;
        let mut targets = HashSet::new();
        let is_last = |mount: &Mount| targets.insert(mount.target.clone());
        policy.mounts = policy.mounts.into_iter().rev().filter(is_last).collect();
        policy.mounts.reverse();
        policy.network.vm.take_if(|vm| !vm.enabled);
        if let Some(vm) = policy.network.vm.as_mut().filter(|vm| vm.ports.is_empty()) {
            vm.ports = vec![22, 80, 443];
        }
        let is_undone =
            |given: &Assignment| given.key().name == "link" && !policy.link.contains(&given.string());
        let in_force = self.applied.into_iter().flatten().filter(|given| !is_undone(given)).collect();
        (policy, in_force)
    }
}

/// Every key in the order of `KEYS`: what is in force, or else its default.
pub(crate) fn listing(mut defaults: Policy, in_force: &[Assignment]) -> Vec<Entry> {
    // JSON holds only UTF-8.
    defaults.skills_dir = defaults.skills_dir.to_string_lossy().into_owned().into();
    let mut defaults = serde_json::to_value(defaults).unwrap_or_default();
    defaults["claude_config"] = false.into();
    let mut entries = Vec::new();
    for (row, key) in KEYS.iter().enumerate() {
        entries.extend(in_force.iter().filter(|given| given.row == row).map(Assignment::entry));
        // A table of free names has one default, for all its rows.
        let name = key.name.split(".*").next().unwrap_or_default();
        let is_set = in_force.iter().any(|given| given.key().name.split(".*").next() == Some(name));
        if !is_set && entries.last().is_none_or(|last| last.key != name) {
            let value = name.split('.').fold(&defaults, |table, part| &table[part]).clone();
            entries.push(Entry { key: name.to_owned(), value, origin: "default".to_owned() });
        }
    }
    entries
}
