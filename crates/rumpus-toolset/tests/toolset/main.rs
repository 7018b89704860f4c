#![allow(clippy::unwrap_used, reason = "the lint does not know that these functions are tests")]

mod arguments;
mod catalog;
mod launch;
mod token;

use std::collections::BTreeMap;
use std::path::Path;

use rumpus_toolset::{Agent, Context};

fn agent(name: &str) -> Agent {
    Agent::find(name, &BTreeMap::new()).unwrap()
}

fn context() -> Context<'static> {
    Context {
        yolo: true,
        raw: false,
        shell: false,
        project: Path::new("/src/my {project}"),
        user_args: &[],
        host_env: &|_| None,
        placeholder: &|name| format!("placeholder-of-{name}"),
    }
}
