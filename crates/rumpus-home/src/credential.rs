//! Picks the credentials out of an agent's login file, and puts others in. Nothing else in the file is read
//! out or changed.

use std::collections::BTreeMap;

use rumpus_toolset::Login;
use serde_json::{Map, Value};

/// The key that marks a login file as holding only a placeholder.
pub(crate) const STAND_IN: &str = "rumpus_placeholder";

/// With the size of a file, this bounds what one box can put into every other's home.
const MOST: usize = 64;

/// A file's credentials by name. `None` is one that stays in its project, and must not be replaced.
pub(crate) fn read(login: &Login, file: &Map<String, Value>) -> BTreeMap<String, Option<Value>> {
    let entries: Vec<(&str, &Map<_, _>)> = match login.each {
        true => file.iter().filter_map(|(name, entry)| Some((name.as_str(), entry.as_object()?))).collect(),
        false if file.contains_key(STAND_IN) => Vec::new(),
        false => vec![("", file)],
    };
    let credentials = entries.into_iter().enumerate().filter_map(|(index, (name, entry))| {
        let picked = login.keys.iter().filter_map(|key| Some((key.clone(), entry.get(key)?.clone())));
        let credential = Value::Object(picked.collect());
        let judged = if login.each { Some(entry) } else { credential.as_object() };
        if index >= MOST || !judged.is_some_and(|fields| allowed(login, fields)) {
            return Some((name.to_owned(), None));
        }
        let mut proofs = login.refresh.iter().chain(&login.lasting).filter_map(|at| credential.pointer(at));
        proofs.any(is_filled).then(|| (name.to_owned(), Some(credential)))
    });
    credentials.collect()
}

fn is_filled(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty())
        || value.as_object().is_some_and(|map| !map.is_empty())
}

fn allowed(login: &Login, fields: &Map<String, Value>) -> bool {
    fields.iter().all(|(key, value)| match login.only.get(key) {
        Some(values) => values.iter().any(|allowed| value == allowed),
        None => {
            let inner = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            inner.iter().filter_map(Value::as_object).all(|fields| allowed(login, fields))
        }
    })
}

/// Puts a credential into the file, or with `None` takes it out.
pub(crate) fn write(login: &Login, file: &mut Map<String, Value>, name: &str, credential: Option<&Value>) {
    let mut put = |key: &str, value: Option<&Value>| match value {
        Some(value) => _ = file.insert(key.to_owned(), value.clone()),
        None => _ = file.shift_remove(key),
    };
    if login.each {
        put(name, credential);
    } else {
        put(STAND_IN, None);
        login.keys.iter().for_each(|key| put(key, credential.and_then(|credential| credential.get(key))));
    }
}
