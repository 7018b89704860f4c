//! Changes to the user's own settings files. `key` and `text` are as for [`Layer::set`](crate::Layer::set).
//!
//! Comments, layout, line ends, a BOM and the mode stay. A link is followed, so this is never for a file that
//! a box can write. Writers take turns, a reader sees the old file or the new, and only a valid file is
//! written. Each function returns whether the file changed.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rumpus_error::{Context, Error, Result};
use rumpus_tree::Folder;
use toml_edit::{Array, DocumentMut, Item, RawString, Table, TableLike, Value};

use crate::file;
use crate::key::Shape;
use crate::layer::Assignment;

/// Gives a key this value. A list gets this one item.
pub fn set(file: &Path, key: &str, text: &str) -> Result<bool> {
    change(file, key, text, |given, item| {
        let mut new = match given.key().shape {
            Shape::One => values(given).next().unwrap_or_else(|| "".into()),
            _ => Value::Array(values(given).collect()),
        };
        if let Some(old) = item.as_value() {
            *new.decor_mut() = old.decor().clone();
        }
        *item = Item::Value(new);
        Ok(())
    })
}

/// Appends to a list, unless the item is there in some spelling.
pub fn add(file: &Path, key: &str, text: &str) -> Result<bool> {
    change(file, key, text, |given, item| {
        let list = list(given, item.or_insert(Item::Value(Array::new().into())))?;
        if !(given.key().is_itemised() && list.iter().any(|old| is_among(old, given))) {
            values(given).for_each(|new| push(list, new));
        }
        Ok(())
    })
}

/// Takes an item out of a list, in whatever spelling it is there.
pub fn remove(file: &Path, key: &str, text: &str) -> Result<bool> {
    change(file, key, text, |given, item| {
        if !item.is_none() {
            let list = list(given, item)?;
            while let Some(index) = { list.iter().position(|old| is_among(old, given)) } {
                take_out(list, index);
            }
        }
        Ok(())
    })
}

fn change(
    path: &Path,
    key: &str,
    text: &str,
    edit: impl FnOnce(&Assignment, &mut Item) -> Result<()>,
) -> Result<bool> {
    let given = Assignment::from_text(key, text, &path.to_string_lossy())?;
    let exists = path.symlink_metadata().is_ok();
    let real = if exists { path.canonicalize().at("read", path)? } else { path.to_owned() };
    let (dir, name) = real.parent().zip(real.file_name()).ok_or("it names no file").at("write", path)?;
    let folder = Folder::create(dir)?;
    // The file is replaced by renaming, so the lock is on its folder.
    let lock = File::open(dir).at("open", dir)?;
    lock.lock().at("lock", dir)?;

    let old = file::read_own(&real)?.unwrap_or_default();
    let before = file::parse(&old, path)?;
    let new = rewrite(&old, &given, edit)?;
    let fingerprints = |keys: Vec<Assignment>| keys.iter().map(Assignment::fingerprint).collect::<Vec<_>>();
    if fingerprints(file::parse(&new, path)?.sorted()) == fingerprints(before.sorted()) {
        return Ok(false);
    }
    let mode = real.metadata().map_or(0o600, |found| found.permissions().mode() & 0o777);
    folder.write(name, new.as_bytes(), mode)?;
    Ok(true)
}

fn rewrite(
    old: &str,
    given: &Assignment,
    edit: impl FnOnce(&Assignment, &mut Item) -> Result<()>,
) -> Result<String> {
    let (bom, body) = old.split_at(old.len() - old.trim_start_matches('\u{feff}').len());
    let mut document: DocumentMut = body.replace("\r\n", "\n").parse().cannot("edit the settings")?;
    // In a file of comments alone they would end up below the new key.
    let opening = if document.is_empty() { std::mem::take(&mut document).to_string() } else { String::new() };
    let opening = if opening.is_empty() || opening.ends_with('\n') { opening } else { opening + "\n" };

    let path = given.path();
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for name in &path[..path.len() - 1] {
        if !table.contains_key(name) {
            let mut new = Table::new();
            new.set_implicit(true);
            table.insert(name, Item::Table(new));
        }
        let inner = table.get_mut(name).and_then(Item::as_table_like_mut);
        table = inner.ok_or_else(|| Error::new(format_args!("`{name}` is not a table")))?;
    }
    let name = path[path.len() - 1];
    if let Some(item) = table.get_mut(name) {
        edit(given, item)?;
    } else {
        let mut item = Item::None;
        edit(given, &mut item)?;
        if !item.is_none() {
            table.insert(name, item);
        }
    }
    let new = format!("{bom}{opening}{document}");
    Ok(if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new })
}

fn values(given: &Assignment) -> impl Iterator<Item = Value> {
    given.typed().zip(&given.values).map(|(typed, text)| match text.parse() {
        Ok(bare) if !typed.is_string() => bare,
        _ => text.into(),
    })
}

fn list<'a>(given: &Assignment, item: &'a mut Item) -> Result<&'a mut Array> {
    let list = item.as_array_mut().filter(|_| given.key().shape != Shape::One);
    list.ok_or_else(|| Error::new(format_args!("`{}` is not a list", given.path().join("."))))
}

fn is_among(old: &Value, given: &Assignment) -> bool {
    let text = old.as_str().map(str::to_owned).or_else(|| old.as_integer().map(|number| number.to_string()));
    text.and_then(|text| given.key().check(&text).ok()).is_some_and(|text| given.values.contains(&text))
}

fn space(raw: Option<&RawString>) -> String {
    raw.and_then(RawString::as_str).unwrap_or_default().to_owned()
}

/// Takes the blanks and comments between the last item and `]`. The parser keeps them in two places.
fn take_end(list: &mut Array) -> String {
    let last = list.iter_mut().last().map(|last| {
        let suffix = space(last.decor().suffix());
        last.decor_mut().set_suffix("");
        suffix
    });
    last.unwrap_or_default() + &space(Some(list.trailing()))
}

/// On a line of its own if `]` is. The comment after an item is stored before the next one.
fn push(list: &mut Array, new: Value) {
    let end = take_end(list);
    let (before, end) = match end.rfind('\n') {
        Some(at) => {
            let above = list.iter().last().map(|last| space(last.decor().prefix())).unwrap_or_default();
            let indent = above.rsplit_once('\n').map_or("    ", |(_, indent)| indent);
            (format!("{}\n{indent}", &end[..at]), &end[at..])
        }
        None => (if list.is_empty() { "" } else { " " }.to_owned(), &*end),
    };
    list.push_formatted(new.decorated(before, ""));
    list.set_trailing(end);
}

/// An item with a line of its own takes that line with it, and no other comment.
fn take_out(list: &mut Array, index: usize) {
    let mut end = take_end(list);
    let gone = list.remove(index);
    let before = space(gone.decor().prefix()) + &space(gone.decor().suffix());
    let join = |after: &str| match (before.rfind('\n'), after.find('\n')) {
        (Some(start), Some(stop)) => format!("{}{}", &before[..start], &after[stop..]),
        (None, Some(_)) => after.to_owned(),
        (_, None) => before.clone(),
    };
    match list.get_mut(index) {
        Some(next) => {
            let prefix = join(&space(next.decor().prefix()));
            next.decor_mut().set_prefix(prefix);
        }
        None if before.contains('\n') => end = join(&end),
        None => {}
    }
    list.set_trailing(end);
}
