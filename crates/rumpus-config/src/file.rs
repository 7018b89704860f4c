//! A settings file as a layer. Every error names the file, and the line where there is one.

use std::fs;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;

use rumpus_error::{Context, Error, Result};
use rumpus_tree::Folder;
use toml_edit::{Document, Item, TableLike, Value};

use crate::key::{Key, Kind, Shape};
use crate::keys::{self, KEYS};
use crate::layer::{Assignment, Layer};
use crate::{PROJECT_FILE, suggest, values};

/// The most that a project's file may hold.
const LIMIT: u64 = 128 << 10;

/// The project's own file, which a box may have made a link, a FIFO or huge.
pub(crate) fn read_project(root: &Path) -> Result<Layer> {
    let bytes = Folder::open(root)?.read(PROJECT_FILE, LIMIT)?.unwrap_or_default();
    parse(&decode(bytes, Path::new(PROJECT_FILE))?, Path::new(PROJECT_FILE))
}

/// The text of a file that only the user writes. A link to nowhere is an error, not a lack of settings.
pub(crate) fn read_own(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        bytes => decode(bytes.at("read", path)?, path).map(Some),
    }
}

fn decode(bytes: Vec<u8>, path: &Path) -> Result<String> {
    String::from_utf8(bytes).at("read", path).map_err(|error| error.hint("save the file as UTF-8"))
}

pub(crate) fn parse(text: &str, path: &Path) -> Result<Layer> {
    if text.is_empty() {
        return Ok(Layer::default());
    }
    let text = &text.replace("\r\n", "\n");
    let newlines = text.match_indices('\n').map(|(at, _)| at).collect();
    let mut reader = Reader { text, path, newlines, layer: Layer::default() };
    let document = Document::parse(text).map_err(|error| {
        let invalid = Error::new(format_args!("invalid TOML: {}", error.message()));
        let invalid = invalid.origin(reader.origin(error.span()));
        // Text copied from a web page brings no-break spaces and curly quotes, which look right.
        let wrong = error.span().and_then(|span| text.get(span.start..)?.lines().next()).unwrap_or_default();
        match wrong.chars().find(|c| !c.is_ascii() && !c.is_alphanumeric()) {
            Some(c) => {
                invalid.hint(format_args!("the line holds U+{:04X}; use plain spaces and quotes", c as u32))
            }
            None => invalid,
        }
    })?;
    reader.table(&[], document.as_table())?;
    Ok(reader.layer)
}

struct Reader<'a> {
    text: &'a str,
    path: &'a Path,
    newlines: Vec<usize>,
    layer: Layer,
}

impl Reader<'_> {
    fn origin(&self, span: Option<Range<usize>>) -> String {
        let line = span.map(|span| self.newlines.partition_point(|at| *at < span.start) + 1);
        format!("{}{}", self.path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())
    }

    fn table(&mut self, parents: &[&str], table: &dyn TableLike) -> Result<()> {
        for (name, item) in table.iter() {
            let path = [parents, &[name]].concat();
            let origin = self.origin(table.key(name).and_then(toml_edit::Key::span));
            let inner = KEYS.iter().find(|key| key.is_under(&path));
            let read = match (keys::find(&path), inner, item.as_table_like()) {
                (Some((row, name)), ..) => self.key(&KEYS[row], &path, name, item, &origin),
                (None, Some(_), Some(table)) => self.table(&path, table),
                (None, Some(inner), None) => Err(not_a_table(&path, inner)),
                (None, None, _) => Err(suggest::unknown_key(&path)),
            };
            read.map_err(|error| if error.origin.is_some() { error } else { error.origin(origin) })?;
        }
        Ok(())
    }

    fn key(&mut self, key: &Key, path: &[&str], name: &str, item: &Item, origin: &str) -> Result<()> {
        // Under [environment] and its like any name is valid, so a key like `yolo = false` would be lost.
        if key.name.ends_with('*')
            && let Some(hint) = suggest::misplaced(name)
        {
            return Err(Error::new(format_args!("`{name}` stands under [{}]", path[0])).hint(hint));
        }
        (key.check_name)(name)?;
        let values: Vec<_> = match (key.shape, item.as_value()) {
            (Shape::One, Some(value)) => vec![value],
            (_, Some(Value::Array(items))) => items.iter().collect(),
            _ if path[0] == "secrets" => return Err(values::not_a_secret_host()),
            _ => return Err(wrong_type(key, path)),
        };
        let mut texts = Vec::new();
        for value in values {
            let origin = self.origin(value.span());
            let text = self.scalar(key.kind, value).ok_or_else(|| wrong_type(key, path));
            let text = text.and_then(|text| key.check(&text)).map_err(|error| error.origin(&origin))?;
            if key.is_itemised() {
                self.layer.assignments.push(Assignment::new(path, &[text], &origin)?);
            } else {
                texts.push(text);
            }
        }
        if !key.is_itemised() && (key.shape != Shape::Steps || !texts.is_empty()) {
            self.layer.assignments.push(Assignment::new(path, &texts, origin)?);
        }
        Ok(())
    }

    fn scalar(&self, kind: Kind, value: &Value) -> Option<String> {
        match (kind, value) {
            (_, Value::String(text)) => Some(text.value().clone()),
            (Kind::Text(_), _) | (_, Value::Array(_) | Value::InlineTable(_)) => None,
            (Kind::Number(_), Value::Integer(number)) => Some(number.value().to_string()),
            // As written: the version 3.10 is not 3.1.
            _ => self.text.get(value.span()?).map(str::to_owned),
        }
    }
}

fn wrong_type(key: &Key, path: &[&str]) -> Error {
    let (wanted, example) = match (key.shape, key.kind) {
        (Shape::One, Kind::Flag) => ("true or false", "true"),
        (Shape::One, Kind::Number(_)) => ("one value", "VALUE"),
        (Shape::One, _) => ("one text in quotes", "\"VALUE\""),
        (_, Kind::Number(_)) => ("a list of ports", "[3000, 8080]"),
        _ => ("a list of texts in quotes", "[\"ONE\", \"ANOTHER\"]"),
    };
    Error::new(format_args!("`{}` takes {wanted}", path.join(".")))
        .hint(format_args!("write {} = {example}", path[path.len() - 1]))
}

fn not_a_table(path: &[&str], inner: &Key) -> Error {
    let table = path.join(".");
    let first = inner.path("NAME").skip(path.len()).collect::<Vec<_>>().join(".");
    Error::new(format_args!("`{table}` is a table"))
        .hint(format_args!("write [{table}], and below it keys like {first} = ..."))
}
