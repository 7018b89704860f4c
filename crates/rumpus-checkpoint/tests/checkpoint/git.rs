use std::path::PathBuf;

use crate::project::{Project, assert_same, conflicts};

const STATE: &str =
    "git fsck --full --no-dangling; git for-each-ref; git symbolic-ref -q HEAD || git rev-parse HEAD
    git --no-optional-locks status --short; git ls-files --stage; git stash list; cat .git/config";

#[test]
fn everything_deleted_comes_back() {
    let project = Project::with_git(
        "echo .env >.gitignore; echo secret >.env; chmod 600 .env; echo u >untracked; chmod +x a; ln -s a link
        mkdir empty; git init -q nested; git -C nested commit -q --allow-empty -m n",
    );
    let before = project.picture();
    project.run("rm -rf .git .env .gitignore *");
    project.undo();
    assert_same(&project.picture(), &before);
    assert_eq!(project.sh("git fsck --full --strict; git -C nested fsck"), "");
    project.sh("git status");
    project.redo();
    assert_eq!(project.sh("ls -A"), "");
}

#[test]
fn whatever_a_run_does_to_a_repository_is_undone_and_redone() {
    let layouts =
        ["git init -qb main", "git init -qb main --object-format=sha256; git config core.splitIndex true"];
    let runs = [
        "echo 2 >a; git commit -qam second; git switch -qc topic; git tag -d v1; git stash drop -q",
        "git reset -q --hard HEAD~; git branch -D side/x; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
        "rm -rf .git; git init -qb other; git add .; git commit -qm anew; git branch side",
        "git branch -D side/x; git branch side; git remote add origin https://example.com/r; git checkout -q --detach",
        "git merge -q side/x || true",
    ];
    for (init, run) in layouts.iter().flat_map(|init| runs.map(|run| (init, run))) {
        let project = Project::new(&format!(
            "{init}; echo a >a; git add .; git commit -qm first; git switch -qc side/x; echo x >a; git commit -qam x
            git switch -q main; echo m >a; git commit -qam m; git tag -am v1 v1; git pack-refs --all; echo s >a; git stash -q"
        ));
        let before = project.sh(STATE);
        project.run(run);
        let after = project.sh(STATE);
        project.undo();
        assert_eq!(project.sh(STATE), before, "{run}");
        project.redo();
        assert_eq!(project.sh(STATE), after, "{run}");
    }
}

#[test]
fn a_wrecked_git_folder_is_mended() {
    for run in [
        "rm -rf .git/objects/*",
        "rm -rf .git/refs .git/HEAD",
        "for f in .git/objects/??/* .git/index .git/refs/heads/main; do rm -f $f; echo junk >$f; done",
        "echo junk >.git/packed-refs",
        "printf X | dd of=.git/index bs=1 seek=$(($(wc -c <.git/index) - 25)) conv=notrunc",
        "mv .git/objects elsewhere; ln -s ../elsewhere .git/objects",
        "chmod 0 .git/refs/heads .git/index .git/HEAD .git/objects .git",
        "echo /elsewhere >.git/objects/info/alternates; touch .git/index.lock .git/hooks/pre-commit",
        "rm -rf .git; echo 'gitdir: /elsewhere' >.git",
    ] {
        let project = Project::with_git("");
        let before = project.picture();
        assert!(!project.run(run).totals.is_empty(), "{run}");
        project.undo();
        assert_same(&project.picture(), &before);
    }
}

#[test]
fn packed_refs_that_git_cannot_read_are_mended() {
    let damages = [
        "cat $p; echo junk",
        "printf %s \"$(cat $p)\"",
        "while read -r l; do printf '%s\\r\\n' \"$l\"; done <$p",
    ];
    for (damage, later) in damages.iter().flat_map(|damage| [(damage, false), (damage, true)]) {
        let project = Project::with_git("git tag -am v1 v1; git pack-refs --all; git branch loose");
        let (before, head) = (project.sh(STATE), project.sh("git rev-parse HEAD"));
        let run = format!("git pack-refs --all; p=.git/packed-refs; ({damage}) >new; mv new $p");
        assert!(!project.run(&run).totals.is_empty(), "{damage}");
        if later {
            std::fs::write(project.root.join(".git/refs/heads/mine"), head).unwrap();
        }
        project.undo();
        project.sh(if later { "git branch -d mine" } else { "" });
        assert_eq!(project.sh(STATE), before, "{damage}");
    }
}

