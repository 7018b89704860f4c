//! Promises 2 and 3: keys stay outside, and the box reaches the internet but not the user's network.
//!
//! The first modules need only bash, whose `/dev/tcp` is their client. The others run real clients against
//! the made-up internet of `site.py`.

mod brokering;
mod load;
mod ports;
mod rules;
mod users_settings;

mod clients;
mod internet;
mod registries;
mod ssh;

use std::process::Command;

use rumpus_testkit::{Ran, Runs, World};

/// The values of `RUMPUS_NATIVE` for each way that a box's traffic can take.
const WAYS: [&str; 4] = ["", "pipes", "no-redirect", "pipes,no-redirect"];

const KEY: &str = "real-key-8c1f0b7e55d24a39";

/// `ask HOST:PORT [METHOD PATH [HEADER]]` prints the reply, and `await FILE` waits for a file.
const FUNCTIONS: &str = r#"
ask() (
  exec 3<>"/dev/tcp/${1%:*}/${1##*:}" || exit
  printf '%s HTTP/1.1\r\nHost: %s\r\n%s\r\nConnection: close\r\n\r\n' "${2:-GET /}" "$1" "${3:-Accept: */*}" >&3
  cat <&3
)
await() { for _ in {1..3000}; do [ -e "$1" ] && return; sleep 0.01; done; exit 99; }
"#;

/// `rumpus WORDS bash -c SCRIPT`
fn bash(world: &World, words: &str, script: &str) -> Command {
    let mut command = rumpus(world, words);
    command.args(["bash", "-c", &format!("{FUNCTIONS}{script}")]);
    command
}

fn rumpus(world: &World, words: &str) -> Command {
    world.rumpus(words.split_whitespace())
}

/// A request from the project's running box.
fn ask(world: &World, host: &str) -> Ran {
    bash(world, "exec", &format!("ask {host}")).run()
}

#[track_caller]
fn has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in {text}");
}

#[track_caller]
fn lacks(text: &str, unwanted: &str) {
    assert!(!text.contains(unwanted), "did not expect {unwanted:?} in {text}");
}
