//! Decides what of one of the user's files may enter a box.

use std::fs;
use std::path::Path;

use rumpus_error::{Context, Error, Result};
use rumpus_toolset::{looks_like_token, remove_secrets};
use serde_json::Value;

use crate::document::{self, Document};
use crate::prepare::LARGEST;
use crate::source::Found;

/// The bytes that may enter a box. `host_only` is given for a settings file.
pub(crate) fn vet(
    file: &Found,
    shown: &Path,
    host_only: Option<&[String]>,
    left_out: &mut Vec<Error>,
) -> Result<Vec<u8>> {
    let refuse = |reason: &str| Error::new(format_args!("left out {}: {reason}", shown.display()));
    if [shown, &file.path].iter().any(|path| is_named_for_secrets(path)) {
        return Err(refuse("files of this name hold secrets"));
    }
    if file.metadata.len() > LARGEST {
        return Err(refuse("it is larger than 16 MiB"));
    }
    let mut bytes = fs::read(&file.path).at("read", shown)?;
    if let Some(host_only) = host_only {
        let (text, removed) =
            without_secrets(shown, &bytes, host_only).ok_or_else(|| refuse("it does not parse"))?;
        let named =
            |key| Error::new(format_args!("left out `{key}` of {}: it may hold a secret", shown.display()));
        left_out.extend(removed.iter().map(named));
        bytes = text.into_bytes();
    }
    if looks_like_token(&String::from_utf8_lossy(&bytes)) {
        return Err(refuse("it seems to hold a token"));
    }
    Ok(bytes)
}

fn is_named_for_secrets(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.trim_start_matches('.');
    let example = ["example", "sample", "template"].iter().any(|ending| name.ends_with(ending));
    let known = [
        "env",
        "netrc",
        "npmrc",
        "pypirc",
        "credentials",
        "credentials.json",
        "auth.json",
        "oauth_creds.json",
    ];
    !example && (known.contains(&name) || name.starts_with("env.local") || name.ends_with(".env"))
}

/// Settings written anew, and so without their comments, and the keys that were taken out as secrets.
fn without_secrets(path: &Path, bytes: &[u8], host_only: &[String]) -> Option<(String, Vec<String>)> {
    let toml = path.extension().is_some_and(|ending| ending == "toml");
    let mut settings = match toml {
        true => toml_edit::de::from_str(document::text(bytes).ok()?).ok()?,
        false => Value::Object(Document::parse("", bytes).ok()?.fields),
    };
    remove_keys(&mut settings, host_only);
    let removed = remove_secrets(&mut settings);
    let text =
        if toml { toml_edit::ser::to_string_pretty(&settings).ok()? } else { format!("{settings:#}\n") };
    Some((text, removed))
}

fn remove_keys(value: &mut Value, keys: &[String]) {
    if let Value::Object(fields) = value {
        fields.retain(|key, _| !keys.contains(key));
        fields.values_mut().for_each(|value| remove_keys(value, keys));
    }
}
