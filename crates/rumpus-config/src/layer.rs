//! One source's keys, checked and in their normal spelling, but not merged.

use std::fmt::{self, Display};
use std::str::FromStr;

use rumpus_error::{Error, Result, printable};
use serde::Serialize;
use serde_json::Value;

use crate::key::{Key, Kind, Shape};
use crate::keys::{self, KEYS};
use crate::{suggest, values};

#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub(crate) assignments: Vec<Assignment>,
}

impl Layer {
    /// Sets a dotted key, or appends to it if it is a list. The tables take `NAME=VALUE` (`environment`),
    /// `NAME[=HOST[:PORT],...]` (`secrets`) and `NAME[:VERSION]` (`tools`).
    pub fn set(&mut self, key: &str, text: &str, origin: &str) -> Result<()> {
        let new = Assignment::from_text(key, text, origin).map_err(|error| error.origin(origin))?;
        let whole = matches!(new.key().shape, Shape::Whole | Shape::Steps);
        match self.assignments.iter_mut().find(|old| whole && old.row == new.row && old.name == new.name) {
            Some(old) => old.values.extend(new.values),
            None => self.assignments.push(new),
        }
        Ok(())
    }

    /// In the order in which they apply.
    pub(crate) fn sorted(mut self) -> Vec<Assignment> {
        self.assignments.sort_by_key(|given| given.row);
        self.assignments
    }
}

/// The unit of merging and of trust: a key with its value, or with one item of its list.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    /// Index into `KEYS`.
    pub row: usize,
    /// What stands for the key's `*`, or "".
    pub name: String,
    /// Exactly one, unless the list counts as a whole.
    pub values: Vec<String>,
    pub origin: String,
}

impl Assignment {
    pub(crate) fn new(path: &[&str], texts: &[impl AsRef<str>], origin: &str) -> Result<Self> {
        let (row, name) = keys::find(path).ok_or_else(|| suggest::unknown_key(path))?;
        let key = &KEYS[row];
        let values = texts.iter().map(|text| key.check(text.as_ref())).collect::<Result<_>>()?;
        Ok(Self { row, name: (key.check_name)(name)?, values, origin: origin.to_owned() })
    }

    /// From the form that options have.
    pub(crate) fn from_text(key: &str, text: &str, origin: &str) -> Result<Self> {
        let (name, texts) = match (key, text.split_once(if key == "tools" { ':' } else { '=' })) {
            ("environment" | "tools", Some((name, value))) => (name, vec![value]),
            ("environment", None) => return Err(values::wrong(text, "an assignment", "write NAME=VALUE")),
            ("tools", None) => (text, vec![""]),
            ("secrets", None) => (text, Vec::new()),
            ("secrets", Some((name, hosts))) => (name, hosts.split(',').collect()),
            _ => return Self::new(&key.split('.').collect::<Vec<_>>(), &[text], origin),
        };
        Self::new(&[key, name], &texts, origin)
    }

    pub(crate) fn key(&self) -> &'static Key {
        &KEYS[self.row]
    }

    pub(crate) fn path(&self) -> Vec<&str> {
        self.key().path(&self.name).collect()
    }

    pub(crate) fn text(&self) -> &str {
        self.values.first().map_or("", String::as_str)
    }

    pub(crate) fn string(&self) -> String {
        self.text().to_owned()
    }

    pub(crate) fn flag(&self) -> bool {
        self.text() == "true"
    }

    pub(crate) fn parse<T: FromStr<Err = Error>>(&self) -> Result<T> {
        self.text().parse()
    }

    /// Stands for the key and value, however and wherever they were written.
    pub(crate) fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for part in [self.key().name, &self.name].into_iter().chain(self.values.iter().map(String::as_str)) {
            // No part holds a NUL.
            hasher.update(part.as_bytes()).update(b"\0");
        }
        hasher.finalize().to_hex().as_str().to_owned()
    }

    /// Each value with the type that it has in a file.
    pub(crate) fn typed(&self) -> impl Iterator<Item = Value> {
        self.values.iter().map(|text| match self.key().kind {
            Kind::Flag | Kind::Number(_) => text.parse().unwrap_or_else(|_| text.as_str().into()),
            Kind::Text(_) | Kind::Loose(_) => text.as_str().into(),
        })
    }

    pub(crate) fn entry(&self) -> Entry {
        let value = match self.key().shape {
            Shape::One => self.typed().next().unwrap_or_default(),
            _ => self.typed().collect(),
        };
        Entry { key: self.path().join("."), value, origin: self.origin.clone() }
    }
}

/// A key as it is shown. A list has an entry for each item that has an origin of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Entry {
    pub key: String,
    /// Null if the key is not set.
    pub value: Value,
    /// A file and line, an option, or `default`.
    pub origin: String,
}

/// `KEY = VALUE`, on one line and safe for a terminal.
impl Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = if self.value.is_null() { "(not set)".to_owned() } else { self.value.to_string() };
        f.pad(&printable(&format!("{} = {value}", self.key)))
    }
}
