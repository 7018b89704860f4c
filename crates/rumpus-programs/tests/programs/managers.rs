//! Version managers, in the layouts that their installers make.

use crate::machine::Machine;

#[test]
fn installs_show_without_being_on_the_path_and_their_secrets_do_not() {
    let shown = [
        ".rustup/toolchains/stable/bin/rustc",
        ".cargo/bin/rustup",
        ".pyenv/versions/3.12.1/lib/python3.12/token.py",
        ".rbenv/versions/3.3.0/bin/ruby",
        ".nvm/versions/node/v20.1.0/bin/node",
        ".local/share/fnm/node-versions/v20.1.0/installation/bin/node",
        ".volta/tools/image/node/20.1.0/bin/node",
        ".local/share/mise/installs/node/20.1.0/bin/node",
        ".asdf/installs/nodejs/20.1.0/bin/node",
        ".local/share/uv/python/cpython-3.12.1/bin/python3",
        ".local/share/uv/tools/ruff/bin/ruff",
        ".local/pipx/venvs/black/bin/black",
        ".bun/install/global/node_modules/x/cli.js",
        ".deno/bin/deno",
        ".local/share/pnpm/global/5/node_modules/x/cli.js",
        ".sdkman/candidates/java/21/bin/java",
        "miniforge3/envs/data/bin/python",
        "micromamba/envs/data/bin/python",
        ".pixi/envs/git/bin/git",
        ".linuxbrew/Cellar/jq/1.7/bin/jq",
    ];
    let hidden = [
        ".cargo/credentials.toml",
        ".cargo/registry/src/private/lib.rs",
        ".pyenv/versions/3.12.1/pip.conf",
        ".rbenv/vars",
        ".nvm/versions/node/v20.1.0/etc/npmrc",
        ".local/share/fnm/node-versions/v20.1.0/installation/etc/npmrc",
        ".volta/hooks.json",
        ".local/share/mise/installs/node/20.1.0/etc/npmrc",
        ".config/mise/age.txt",
        ".asdf/installs/nodejs/20.1.0/etc/npmrc",
        ".local/share/uv/credentials/credentials.toml",
        ".local/share/uv/tools/ruff/uv-receipt.toml",
        ".local/pipx/logs/install.log",
        ".local/pipx/venvs/black/pipx_metadata.json",
        ".bun/install/cache/private/index.js",
        ".local/share/pnpm/store/v10/files/00/private",
        "miniforge3/.condarc",
        "miniforge3/pkgs/urls.txt",
        "miniforge3/envs/data/conda-meta/state",
        "micromamba/envs/data/etc/conda/activate.d/env_vars.sh",
        ".pixi/config.toml",
        ".linuxbrew/var/postgres/base",
    ];
    let mut machine = Machine::new();
    machine.files(&shown);
    machine.files(&hidden);
    let view = machine.with_path("");
    view.shows(&shown).hides(&hidden).sets("PYENV_ROOT", "~/.pyenv").sets("RUSTUP_HOME", "~/.rustup");
    view.sets(
        "PATH",
        "~/.local/box/bin:/usr/local/bin:/usr/bin:/bin:~/.local/share/uv/python/cpython-3.12.1/bin",
    );
    assert_eq!(view.programs.mounts.len(), shown.len());
}

#[test]
fn root_variables_and_links_move_a_manager() {
    let shown = ["../disk/rustup/settings.toml", "../disk/cargo/bin/cargo", "../xdg/uv/tools/ruff/bin/ruff"];
    let hidden = ["../disk/cargo/credentials.toml", "../disk/versions/3.12/pip.conf", "../disk/other/file"];
    let mut machine = Machine::new();
    machine.files(&shown);
    machine.files(&hidden);
    machine.files(&["../disk/versions/3.12/bin/python", "../disk/pyenv/version", ".cargo/bin/old"]);
    machine.link(".pyenv", "../disk/pyenv");
    machine.link("../disk/pyenv/versions", "../versions");
    machine.set("RUSTUP_HOME", "~/../disk/rustup/");
    machine.set("CARGO_HOME", "~/../disk/cargo");
    machine.set("XDG_DATA_HOME", "~/../xdg");
    machine.set("PYENV_VERSION", "3.12");
    let view = machine.with_path("");
    view.shows(&shown).shows(&[".pyenv/versions/3.12/bin/python"]).hides(&hidden).hides(&[".cargo/bin/old"]);
    view.sets("RUSTUP_HOME", "~/../disk/rustup").sets("PYENV_VERSION", "3.12");
    assert!(!view.programs.environment.contains_key("CARGO_HOME"), "cargo must write in the box's home");
}

#[test]
fn a_root_variable_cannot_show_a_shared_folder() {
    let mut machine = Machine::new();
    machine.files(&[".local/share/notes", "Documents/letter"]);
    for root in ["~", "/", "~/.local", "~/Documents", "~/.ssh", "~/.cache/rumpus", "relative", ""] {
        machine.set("JAVA_HOME", root);
        let view = machine.with_path("");
        assert_eq!(view.programs.mounts, [] as [std::path::PathBuf; 0], "{root}");
    }
}

#[test]
fn mise_gets_its_versions_but_not_its_variables() {
    let mut machine = Machine::new();
    machine.binaries(&[".local/bin/mise", ".local/share/mise/installs/node/20.1.0/bin/node"]);
    machine.link(".local/share/mise/shims/node", "~/.local/bin/mise");
    machine.write("dotfiles/mise.toml", "[tools]\nnode = '20'\ngo = '1'\n[env]\nKEY = 'CANARY'\n", 0o644);
    machine.link(".config/mise/config.toml", "../../dotfiles/mise.toml");
    machine.write("src/mise.toml", "[tools]\ngo = '2'\n", 0o644);
    machine.files(&[".tool-versions", "src/.tool-versions"]);
    let view = machine.with_path("~/.local/share/mise/shims");
    view.shows(&[".local/share/mise/shims/node", ".tool-versions", "src/.tool-versions"]);
    view.hides(&["dotfiles/mise.toml", "src/mise.toml"]).sets("MISE_TRUSTED_CONFIG_PATHS", "~/src/project");
    assert!(
        view.programs.files.contains(&("mise.toml".into(), "[tools]\nnode = \"20\"\ngo = \"2\"\n".into()))
    );
}

#[test]
fn fnms_folder_for_one_shell_leads_to_its_install() {
    let mut machine = Machine::new();
    machine.binaries(&[".local/share/fnm/node-versions/v20/installation/bin/node"]);
    machine.link(".local/share/fnm/aliases/default", "../node-versions/v20/installation");
    machine.link("../run/fnm_multishells/7", "~/.local/share/fnm/aliases/default");
    machine.with_path("~/../run/fnm_multishells/7/bin").shows(&["../run/fnm_multishells/7/bin/node"]);
}

#[test]
fn pips_user_installs_keep_their_packages() {
    let mut machine = Machine::new();
    machine.script(".local/bin/black", "/usr/bin/python3");
    machine.with_path("~/.local/bin").sets("PYTHONUSERBASE", "~/.local/box");
    machine.files(&[".local/lib/python3.11/site-packages/black/__init__.py"]);
    let view = machine.find();
    view.shows(&[".local/lib/python3.11/site-packages/black/__init__.py"]);
    assert!(!view.programs.environment.contains_key("PYTHONUSERBASE"));
}
