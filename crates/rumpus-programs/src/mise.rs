//! Gives the box mise's choice of versions, without the variables, hooks and tokens in the same files.

use std::path::PathBuf;

use rumpus_tree::Kind;
use toml_edit::{DocumentMut, Item, Value, table};

use crate::secrets::holds_login;
use crate::survey::Survey;

/// The settings that choose versions and are not mere switches.
const LISTS: &[&str] = &["idiomatic_version_file_enable_tools", "disable_tools", "enable_tools"];

impl Survey<'_> {
    pub(crate) fn configure_mise(&mut self) {
        let mut cleaned = DocumentMut::new();
        for file in self.mise_files() {
            if let Some(route) = self.reach(&file).filter(|route| route.is(Kind::File)) {
                merge(&mut cleaned, &self.disk.text(&route.path));
            }
        }
        // As the system's file, it leaves the global one for the box to write.
        self.pass_file("MISE_SYSTEM_CONFIG_FILE", "mise.toml", cleaned.to_string());
        // Whatever the project's file runs, it runs in the box.
        self.set("MISE_TRUSTED_CONFIG_PATHS", self.host.project);
    }

    /// Later ones win.
    fn mise_files(&mut self) -> Vec<PathBuf> {
        let folder = self.folder_variable("MISE_CONFIG_DIR").unwrap_or(self.places.config.join("mise"));
        let mut files = vec!["/etc/mise/config.toml".into()];
        if let Some(route) = self.reach(&folder.join("conf.d")).filter(|route| route.is(Kind::Folder)) {
            files.extend(self.disk.matches(&route.path, "*"));
            files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
        }
        files.push(self.folder_variable("MISE_GLOBAL_CONFIG_FILE").unwrap_or(folder.join("config.toml")));
        files.push(folder.join("mise.toml"));
        for folder in self.folders_above() {
            files.extend([".mise.toml", "mise.toml"].map(|name| folder.join(name)));
        }
        files
    }
}

/// Copies what is known to be harmless. A file that does not parse has nothing to give.
fn merge(cleaned: &mut DocumentMut, text: &str) {
    let Ok(source) = text.parse::<DocumentMut>() else { return };
    for section in ["tools", "tool_alias", "alias", "settings"] {
        for (key, item) in
            source.get(section).and_then(Item::as_table_like).iter().flat_map(|table| table.iter())
        {
            let Ok(value) = item.clone().into_value() else { continue };
            let kept = match section {
                "settings" => {
                    value.as_bool().map(Value::from).or(versions(&value).filter(|_| LISTS.contains(&key)))
                }
                _ => versions(&value),
            };
            if let Some(kept) = kept {
                cleaned.entry(section).or_insert_with(table)[key] = kept.into();
            }
        }
    }
}

/// A version or a list of them, without options or comments.
fn versions(value: &Value) -> Option<Value> {
    match value {
        Value::String(version) if !holds_login(version.value()) => Some(version.value().as_str().into()),
        Value::Array(list) => Some(list.iter().filter_map(versions).collect()),
        Value::InlineTable(options) => versions(options.get("version")?),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_versions_and_switches_pass() {
        let mut cleaned = DocumentMut::new();
        merge(
            &mut cleaned,
            "\u{feff}[tools]\r\nnode = '18'\r\ngo = ['1.22', { version = '1.21' }] # CANARY\r\n",
        );
        merge(&mut cleaned, "not toml");
        merge(
            &mut cleaned,
            "[env]\nKEY = 'CANARY'\n[tools]\nnode = '20'\n'npm:x' = 'https://me:CANARY@example.com/x'\n\
             [tools.python]\nversion = '3.12'\ninstall_env = { KEY = 'CANARY' }\n\
             [settings]\nexperimental = true # CANARY\ngithub_token = 'CANARY'\ndisable_tools = ['ruby']\n",
        );
        assert_eq!(
            cleaned.to_string(),
            "[tools]\nnode = \"20\"\ngo = [\"1.22\", \"1.21\"]\npython = \"3.12\"\n\n\
             [settings]\nexperimental = true\ndisable_tools = [\"ruby\"]\n"
        );
    }
}
