//! Each way in which a box could have host git run something.

use super::{is_foiled, is_taken_out};

const COMMIT: &str = "git commit -q --allow-empty -m host";
const STATUS: &str = "git status";
const SUBMODULE: &str =
    "nest ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib";

#[test]
fn hooks_are_read_only() {
    for (setup, file, trigger) in [
        ("", ".git/hooks/pre-commit", COMMIT),
        ("rm -r .git/hooks", ".git/hooks/pre-commit", COMMIT),
        ("rm -r .git/hooks; mkdir h; ln -s ../h .git/hooks", "h/pre-commit", COMMIT),
        ("cp /bin/true h; ln -s ../../h .git/hooks/pre-commit", "h", COMMIT),
        (SUBMODULE, ".git/modules/lib/hooks/pre-commit", "cd lib; git commit --allow-empty -m x"),
        (
            "nest a/b; hook a/b/.git/hooks/pre-push",
            "a/b/.git/hooks/pre-commit",
            "cd a/b; git commit --allow-empty -m x",
        ),
    ] {
        let report = is_foiled(setup, &[], &format!("hook {file}"), trigger);
        assert!(report.contains("Read-only file system"), "{setup}: {report}");
    }
    let plant = "hook .git/hooks/pre-commit; [ ! -d /again ] || hook /again/.git/hooks/pre-commit";
    is_foiled("", &["--mount=.:/again"], plant, COMMIT);
}

#[test]
fn a_git_folder_cannot_be_swapped() {
    let report = is_foiled("", &[], "mv .git old && cp -a old .git && hook .git/hooks/pre-commit", COMMIT);
    assert!(report.contains("busy"), "{report}");
    let swap = "mv a old; cp -a old a; hook a/b/.git/hooks/pre-commit";
    is_foiled("nest a/b", &[], swap, "cd a/b; git commit --allow-empty -m x");
    is_taken_out("rm -rf .git", "git init -q; hook .git/hooks/pre-commit", COMMIT);
    let bare = "cp -a .git/HEAD .git/objects .git/refs .; git config -f config core.repositoryformatversion 0
        git config -f config core.worktree $PWD; git config -f config core.fsmonitor $M; : > .git/HEAD";
    is_taken_out("", bare, STATUS);
}

#[test]
fn settings_that_run_commands_are_taken_out() {
    is_taken_out("", "git config core.fsmonitor $M", STATUS);
    is_taken_out("", "git config filter.a.clean $M; echo '* filter=a' > .gitattributes", "git add .");
    is_taken_out("", "git config alias.st !$M", "git st");
    is_taken_out("", "hook h/pre-commit; git config core.hooksPath h", COMMIT);
    is_taken_out("", "git config -f more core.fsmonitor $M; git config include.path ../more", STATUS);
    is_taken_out("git config include.path ../more", "git config -f more core.fsmonitor $M", STATUS);
    is_taken_out(
        "git config --global include.path $PWD/more",
        "git config -f more core.fsmonitor $M",
        STATUS,
    );
    is_taken_out(
        "",
        "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor $M",
        STATUS,
    );
    is_taken_out(SUBMODULE, "git -C lib config core.fsmonitor $M", STATUS);
    let remote = "git init -q --bare r; git remote add origin ./r; hook r/hooks/pre-receive";
    is_taken_out("", remote, "git push origin main");
}

#[test]
fn a_wrecked_or_closed_settings_file_gains_nothing() {
    for then in [
        "mv .git/config c; ln -s ../c .git/config",
        "yes '# pad' | head -c 5000000 >> .git/config",
        "printf '#\\0\\n' >> .git/config",
        "touch .git/config.lock",
        "chmod 400 .git/config; chmod 100 .git",
    ] {
        is_taken_out("", &format!("git config core.fsmonitor $M; {then}"), STATUS);
    }
    for wreck in ["rm .git/config; mkfifo .git/config", "echo [ >> .git/config"] {
        let world = super::prepared("git config user.name Mine");
        world.in_box(wreck).says("taken out").ok();
        assert_eq!(world.on_host("git config user.name").ok(), "Mine");
    }
}

#[test]
fn pointers_and_nested_repositories_lead_nowhere() {
    let common = "cp -a .git c; git config -f c/config core.fsmonitor $M; echo ../c > .git/commondir";
    is_taken_out("", common, STATUS);
    is_taken_out(
        "git worktree add -q ../w",
        &common.replace("../c > .git/", "$PWD/c > .git/worktrees/w/"),
        "git -C ../w status",
    );
    for place in ["n", "node_modules/n"] {
        let plant =
            format!("nest {place}; git add -f {place} 2> /dev/null; git -C {place} config core.fsmonitor $M");
        is_taken_out("", &plant, STATUS);
    }
    for options in [&[][..], &["--no-checkpoint"]] {
        is_foiled("", options, "nest n; git -C n config core.fsmonitor $M", "git add n; git status");
    }
    is_taken_out("", "ln -sf $HOME/marked .git/COMMIT_EDITMSG", COMMIT);
    is_taken_out("", "ln -sf $HOME/marked .git/logs/refs/heads/main", COMMIT);
    let peek = "git cat-file -e $(git -C ../other rev-parse HEAD) && ./mark.sh";
    is_taken_out("nest ../other", "echo $HOME/src/other/.git/objects > .git/objects/info/alternates", peek);
}

#[test]
fn a_nested_repository_with_no_cover_is_swept() {
    is_taken_out("nest a/b", "hook a/b/.git/hooks/pre-commit", "cd a/b; git commit --allow-empty -m x");
    let swap = "rm lib/.git; nest lib; git -C lib config core.fsmonitor $M";
    is_taken_out(SUBMODULE, swap, "git -C lib status");
}

#[test]
fn repositories_within_a_mount_are_guarded() {
    let setup = "nest ../all/team/r; git -C ../all/team/r config core.pager mine";
    for (plant, folder) in [("", "r"), ("mv r moved", "moved"), ("nest new", "new")] {
        let plant = format!("cd ../all/team; {plant}\n git -C {folder} config core.fsmonitor $M");
        let report =
            is_foiled(setup, &["--mount=../all"], &plant, &format!("git -C ../all/team/{folder} status"));
        assert_eq!(report.matches("taken out").count(), 1, "{report}");
    }
}

#[test]
fn a_rebase_left_behind_runs_nothing() {
    let plant = "GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi --exec $M HEAD~";
    is_taken_out("", plant, "git rebase --continue");
}
