use crate::project::{Project, assert_same, conflicts, picture};

/// The project is a worktree on `topic`. Beside it are `main` and a worktree `other`.
fn linked() -> Project {
    Project::new(
        "git init -qb main ../main; cd ../main; echo a >a; git add .; git commit -qm first
        git worktree add -qb topic ../project; git worktree add -qb other ../other",
    )
}

#[test]
fn the_work_of_other_worktrees_is_left_alone() {
    let project = linked();
    let summary = project.run(
        "echo 2 >a; git commit -qam run; git tag made; git worktree add -qb third ../third
        for w in main other third; do (cd ../$w; echo $w >a; git commit -qam $w; touch s; git add s); done; git gc -q",
    );
    let others: Vec<_> = summary.diff.other_worktrees.iter().map(|moved| moved.name.as_str()).collect();
    assert_eq!(others, ["refs/heads/main", "refs/heads/other", "refs/heads/third"]);
    assert_eq!(project.plan(false).other_worktrees, summary.diff.other_worktrees);
    project.undo();
    assert_eq!(project.sh("git log --format=%s; git tag; git status -s; git fsck --no-dangling"), "first\n");
    for other in ["main", "other", "third"] {
        let state =
            project.sh(&format!("cd ../{other}; git reflog -1 --format=%gs {other} --; git status -s"));
        assert_eq!(state, format!("commit: {other}\nA  s\n"));
    }
}

#[test]
fn a_run_during_which_only_others_work_changes_nothing() {
    let project = linked();
    let others = "for w in main other; do (cd ../$w; echo 2 >a; git commit -qam $w); done; git worktree add -qb third ../third";
    assert!(project.run(others).totals.is_empty());
    assert!(project.run("git worktree remove ../other").totals.is_empty());
}

#[test]
fn shared_parts_that_a_box_deleted_come_back() {
    let project = linked();
    let before = picture(&project.top.join("main"));
    project.run("rm -rf ../main/.git/* .git");
    project.undo();
    assert_same(&picture(&project.top.join("main")), &before);
    assert_eq!(
        project.sh("for w in main project other; do git -C ../$w status -sb; done; git fsck"),
        "## main\n## topic\n## other\n"
    );
}

#[test]
fn what_another_worktree_cannot_do_without_comes_back() {
    let project = linked();
    project.run("cd ../main/.git; rm -r HEAD index refs/heads/other worktrees/other");
    project.undo();
    assert_eq!(project.sh("git -C ../main status -sb; git -C ../other status -sb"), "## main\n## other\n");
}

#[test]
fn a_made_up_worktree_shields_no_branch() {
    let project = Project::with_git("git branch release");
    let before = project.picture();
    project.run("git branch -D release; git symbolic-ref refs/heads/release refs/heads/main; mkdir -p .git/worktrees/x
        echo /elsewhere/.git >.git/worktrees/x/gitdir; echo 'ref: refs/heads/release' >.git/worktrees/x/HEAD");
    project.undo();
    assert_same(&project.picture(), &before);
}

#[test]
fn a_worktree_inside_the_project_is_the_projects() {
    let project = Project::with_git("");
    project
        .run("git worktree add -qb inner trees/inner; git -C trees/inner commit -q --allow-empty -m inner");
    project.undo();
    assert_eq!(project.sh("git worktree list | wc -l; git branch; ls").trim_start(), "1\n* main\na\nb\n");
}

#[test]
fn a_rewritten_commondir_of_another_worktree_is_shown_and_mended() {
    let project = linked();
    let summary = project.run("echo /elsewhere >../main/.git/worktrees/other/commondir");
    assert!(summary.diff.repositories[0].files[0].path.ends_with("other/commondir"));
    project.undo();
    assert_eq!(project.sh("git -C ../other status -sb"), "## other\n");
}

#[test]
#[ignore = "needs git 2.45"]
fn a_reftable_is_undone_whole_and_only_by_force_if_worktrees_share_it() {
    let project =
        Project::new("git init -qb main --ref-format=reftable; git commit -q --allow-empty -m first");
    project.run("git commit -q --allow-empty -m run; git gc -q");
    project.undo();
    assert_eq!(project.sh("git log --format=%s; git fsck --no-dangling"), "first\n");
    project.sh("git worktree add -qb other ../other");
    project.run("git -C ../other commit -q --allow-empty -m theirs");
    assert_eq!(conflicts(&project.plan(false)), [".git/reftable/tables.list"]);
}
