//! The files that tools on the host run, or take commands from, without being asked to.

use std::path::Path;

/// Each pattern is in lower case and matches at any depth. One `*` stands for any part of a name, and a
/// final `/` for all that a folder holds.
const FILES: &[(&str, &str)] = &[
    ("git runs this hook", ".husky/ .githooks/ .git-hooks/ .huskyrc* husky.config.* .simple-git-hooks.*"),
    (
        "a git hook runs what this names",
        ".pre-commit-config.y* prek.toml lefthook.* lefthook-local.* .lefthook.* .lefthook-local.* .lefthook/ \
         .lefthook-local/ .config/lefthook* .lintstagedrc* lint-staged.config.* .overcommit.yml hk.pkl",
    ),
    ("git fetches submodules from where this says", ".gitmodules"),
    (
        "your shell runs this on entering the folder",
        ".envrc .envrc.* .direnv/ .autoenv* .rvmrc devenv.nix devbox.json .flox/env/",
    ),
    (
        "mise runs what this names",
        "mise.toml mise.*.toml .mise.toml .mise.*.toml .mise/ mise/config*.toml mise/tasks/ mise/conf.d/ \
         mise-tasks/ .mise-tasks/ .config/mise* .config/mise/ .rtx.toml",
    ),
    (
        "your editor runs this file",
        ".vscode/tasks.json .vscode/launch.json .zed/tasks.json .zed/debug.json .exrc .nvimrc .nvim.lua \
         .vimrc .lvimrc .lazy.lua .dir-locals*.el .idea/runconfigurations/ *.run.xml .idea/watchertasks.xml \
         .idea/startup.xml .idea/tools/ .fleet/run.json",
    ),
    (
        "your editor runs what this names",
        ".vscode/settings.json *.code-workspace .zed/settings.json .idea/workspace.xml .helix/ \
         *.sublime-project .neoconf.json .vim/coc-settings.json rust-analyzer.toml .fleet/settings.json",
    ),
    (
        "agents start the servers that this names",
        ".mcp.json .vscode/mcp.json .cursor/mcp.json .roo/mcp.json .kiro/settings/ .amazonq/mcp.json \
         .continue/mcpservers/ .junie/mcp/ .kilocode/mcp.json",
    ),
    (
        "an agent on the host runs what this names",
        ".claude/settings*.json .claude/hooks/ .claude/commands/ .claude/agents/ .claude/skills/ \
         .claude-plugin/ .codex/ .gemini/settings.json .gemini/commands/ .gemini/extensions/ .gemini/hooks/ \
         .gemini/.env opencode.json* .opencode/ .cursor/hooks.json .cursor/hooks/ .cursor/environment.json \
         .cursor/cli.json .kiro/hooks/ .kiro/agents/ .vibe/ .windsurf/hooks.json .github/hooks/ \
         .clinerules/hooks/ .aider.conf.yml",
    ),
    (
        "CI runs this file",
        ".github/workflows/ .github/actions/ .gitlab-ci.yml .gitlab/ci/ .circleci/ .buildkite/ .forgejo/workflows/ \
         .gitea/workflows/ .woodpecker/ .woodpecker.y* .drone.yml .travis.yml azure-pipelines.y* \
         bitbucket-pipelines.yml jenkinsfile",
    ),
    ("a dev container can run this on the host", ".devcontainer/ .devcontainer.json"),
    ("cargo runs what this names", ".cargo/config.toml .cargo/config rust-toolchain.toml rust-toolchain"),
    (
        "your package manager runs what this names",
        ".npmrc .yarnrc .yarnrc.yml .yarn/plugins/ .yarn/releases/ .pnpmfile.* bunfig.toml .bundle/config \
         .mvn/extensions.xml .mvn/jvm.config .mvn/wrapper/ gradle/wrapper/",
    ),
    (
        "a debugger or console runs this at start",
        ".gdbinit .lldbinit .pdbrc .rprofile .irbrc .pryrc .ghci .iex.exs",
    ),
    ("Mercurial runs what this names", ".hg/hgrc .sl/config"),
    ("Jujutsu runs what this names", ".jj/repo/config.toml .jj/workspace-config.toml"),
];

/// How the git settings begin whose values are commands.
pub(super) const COMMAND_KEYS: &[&str] = &[
    "alias.",
    "core.editor",
    "core.fsmonitor",
    "core.pager",
    "core.sshcommand",
    "credential.",
    "diff.",
    "difftool.",
    "filter.",
    "gpg.",
    "hook.",
    "merge.",
    "mergetool.",
    "pager.",
    "sequence.editor",
];

/// `path` is in lower case. A link also counts in place of a tool's folder.
pub(super) fn why(path: &Path, is_link: bool) -> Option<&'static str> {
    let names: Vec<_> = path.to_str()?.split('/').collect();
    let matches = |pattern: &str| {
        (0..names.len()).any(|start| {
            let mut rest = names[start..].iter();
            for part in pattern.split('/') {
                match rest.next() {
                    None => return is_link && pattern.starts_with('.'),
                    Some(_) if part.is_empty() => return true,
                    Some(name) if fits(part, name) => {}
                    Some(_) => return false,
                }
            }
            rest.next().is_none()
        })
    };
    PATTERNS.iter().find(|(pattern, _)| matches(pattern)).map(|(_, why)| *why)
}

static PATTERNS: std::sync::LazyLock<Vec<(&str, &str)>> = std::sync::LazyLock::new(|| {
    FILES.iter().flat_map(|(why, patterns)| patterns.split_whitespace().map(|one| (one, *why))).collect()
});

fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}
