//! The user's programs work in the box, from under the hidden home, without the credentials beside them.
//! No box here has a network.

use std::env;
use std::process::Command;

use rumpus_testkit::{Runs, World};

use crate::world;

/// A world whose user has more on their `PATH`, and has set variables.
struct User {
    world: World,
    variables: Vec<(&'static str, String)>,
}

impl User {
    fn with_path(folders: &str) -> Self {
        let world = world();
        let path = world.on_host(&format!("echo \"{folders}:$PATH\"")).ok().to_owned();
        Self { world, variables: vec![("PATH", path)] }
    }

    /// Has the programs of whoever runs the tests.
    fn with_real_programs() -> Self {
        let mut user = Self::with_path(&real("PATH"));
        for (name, usual) in [("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
            user.variables.push((name, env::var(name).unwrap_or(format!("{}/{usual}", real("HOME")))));
        }
        user.variables.extend(env::var("RUSTUP_TOOLCHAIN").map(|name| ("RUSTUP_TOOLCHAIN", name)));
        user
    }

    /// Copies a real program to `~/.local/bin`, as its installer would.
    fn install(&self, program: &str) {
        let path = real("PATH");
        self.on_host(&format!(
            "mkdir -p ~/.local/bin && cp \"$(PATH='{path}'; command -v {program})\" ~/.local/bin"
        ));
    }

    #[track_caller]
    fn output(&self, command: &mut Command) -> String {
        command.envs(self.variables.clone()).run().ok().to_owned()
    }

    #[track_caller]
    fn on_host(&self, script: &str) -> String {
        self.output(self.world.command("bash").args(["-ec", script]))
    }

    #[track_caller]
    fn in_box(&self, script: &str) -> String {
        self.output(&mut self.world.rumpus(["--no-network", "run", "bash", "-ec", script]))
    }

    #[track_caller]
    fn cannot_read(&self, secrets: &[&str]) {
        for secret in secrets {
            self.world.write(secret, "# canary\n");
        }
        let script = format!("cat {} 2>/dev/null | grep -c canary || true", secrets.join(" "));
        assert_eq!(self.on_host(&script), secrets.len().to_string());
        assert_eq!(self.in_box(&script), "0");
    }

    /// Makes a Python package whose command prints its name.
    fn wheel(&self, name: &str) -> String {
        let about = format!("{name}/{name}-1.dist-info");
        let write = |path: String, text: &str| self.world.write(&path, text);
        write(format!("{name}/{name}.py"), "def main(): print(__name__)");
        write(format!("{about}/METADATA"), &format!("Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"));
        write(format!("{about}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
        write(format!("{about}/entry_points.txt"), &format!("[console_scripts]\n{name} = {name}:main\n"));
        write(format!("{about}/RECORD"), "");
        let wheel = format!("{name}-1-py3-none-any.whl");
        self.on_host(&format!("python3 -m zipfile -c {wheel} {name}/* && rm -r {name}"));
        format!("./{wheel}")
    }

    fn npm_package(&self) {
        let package = r#"{"name":"shop","version":"1.0.0","bin":"cli.js","scripts":{"test":"node cli.js"}}"#;
        self.world.write("package.json", package);
        self.world.write("cli.js", "#!/usr/bin/env node\nconsole.log(6 * 7)\n");
    }
}

fn real(variable: &str) -> String {
    env::var(variable).unwrap_or_else(|_| panic!("this test needs {variable}"))
}

#[test]
fn an_agent_starts_from_under_the_hidden_home() {
    for (folder, real, start) in [
        (".local/bin", ".local/share/claude/versions/2.1", "link"),
        (".nvm/versions/node/v20/bin", ".nvm/versions/node/v20/lib/node_modules/claude/cli", "link"),
        (".local/share/mise/shims", ".local/share/mise/installs/claude/2.1/claude", "link"),
        (".pyenv/shims", ".pyenv/versions/3.12.1/bin/claude", "shim"),
        (".cargo/bin", ".rustup/toolchains/stable/bin/claude", "shim"),
    ] {
        let user = User::with_path(&format!("$HOME/{folder}"));
        let script = user.world.script(&format!("~/{real}"), "cat \"$(readlink -f \"$0\").data\"");
        user.world.write(&format!("~/{real}.data"), "it runs");
        if start == "link" {
            user.on_host(&format!("mkdir -p ~/{folder} && ln -s ~/{real} ~/{folder}/claude"));
        } else {
            user.world.script(&format!("~/{folder}/claude"), &format!("sh '{}'", script.display()));
        }
        assert_eq!(user.output(&mut user.world.rumpus(["--no-network", "claude"])), "it runs");
        user.cannot_read(&["~/.ssh/id_ed25519", "~/.cargo/credentials.toml", &format!("~/{folder}/.env")]);
        let write = format!("for f in ~/{real}.data ~/{folder}/new; do touch $f || echo refused; done");
        assert_eq!(user.in_box(&write), "refused\nrefused");
    }
}

#[test]
fn a_link_from_another_projects_box_shows_nothing() {
    let user = User::with_path("$HOME/src/other/.venv/bin");
    user.world.script("~/private/bin/run", "echo canary");
    user.world.script("~/src/other/.venv/bin/tool", "echo works");
    let plant = "ln -s ~/private/bin/run .venv/bin/run && ln -s ~/.ssh .venv/lib";
    user.output(&mut user.world.boxed(&["--workdir", "../other"], plant));
    assert_eq!(user.on_host("run"), "canary");
    assert_eq!(user.in_box("tool; run || echo absent"), "works\nabsent");
    user.cannot_read(&["~/private/lib/plans", "~/.ssh/id_ed25519", "~/src/other/notes"]);
}

#[test]
fn cargo_builds_and_installs() {
    let user = User::with_real_programs();
    user.world.write("Cargo.toml", "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n");
    user.world.write("src/main.rs", "fn main() { println!(\"{}\", 6 * 7) }");
    assert_eq!(user.in_box("cargo build -q && cargo install -q --debug --path . && target/debug/shop"), "42");
    assert_eq!(user.in_box("shop"), "42");
}

#[test]
#[ignore = "needs node and npm"]
fn npm_tests_and_installs() {
    let user = User::with_real_programs();
    user.npm_package();
    assert_eq!(user.in_box("npm -s test && npm -s install -g --offline . && shop"), "42\n42");
}

#[test]
#[ignore = "needs pytest"]
fn pytest_runs_asyncio_and_multiprocessing() {
    let user = User::with_real_programs();
    let test = "
import asyncio, multiprocessing

async def echo():
    server = await asyncio.start_server(lambda _, out: (out.write(b'hi'), out.close()), '127.0.0.1', 0)
    reader, _ = await asyncio.open_connection('localhost', server.sockets[0].getsockname()[1])
    child = await asyncio.create_subprocess_exec('true')
    return await reader.read(), await child.wait()

def test_asyncio(): assert asyncio.run(echo()) == (b'hi', 0)
def test_pool(): assert multiprocessing.Pool(1).map(abs, [-1]) == [1]
";
    user.world.write("test_shop.py", test);
    assert!(user.in_box("pytest -q").contains("2 passed"));
}

#[test]
#[ignore = "needs pyenv with a Python 3"]
fn pyenv_runs_a_venv_and_pip() {
    let mut user = User::with_real_programs();
    user.variables[0].1 = user.on_host("echo \"$PYENV_ROOT/shims:$PYENV_ROOT/bin:/usr/bin:/bin\"");
    let wheel = user.wheel("till");
    let base = "import sys; print(sys.base_prefix)";
    let wanted = user.on_host(&format!("python -m venv --without-pip .venv && python -c '{base}'"));
    assert!(wanted.contains("/versions/"), "{wanted}");
    assert_eq!(user.in_box(&format!(".venv/bin/python -c '{base}'")), wanted);
    assert_eq!(user.in_box(&format!("pip install -q --no-index {wheel} && till")), "till");
}

#[test]
#[ignore = "needs chromium"]
fn headless_chromium_renders_a_page() {
    let user = User::with_real_programs();
    user.world.write("page.html", "<script>document.write(6 * 7, ' drawn')</script>");
    let quiet = "--disable-quic --no-first-run --disable-background-networking --disable-component-update";
    let chromium = format!("chromium --headless --disable-gpu {quiet} --disable-sync");
    assert!(user.in_box(&format!("{chromium} --dump-dom \"file://$PWD/page.html\"")).contains("42 drawn"));
}

#[test]
#[ignore = "needs uv and python3"]
fn uv_runs_the_hosts_tools_and_installs_its_own() {
    let user = User::with_path("$HOME/.local/bin");
    user.install("uv");
    let (till, scale) = (user.wheel("till"), user.wheel("scale"));
    user.on_host(&format!("uv tool install --offline {till} && uv venv --offline"));
    assert_eq!(user.in_box(&format!("till && uv tool install --offline {scale} && scale")), "till\nscale");
    assert_eq!(user.in_box(&format!("uv pip install --offline {till} && .venv/bin/till")), "till");
    user.cannot_read(&["~/.local/share/uv/credentials/credentials.toml", "~/.config/uv/uv.toml"]);
}

#[test]
#[ignore = "needs mise"]
fn mise_chooses_versions_by_shim_and_by_activation() {
    let mut user = User::with_path("$HOME/.local/share/mise/shims");
    user.variables.push(("MISE_OFFLINE", "1".into()));
    user.install("mise");
    for version in ["18.0.0", "20.0.0"] {
        let node = format!("~/.local/share/mise/installs/node/{version}/bin/node");
        user.world.script(&node, &format!("echo {version} $KEY"));
    }
    user.world.write("~/.config/mise/config.toml", "[tools]\nnode = '18.0.0'\n[env]\nKEY = 'canary'\n");
    assert_eq!(user.on_host("mise reshim && node"), "18.0.0 canary");
    assert_eq!(user.in_box("node 2>&1"), "18.0.0");
    user.world.write("mise.toml", "[tools]\nnode = '20.0.0'\n[env]\nKEY = 'own'\n");
    assert_eq!(user.in_box("node 2>&1; eval \"$(mise activate bash)\"; node"), "20.0.0 own\n20.0.0 own");
    user.variables[0].1 = user.on_host("mise trust -q && eval \"$(mise activate bash)\" && echo \"$PATH\"");
    assert_eq!(user.in_box("node"), "20.0.0");
}

#[test]
#[ignore = "needs node, npm, and nvm in NVM_DIR"]
fn nvm_switches_and_installs() {
    let mut user = User::with_real_programs();
    user.npm_package();
    let version = user.on_host(&format!(
        "version=$(node -v); prefix=~/.nvm/versions/node/$version
         mkdir -p $prefix/bin $prefix/lib/node_modules && cp '{}'/nvm.sh ~/.nvm
         cp \"$(command -v node)\" $prefix/bin
         cp -r \"$(dirname \"$(readlink -f \"$(command -v npm)\")\")/..\" $prefix/lib/node_modules/npm
         ln -s ../lib/node_modules/npm/bin/npm-cli.js $prefix/bin/npm && echo $version",
        real("NVM_DIR")
    ));
    let switch = format!("set +e; . ~/.nvm/nvm.sh; nvm use --silent {version} &&");
    user.variables[0].1 = user.on_host(&format!("{switch} echo \"$PATH\""));
    assert!(user.in_box("command -v node").contains("/.nvm/"));
    assert_eq!(user.in_box(&format!("{switch} npm -s test && npm -s i -g --offline . && shop")), "42\n42");
    user.cannot_read(&[&format!("~/.nvm/versions/node/{version}/etc/npmrc"), "~/.npmrc"]);
}

#[test]
#[ignore = "needs asdf 0.15 in ASDF_DIR"]
fn asdf_chooses_versions() {
    let user = User::with_path("$HOME/.asdf/shims:$HOME/.asdf/bin");
    user.on_host(&format!("cp -r '{}' ~/.asdf && mkdir -p ~/.asdf/plugins/till/bin", real("ASDF_DIR")));
    for version in ["1", "2"] {
        user.world.script(&format!("~/.asdf/installs/till/{version}/bin/till"), &format!("echo {version}"));
    }
    user.on_host("asdf reshim till && asdf global till 1");
    assert_eq!(user.in_box("till && asdf local till 2 && till"), "1\n2");
}
