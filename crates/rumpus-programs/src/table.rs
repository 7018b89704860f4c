//! The version managers and package prefixes that rumpus knows, as data.

pub(crate) struct Manager {
    /// The variable that moves its root.
    pub(crate) variable: &'static str,
    /// Where its root is otherwise: `~` is the home and `DATA` is the XDG data folder.
    pub(crate) roots: &'static [&'static str],
    /// Whether the box gets `variable` too. If not, the box has a root of its own to write in.
    pub(crate) exported: bool,
    /// What to show below the root. The empty name is the root.
    pub(crate) shown: &'static [&'static str],
    /// Patterns of the installed versions, which are swept for credentials.
    pub(crate) installs: &'static [&'static str],
    /// Patterns to mask.
    pub(crate) masked: &'static [&'static str],
    /// Patterns of folders to put last on the `PATH`.
    pub(crate) searched: &'static [&'static str],
    /// Files that choose a version, in the home or above the project.
    pub(crate) pins: &'static [&'static str],
    /// Variables that choose a version.
    pub(crate) passed: &'static [&'static str],
    /// Variables to set to 1, which stop it from writing to its root.
    pub(crate) switches: &'static [&'static str],
}

/// A manager whose root is shown whole.
const fn at(variable: &'static str, roots: &'static [&'static str]) -> Manager {
    Manager {
        variable,
        roots,
        exported: true,
        shown: &[""],
        installs: &[],
        masked: &[],
        searched: &[],
        pins: &[],
        passed: &[],
        switches: &[],
    }
}

/// A manager of which the box gets a root of its own, beside the host's installs.
const fn beside(variable: &'static str, roots: &'static [&'static str]) -> Manager {
    Manager { exported: false, ..at(variable, roots) }
}

/// pyenv and its relatives.
const fn shimmed(variable: &'static str, roots: &'static [&'static str]) -> Manager {
    Manager { installs: &["versions/*"], ..at(variable, roots) }
}

/// A development kit or conda installation that was found through the `PATH`.
pub(crate) const KIT: Manager = Manager { installs: &["", "envs/*"], masked: &["pkgs"], ..beside("", &[]) };

pub(crate) const MISE: Manager = Manager {
    shown: &["installs", "plugins", "shims"],
    installs: &["installs/*/*"],
    pins: &[".tool-versions"],
    passed: &["MISE_ENV"],
    switches: &["MISE_SKIP_RESHIM"],
    ..at("MISE_DATA_DIR", &["DATA/mise"])
};

#[rustfmt::skip]
pub(crate) const MANAGERS: &[Manager] = &[
    Manager { pins: &["rust-toolchain.toml"], passed: &["RUSTUP_TOOLCHAIN"], ..at("RUSTUP_HOME", &["~/.rustup"]) },
    Manager {
        shown: &["bin"],
        masked: &["credentials", "credentials.toml", "config", "config.toml"],
        ..beside("CARGO_HOME", &["~/.cargo"])
    },
    Manager {
        // This hook makes `pip install` fail when it cannot rewrite the shims.
        masked: &["pyenv.d/exec/pip-rehash.bash"],
        installs: &["versions/*", "versions/*/envs/*"],
        pins: &[".python-version"],
        passed: &["PYENV_VERSION"],
        ..at("PYENV_ROOT", &["~/.pyenv"])
    },
    Manager {
        masked: &["vars"],
        pins: &[".ruby-version"],
        passed: &["RBENV_VERSION"],
        ..shimmed("RBENV_ROOT", &["~/.rbenv"])
    },
    Manager {
        masked: &["vars"],
        pins: &[".node-version"],
        passed: &["NODENV_VERSION"],
        ..shimmed("NODENV_ROOT", &["~/.nodenv"])
    },
    Manager { pins: &[".go-version"], passed: &["GOENV_VERSION"], ..shimmed("GOENV_ROOT", &["~/.goenv"]) },
    Manager { installs: &["versions/node/*"], pins: &[".nvmrc"], ..at("NVM_DIR", &["~/.nvm", "~/.config/nvm"]) },
    Manager { installs: &["node-versions/*/installation"], ..at("FNM_DIR", &["DATA/fnm", "~/.fnm"]) },
    Manager { installs: &["tools/image/node/*"], masked: &["hooks.json"], ..at("VOLTA_HOME", &["~/.volta"]) },
    MISE,
    Manager {
        installs: &["installs/*/*"],
        pins: &[".tool-versions", ".asdfrc"],
        switches: &["ASDF_SKIP_RESHIM"],
        ..at("ASDF_DATA_DIR", &["~/.asdf"])
    },
    at("ASDF_DIR", &[]),
    Manager { installs: &["*"], searched: &["*/bin"], ..beside("UV_PYTHON_INSTALL_DIR", &["DATA/uv/python"]) },
    Manager { installs: &["*"], masked: &["*/uv-receipt.toml"], ..beside("UV_TOOL_DIR", &["DATA/uv/tools"]) },
    Manager {
        shown: &["venvs", "shared"],
        installs: &["venvs/*"],
        masked: &["venvs/*/pipx_metadata.json"],
        ..beside("PIPX_HOME", &["DATA/pipx", "~/.local/pipx"])
    },
    Manager { shown: &["bin", "install/global"], installs: &["install/global"], ..beside("BUN_INSTALL", &["~/.bun"]) },
    Manager { shown: &["bin"], ..beside("DENO_INSTALL", &["~/.deno"]) },
    Manager { masked: &["store/*/files", "store/*/index"], ..beside("PNPM_HOME", &["DATA/pnpm"]) },
    Manager { shown: &["candidates"], installs: &["candidates/*/*"], ..beside("SDKMAN_DIR", &["~/.sdkman"]) },
    Manager {
        variable: "CONDA_ROOT",
        roots: &["~/miniconda3", "~/anaconda3", "~/miniforge3", "~/mambaforge", "/opt/conda"],
        ..KIT
    },
    Manager { shown: &["envs"], installs: &["envs/*"], ..beside("", &["~/.conda"]) },
    Manager { shown: &["envs"], installs: &["envs/*"], ..beside("MAMBA_ROOT_PREFIX", &["~/micromamba", "DATA/mamba"]) },
    Manager { shown: &["bin", "envs"], installs: &["envs/*"], ..beside("PIXI_HOME", &["~/.pixi"]) },
    Manager {
        installs: &["", "etc"],
        masked: &["var", "etc/homebrew"],
        ..at("HOMEBREW_PREFIX", &["/home/linuxbrew/.linuxbrew", "~/.linuxbrew", "/opt/homebrew"])
    },
    at("JAVA_HOME", &[]),
    at("GOROOT", &[]),
    // The `PATH` shows an active environment.
    Manager { shown: &[], ..at("VIRTUAL_ENV", &[]) },
    Manager { shown: &[], ..at("CONDA_PREFIX", &[]) },
];

/// Variables that send installs made in the box to its own prefix, and the folder there that each names.
pub(crate) const INSTALL_TO: &[(&str, &str)] = &[
    ("BUN_INSTALL", ""),
    ("CARGO_INSTALL_ROOT", ""),
    ("DENO_INSTALL_ROOT", ""),
    ("GOBIN", "bin"),
    ("PIPX_BIN_DIR", "bin"),
    ("PIPX_HOME", "pipx"),
    ("PNPM_HOME", "bin"),
    ("UV_PYTHON_BIN_DIR", "bin"),
    ("UV_PYTHON_INSTALL_DIR", "uv/python"),
    ("UV_TOOL_BIN_DIR", "bin"),
    ("UV_TOOL_DIR", "uv/tools"),
];
