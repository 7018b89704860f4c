//! SIGKILL and a full disk. The work is done by a copy of this program, running [`child`].

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rumpus_checkpoint::{Options, PlanKind, Retention, RunInfo, Store};

use crate::project::{Project, assert_same};

const POINTS: u32 = 24;

#[test]
#[ignore = "needs the test that starts it"]
fn child() {
    let Some(top) = env::var_os("CHILD_TOP").map(PathBuf::from) else { return };
    let (store, root) = (Store::open(&top.join("store")).unwrap(), top.join("project"));
    let job = env::var("CHILD_JOB").unwrap();
    let plan = (job == "undo").then(|| store.plan_undo(None, &[], false).unwrap().unwrap());
    println!("\nready");
    let done = match (job.as_str(), plan) {
        (_, Some(plan)) => store.apply(&plan).map(drop),
        ("gc", _) => store.gc(&Retention { max_bytes: 0, min_runs: 1, ..Retention::default() }).map(drop),
        _ => store.begin(&root, &Options::default(), RunInfo::default()).and_then(|recording| {
            damage(&root);
            recording.finish().map(drop)
        }),
    };
    println!("{}", done.map_or_else(|error| error.to_string(), |()| "done".into()));
}

fn fill(project: &Project) {
    for at in 0..60 {
        fs::create_dir_all(project.root.join(format!("d{}", at % 6))).unwrap();
        fs::write(project.root.join(format!("d{}/f{at}", at % 6)), format!("{at} ").repeat(at * 40)).unwrap();
    }
}

fn damage(root: &std::path::Path) {
    for at in 0..3 {
        fs::remove_dir_all(root.join(format!("d{at}"))).unwrap();
    }
    fs::write(root.join("d0"), "a file now").unwrap();
    for at in (3..60).step_by(6) {
        fs::write(root.join(format!("d3/f{at}")), "edited").unwrap();
        fs::remove_file(root.join(format!("d4/f{}", at + 1))).unwrap();
        fs::create_dir_all(root.join(format!("d4/f{}/inner", at + 1))).unwrap();
    }
}

fn damaged() -> Project {
    let project = Project::new("");
    fill(&project);
    let recording = project.begin();
    damage(&project.root);
    recording.finish().unwrap();
    project
}

fn pristine() -> crate::project::Picture {
    let project = Project::new("");
    fill(&project);
    project.picture()
}

/// Starts a job whose files may grow to `blocks`, waits until it is under way, and gives what it prints next.
fn start(project: &Project, job: &str, blocks: &str) -> (Child, impl Iterator<Item = String> + use<>) {
    let script =
        format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" --exact failure::child --ignored --nocapture");
    let mut command = Command::new("sh");
    command.args(["-c", &script]).arg(env::current_exe().unwrap()).stdout(Stdio::piped());
    let mut child = command.env("CHILD_TOP", &project.top).env("CHILD_JOB", job).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "ready"));
    (child, lines)
}

fn run_to_end(project: &Project, job: &str, blocks: &str) -> String {
    let (mut child, lines) = start(project, job, blocks);
    let printed = lines.collect::<Vec<_>>().join("\n");
    child.wait().unwrap();
    printed
}

/// Kills a job at points spread over the time that it takes, and checks each project that is left.
fn kill_everywhere(job: &str, set_up: impl Fn() -> Project, check: impl Fn(&Project)) {
    let project = set_up();
    let (mut child, mut lines) = start(&project, job, "unlimited");
    let started = Instant::now();
    assert_eq!(lines.next().unwrap(), "done");
    let whole = started.elapsed().min(Duration::from_millis(200));
    child.wait().unwrap();
    for point in 0..POINTS {
        let project = set_up();
        let (mut child, _lines) = start(&project, job, "unlimited");
        thread::sleep(whole * point / POINTS);
        child.kill().unwrap();
        child.wait().unwrap();
        check(&project);
    }
}

#[test]
fn a_kill_during_a_run_or_its_checkpoints_loses_nothing() {
    let before = pristine();
    let set_up = || {
        let project = Project::new("");
        fill(&project);
        project
    };
    kill_everywhere("run", set_up, |project| {
        project.store.gc(&Retention::default()).unwrap();
        if let Some(plan) = project.store.plan_undo(None, &[], false).unwrap() {
            project.apply(&plan);
        }
        assert_same(&project.picture(), &before);
    });
}

#[test]
fn a_killed_undo_is_finished_and_can_be_redone() {
    let (before, after) = (pristine(), damaged().picture());
    kill_everywhere("undo", damaged, |project| {
        project.store.gc(&Retention::default()).unwrap();
        if let Some(plan) = project.store.plan_undo(None, &[], false).unwrap() {
            project.apply(&plan);
        }
        assert_same(&project.picture(), &before);
        project.redo();
        assert_same(&project.picture(), &after);
    });
}

#[test]
fn a_killed_gc_keeps_what_it_should() {
    let after = damaged().picture();
    let set_up = || {
        let project = damaged();
        project.run("rm -r d*");
        project
    };
    kill_everywhere("gc", set_up, |project| {
        project.undo();
        assert_same(&project.picture(), &after);
    });
}

#[test]
fn with_no_room_a_run_does_not_start() {
    let project = Project::new("");
    fill(&project);
    let stored = project.stored();
    assert!(run_to_end(&project, "run", "8").contains("`--no-checkpoint`"));
    assert_eq!(project.stored(), stored);
    assert_same(&project.picture(), &pristine());
}

#[test]
fn an_undo_that_runs_out_of_room_is_finished_later_and_spares_newer_saves() {
    let project = damaged();
    assert!(run_to_end(&project, "undo", "4").contains("run `rumpus undo` to finish"));
    project.sh("echo saved meanwhile >d3/f57");
    let plan = project.plan(false);
    assert_eq!(plan.kind, PlanKind::Finish);
    let outcome = project.store.apply(&plan).unwrap();
    let messages: Vec<_> = outcome.not_reverted.iter().map(|remark| remark.message.as_str()).collect();
    assert_eq!(messages, ["cannot restore d3/f57: it has changed meanwhile"]);
    assert_eq!(project.sh("cat d3/f57"), "saved meanwhile\n");
    project.apply(&project.plan(true));
    assert_same(&project.picture(), &pristine());
}
