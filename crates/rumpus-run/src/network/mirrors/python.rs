//! The indexes of pip and uv. pip's become variables; uv's file becomes the box's system settings, so a
//! project's still win.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rumpus_sandbox::{File, OWN_FOLDER};
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value, value};

use super::Mirrors;

const PIP_URLS: [&str; 3] = ["index-url", "extra-index-url", "find-links"];
const UV_URLS: [&str; 4] = ["UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_INDEX", "UV_INDEX_URL"];

pub(super) fn add_pip(mirrors: &mut Mirrors<'_>) {
    let own = [mirrors.plan.dirs.home.join(".pip/pip.conf"), mirrors.config_home().join("pip/pip.conf")];
    let named = mirrors.variable("PIP_CONFIG_FILE").map(PathBuf::from);
    let paths = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf"].map(PathBuf::from).into_iter().chain(own);
    let mut settings = BTreeMap::new();
    if named.as_ref().is_none_or(|path| path.as_os_str() != "/dev/null") {
        settings
            .extend(paths.chain(named).filter_map(|path| mirrors.read(path)).flat_map(|text| parse(&text)));
    }
    for key in PIP_URLS.into_iter().chain(["trusted-host", "cert"]) {
        let name = format!("PIP_{}", key.to_ascii_uppercase().replace('-', "_"));
        let in_file = |section| settings.get(&format!("{section}.{key}")).cloned();
        let Some(given) =
            mirrors.variable(&name).or_else(|| in_file("install")).or_else(|| in_file("global"))
        else {
            continue;
        };
        let carried: Vec<_> = match key {
            "cert" => {
                mirrors.roots.push(mirrors.plan.expand_home(given));
                continue;
            }
            "trusted-host" => {
                given.split_whitespace().filter(|host| !host.contains(['@', '/'])).map(String::from).collect()
            }
            _ => given
                .split_whitespace()
                .filter_map(|url| mirrors.carry(&format!("pip's {key}"), url))
                .collect(),
        };
        if !carried.is_empty() {
            mirrors.plan.set_variable(&name, carried.join(" "));
        }
    }
}

/// The values of a `pip.conf`, by `section.key`. A value goes on in lines that are indented further.
fn parse(text: &str) -> Vec<(String, String)> {
    let (mut pairs, mut section, mut depth) = (Vec::<(String, String)>::new(), "", usize::MAX);
    for line in text.lines() {
        let (words, indent) = (line.trim(), line.len() - line.trim_start().len());
        if words.is_empty() || words.starts_with(['#', ';']) {
        } else if let Some((_, value)) = pairs.last_mut().filter(|_| indent > depth) {
            value.extend([" ", words]);
        } else if let Some(name) = words.strip_prefix('[').and_then(|rest| rest.split(']').next()) {
            (section, depth) = (name, usize::MAX);
        } else if let Some((key, value)) = words.split_once(['=', ':']) {
            let key = key.trim().trim_start_matches("--").to_ascii_lowercase().replace('_', "-");
            pairs.push((format!("{section}.{key}"), value.trim().into()));
            depth = indent;
        }
    }
    pairs
}

