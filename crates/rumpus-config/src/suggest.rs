//! What the user probably meant.

use rumpus_error::Error;

use crate::keys::{self, KEYS};

/// Keys of other launchers, and names of our options, that are spelt differently here.
const OTHER_SPELLINGS: &[(&str, &str)] = &[
    ("no_network", "write network.mode = \"none\""),
    ("no_yolo", "write yolo = false"),
    ("no_checkpoint", "write checkpoint.enabled = false"),
    ("env", "write NAME = \"VALUE\" under [environment]"),
    ("volumes", "write mounts = [\"SOURCE:TARGET:ro\"], above the first [table]"),
];

/// Each candidate is a word, and what it would mean.
fn nearest<'a>(given: &str, candidates: impl Iterator<Item = (&'a str, &'a str)>) -> Option<&'a str> {
    let given: String = given.trim().to_lowercase().chars().take(64).collect();
    candidates
        .map(|(word, meant)| (strsim::osa_distance(&given, word), meant))
        .filter(|(distance, _)| *distance <= (given.len() / 3).max(1))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, meant)| meant)
}

/// Adds the nearest of `words` as a hint, if one is near.
pub(crate) fn word(mut error: Error, given: &str, words: &[&str]) -> Error {
    if let Some(meant) = nearest(given, words.iter().map(|word| (*word, *word))) {
        error.hints.insert(0, format!("did you mean `{meant}`?"));
    }
    error
}

pub(crate) fn unknown_key(path: &[&str]) -> Error {
    let hint = meant(path).unwrap_or_else(|| "`rumpus config` lists the keys".to_owned());
    Error::new(format_args!("unknown key `{}`", path.join("."))).hint(hint)
}

/// A hint, if this name in a table of free names is surely a top-level key.
pub(crate) fn misplaced(name: &str) -> Option<String> {
    let switch = || other_spelling(name).filter(|_| name.starts_with("no_"));
    keys::find(&[name]).map(|_| belongs(name)).or_else(switch)
}

fn other_spelling(name: &str) -> Option<String> {
    let name = name.replace('-', "_");
    OTHER_SPELLINGS.iter().find(|(other, _)| *other == name).map(|(_, hint)| (*hint).to_owned())
}

fn meant(path: &[&str]) -> Option<String> {
    let (leaf, table) = path.split_last()?;
    let siblings = KEYS.iter().filter(|key| key.is_under(table)).filter_map(|key| {
        let part = key.name.split('.').nth(table.len())?;
        Some((part, part))
    });
    let top_level = KEYS.iter().filter_map(|key| key.name.split('.').next().map(|first| (first, first)));
    let anywhere =
        top_level.chain(KEYS.iter().filter_map(|key| Some((key.name.rsplit_once('.')?.1, key.name))));
    other_spelling(leaf)
        .or_else(|| anywhere.clone().find(|(part, _)| part == leaf).map(|(_, name)| belongs(name)))
        .or_else(|| nearest(leaf, siblings).map(|sibling| format!("did you mean `{sibling}`?")))
        .or_else(|| nearest(leaf, anywhere).map(belongs))
}

/// Says where the key of this dotted name goes in a file.
fn belongs(name: &str) -> String {
    match name.rsplit_once('.') {
        Some((table, key)) => format!("`{key}` belongs under [{}]", table.replace('*', "NAME")),
        None => format!("`{name}` is a top-level key: put it above the first [table]"),
    }
}
