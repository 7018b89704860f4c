//! What the user probably meant.

use rumpus_error::Error;

use crate::keys::KEYS;

/// Keys of other launchers, and names of our options, that are spelt differently here.
const OTHER_SPELLINGS: &[(&str, &str)] = &[
    ("no_network", "write network.mode = \"none\""),
    ("no_yolo", "write yolo = false"),
    ("no_checkpoint", "write checkpoint.enabled = false"),
    ("env", "write NAME = \"VALUE\" under [environment]"),
    ("volumes", "write mounts = [\"SOURCE:TARGET:ro\"], above the first [table]"),
];

fn nearest<T>(given: &str, candidates: impl Iterator<Item = (String, T)>) -> Option<T> {
    let given = given.trim().to_lowercase();
    let length = given.chars().count();
    candidates
        .filter(|(word, _)| length <= 64 && word.len() <= 64)
        .map(|(word, meant)| (strsim::osa_distance(&given, &word), meant))
        .filter(|(distance, _)| *distance <= (length / 3).max(1))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, meant)| meant)
}

/// Adds the nearest of `words` as a hint, if one is near.
pub(crate) fn word(mut error: Error, given: &str, words: &[&str]) -> Error {
    if let Some(meant) = nearest(given, words.iter().map(|word| ((*word).to_owned(), word))) {
        error.hints.insert(0, format!("did you mean `{meant}`?"));
    }
    error
}

pub(crate) fn unknown_key(path: &[&str]) -> Error {
    let hint = meant(path).unwrap_or_else(|| "`rumpus config` lists the keys".to_owned());
    Error::new(format_args!("unknown key `{}`", path.join("."))).hint(hint)
}

fn meant(path: &[&str]) -> Option<String> {
    let (leaf, table) = path.split_last()?;
    if let Some((_, hint)) = OTHER_SPELLINGS.iter().find(|(other, _)| *other == leaf.replace('-', "_")) {
        return Some((*hint).to_owned());
    }
    let siblings =
        KEYS.iter().filter(|key| key.is_under(table)).filter_map(|key| key.name.split('.').nth(table.len()));
    let sibling = nearest(leaf, siblings.map(|part| (part.to_owned(), part)));
    // `agent` is one letter from `agents`, but an exact name elsewhere beats a near one here.
    let elsewhere = KEYS.iter().filter_map(|key| Some((key.name.rsplit('.').next()?.to_owned(), key.name)));
    let exact = elsewhere.clone().find(|(last, _)| last == leaf).map(|(_, name)| name);
    match (exact, sibling) {
        (None, Some(sibling)) => Some(format!("did you mean `{sibling}`?")),
        _ => exact.or_else(|| nearest(leaf, elsewhere)).map(belongs),
    }
}

/// Says where the key of this dotted name goes in a file.
pub(crate) fn belongs(name: &str) -> String {
    match name.rsplit_once('.') {
        Some((table, key)) => format!("`{key}` belongs under [{}]", table.replace('*', "NAME")),
        None => format!("`{name}` is a top-level key: put it above the first [table]"),
    }
}