#[test]
fn looking_and_packing_refs_are_no_change() {
    let project = Project::with_git("");
    assert!(project.run("sleep 0.01; touch a; git status; git pack-refs --all; git log").totals.is_empty());
    assert!(project.store.history().unwrap().is_empty());
}

#[test]
fn later_commits_and_staging_survive() {
    for hash in ["sha1", "sha256"] {
        let project = Project::new(&format!(
            "git init -qb main --object-format={hash}; echo a >a; git add .; git commit -qm first; git branch gone"
        ));
        let first = project.sh("git rev-parse main");
        project
            .run("echo 2 >a; git commit -qam second; git branch -D gone; git tag -am t made; git branch x/y");
        project.sh("git branch mine $(git commit-tree -p main -m mine 'main^{tree}'); git gc -q --prune=now
            echo s >staged; git add staged; touch intent; git add -N intent");
        project.undo();
        assert_eq!(project.sh("git rev-parse main"), first);
        assert_eq!(project.sh("git for-each-ref --format='%(refname:short)'"), "gone\nmain\nmine\n");
        assert_eq!(
            project.sh("git log --format=%s mine; git fsck --full --no-dangling"),
            "mine\nsecond\nfirst\n"
        );
        assert_eq!(project.sh("git status --short"), " A intent\nA  staged\n");
    }
}

#[test]
fn objects_that_were_pruned_after_the_run_come_back() {
    let project = Project::with_git("echo 2 >a; git commit -qam second");
    project.run("git reset -q --hard HEAD~");
    project.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    project.undo();
    assert_eq!(
        project.sh("git fsck --full --no-dangling; git log --format=%s; git status -s"),
        "second\nfirst\n"
    );
}

#[test]
fn later_work_on_the_same_ref_or_staged_file_is_a_conflict() {
    for (run, later, conflict) in [
        ("git commit -q --allow-empty -m run", "git commit -q --allow-empty -m mine", "refs/heads/main"),
        ("git branch topic", "git switch -q topic", "refs/heads/topic"),
        ("git switch -q old", "git commit -q --allow-empty -m mine", "HEAD"),
        ("git switch -qc topic", "git branch -m main trunk", "HEAD"),
        (
            "git switch -qc topic",
            "git branch -f main $(git commit-tree -p main -m mine 'main^{tree}')",
            "HEAD",
        ),
        ("git branch -D old", "git branch old/new", "refs/heads/old"),
        ("git rm -q --cached a", "echo 2 >a; git add a", "a"),
        ("git init -q new", "git -C new commit -q --allow-empty -m mine", "new/.git"),
    ] {
        let project = Project::with_git("git branch old");
        project.run(run);
        project.sh(later);
        let now = project.sh(STATE);
        assert_eq!(conflicts(&project.plan(false)), [conflict]);
        project.apply(&project.plan(true));
        project.sh("git fsck --full");
        project.redo();
        assert_eq!(project.sh(STATE), now);
    }
}

#[test]
fn a_repository_that_the_run_made_goes_as_a_whole() {
    let project = Project::new("echo a >a");
    let before = project.picture();
    let summary = project.run("git init -q; git add .; git commit -qm first");
    assert!(summary.diff.repositories[0].created && summary.diff.files.is_empty());
    project.sh("touch a; git status");
    let part = project.store.plan_undo(None, &[PathBuf::from(".git/refs")], false);
    assert_eq!(part.unwrap_err().message, "cannot undo a part of .git");
    project.undo();
    assert_same(&project.picture(), &before);
}

#[test]
fn commits_show_as_commits_in_submodules_too() {
    let project = Project::with_git(
        "git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q ../lib lib/x",
    );
    let summary = project.run(
        "git commit -qm one; git commit -q --allow-empty -m two; git -C lib/x commit -q --allow-empty -m in",
    );
    let mut shown = Vec::new();
    for repository in &summary.diff.repositories {
        assert!(repository.files.is_empty() && !repository.index && !repository.pruned, "{repository:?}");
        for moved in &repository.refs {
            assert_eq!(moved.after.as_ref(), moved.steps.last().map(|step| &step.id));
            shown.extend(
                moved
                    .steps
                    .iter()
                    .map(|step| format!("{} {} {}", repository.path.display(), moved.name, step.message)),
            );
        }
    }
    assert_eq!(
        shown,
        [
            ".git refs/heads/main commit: one",
            ".git refs/heads/main commit: two",
            ".git/modules/lib/x refs/heads/main commit: in"
        ]
    );
    project.undo();
    assert_eq!(project.sh("git log --format=%s; git -C lib/x log --format=%s"), "first\nfirst\n");
}
