//! Git's settings files, as pairs of `section.subsection.key` and value.
//!
//! Section and key are in lower case, as `git config --list` gives them. No value can break out of its line.

use std::path::Path;

use gix_config::parse::{EventRef, Events};
use rumpus_error::{Context, Result};

/// The settings in `text`, in order, with no include followed. A key with no value reads as `true`.
/// `origin` only names the file in an error.
pub fn parse_config(text: &[u8], origin: &Path) -> Result<Vec<(String, String)>> {
    let mut settings = Vec::new();
    let (mut section, mut key, mut value) = (String::new(), String::new(), None::<Vec<u8>>);
    for event in Events::from_bytes(text, None).at("read", origin)?.iter() {
        match event {
            EventRef::SectionHeader { name, separator, subsection_name } => {
                section = name.to_string().to_ascii_lowercase();
                match subsection_name {
                    Some(old) if separator.is_some_and(|dot| dot == ".") => {
                        section += &format!(".{old}").to_ascii_lowercase();
                    }
                    Some(quoted) => section += &format!(".{quoted}"),
                    None => {}
                }
            }
            EventRef::SectionValueName(name) => key = name.to_string().to_ascii_lowercase(),
            EventRef::KeyValueSeparator => value = Some(Vec::new()),
            EventRef::ValueNotDone(part) => value.get_or_insert_default().extend_from_slice(part),
            EventRef::Value(part) | EventRef::ValueDone(part) => {
                let text = value.take().map_or("true".to_owned(), |mut raw| {
                    raw.extend_from_slice(part);
                    gix_config::value::normalize(raw.as_slice()).to_string()
                });
                settings.push((format!("{section}.{key}"), text));
            }
            EventRef::Comment { .. } | EventRef::Newline(_) | EventRef::Whitespace(_) => {}
        }
    }
    Ok(settings)
}

/// A settings file that git reads back as exactly these pairs. A key that git could not hold is an error.
pub fn config_text(settings: &[(String, String)]) -> Result<String> {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
    let (mut text, mut open) = (String::new(), "");
    for (key, value) in settings {
        let (header, name) = key.rsplit_once('.').unwrap_or_default();
        let (section, subsection) = header.split_once('.').map_or((header, None), |(a, b)| (a, Some(b)));
        let valid = is_word(section) && is_word(name) && name.starts_with(|c: char| c.is_ascii_alphabetic());
        if !valid || header.contains(['\n', '\0']) || value.contains('\0') {
            return Err("git cannot hold it").cannot(format_args!("write the git setting `{key}`"));
        }
        if header != open {
            let subsection = subsection.map(|name| format!(" \"{}\"", escape(name))).unwrap_or_default();
            text += &format!("[{section}{subsection}]\n");
            open = header;
        }
        text += &format!("\t{name} = \"{}\"\n", escape(value).replace('\n', "\\n"));
    }
    Ok(text)
}