pub(super) fn add_uv(mirrors: &mut Mirrors<'_>) {
    for name in UV_URLS {
        let given = mirrors.variable(name).unwrap_or_default();
        let entry = |entry: &str| match entry.split_once('=').filter(|(index, _)| !index.contains(':')) {
            Some((index, url)) => Some(format!("{index}={}", carry_index(mirrors, Some(index), url)?)),
            None => mirrors.carry(name, entry),
        };
        let carried: Vec<_> = given.split_whitespace().filter_map(entry).collect();
        if !carried.is_empty() {
            mirrors.plan.set_variable(name, carried.join(" "));
        }
    }

    let usual = || vec![mirrors.config_home().join("uv/uv.toml"), "/etc/uv/uv.toml".into()];
    let (mut carried, mut indexes) = (DocumentMut::new(), Array::new());
    for path in mirrors.variable("UV_CONFIG_FILE").map_or_else(usual, |path| vec![path.into()]) {
        let Some(document) = mirrors.toml(path) else { continue };
        let listed = document.get("index").cloned().and_then(|item| item.into_value().ok());
        for index in listed.iter().filter_map(Value::as_array).flatten().filter_map(Value::as_inline_table) {
            indexes.extend(index_for_box(mirrors, index));
        }
        copy_urls(mirrors, document.as_table(), carried.as_table_mut());
        let mut pip = InlineTable::new();
        if let Some(table) = document.get("pip").and_then(Item::as_table_like) {
            copy_urls(mirrors, table, &mut pip);
        }
        if !pip.is_empty() {
            carried.entry("pip").or_insert(value(pip));
        }
    }
    if !indexes.is_empty() {
        carried["index"] = value(indexes);
    }
    if !carried.is_empty() {
        mirrors.plan.sandbox.files.push(File::text("xdg/uv/uv.toml", carried.to_string()));
        mirrors.plan.set_variable("XDG_CONFIG_DIRS", format!("{OWN_FOLDER}/xdg:/etc/xdg"));
    }
}

/// An earlier file's setting stays.
fn copy_urls(mirrors: &mut Mirrors<'_>, from: &dyn TableLike, to: &mut dyn TableLike) {
    let mut carry = |url: Option<&str>| mirrors.carry("an index of uv", url?);
    if let Some(url) = carry(from.get("index-url").and_then(Item::as_str)) {
        to.entry("index-url").or_insert(value(url));
    }
    if let Some(urls) = from.get("extra-index-url").and_then(Item::as_array) {
        let urls: Array = urls.iter().filter_map(|url| carry(url.as_str())).collect();
        to.entry("extra-index-url").or_insert(value(urls));
    }
}

fn index_for_box(mirrors: &mut Mirrors<'_>, index: &InlineTable) -> Option<InlineTable> {
    let text = |key| index.get(key).and_then(Value::as_str);
    let mut carried = InlineTable::new();
    carried.insert("url", carry_index(mirrors, text("name"), text("url")?)?.into());
    carried.extend(["name", "format"].into_iter().filter_map(|key| Some((key, text(key)?))));
    carried.extend(
        ["default", "explicit"].into_iter().filter_map(|key| Some((key, index.get(key)?.as_bool()?))),
    );
    Some(carried)
}

/// A named index may have its login in two variables.
fn carry_index(mirrors: &mut Mirrors<'_>, name: Option<&str>, url: &str) -> Option<String> {
    let mut url = mirrors.grant("an index of uv", url)?;
    let name =
        name.unwrap_or_default().to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let [user, password] =
        ["USERNAME", "PASSWORD"].map(|part| mirrors.variable(&format!("UV_INDEX_{name}_{part}")));
    if user.is_some() || password.is_some() {
        url.login = Some(format!("{}:{}", user.unwrap_or_default(), password.unwrap_or_default()));
    }
    Some(mirrors.for_box(&url))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_file_is_read_as_pip_reads_it() {
        let text = "[global]\r\n  Index_URL: http://a\r\n  extra-index-url =\n    http://b\n# c\n\n    http://d\n[x]\n --k=v";
        let pairs: Vec<_> = parse(text).iter().map(|(key, value)| format!("{key} {value}")).collect();
        assert_eq!(
            pairs,
            ["global.index-url http://a", "global.extra-index-url  http://b http://d", "x.k v"]
        );
    }

    proptest! {
        #![proptest_config(crate::network::seeded())]

        #[test]
        fn no_noise_is_read_into_a_later_section(noise in "[a=:;#é\\[\\] \t\r\n]{0,20}") {
            prop_assert_eq!(parse(&format!("{noise}\n[s]\nk=v")).pop(), Some(("s.k".into(), "v".into())));
        }
    }
}
