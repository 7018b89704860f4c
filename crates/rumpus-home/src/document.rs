//! An agent's file, read as data and written back with all that was not changed: JSON with comment lines
//! above it, or `NAME=value` lines.

use serde_json::{Map, Value};

pub(crate) struct Document {
    pub(crate) fields: Map<String, Value>,
    form: Form,
}

enum Form {
    Json { heading: String },
    Lines { text: String },
}

#[derive(Debug, PartialEq)]
pub(crate) enum Fault {
    /// Sound as far as it goes, as after a write that was cut short.
    Unfinished,
    Invalid,
}

pub(crate) fn text(bytes: &[u8]) -> Result<&str, Fault> {
    Ok(str::from_utf8(bytes).map_err(|_| Fault::Invalid)?.trim_start_matches('\u{feff}'))
}

impl Document {
    pub(crate) fn empty(name: &str) -> Self {
        let form = match name.ends_with(".env") {
            true => Form::Lines { text: String::new() },
            false => Form::Json { heading: String::new() },
        };
        Self { fields: Map::new(), form }
    }

    pub(crate) fn parse(name: &str, bytes: &[u8]) -> Result<Self, Fault> {
        let text = text(bytes)?;
        if let Form::Lines { .. } = Self::empty(name).form {
            let fields = text.lines().filter_map(assignment).map(|(name, value)| (name.into(), value.into()));
            return Ok(Self { fields: fields.collect(), form: Form::Lines { text: text.to_owned() } });
        }
        let comments = text.split_inclusive('\n').take_while(|line| line.trim_start().starts_with("//"));
        let (heading, body) = text.split_at(comments.map(str::len).sum());
        match serde_json::from_str(body) {
            Ok(fields) => Ok(Self { fields, form: Form::Json { heading: heading.to_owned() } }),
            Err(error) => Err(if error.is_eof() { Fault::Unfinished } else { Fault::Invalid }),
        }
    }

    pub(crate) fn into_text(self) -> String {
        match self.form {
            Form::Json { heading } => format!("{heading}{:#}\n", Value::Object(self.fields)),
            Form::Lines { text } => {
                let holds = |name: &str, value: &str| self.fields.get(name).is_some_and(|now| now == value);
                let kept = text
                    .lines()
                    .filter(|line| assignment(line).is_none_or(|(name, value)| holds(name, value)));
                let mut lines: String = kept.flat_map(|line| [line, "\n"]).collect();
                let present: Vec<_> = text.lines().filter_map(assignment).collect();
                for (name, value) in
                    self.fields.iter().filter_map(|(name, value)| Some((name, value.as_str()?)))
                {
                    if !present.contains(&(name, value)) {
                        lines += &format!("{name}='{value}'\n");
                    }
                }
                lines
            }
        }
    }
}

/// Only a whole, plain value counts: one with quotes or `$` in it could smuggle in other variables.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let value = value.trim();
    let unquoted = ['\'', '"'].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
    let value = unquoted.unwrap_or(value);
    let plain = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+/=:".contains(&byte));
    plain.then_some((name.trim(), value))
}
