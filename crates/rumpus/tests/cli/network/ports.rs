//! Ports of the box on the host. The server in the box is this program, run again.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::{env, fs};

use rumpus_testkit::{Runs, World, eventually, free_port};

use super::{WAYS, bash, has, rumpus};
use crate::world;

/// The words that run the calling test again, in a box, where `in_box` gives `part`.
pub(super) fn again_in_box(world: &World, options: &str, part: &str) -> Command {
    let mut command = rumpus(world, options);
    command.arg(format!("--mount={}:/test:ro", env::current_exe().unwrap().display()));
    let test = std::thread::current().name().unwrap().to_owned();
    command.args(["run", "env", &format!("PART={part}"), "/test", "--include-ignored", "--exact", &test]);
    command
}

pub(super) fn in_box() -> Option<String> {
    env::var("PART").ok().filter(|_| env::var_os("RUMPUS_BOX").is_some())
}

/// Echoes each connection, until one says `bye`.
pub(super) fn echo_until_bye(address: &str) {
    let listener = TcpListener::bind(address).unwrap();
    fs::write("listening", "").unwrap();
    for mut stream in listener.incoming().flatten() {
        let mut text = String::new();
        if stream.read_to_string(&mut text).and_then(|_| stream.write_all(text.as_bytes())).is_ok()
            && text == "bye"
        {
            return fs::remove_file("listening").unwrap();
        }
    }
}

pub(super) fn say(host: &str, port: u16, text: &str) -> Option<String> {
    let (mut stream, mut reply) = (TcpStream::connect((host, port)).ok()?, String::new());
    stream.write_all(text.as_bytes()).and_then(|()| stream.shutdown(std::net::Shutdown::Write)).ok()?;
    stream.read_to_string(&mut reply).ok().map(|_| reply)
}

#[test]
fn a_published_port_is_on_the_hosts_loopback_and_no_wildcard() {
    if in_box().is_some() {
        return echo_until_bye("127.0.0.1:3000");
    }
    let world = world();
    for way in WAYS {
        let port = free_port();
        let run =
            again_in_box(&world, &format!("--publish {port}:3000"), "").env("RUMPUS_NATIVE", way).start();
        eventually("the box listens", || world.path("listening").exists());
        let large = "x".repeat(1 << 20);
        assert!(say("127.0.0.1", port, &large) == Some(large));
        assert_eq!(say("127.0.0.2", port, "a"), None);
        if TcpListener::bind("[::1]:0").is_ok() {
            assert_eq!(say("::1", port, "a").unwrap(), "a");
        }
        rumpus(&world, &format!("--publish {port} run true")).run().says("choose another port").fails(125);
        assert_eq!(say("127.0.0.1", port, "bye").unwrap(), "bye");
        run.wait().ok();
    }
}

#[test]
fn a_published_port_outlives_a_shortage_of_descriptors() {
    if in_box().is_some() {
        return echo_until_bye("127.0.0.1:3000");
    }
    let (world, port) = (world(), free_port());
    let mut run = again_in_box(&world, &format!("--publish {port}:3000"), "").start();
    eventually("the box listens", || world.path("listening").exists());
    let (pid, most) = (rustix::process::Pid::from_child(run.child()), 64);
    let limit = rustix::process::Rlimit { current: Some(most), maximum: Some(most) };
    rustix::process::prlimit(Some(pid), rustix::process::Resource::Nofile, limit).unwrap();
    let crowd: Vec<_> = (0..most).map(|_| TcpStream::connect(("127.0.0.1", port)).unwrap()).collect();
    let open = || fs::read_dir(format!("/proc/{}/fd", pid.as_raw_pid())).unwrap().count() as u64;
    eventually("the supervisor has no descriptor left", || open() >= most);
    drop(crowd);
    assert_eq!(say("127.0.0.1", port, "bye").unwrap(), "bye");
    run.wait().ok();
}

#[test]
fn a_browser_in_the_box_only_shows_its_url() {
    let world = world();
    let marker = world.script("~/.local/bin/browser", "touch ~/opened");
    let ran = bash(&world, "run", "$BROWSER 'https://example.com/?a=%s&b'").env("BROWSER", marker).run();
    has(&ran.stderr, "Open this in your browser: https://example.com/?a=%s&b\n");
    assert!(!world.path("~/opened").exists());
}

#[test]
#[ignore = "needs unshare and ip"]
fn a_login_port_is_held_only_from_a_browsers_call_until_the_box_stops_listening() {
    if in_box().is_some() {
        return echo_until_bye("127.0.0.1:1455");
    }
    if !rumpus_testkit::offline::enter() {
        return;
    }
    let world = world();
    world.script("~/.local/bin/codex", "");
    let mount = format!("--mount={}:/test:ro", env::current_exe().unwrap().display());
    rumpus(&world, &format!("{mount} up")).run().ok();
    let test = std::thread::current().name().unwrap().to_owned();
    let login = rumpus(&world, &format!("exec env PART= /test --ignored --exact {test}")).start();
    eventually("the box listens", || world.path("listening").exists());
    // Longer than the time between two looks.
    std::thread::sleep(std::time::Duration::from_millis(1200));
    assert_eq!(say("localhost", 1455, "unasked"), None);
    let hosts_own = TcpListener::bind("127.0.0.1:1455").unwrap();
    bash(&world, "exec", "$BROWSER https://example.com/").run().fails(1);
    drop(hosts_own);
    eventually("the browser reaches the box", || say("localhost", 1455, "bye").is_some());
    login.wait().ok();
    eventually("the port is free again", || TcpListener::bind("127.0.0.1:1455").is_ok());
    assert_eq!(rumpus(&world, "net").run().ok(), "");
}
