use std::time::Duration;

use rumpus_checkpoint::{Retention, RunInfo, Store};

use crate::project::{Project, assert_same};

fn ids(project: &Project) -> Vec<String> {
    project.store.history().unwrap().into_iter().map(|run| run.id).collect()
}

#[test]
fn content_is_stored_once_and_an_idle_run_leaves_nothing() {
    let project = Project::new("head -c 3000000 /dev/urandom >a; cp a b; sleep 0.05");
    project.run("");
    let stored = project.stored();
    project.run("cat a >/dev/null");
    assert_eq!(project.stored(), stored);
    project.run("cp a c; echo more >>a");
    assert!(project.stored().values().sum::<usize>() < 4_000_000);
}

#[test]
fn the_store_is_private_has_a_format_and_stays_out_of_the_project() {
    let project = Project::new("echo secret >.env");
    project.run("rm .env");
    assert!(crate::project::picture(&project.top.join("store")).values().all(|(mode, _)| mode & 0o077 == 0));
    let inside = Store::open(&project.root.join("store")).unwrap().begin(
        &project.root,
        &project.options,
        RunInfo::default(),
    );
    assert!(inside.err().unwrap().message.ends_with("they would lie in the project"));
    project.sh("mv ../store/format-1 ../store/format-2");
    assert!(Store::open(&project.top.join("store")).unwrap_err().message.contains("format"));
}

#[test]
fn retention_is_bounded_by_size_and_age_and_spares_a_live_run() {
    let project = Project::new("echo first >kept");
    let live = project.begin();
    let mut pictures = vec![project.picture()];
    for _ in 0..5 {
        project.run("rm -f kept; head -c 100000 /dev/urandom >a");
        pictures.push(project.picture());
    }
    let collected =
        project.store.gc(&Retention { max_bytes: 250_000, min_runs: 1, ..Retention::default() }).unwrap();
    assert_eq!((collected.runs_removed, collected.bytes_kept / 100_000), (3, 3));
    assert_eq!(ids(&project), ["r1", "r6", "r5"]);
    for (run, picture) in [("r6", 4), ("r5", 3)] {
        project.apply(&project.store.plan_undo(Some(run), &[], false).unwrap().unwrap());
        assert_same(&project.picture(), &pictures[picture]);
    }
    let everything = Retention { max_age: Duration::ZERO, ..Retention::default() };
    project.store.gc(&everything).unwrap();
    live.finish().unwrap();
    project.undo();
    assert_same(&project.picture(), &pictures[0]);
    assert_eq!(project.store.gc(&everything).unwrap().bytes_kept, 0);
    project.run("rm kept");
    project.undo();
    assert_same(&project.picture(), &pictures[0]);
}

#[test]
fn runs_side_by_side_and_their_tidying_lose_nothing() {
    let project = Project::new("");
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let project = &project;
            scope.spawn(move || {
                for run in 0..15 {
                    let recording = project.begin();
                    std::fs::write(project.root.join(format!("file{thread}")), format!("{thread} {run}"))
                        .unwrap();
                    recording.finish().unwrap();
                }
            });
        }
    });
    project.run("rm file*");
    assert!(project.stored().keys().filter(|path| path.starts_with("packs")).count() < 52);
    assert_eq!(ids(&project).len(), 61);
    for id in ids(&project) {
        assert!(!project.store.diff(Some(&id)).unwrap().unwrap().totals.is_empty());
    }
}

#[test]
fn damaged_content_is_never_restored() {
    let project = Project::new("echo precious >a; echo other >b");
    project.run("echo new | tee a b");
    let plan = project.plan(false);
    for (path, (_, mut bytes)) in crate::project::picture(&project.top.join("store/packs")) {
        if let Some(at) = bytes.windows(8).position(|window| window == b"precious") {
            bytes[at] = b'X';
            std::fs::write(project.top.join("store/packs").join(path), bytes).unwrap();
        }
    }
    let outcome = project.store.apply(&plan).unwrap();
    assert!(outcome.not_reverted[0].message.contains("are damaged"), "{outcome:?}");
    assert_eq!(project.sh("cat a b; ls -A"), "new\nother\na\nb\n");
}
