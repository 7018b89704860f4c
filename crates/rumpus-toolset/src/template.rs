//! Fills `{NAME}` and `{NAME:N}` in an agent's data. What is filled in is never looked at again.

use std::collections::BTreeMap;

use serde_json::Value;

/// A template that gives `text` itself.
pub(crate) fn escape(text: &str) -> String {
    text.replace('{', "{}")
}

pub(crate) struct Template<'a> {
    pub(crate) project: &'a str,
    pub(crate) env: &'a BTreeMap<String, String>,
}

impl Template<'_> {
    /// `None` if the text names a variable that is not set.
    pub(crate) fn text(&self, mut text: &str) -> Option<String> {
        let mut filled = String::new();
        while let Some((before, rest)) = text.split_once('{') {
            let (field, after) = rest.split_once('}')?;
            let (name, last) = field.split_once(':').unwrap_or((field, ""));
            let value = match name {
                "project" => self.project,
                "" => "{",
                _ => self.env.get(name)?,
            };
            filled += before;
            filled += value.get(last.parse().map_or(0, |last| value.len().saturating_sub(last))..)?;
            text = after;
        }
        Some(filled + text)
    }

    pub(crate) fn value(&self, value: &Value) -> Option<Value> {
        match value {
            Value::String(text) => self.text(text).map(Value::String),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, value)| Some((self.text(key)?, self.value(value)?))).collect()
            }
            other => Some(other.clone()),
        }
    }
}
