//! Embeds every file of `agents/`, with the two lists that are needed before any is parsed.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=agents");
    let mut paths = BTreeSet::new();
    for entry in fs::read_dir("agents")? {
        paths.extend(Some(entry?.path()).filter(|path| path.extension().is_some_and(|end| end == "toml")));
    }
    let (mut files, mut skills) = (String::new(), BTreeSet::new());
    for path in paths {
        let text = fs::read_to_string(&path)?;
        let name = path.file_stem().unwrap_or_default();
        let aliases = list(&text, "aliases = ");
        files += &format!("File {{ name: {name:?}, aliases: &{aliases:?}, text: {text:?} }},");
        skills.extend(list(&text, "skills = "));
    }
    let skills = Vec::from_iter(skills);
    let code = format!("const FILES: &[File] = &[{files}]; const SKILLS: &[&str] = &{skills:?};");
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("agents.rs"), code)?)
}

/// The strings on the line that starts with `start`. A test compares them with what the parser reads.
fn list(text: &str, start: &str) -> Vec<String> {
    let line = text.lines().find(|line| line.starts_with(start)).unwrap_or_default();
    line.split('"').skip(1).step_by(2).map(str::to_owned).collect()
}
