//! `rumpus shims`: links named after the agents, in a folder that goes first on the `PATH`.
//!
//! No program of the user's is moved or replaced. The shell's start-up file gains one marked line,
//! which `remove` takes out again.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rumpus_error::{Context, Error, Result};
use rumpus_run::{quote, shims_folder};
use rumpus_toolset::Agent;
use rumpus_tree::Folder;

use crate::invocation::Invocation;
use crate::output;

const MARK: &str = " # added by `rumpus shims install`";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add the shims, and put them on your shell's PATH
    Install {
        /// [default: every agent on your PATH]
        agents: Vec<String>,
        /// Leave your shell's start-up file alone
        #[arg(long)]
        no_modify_path: bool,
    },
    /// Remove the shims, and their line in your shell's start-up file
    Remove,
}

pub(super) fn run(invocation: &Invocation, args: &Args) -> Result<()> {
    let folder = shims_folder(&invocation.dirs);
    let Action::Install { agents, no_modify_path } = &args.action else {
        Folder::create(&invocation.dirs.data)?.remove_all("shims")?;
        start_up_files(invocation).iter().try_for_each(|(_, file)| remove_line(file))?;
        output::say("Removed the shims. In a shell that is open, run `hash -r`.");
        return Ok(());
    };

    let names = names(invocation, agents, &folder)?;
    let program = env::current_exe().cannot("find rumpus itself")?;
    let shims = Folder::create(&folder)?;
    for name in &names {
        shims.remove_all(name)?;
        symlink(&program, folder.join(name)).at("create", folder.join(name))?;
    }
    output::say(format_args!("Made shims for {} in {}.", names.join(", "), folder.display()));

    let shell = PathBuf::from(env::var_os("SHELL").unwrap_or_default());
    let line = match shell.ends_with("fish") {
        true => format!("set -gx PATH {} $PATH", quote(&folder)),
        false => format!("export PATH={}:\"$PATH\"", quote(&folder)),
    };
    match start_up_files(invocation).into_iter().find(|(name, _)| shell.ends_with(name) && !no_modify_path) {
        Some((_, file)) => {
            add_line(&file, &line)?;
            output::say(format_args!("New shells get them from {}. For this one, run:", file.display()));
        }
        None => output::say("Put that folder first on your PATH:"),
    }
    output::data(line + "\n")
}

fn names(invocation: &Invocation, asked: &[String], shims: &Path) -> Result<Vec<String>> {
    let custom = invocation.settings(&invocation.project()?)?.policy.agents;
    let agents = match asked {
        [] => Agent::all(&custom)?,
        names => names.iter().map(|name| Agent::find(name, &custom)).collect::<Result<_>>()?,
    };
    let path: Vec<_> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder != shims).collect();
    let is_installed =
        |agent: &&Agent| agent.names().any(|name| path.iter().any(|folder| folder.join(name).is_file()));
    let wanted = agents.iter().filter(|agent| !asked.is_empty() || is_installed(agent));
    let names: Vec<_> = wanted.flat_map(Agent::names).map(str::to_owned).collect();
    if names.is_empty() {
        return Err(
            Error::new("no agent is on your PATH").hint("name one, as in `rumpus shims install claude`")
        );
    }
    Ok(names)
}

fn start_up_files(invocation: &Invocation) -> [(&'static str, PathBuf); 3] {
    let home = &invocation.dirs.home;
    let zsh = env::var_os("ZDOTDIR").map_or_else(|| home.clone(), PathBuf::from);
    let fish = invocation.dirs.config.with_file_name("fish");
    [("bash", home.join(".bashrc")), ("zsh", zsh.join(".zshrc")), ("fish", fish.join("config.fish"))]
}

fn read(file: &Path) -> Result<Vec<u8>> {
    fs::read(file)
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(Vec::new()) } else { Err(error) })
        .at("read", file)
}

fn is_ours(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(MARK.as_bytes())
}

/// At the end, so that the shims come before whatever the file puts on the `PATH`.
fn add_line(file: &Path, line: &str) -> Result<()> {
    remove_line(file)?;
    let gap = if read(file)?.last().is_some_and(|byte| *byte != b'\n') { "\n" } else { "" };
    let append = || {
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        fs::OpenOptions::new()
            .create(true)
            .append(true)
            .open(file)?
            .write_all(format!("{gap}{line}{MARK}\n").as_bytes())
    };
    append().at("write", file)
}

/// The file is replaced in one step, behind any link that a dotfile manager has made.
fn remove_line(file: &Path) -> Result<()> {
    let text = read(file)?;
    let kept = text
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| !is_ours(line))
        .collect::<Vec<_>>()
        .concat();
    if kept.len() == text.len() {
        return Ok(());
    }
    let real = file.canonicalize().at("open", file)?;
    let mut draft = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real)).at("write", file)?;
    let mut fill = || {
        draft.write_all(&kept)?;
        draft.as_file().set_permissions(real.metadata()?.permissions())?;
        draft.as_file().sync_all()
    };
    fill().at("write", file)?;
    draft.persist(&real).map(drop).at("write", file)
}
