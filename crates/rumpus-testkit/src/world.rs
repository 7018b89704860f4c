//! A scratch home with a project in it. Commands run there with an empty environment, so no test can
//! see or harm the files and keys of whoever runs it.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::{Background, Ran, Runs};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

pub struct World {
    folder: tempfile::TempDir,
    /// The binary under test.
    pub program: PathBuf,
    pub home: PathBuf,
    /// A git repository with one commit, at `~/src/shop`.
    pub project: PathBuf,
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

impl World {
    /// `RUMPUS_UNDER_TEST` names another binary than `program`. `RUMPUS_NATIVE` is passed on, so that
    /// the same tests can run over plain pipes.
    pub fn new(program: &str) -> Self {
        let folder = tempfile::tempdir().expect("a scratch folder");
        let home = folder.path().canonicalize().expect("the scratch folder's path").join("home");
        let program = env::var_os("RUMPUS_UNDER_TEST").map_or(program.into(), PathBuf::from);
        let world = Self { folder, program, project: home.join("src/shop"), home };
        world.write(
            "~/.gitconfig",
            "[user]\nname = Test User\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
        );
        world.write("README.md", "# Shop\n");
        world.on_host("git init -q && git add . && git commit -qm first").ok();
        world
    }

    /// A path from the project, or with `~/` from the home.
    pub fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.project.join(path), |below| self.home.join(below))
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().expect("a folder above")).expect("the file's folder");
        fs::write(&path, content).expect("a scratch file");
        path
    }

    /// Writes an executable shell script. A child does the writing: a descriptor open in this process
    /// could be inherited by another test's child, and make the script "busy".
    pub fn script(&self, path: &str, body: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().expect("a folder above")).expect("the script's folder");
        self.command("sh")
            .args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$2\" > \"$1\"", "sh"])
            .arg(&path)
            .arg(body)
            .run()
            .ok();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).expect("the script's mode");
        path
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    /// The user's own settings file.
    pub fn configure(&self, toml: &str) {
        self.write("~/.config/rumpus/config.toml", toml);
    }

    /// Any program on the host, in the project, with `~/.local/bin` first on its `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HOME", &self.home)
            .env("SHELL", "/bin/bash")
            .env("TERM", "xterm")
            .env("NO_COLOR", "1");
        command
            .env("PATH", format!("{}:{SYSTEM_PATH}", self.path("~/.local/bin").display()))
            .env("RUMPUS", &self.program);
        command.envs(env::var_os("RUMPUS_NATIVE").map(|value| ("RUMPUS_NATIVE", value)));
        command.current_dir(&self.project).stdin(Stdio::null());
        command
    }

    pub fn rumpus<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Command {
        let mut command = self.command(&self.program);
        command.args(arguments);
        command
    }

    /// `rumpus OPTIONS run sh -c SCRIPT`
    pub fn boxed(&self, options: &[&str], script: &str) -> Command {
        self.rumpus([options, &["run", "sh", "-c", script]].concat())
    }

    pub fn in_box(&self, script: &str) -> Ran {
        self.boxed(&[], script).run()
    }

    /// Starts a script in a box, and returns once it is running.
    pub fn in_background(&self, script: &str) -> Background {
        let mut run = self.boxed(&[], &format!("echo; {script}")).start();
        let output = run.child().stdout.as_mut().expect("a pipe");
        if output.read_exact(&mut [0]).is_err() {
            panic!("the box did not start: {:#?}", run.wait());
        }
        run
    }

    /// The script finds the binary in `$RUMPUS`.
    pub fn on_host(&self, script: &str) -> Ran {
        self.command("sh").args(["-c", script]).run()
    }

    /// The option that shows the binary in a box as `/rumpus`, for its `probe` command.
    pub fn mount_program(&self) -> String {
        format!("--mount={}:/rumpus:ro", self.program.display())
    }

    /// The scratch folder around the home.
    pub fn root(&self) -> &Path {
        self.home.parent().unwrap_or(self.folder.path())
    }
}

/// A failed test must leave no box up.
impl Drop for World {
    fn drop(&mut self) {
        let _ = self.rumpus(["down", "--all"]).current_dir(self.root()).output();
    }
}
