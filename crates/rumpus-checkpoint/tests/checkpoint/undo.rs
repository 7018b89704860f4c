use std::path::PathBuf;

use rumpus_checkpoint::{Action, State};

use crate::project::{Project, assert_same, conflicts};

#[test]
fn later_work_survives_and_a_conflict_changes_nothing_unless_forced() {
    let project = Project::new("echo 1 | tee a b c");
    project.run("echo 2 | tee a b; mkdir new; touch new/run");
    project.sh("echo 3 | tee b c; touch new/mine");
    let (now, plan) = (project.picture(), project.plan(false));
    assert_eq!(conflicts(&plan), ["b"]);
    assert_eq!(
        project.store.apply(&plan).unwrap_err().message,
        "later work also changed b, so nothing was done"
    );
    assert_same(&project.picture(), &now);
    project.apply(&project.plan(true));
    assert_eq!(project.sh("cat a b c; ls new"), "1\n1\n3\nmine\n");
    project.redo();
    assert_same(&project.picture(), &now);
}

#[test]
fn a_forced_redo_can_be_taken_back() {
    let project = Project::new("echo 1 >a");
    project.run("echo 2 >a");
    project.undo();
    project.sh("echo mine >a");
    assert!(project.store.plan_redo(false).unwrap().unwrap().is_blocked());
    let redo = project.apply(&project.store.plan_redo(true).unwrap().unwrap());
    project.apply(&project.store.plan_undo(Some(&redo.id), &[], false).unwrap().unwrap());
    assert_eq!(project.sh("cat a"), "mine\n");
}

#[test]
fn paths_narrow_an_undo() {
    let project = Project::new("mkdir d; echo 1 | tee a d/x d/y same");
    project.run("echo 0 >older");
    project.run("rm -r d; echo 2 >a");
    let plan = |path: &str| project.store.plan_undo(None, &[PathBuf::from(path)], false);
    assert_eq!(plan("same").unwrap_err().message, "run r2 changed nothing that checkpoints cover at same");
    assert_eq!(plan("../a").unwrap_err().message, "cannot undo ../a: it is not in the project");
    project.apply(&plan("./d/x").unwrap().unwrap());
    assert_eq!(project.sh("cat a; ls d"), "2\nx\n");
    project.apply(&plan(project.root.join("d/").to_str().unwrap()).unwrap().unwrap());
    assert_eq!(project.plan(false).run.id, "r2");
    project.apply(&plan("a").unwrap().unwrap());
    assert_eq!(project.sh("cat a; ls d"), "1\nx\ny\n");
    assert_eq!(project.plan(false).run.id, "r1");
}

#[test]
fn a_plan_that_the_project_has_moved_on_from_is_refused() {
    let project = Project::new("echo 1 >a");
    project.run("echo 2 >a");
    let plan = project.plan(true);
    project.sh("echo saved at the prompt >a");
    assert!(project.store.apply(&plan).unwrap_err().message.starts_with("the project changed"));
    assert_eq!(project.sh("cat a"), "saved at the prompt\n");
}

#[test]
fn nothing_is_written_through_a_link() {
    let project =
        Project::new("mkdir d ../out; echo in | tee d/f file hard; echo out | tee ../out/f ../out/g");
    let before = project.picture();
    project.run("rm -r d file hard; ln -s ../out d; ln -s ../out/f file; ln ../out/g hard");
    project.undo();
    assert_same(&project.picture(), &before);
    assert_eq!(project.sh("cat ../out/*"), "out\nout\n");
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_seen() {
    let project = Project::new("echo 1 >a; cp -p a ../time; sleep 0.05");
    assert!(project.run("").totals.is_empty());
    assert_eq!(project.run("echo 2 >a; touch -r ../time a; sleep 0.05").totals.files, 1);
}

#[test]
fn a_fifo_never_blocks_and_gives_way() {
    let project = Project::new("echo 1 >a");
    let before = project.picture();
    project.run("rm a; mkdir d; mkfifo a d/fifo");
    project.undo();
    assert_same(&project.picture(), &before);
}

#[test]
fn a_crashed_run_is_undone_even_with_its_record_torn_and_the_project_gone() {
    let project = Project::with_git("");
    let before = project.picture();
    drop(project.begin());
    project.sh(
        "for record in ../store/live/*; do : >$record; done; echo torn >../store/packs/latest; rm -rf $PWD",
    );
    assert_eq!(project.plan(false).run.state, State::Crashed);
    project.undo();
    assert_same(&project.picture(), &before);
}

#[test]
fn the_next_run_ends_a_crashed_one() {
    let project = Project::new("");
    drop(project.begin());
    project.sh("touch crashed");
    project.run("touch next");
    project.undo();
    assert_eq!(project.sh("ls"), "crashed\n");
    project.undo();
    assert_eq!(project.sh("ls"), "");
    let history = project.store.history().unwrap();
    let rows: Vec<_> =
        history.iter().map(|run| (run.action, run.state, run.undone, run.reverts.as_deref())).collect();
    assert_eq!(
        rows,
        [
            (Action::Undo, State::Finished, false, Some("r1")),
            (Action::Undo, State::Finished, false, Some("r2")),
            (Action::Run, State::Finished, true, None),
            (Action::Run, State::Crashed, true, None),
        ]
    );
    assert!(history.iter().all(|run| run.overlapping.is_empty()));
}

#[test]
fn overlapping_and_live_runs_are_named() {
    let project = Project::new("");
    let mut live = project.begin();
    live.settle().unwrap();
    project.run("touch second");
    let plan = project.store.plan_undo(Some("r2"), &[], false).unwrap().unwrap();
    assert_eq!((&plan.run.overlapping[..], &plan.live[..]), (&["r1".to_owned()][..], &["r1".to_owned()][..]));
    project.apply(&plan);
    project.sh("touch first");
    assert_eq!(project.plan(false).run.state, State::Live);
    project.undo();
    project.sh("touch later");
    assert_eq!(live.finish().unwrap().totals.files, 1);
    project.undo();
    assert_eq!(project.sh("ls"), "");
}
