//! Embeds every file of `agents/` as JSON, which is quicker to parse than TOML, with the lists that are
//! needed before any is parsed.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=agents");
    let mut paths = BTreeSet::new();
    for entry in fs::read_dir("agents")? {
        paths.extend(Some(entry?.path()).filter(|path| path.extension().is_some_and(|end| end == "toml")));
    }
    let (mut files, mut skills) = (String::new(), BTreeSet::new());
    for path in paths {
        let agent: Value = toml_edit::de::from_str(&fs::read_to_string(&path)?)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        let list = |key| serde_json::from_value::<Option<Vec<String>>>(agent[key].clone());
        let name = path.file_stem().unwrap_or_default();
        let (aliases, json) = (list("aliases")?.unwrap_or_default(), agent.to_string());
        files += &format!("File {{ name: {name:?}, aliases: &{aliases:?}, json: {json:?} }},");
        skills.extend(list("skills")?.unwrap_or_default());
    }
    let skills = Vec::from_iter(skills);
    let code = format!("const FILES: &[File] = &[{files}]; const SKILLS: &[&str] = &{skills:?};");
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("agents.rs"), code)?)
}
