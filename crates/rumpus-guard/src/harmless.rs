//! Which git settings cannot make git run anything. A key that is not listed here can.

/// Keys that are harmless whatever their value. `*` stands for a subsection, and a final `.` for all of a
/// section.
const KEYS: &str = "\
    core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.symlinks \
    core.precomposeunicode core.autocrlf core.eol core.safecrlf core.whitespace core.quotepath core.abbrev \
    core.sparsecheckout core.sparsecheckoutcone core.untrackedcache core.splitindex core.preloadindex \
    core.commitgraph core.multipackindex core.compression core.commentchar core.longpaths core.trustctime \
    core.checkstat core.bigfilethreshold core.fsync core.fscache blame.ignorerevsfile \
    extensions.objectformat extensions.worktreeconfig extensions.preciousobjects extensions.relativeworktrees \
    user.name user.email user.useconfigonly author.name author.email committer.name committer.email \
    remote.*.fetch remote.*.push remote.*.tagopt remote.*.prune remote.*.prunetags remote.*.mirror \
    remote.*.promisor remote.*.partialclonefilter remote.*.skipdefaultupdate remote.*.skipfetchall \
    remote.*.followremotehead remote.*.gh-resolved remote.*.glab-resolved \
    branch.*.merge branch.*.rebase branch.*.description branch.*.vscode-merge-base branch.*.gh-merge-base \
    branch.*.github-pr-owner-number branch.*.github-pr-base-branch branch.*.gk-last-accessed \
    branch.*.gk-last-modified branch.*.gk-merge-base branch.autosetupmerge branch.autosetuprebase branch.sort \
    submodule.*.active submodule.*.branch submodule.*.ignore submodule.*.shallow \
    submodule.*.fetchrecursesubmodules submodule.active submodule.recurse submodule.fetchjobs \
    pull.rebase pull.ff pull.autostash push.default push.autosetupremote push.followtags push.recursesubmodules \
    fetch.prune fetch.prunetags fetch.parallel fetch.recursesubmodules fetch.writecommitgraph \
    merge.ff merge.conflictstyle merge.log merge.renames merge.renamelimit merge.autostash merge.stat \
    rebase.autosquash rebase.autostash rebase.updaterefs rebase.stat rebase.abbreviatecommands \
    rebase.missingcommitscheck rebase.forkpoint rerere.enabled rerere.autoupdate \
    commit.gpgsign commit.verbose commit.cleanup tag.gpgsign tag.sort \
    diff.algorithm diff.renames diff.renamelimit diff.colormoved diff.context diff.mnemonicprefix diff.noprefix \
    diff.indentheuristic diff.submodule diff.ignoresubmodules apply.whitespace init.defaultbranch checkout.workers \
    log.date log.decorate log.follow log.abbrevcommit format.pretty \
    gc.auto gc.autodetach gc.autopacklimit maintenance.auto maintenance.strategy pack.threads \
    http.postbuffer http.version protocol.version receive.denynonfastforwards worktree.guessremote \
    lfs.repositoryformatversion lfs.*.access lfs.*.locksverify gui.wmstate gui.geometry \
    advice. color. column. feature. grep. i18n. index. status.";

const LOCATIONS: &str = "remote.*.url remote.*.pushurl submodule.*.url";
const REMOTES: &str = "branch.*.remote branch.*.pushremote remote.pushdefault extensions.partialclone";

/// Any other name is that of a program.
const STRATEGIES: &str = "ort recursive resolve octopus ours subtree";
const BOOLEANS: &str = "true false yes no on off 1 0";
/// Some of those that git knows by name, and finds on the user's `PATH`.
const TOOLS: &[&str] = &["vimdiff", "nvimdiff", "meld", "kdiff3", "opendiff", "vscode"];

/// Keys, and the values that are harmless for them.
const VALUES: &[(&str, &[&str])] = &[
    ("submodule.*.update", &["checkout", "rebase", "merge", "none"]),
    ("extensions.refstorage", &["files", "reftable"]),
    ("core.hookspath", &["/dev/null"]),
    ("core.pager", &["", "cat", "less"]),
    ("core.editor", &["true", ":"]),
    ("sequence.editor", &["true", ":"]),
    ("credential.helper", &[""]),
    ("core.protectntfs", &["true"]),
    ("core.protecthfs", &["true"]),
    ("gc.pruneexpire", &["never"]),
    ("log.showsignature", &["false"]),
    ("merge.*.driver", &["true"]),
    ("merge.tool", TOOLS),
    ("diff.tool", TOOLS),
    ("branch.*.mergeoptions", &["--no-ff", "--ff-only"]),
    ("receive.denycurrentbranch", &["refuse", "warn", "ignore"]),
    // What `git lfs install` writes.
    ("filter.lfs.clean", &["git-lfs clean -- %f"]),
    ("filter.lfs.smudge", &["git-lfs smudge -- %f", "git-lfs smudge --skip -- %f"]),
    ("filter.lfs.process", &["git-lfs filter-process", "git-lfs filter-process --skip"]),
    ("filter.lfs.required", &["true", "false"]),
];

/// An alias may name one of these commands, with these options. Many others take a program to run.
const ALIAS_COMMANDS: &str = "add blame branch checkout cherry-pick commit diff log reset restore show stash \
    status switch tag";
