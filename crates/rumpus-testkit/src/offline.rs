//! Running a test or a benchmark in a network that has only loopback, since real agents call their
//! vendors whenever they can.

use std::env;
use std::process::Command;

const INSIDE: &str = "RUMPUS_OFFLINE";

/// Returns whether the caller is offline. If it is not, this has already run the caller again offline,
/// and seen it succeed.
pub fn enter() -> bool {
    enter_with(&[])
}

/// As [`enter`], with further `options` of `unshare`.
pub fn enter_with(options: &[&str]) -> bool {
    if env::var_os(INSIDE).is_some() {
        return true;
    }
    let mut again = Command::new("unshare");
    // Root needs no user namespace, and the peers in a benchmark run differently in one.
    again
        .arg("--net")
        .args(options)
        .args(["--map-current-user", "--keep-caps"].iter().filter(|_| !crate::is_root()));
    again
        .args(["sh", "-c", "ip link set lo up && exec \"$@\"", "sh"])
        .arg(env::current_exe().expect("this program's path"));
    // The test harness names a test's thread after the test.
    match std::thread::current().name().filter(|name| *name != "main") {
        Some(test) => again.args(["--include-ignored", "--exact", "--quiet", test]),
        None => again.args(env::args_os().skip(1)),
    };
    assert!(again.env(INSIDE, "1").status().expect("unshare").success(), "it failed offline");
    false
}
