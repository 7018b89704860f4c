//! Cargo's registries and replaced sources. No variable can replace a source, so the box gets a file in its
//! root, where cargo looks after a project's own.

use std::collections::BTreeMap;
use std::path::Path;

use rumpus_sandbox::File;
use toml_edit::{DocumentMut, Item, value};

use super::Mirrors;

const IN_BOX: &str = "/.cargo/config.toml";

pub(super) fn add(mirrors: &mut Mirrors<'_>) {
    let home =
        mirrors.variable("CARGO_HOME").map_or_else(|| mirrors.plan.dirs.home.join(".cargo"), Into::into);
    let read = |mirrors: &mut Mirrors<'_>, name: &str| {
        mirrors.toml(home.join(name)).or_else(|| mirrors.toml(home.join(name).with_extension("toml")))
    };
    let config = read(mirrors, "config").unwrap_or_default();
    mirrors.roots.extend(text(&config, &["http", "cainfo"]).map(Into::into));

    let in_file =
        |name: &str| Some((name.to_owned(), text(&config, &["registries", name, "index"])?.to_owned()));
    let mut registries: BTreeMap<_, _> = names(&config, "registries").filter_map(in_file).collect();
    for (variable, index) in &mirrors.variables {
        if let Some(name) =
            variable.strip_prefix("CARGO_REGISTRIES_").and_then(|rest| rest.strip_suffix("_INDEX"))
        {
            let known = registries.keys().find(|known| shouted(known) == name).cloned();
            registries.insert(known.unwrap_or_else(|| name.to_ascii_lowercase()), index.clone());
        }
    }

    let mut carried = DocumentMut::new();
    let credentials =
        if registries.is_empty() { None } else { read(mirrors, "credentials") }.unwrap_or_default();
    for (name, index) in &registries {
        let Some(url) = mirrors.grant(&format!("cargo's registry {name}"), index) else { continue };
        let (index, variable) = (mirrors.for_box(&url), format!("CARGO_REGISTRIES_{}", shouted(name)));
        // The variable serves `my-name` as well as `my_name`.
        mirrors.plan.set_variable(&format!("{variable}_INDEX"), &index);
        carried["registries"][name]["index"] = value(index);
        let stored =
            [&credentials, &config].into_iter().find_map(|file| text(file, &["registries", name, "token"]));
        if let Some(token) = mirrors.variable(&format!("{variable}_TOKEN")).or(stored.map(String::from)) {
            let token = mirrors.broker("token", &url, url.repository(), token);
            mirrors.plan.set_variable(&format!("{variable}_TOKEN"), token);
            mirrors.plan.set_variable(&format!("{variable}_CREDENTIAL_PROVIDER"), "cargo:token");
        }
    }
    for name in names(&config, "source") {
        let registry = text(&config, &["source", name, "registry"]);
        if let Some(url) = registry.and_then(|url| mirrors.carry(&format!("cargo's source {name}"), url)) {
            carried["source"][name]["registry"] = value(url);
        }
    }
    // A replacement by a folder of the host would lead nowhere.
    for name in names(&config, "source") {
        let is_carried = |other: &&str| {
            [["source", other, "registry"], ["registries", other, "index"]]
                .iter()
                .any(|path| text(&carried, path).is_some())
        };
        let is_known = name == "crates-io" || is_carried(&name);
        if let Some(other) =
            text(&config, &["source", name, "replace-with"]).filter(is_carried).filter(|_| is_known)
        {
            carried["source"][name]["replace-with"] = value(other);
        }
    }

    let plan = &mut *mirrors.plan;
    if !carried.is_empty() && !plan.shared.iter().any(|mount| Path::new(IN_BOX).starts_with(&mount.target)) {
        let file = File::text("cargo.toml", carried.to_string());
        plan.sandbox.links.push((IN_BOX.into(), file.path().into()));
        plan.sandbox.files.push(file);
    }
}

fn text<'a>(document: &'a DocumentMut, path: &[&str]) -> Option<&'a str> {
    path.iter().try_fold(document.as_item(), |item, key| item.get(key))?.as_str()
}

fn names<'a>(document: &'a DocumentMut, table: &str) -> impl Iterator<Item = &'a str> {
    document
        .get(table)
        .and_then(Item::as_table_like)
        .into_iter()
        .flat_map(|table| table.iter())
        .map(|(name, _)| name)
}

/// A registry's name as part of a variable's.
fn shouted(name: &str) -> String {
    name.to_ascii_uppercase().replace('-', "_")
}
