//! `rumpus allow`, `deny` and `net`, and the options that last.

use std::io::{BufRead, BufReader};

use rumpus_testkit::{Runs, Server};
use serde_json::Value;

use super::{WAYS, ask, bash, has, lacks, rumpus};
use crate::world;

#[test]
fn of_two_servers_on_the_hosts_loopback_only_the_granted_one_answers() {
    let (world, granted, other) = (world(), Server::start("granted"), Server::start("other"));
    for way in WAYS {
        let script = format!("ask {}; ! ask {}", granted.host(), other.host());
        let ran = bash(&world, &format!("run --host-port {}", granted.port), &script)
            .env("RUMPUS_NATIVE", way)
            .run();
        has(ran.says(&format!("rumpus allow {}", other.host())).ok(), "granted");
    }
    assert_eq!((granted.heads().len(), other.heads().len()), (WAYS.len(), 0));
}

#[test]
fn a_rule_is_in_force_in_every_box_when_the_command_returns_and_lasts() {
    for way in WAYS {
        let (world, server) = (world(), Server::start("database"));
        let host = server.host();
        rumpus(&world, "up").env("RUMPUS_NATIVE", way).run().ok();
        let second = bash(&world, "run", &format!("touch started; await allowed; ask {host}")).start();
        rumpus_testkit::eventually("the second box runs", || world.path("started").exists());
        ask(&world, &host).says(&format!("rumpus allow {host}")).fails(1);

        rumpus(&world, &format!("allow {host}")).run().says("2 running boxes").ok();
        let ran = ask(&world, &host);
        has(ran.ok(), "database");
        assert_eq!(ran.stderr, "");
        world.write("allowed", "");
        has(second.wait().ok(), "database");
        has(bash(&world, "run", &format!("ask {host}")).run().ok(), "database");

        rumpus(&world, &format!("deny {host}")).run().ok();
        has(&ask(&world, &host).stdout, "`deny` lists");
        rumpus(&world, &format!("allow {host}")).run().ok();
        has(ask(&world, &host).ok(), "database");
        rumpus(&world, &format!("allow --remove {host}")).run().ok();
        has(&ask(&world, &host).stdout, "403");
        rumpus(&world, &format!("allow --remove {host}")).run().says("is not in").fails(125);
    }
}

#[test]
fn a_runs_own_rules_outlive_changes_to_the_file() {
    let (world, kept, denied) = (world(), Server::start("kept"), Server::start("denied"));
    let (kept_host, denied_host) = (kept.host(), denied.host());
    rumpus(&world, &format!("allow {kept_host}")).run().ok();
    rumpus(&world, &format!("up --allow {kept_host} --deny {denied_host}")).run().ok();
    world.write(".rumpus.toml", "broken by the box");
    rumpus(&world, &format!("allow --remove {kept_host}")).run().ok();
    world.write(".rumpus.toml", "");
    rumpus(&world, &format!("allow {denied_host}")).run().says("denied, which wins").ok();
    has(ask(&world, &kept_host).ok(), "kept");
    ask(&world, &denied_host);
    assert!(denied.heads().is_empty());
}

#[test]
fn a_rule_that_cannot_work_says_why() {
    let world = world();
    world.configure("[network]\nmode = 'none'\ndeny = ['*.ads.example']");
    rumpus(&world, "allow a.ads.example").run().says("`deny` lists *.ads.example").fails(125);
    rumpus(&world, "allow a.example").run().says("network is off").ok();
    rumpus(&world, "deny b.example").run().ok();
    rumpus(&world, "allow b.example:443").run().says("rumpus deny --remove b.example").fails(125);
    rumpus(&world, "allow c.example https://me:hunter2@d.example/x").run().says("write d.example").fails(125);
    lacks(rumpus(&world, "config").run().ok(), "c.example");
}

#[test]
fn a_refused_name_earns_its_command_in_the_box_and_in_the_report() {
    let world = world();
    for way in WAYS {
        let mut command = bash(&world, "-q --network allowlist run", "ask refused.invalid:80");
        let ran = command.env("RUMPUS_NATIVE", way).run();
        has(
            ran.says("rumpus allow refused.invalid:80").ok(),
            "run this on the host: rumpus allow refused.invalid:80",
        );
    }
}

#[test]
fn net_lists_the_live_boxes_or_else_the_last_run() {
    let (world, server) = (world(), Server::start("server"));
    let net = || serde_json::from_str::<Value>(rumpus(&world, "net --json").run().ok()).unwrap();
    let id = rumpus(&world, &format!("up --host-port {}", server.port)).run().ok().to_owned();
    let mut follower = rumpus(&world, "net --follow --json").start();
    let received = ask(&world, &server.host()).stdout.len();
    let mut lines = BufReader::new(follower.child().stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(&format!("\"received\":{received},"))));

    let live = net();
    assert_eq!(
        [&live[0]["box"], &live[0]["destination"], &live[0]["verdict"]],
        [&id, &server.host(), "reached"]
    );
    assert_eq!([&live[0]["connections"], &live[0]["received"]], [1, received]);
    rumpus(&world, "down").run().ok();
    assert_eq!(net(), live);
    has(rumpus(&world, "net").run().ok(), &format!("{received} B"));

    bash(&world, "--network allowlist run", "ask later.invalid:80").run().ok();
    assert!(lines.any(|line| line.unwrap().contains("rumpus allow later.invalid:80")));
    world.in_box("true").ok();
    assert_eq!(net(), serde_json::json!([]));
}

#[test]
fn local_lasts_until_it_is_deleted() {
    let (world, server) = (world(), Server::start("model"));
    // In this mode no resolver hears of the names.
    world.configure("network.mode = 'allowlist'");
    let script = |name: &str| format!("ask {name}:{}", server.port);
    let boxed = |words, name| bash(&world, words, &script(name)).env("RUMPUS_NATIVE", "").run();
    rumpus(&world, "--local --dry-run run true").run().ok();
    has(&boxed("run", "host.docker.internal").stdout, "403");
    has(boxed("---local run", "$LOCALHOST_DNS_ALIAS").says("rumpus --local-del").ok(), "model");
    has(boxed("run", "$LOCALHOST_IP_ALIAS").ok(), "model");
    rumpus(&world, "up").env("RUMPUS_NATIVE", "").run().ok();
    has(boxed("exec", "host.docker.internal").ok(), "model");
    boxed("exec", "localhost").fails(1);
    rumpus(&world, "codex ---local-del").run().ok();
    for words in ["exec", "run"] {
        has(&boxed(words, "host.docker.internal").stdout, "403");
    }
}
