//! Finds an agent by name. A file is parsed only when its agent is asked for.

use std::collections::BTreeMap;

use rumpus_config::CustomAgent;
use rumpus_error::{Context, Error, Result};

use crate::Agent;
use crate::arguments::Flag;
use crate::template::escape;

struct File {
    name: &'static str,
    aliases: &'static [&'static str],
    json: &'static str,
}

include!(concat!(env!("OUT_DIR"), "/agents.rs"));

fn file(name: &str) -> Option<&'static File> {
    FILES.iter().find(|file| file.name == name || file.aliases.contains(&name))
}

/// Whether `name` is the name or an alias of an agent that rumpus ships.
pub fn is_builtin(name: &str) -> bool {
    file(name).is_some()
}

/// Every name and alias.
pub fn builtin_names() -> impl Iterator<Item = &'static str> {
    FILES.iter().flat_map(|file| [file.name].into_iter().chain(file.aliases.iter().copied()))
}

/// Where agents look for skills, relative to the home.
pub fn skills_paths() -> &'static [&'static str] {
    SKILLS
}

impl Agent {
    /// An entry of `custom` with a built-in agent's name changes what it names, and keeps the rest.
    pub fn find(name: &str, custom: &BTreeMap<String, CustomAgent>) -> Result<Self> {
        let mut agent = match file(name) {
            Some(file) => {
                let agent = serde_json::from_str(file.json).at("read the agent", file.name)?;
                Self { name: file.name.to_owned(), ..agent }
            }
            None if custom.contains_key(name) => {
                Self { name: name.to_owned(), title: name.to_owned(), ..Self::default() }
            }
            None => return Err(unknown(name, custom)),
        };
        let entry = agent.names().find_map(|name| custom.get(name));
        if let Some(entry) = entry {
            agent.customise(entry);
        }
        Ok(agent)
    }

    /// The built-in agents, then the user's.
    pub fn all(custom: &BTreeMap<String, CustomAgent>) -> Result<Vec<Self>> {
        let own = custom.keys().map(String::as_str).filter(|name| !is_builtin(name));
        FILES.iter().map(|file| file.name).chain(own).map(|name| Self::find(name, custom)).collect()
    }

    /// The name and the aliases: what to call [`Self::wrapper`]'s script in the box.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.name].into_iter().chain(&self.aliases).map(String::as_str)
    }

    fn customise(&mut self, entry: &CustomAgent) {
        if !entry.command.is_empty() {
            self.command.clone_from(&entry.command);
            self.install = format!("install it, or change `command` in [agents.{}]", self.name);
        }
        if let Some(first) = entry.yolo_args.first() {
            let unless = first.split('=').take(1).map(str::to_owned).collect();
            self.flags.retain(|flag| !flag.yolo);
            self.flags.push(Flag {
                args: entry.yolo_args.iter().map(|arg| escape(arg)).collect(),
                yolo: true,
                unless,
            });
        }
        self.custom = entry.clone();
    }
}

fn unknown(name: &str, custom: &BTreeMap<String, CustomAgent>) -> Error {
    let mut names: Vec<&str> = builtin_names().collect();
    names.extend(custom.keys().map(String::as_str));
    let typed = name.to_lowercase();
    let nearest = names.iter().map(|known| (strsim::damerau_levenshtein(&typed, known), known)).min();
    let error = Error::new(format_args!("there is no agent called `{name}`"));
    match nearest {
        Some((edits, known)) if edits <= known.len().div_ceil(3) => {
            error.hint(format_args!("did you mean `{known}`?"))
        }
        _ => error
            .hint(format_args!("the agents are {}", names.join(", ")))
            .hint(format_args!("to start any other program, use `rumpus run {name}`")),
    }
}