const ALIAS_OPTIONS: &str = "-1 -a -b -p -s -sb -v -vv -- HEAD --all --amend --cached --decorate --graph \
    --no-edit --oneline --short --staged --stat";

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Harmless,
    /// It runs something, or nobody has shown that it does not.
    Unknown,
    /// The value is a path to a repository, whose hooks a push would run.
    LocalRepository,
    /// The value names a remote, or else is a path to a repository.
    Remote,
    WorkTree,
    HooksFolder,
    Include,
}

fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

pub(crate) fn is_strategy(name: &str) -> bool {
    among(STRATEGIES, name)
}

pub(crate) fn judge(key: &[u8], value: Option<&[u8]>) -> Verdict {
    let (key, value) = (String::from_utf8_lossy(key), String::from_utf8_lossy(value.unwrap_or(b"true")));
    let Some(((section, _), (above, name))) = key.split_once('.').zip(key.rsplit_once('.')) else {
        return Verdict::Unknown;
    };
    // Some versions of git pass a remote's name on as an option.
    if key[section.len()..].starts_with(".-") {
        return Verdict::Unknown;
    }
    let shape = if above == section { key.to_string() } else { format!("{section}.*.{name}") };
    let is_harmless = KEYS
        .split(' ')
        .any(|listed| listed == shape || listed.strip_suffix('.') == Some(section))
        || VALUES
            .iter()
            .any(|(listed, values)| (*listed == shape || *listed == key) && values.contains(&&*value))
        || (shape == "core.fsmonitor" || section == "pager") && among(BOOLEANS, &value.to_ascii_lowercase())
        || among("pull.twohead pull.octopus options.strategy", &shape) && is_strategy(&value)
        || section == "alias" && is_plain_alias(&value);
    match shape.as_str() {
        _ if is_harmless => Verdict::Harmless,
        "core.worktree" => Verdict::WorkTree,
        "core.hookspath" => Verdict::HooksFolder,
        "include.path" | "includeif.*.path" => Verdict::Include,
        shape if among(LOCATIONS, shape) => location(&value, Verdict::LocalRepository),
        "lfs.url" | "lfs.pushurl" | "remote.*.lfsurl" if value.starts_with("https://") => Verdict::Harmless,
        shape if among(REMOTES, shape) => location(&value, Verdict::Remote),
        _ => Verdict::Unknown,
    }
}

fn is_plain_alias(value: &str) -> bool {
    let mut words = value.split(' ');
    words.next().is_some_and(|command| among(ALIAS_COMMANDS, command))
        && words.all(|option| among(ALIAS_OPTIONS, option))
}

/// `NAME::` and an unknown `NAME://` both run the program `git-remote-NAME`.
fn location(url: &str, local: Verdict) -> Verdict {
    let Some((before, after)) = url.split_once(':').filter(|(before, _)| !before.contains('/')) else {
        // Git takes `://` anywhere for the end of a scheme.
        return if url.contains("://") || url.starts_with('-') { Verdict::Unknown } else { local };
    };
    let is_host = |host: &str| {
        !host.starts_with('-')
            && !host.contains("@-")
            && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-@:[]+".contains(c))
    };
    let is_harmless = match after.strip_prefix("//") {
        Some(path) if before == "file" && path.starts_with('/') && !path.contains(['%', '[']) => {
            return local;
        }
        Some(_) if among("https http git", before) => true,
        Some(rest) if among("ssh git+ssh ssh+git", before) => rest.split('/').next().is_some_and(is_host),
        Some(_) => false,
        None => !after.starts_with(':') && is_host(before),
    };
    if is_harmless { Verdict::Harmless } else { Verdict::Unknown }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(setting: &str) -> Verdict {
        let (key, value) = setting.split_once('=').unwrap();
        judge(key.as_bytes(), Some(value.as_bytes()))
    }

    #[test]
    fn everyday_settings_are_harmless() {
        for setting in [
            "user.name=A",
            "branch.fix/a.b.merge=refs/heads/a",
            "remote.origin.url=https://example.com/a.git",
            "remote.origin.url=git@example.com:a/b.git",
            "remote.origin.pushurl=ssh://git@[::1]:22/a",
            "submodule.lib.update=rebase",
            "color.diff.meta=blue",
            "alias.st=status -sb",
            "core.fsmonitor=False",
            "lfs.url=https://example.com/lfs",
            "merge.tool=vimdiff",
        ] {
            assert_eq!(verdict(setting), Verdict::Harmless, "{setting}");
        }
    }

    #[test]
    fn the_value_can_decide() {
        for setting in [
            "remote.origin.url=ext::sh -c x",
            "remote.origin.url=helper://example.com",
            "remote.origin.url=ssh://-oProxyCommand=x/a",
            "remote.origin.url=ssh://`x`/a",
            "remote.origin.url=file:///src/%73hop",
            "branch.main.remote=ext::x",
            "submodule.lib.update=!x",
            "alias.st=!x",
            "alias.st=-c core.pager=x log",
            "alias.st=rebase -x x",
            "alias.st=log --output=x",
            "core.fsmonitor=./x",
            "pull.twohead=a/../x",
            "pager.log=x",
            "merge.tool=../x",
            "lfs.url=file:///a",
            "core.x.filemode=true",
            "remote.origin.uploadpack=x",
            "remote.-o.url=https://example.com/a",
            "a.key.of.tomorrow=x",
        ] {
            assert_eq!(verdict(setting), Verdict::Unknown, "{setting}");
        }
        assert_eq!(verdict("remote.a.url=./a:b"), Verdict::LocalRepository);
        assert_eq!(verdict("remote.a.url=file:///a"), Verdict::LocalRepository);
    }
}
