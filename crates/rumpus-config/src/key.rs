//! What describes a key: how it is written, how it merges, and what a value does to the box.

use rumpus_error::{Error, Result};

use crate::Policy;
use crate::layer::Assignment;
use crate::paths::Places;
use crate::values;

pub(crate) type Check = fn(&str) -> Result<String>;
type Apply = fn(&mut Policy, &Assignment, Places<'_>) -> Result<()>;
type Judge = fn(&Policy, &Assignment, Places<'_>) -> Result<Effect>;

pub(crate) struct Key {
    /// Dotted. A `*` stands for a name of the user's choice.
    pub name: &'static str,
    pub check_name: Check,
    pub shape: Shape,
    pub kind: Kind,
    pub apply: Apply,
    /// The effect of a value on the policy so far.
    pub judge: Judge,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// The later value wins.
    One,
    /// A list whose items are merged and trusted one by one. A repeated item is dropped.
    Set,
    /// The same, but a repeated item applies again, since another may have undone it.
    Rules,
    /// A list that is trusted as a whole, and replaces an earlier one.
    Whole,
    /// A list that is trusted as a whole, and follows earlier ones.
    Steps,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Flag,
    /// A TOML string.
    Text(Check),
    /// Kept as text, but may be written with no quotes.
    Loose(Check),
    /// Written as a number where it is one.
    Number(Check),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Nothing,
    /// Applies with no trust, and is held.
    Narrows,
    /// Needs trust.
    Widens,
    /// Needs trust, and is then held, since taking it away would widen the box too.
    Both,
}

impl Key {
    /// A key needs trust unless it says otherwise with `judged`.
    pub(crate) const fn new(name: &'static str, shape: Shape, kind: Kind, apply: Apply) -> Self {
        Self { name, check_name: values::any, shape, kind, apply, judge: |_, _, _| Ok(Effect::Widens) }
    }

    pub(crate) const fn judged(self, judge: Judge) -> Self {
        Self { judge, ..self }
    }

    pub(crate) const fn named(self, check_name: Check) -> Self {
        Self { check_name, ..self }
    }

    pub(crate) fn is_itemised(&self) -> bool {
        matches!(self.shape, Shape::Set | Shape::Rules)
    }

    /// The key's path, with `name` for its `*`.
    pub(crate) fn path<'a>(&self, name: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.name.split('.').map(move |part| if part == "*" { name } else { part })
    }

    /// Whether `path` is this key or a table that holds it.
    pub(crate) fn is_under(&self, path: &[&str]) -> bool {
        let mut parts = self.name.split('.');
        path.iter().all(|given| parts.next().is_some_and(|part| part == "*" || part == *given))
    }

    /// If `path` is this key: what stands for its `*`, or "".
    pub(crate) fn matches<'a>(&self, path: &[&'a str]) -> Option<&'a str> {
        (self.is_under(path) && self.name.split('.').count() == path.len())
            .then(|| self.name.split('.').position(|part| part == "*").map_or("", |index| path[index]))
    }

    pub(crate) fn check(&self, text: &str) -> Result<String> {
        match self.kind {
            _ if text.contains('\0') => Err(Error::new("a value cannot hold a NUL character")),
            Kind::Flag => values::flag(text),
            Kind::Text(check) | Kind::Loose(check) | Kind::Number(check) => check(text),
        }
    }
}

impl Effect {
    /// For values where less is narrower.
    pub(crate) fn of<T: PartialOrd>(new: T, old: T) -> Result<Self> {
        Ok(if new < old {
            Self::Narrows
        } else if new == old {
            Self::Nothing
        } else {
            Self::Widens
        })
    }

    pub(crate) fn of_limit<T: PartialOrd>(new: T, old: Option<T>) -> Result<Self> {
        old.map_or(Ok(Self::Narrows), |old| Self::of(new, old))
    }

    pub(crate) fn both_if(narrows: bool) -> Result<Self> {
        Ok(if narrows { Self::Both } else { Self::Widens })
    }

    pub(crate) fn needs_trust(self) -> bool {
        matches!(self, Self::Widens | Self::Both)
    }

    pub(crate) fn is_held(self) -> bool {
        matches!(self, Self::Narrows | Self::Both)
    }
}
