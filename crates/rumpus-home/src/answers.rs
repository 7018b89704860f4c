//! Merges answers into a settings file's text, keeping everything else in it.

use rumpus_toolset::Answer;
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::document::{self, Document, Fault};

/// The new text, or `None` if the file has the answers already.
pub(crate) fn merge(name: &str, bytes: &[u8], answers: &[&Answer]) -> Result<Option<String>, Fault> {
    let answers = answers.iter().filter_map(|answer| Some((answer.set.as_object()?, answer.force)));
    let mut changed = false;
    if name.ends_with(".toml") {
        let mut file: DocumentMut = document::text(bytes)?.parse().map_err(|_| Fault::Invalid)?;
        answers.for_each(|(set, force)| changed |= merge_toml(file.as_table_mut(), set, force));
        return Ok(changed.then(|| file.to_string()));
    }
    let mut file = if bytes.is_empty() { Document::empty(name) } else { Document::parse(name, bytes)? };
    answers.for_each(|(set, force)| changed |= merge_json(&mut file.fields, set, force));
    Ok(changed.then(|| file.into_text()))
}

fn merge_json(fields: &mut Map<String, Value>, set: &Map<String, Value>, force: bool) -> bool {
    let mut changed = false;
    for (key, wanted) in set {
        changed |= match (fields.get_mut(key), wanted) {
            (Some(Value::Object(inner)), Value::Object(set)) => merge_json(inner, set, force),
            (Some(Value::Array(items)), Value::Array(wanted)) => {
                let missing: Vec<_> = wanted.iter().filter(|item| !items.contains(item)).cloned().collect();
                items.extend_from_slice(&missing);
                !missing.is_empty()
            }
            (Some(present), _) if !force || present == wanted => false,
            _ => {
                fields.insert(key.clone(), wanted.clone());
                true
            }
        };
    }
    changed
}

fn merge_toml(table: &mut dyn TableLike, set: &Map<String, Value>, force: bool) -> bool {
    let mut changed = false;
    for (key, wanted) in set {
        if let Value::Object(set) = wanted {
            if !table.contains_key(key) {
                let mut inner = Table::new();
                inner.set_implicit(true);
                table.insert(key, Item::Table(inner));
            }
            let inner = table.get_mut(key).and_then(Item::as_table_like_mut);
            changed |= inner.is_some_and(|inner| merge_toml(inner, set, force));
        } else if let Ok(wanted) = serde::Serialize::serialize(wanted, toml_edit::ser::ValueSerializer::new())
        {
            let differs = |present: &Item| force && present.to_string().trim() != wanted.to_string();
            if table.get(key).is_none_or(differs) {
                table.insert(key, Item::Value(wanted));
                changed = true;
            }
        }
    }
    changed
}
