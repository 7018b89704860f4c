//! An agent's own key, held by an `ssh-agent` that rumpus starts on the host for one run.

use std::env;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rumpus_error::{Context, Error, Result};
use rumpus_tree::Folder;

use crate::control::socket_path;
use crate::{Plan, quote};

/// Ends the agent when its input ends, and so even when rumpus is killed.
const KEEPER: &str = r#"if ssh-add -q "$0" </dev/null 2>&1; then trap '' HUP INT QUIT TERM TSTP; echo ready; read -r _; fi
rm -f "$SSH_AUTH_SOCK"; kill "$SSH_AGENT_PID""#;

pub(super) struct Identity {
    pub(super) key: PathBuf,
    /// The folders of the `PATH` that no box can write.
    programs: Vec<PathBuf>,
}

/// Dropping it ends the agent.
pub(super) struct Keeper {
    process: Child,
    folder: Folder,
    name: String,
}

impl Identity {
    pub(super) fn find(plan: &Plan, agent: &str) -> Result<Self> {
        let path = plan.dirs.home.join(format!(".ssh/ssh-agent-{agent}.pem"));
        let key = plan.users_file(&path).ok_or_else(|| {
            Error::new(format_args!(
                "there is no ssh identity at {} that is out of the box's reach",
                path.display()
            ))
            .hint(format_args!("make one: ssh-keygen -t ed25519 -f {}", quote(&path)))
        })?;
        let folders = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
        let is_safe = |folder: &PathBuf| {
            let programs = ["ssh-agent", "ssh-add", "rm"].map(|name| folder.join(name));
            programs.iter().all(|program| !program.exists() || plan.users_file(program).is_some())
        };
        let programs = folders.iter().filter_map(|folder| plan.users_file(folder)).filter(is_safe).collect();
        Ok(Self { key, programs })
    }

    /// Asks at the terminal for the key's passphrase, if it has one.
    pub(super) fn load(&self, plan: &Plan) -> Result<Keeper> {
        let (folder, name) = (Folder::create(&plan.dirs.runtime)?, format!("ssh-{}", plan.id));
        let mut command = Command::new("ssh-agent");
        // The socket's name is relative, since its whole path may be too long for one.
        command.args(["-a", &name, "/bin/sh", "-c", KEEPER]).arg(&self.key).current_dir(folder.path());
        command.env_clear().env("PATH", env::join_paths(&self.programs).cannot("run ssh-agent")?);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut keeper = Keeper { process: command.spawn().cannot("run ssh-agent")?, folder, name };
        let mut said = Vec::new();
        for line in keeper.process.stdout.take().into_iter().flat_map(|pipe| BufReader::new(pipe).lines()) {
            match line.cannot("hear from ssh-add")? {
                line if line == "ready" => return Ok(keeper),
                line if line.starts_with('@') || line.starts_with("Enter passphrase") => {}
                line => said.push(line),
            }
        }
        let cause =
            said.into_iter().next().unwrap_or_else(|| "it needs its passphrase, typed at a terminal".into());
        Err(cause).at("load the key", &self.key)
    }
}

impl Keeper {
    pub(super) fn socket(&self) -> PathBuf {
        socket_path(&self.folder, &self.name)
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // Waiting closes the input first.
        let _ = self.process.wait();
    }
}
