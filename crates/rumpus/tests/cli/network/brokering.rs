//! A secret reaches its own host, and is nowhere that the box or a bystander can look.

use std::fs;
use std::io::Write;

use rumpus_testkit::{Runs, Server, eventually};

use super::{KEY, WAYS, bash, has, lacks, rumpus};
use crate::world;

fn secret(server: &Server) -> String {
    format!("--secret MY_KEY=http://{}", server.host())
}

#[test]
fn only_the_placeholder_is_swapped_and_only_at_its_own_host() {
    for way in WAYS {
        let (world, own, other) = (world(), Server::start("own"), Server::start("other"));
        let script = format!(
            "for host in {} {}; do for key in $MY_KEY another-token; do
               ask $host \"GET /$key\" \"Authorization: Bearer $key\"
             done; done",
            own.host(),
            other.host()
        );
        let words = format!("{} --host-port {} run", secret(&own), other.port);
        let ran = bash(&world, &words, &script).env("MY_KEY", KEY).env("RUMPUS_NATIVE", way).run();
        has(ran.ok(), &format!("Bearer {}", "*".repeat(KEY.len())));
        lacks(&format!("{ran:?}"), KEY);
        let heads = own.heads();
        assert_eq!(heads[0].matches(KEY).count(), 1);
        has(&heads[0], &format!("Bearer {KEY}\n"));
        has(&heads[1], "Bearer another-token\n");
        has(&other.heads()[0], "Bearer rumpusplaceholder");
    }
}

#[test]
fn each_event_arrives_before_the_next_is_sent() {
    for way in WAYS {
        let world = world();
        let project = world.project.clone();
        let server = Server::with(move |_, mut stream| {
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n").unwrap();
            for event in 0..3 {
                stream.write_all(format!("data: {event}\n\n").as_bytes()).unwrap();
                eventually("the event has arrived", || project.join(event.to_string()).exists());
            }
        });
        let script = format!(
            "ask {} 'GET /' \"X-Key: $MY_KEY\" | while read -r kind event; do [ \"$kind\" != data: ] || touch $event; done; ls",
            server.host()
        );
        let mut command = bash(&world, &format!("{} run", secret(&server)), &script);
        has(command.env("MY_KEY", KEY).env("RUMPUS_NATIVE", way).run().ok(), "0\n1\n2\n");
        has(&server.heads()[0], KEY);
    }
}

/// Prints what can be read of the box's processes, their memory included, and of its own files.
const EVERYTHING: &str = r#"
for process in /proc/[0-9]*; do
  cat $process/{environ,cmdline}
  grep ' rw' $process/maps | while IFS='- ' read -r from to _; do
    dd if=$process/mem bs=4096 skip=$((0x$from / 4096)) count=$(((0x$to - 0x$from) / 4096))
  done
done 2>/dev/null | tr -d '\0'
find ~ /run /tmp /.cargo -type f -exec cat {} + 2>/dev/null; true"#;

#[test]
fn the_real_value_is_in_no_process_file_or_listing() {
    let (world, server) = (world(), Server::start("own"));
    let run = |words: &str| rumpus(&world, words).env("MY_KEY", KEY).env("OPENAI_API_KEY", KEY).run();
    let look = || {
        let script = format!("ask {} 'GET /' \"X-Key: $MY_KEY\"; {EVERYTHING}", server.host());
        bash(&world, "exec", &script).env("MY_KEY", KEY).run().stdout.contains(KEY)
    };
    let mut said = vec![run(&format!("{} up", secret(&server)))];
    assert!(!look());
    has(&server.heads()[0], KEY);
    let boxes: serde_json::Value = serde_json::from_str(run("ps --json").ok()).unwrap();
    let supervisor = |file| fs::read(format!("/proc/{}/{file}", boxes[0]["pid"])).unwrap();
    lacks(&String::from_utf8_lossy(&supervisor("cmdline")), KEY);
    said.extend(["ps", "net --json", "down"].map(run));
    said.extend(
        ["--dry-run shell", "config", "config --json"].map(|end| run(&format!("{} {end}", secret(&server)))),
    );
    said.push(run("--env MY_KEY --dry-run shell"));
    said.iter().for_each(|ran| lacks(&format!("{}{}", ran.ok(), ran.stderr), KEY));
    lacks(run(&format!("--secret MY_KEY={KEY} run true")).fails(125), KEY);
    world.on_host(&format!("grep -r {KEY} ~")).fails(1);

    run("--env MY_KEY up").ok();
    assert!(look());
    has(&run("down").stderr, "MY_KEY");
}

#[test]
fn malformed_huge_and_stalled_requests_end_only_themselves() {
    for way in WAYS {
        let (world, server) = (world(), Server::start("fine"));
        let script = format!(
            "door=/dev/tcp/localhost/{}
             exec 4<>$door; printf 'GET / HTTP/1.1\\r\\nHost' >&4
             exec 5<>$door; printf 'GET\\0 / nonsense\\r\\n\\r\\n' >&5; head -1 <&5
             exec 6<>$door; {{ printf 'GET / HTTP/1.1\\r\\nX: '; head -c 20000000 /dev/zero | tr '\\0' a; }} >&6 &
             head -1 <&6; ask {}",
            server.port,
            server.host()
        );
        let mut command = bash(&world, &format!("{} run", secret(&server)), &script);
        let ran = command.env("MY_KEY", KEY).env("RUMPUS_NATIVE", way).run();
        let said = ran.says("the request is malformed").ok();
        ["400 Bad Request", "431 Request Header", "fine"].into_iter().for_each(|part| has(said, part));
        assert_eq!(server.heads().len(), 1);
    }
}

#[test]
#[ignore = "takes a minute"]
fn a_stalled_request_is_told_so() {
    let (world, server) = (world(), Server::start("fine"));
    let script =
        format!("exec 4<>/dev/tcp/localhost/{}; printf 'GET / HTTP/1.1\\r\\nHost' >&4; cat <&4", server.port);
    let ran = bash(&world, &format!("{} run", secret(&server)), &script).env("MY_KEY", KEY).run();
    has(ran.says("the request stalled").ok(), "408 Request Timeout");
}

#[test]
fn git_answers_with_the_placeholder_for_the_tokens_own_site_alone() {
    let world = world();
    let script = "fill() { printf 'url=%s\\n' $1 | GIT_TERMINAL_PROMPT=0 git credential fill; }
        fill https://github.com/a/b | grep -qx \"password=$GH_TOKEN\" && ! fill https://example.com &&
        git ls-remote --get-url git@github.com:a/b";
    let ran = bash(&world, "--network none --secret GH_TOKEN run", script).env("GH_TOKEN", KEY).run();
    assert_eq!(ran.ok(), "https://github.com/a/b");
}
