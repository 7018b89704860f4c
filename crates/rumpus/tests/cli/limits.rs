//! `--cpus`, `--memory` and `--processes`. Where the user has no cgroup, the run must not start.

use rumpus_testkit::{Ran, Runs, is_root};

use crate::world;

/// Whether the limit could be set. Root always can.
fn is_enforced(ran: &Ran) -> bool {
    let is_refused = ran.status == Some(125) && ran.stderr.contains("cgroup") && ran.stdout.is_empty();
    assert!(!(is_refused && is_root() && std::env::var_os("CI").is_some()), "{ran:#?}");
    !is_refused
}

#[test]
fn a_process_over_the_memory_limit_is_killed_and_reported() {
    let world = world();
    let script = "echo started; dd if=/dev/zero of=/dev/null bs=200M count=1";
    world.in_box(script).ok();
    let ran = world.boxed(&["--memory", "64m"], script).run();
    if is_enforced(&ran) {
        ran.says("went over the memory limit").fails(137);
    }
}

#[test]
fn a_busy_loop_gets_no_more_than_its_share() {
    let script = "TIMEFORMAT=%P; time timeout 1 sh -c 'while :; do :; done'; true";
    let ran = world().rumpus(["--cpus", "0.05", "run", "bash", "-c", script]).run();
    if is_enforced(&ran) {
        let percent: f64 = ran.fails(0).trim().parse().unwrap();
        assert!(percent < 12.0, "{ran:#?}");
    }
}

#[test]
fn forks_fail_at_the_process_limit() {
    let world = world();
    let script = "for i in $(seq 40); do sleep 60 & done; echo all";
    assert_eq!(world.in_box(script).ok(), "all");
    let ran = world.boxed(&["--processes", "20"], script).run();
    if is_enforced(&ran) {
        assert!(ran.says("fork").stdout.is_empty());
    }
}
