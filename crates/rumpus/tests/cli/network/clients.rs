//! Real clients on the made-up internet.

use rumpus_testkit::{Runs, Server};

use super::internet::Internet;
use super::{KEY, WAYS, has, lacks, rumpus};

/// Each prints the page at `$url`, asked for with `$MY_KEY`.
const CLIENTS: &str = r#"
curl -fsS $url -H "Authorization: Bearer $MY_KEY"; echo
node -e 'fetch(process.argv[1], {headers: {authorization: `Bearer ${process.env.MY_KEY}`}})
  .then(reply => reply.text()).then(console.log)' $url
python3 -c 'import os, sys, urllib.request as u
print(u.urlopen(u.Request(sys.argv[1], headers={"Authorization": "Bearer " + os.getenv("MY_KEY", "")})).read().decode())' $url
"#;

const WEBSOCKET: &str = r#"python3 -c 'import os, socket, ssl
s = ssl.create_default_context().wrap_socket(socket.create_connection(("api.example.com", 443)), server_hostname="api.example.com")
s.sendall(b"GET /socket HTTP/1.1\r\nHost: api.example.com\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
  b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nAuthorization: %s\r\n\r\n" % os.environb[b"MY_KEY"])
f = s.makefile("rb")
while f.readline().strip(): pass
s.sendall(b"\x81\x84\0\0\0\0ping")
print(f.read(f.read(2)[1]).decode())'"#;

#[test]
#[ignore = "needs unshare, ip, openssl, python3, curl and node"]
fn every_client_reaches_an_allowed_server() {
    let Some(internet) = Internet::enter() else { return };
    for way in WAYS {
        let script = format!(
            "for url in {{http,https}}://www.example.com/; do {CLIENTS} done; ask www.example.com:8080"
        );
        let words = "--network allowlist --allow *.example.com --allow www.example.com:8080 run";
        let ran = internet.bash(words, &script).env("RUMPUS_NATIVE", way).run();
        assert_eq!(ran.ok().matches("hello").count(), 7, "{way}");
        let unnamed_port =
            internet.bash("run", "curl -fsS www.example.com:8080").env("RUMPUS_NATIVE", way).run();
        assert_eq!(unnamed_port.ok(), "hello");
    }
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3 and curl"]
fn a_refused_name_never_reaches_the_resolver() {
    let Some(internet) = Internet::enter() else { return };
    for way in WAYS {
        let script = "curl -s secret.example.com; ! curl -s https://secret.example.com";
        for words in ["--network allowlist run", "--deny secret.example.com run", "--no-network run"] {
            has(
                internet.bash(words, script).env("RUMPUS_NATIVE", way).run().says("refused").ok(),
                "rumpus refused",
            );
        }
    }
    lacks(&internet.log(), "secret");
    internet.bash("run", "curl -f secret.example.com").run().ok();
    has(&internet.log(), "query secret.example.com");
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3 and curl"]
fn each_mode_reaches_its_own_zones() {
    let Some(internet) = Internet::enter() else { return };
    let local = Server::start("hello");
    let (rebound, alias) =
        (format!("rebound.example.com:{}", local.port), format!("app.test:{}", local.port));
    let hosts = ["www.example.com", "intranet.example.com", "10.9.0.10", "169.254.9.10", &rebound, &alias];
    let script = format!(
        "for host in {}; do curl -fso /dev/null $host && printf y || printf n; done",
        hosts.join(" ")
    );
    assert_eq!(internet.on_host(&script).ok(), "yyyyyy");
    for (words, reached) in [
        ("", "ynnnnn"),
        ("--allow * --allow rebound.example.com", "ynnnnn"),
        ("--allow intranet.example.com", "yynnnn"),
        ("--network lan", "yyynnn"),
        ("--network lan --deny 10.0.0.0/8", "ynnnnn"),
        ("--local", "ynnnny"),
    ] {
        for way in WAYS {
            let ran = internet.bash(&format!("{words} run"), &script).env("RUMPUS_NATIVE", way).run();
            assert_eq!(ran.ok(), reached, "{words} {way}");
        }
    }
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3 and curl"]
fn the_vm_is_reached_on_its_ports_only_while_asked_for() {
    let Some(internet) = Internet::enter() else { return };
    internet.configure("[network.vm]\nhost = 'vm.example.com'\nports = [80]");
    let script = "for host in vm.example.com shop.test vm.example.com:8080; do curl -fso /dev/null $host && printf y || printf n; done";
    let reached = |words| internet.bash(words, script).run().ok().to_owned();
    assert_eq!([reached("run"), reached("---vm run"), reached("run")], ["nnn", "yyn", "yyn"]);
    rumpus(&internet, "up").run().ok();
    assert_eq!(reached("exec"), "yyn");
    rumpus(&internet, "---vm-del").run().ok();
    assert_eq!([reached("exec"), reached("run")], ["nnn"; 2]);
    has(rumpus(&internet, "config").run().ok(), "network.local = true");
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3, curl and node"]
fn a_key_is_brokered_over_tls_to_every_client_and_in_streams() {
    let Some(internet) = Internet::enter() else { return };
    let script = format!(
        "url=https://api.example.com/user; {CLIENTS} {WEBSOCKET}
         curl -fsSN -m 30 https://api.example.com/events -u me:$MY_KEY | while read -r _ name; do touch ./$name; done
         curl -s https://api.example.com/other -H 'Authorization: Bearer another'
         curl -sv https://www.example.com/user -H \"Authorization: Bearer $MY_KEY\" 2>&1 | grep issuer"
    );
    for way in WAYS {
        let ran =
            internet.bash("--secret MY_KEY=api.example.com run", &script).env("RUMPUS_NATIVE", way).run();
        assert_eq!(ran.ok().matches("tester").count(), 3);
        has(ran.ok(), &format!("ping{}\n", "*".repeat(KEY.len())));
        has(ran.ok(), "issuer: CN=authority");
        lacks(&format!("{ran:?}"), KEY);
    }
    has(&internet.log(), "api.example.com /other Bearer another\n");
    has(&internet.log(), "www.example.com /user Bearer rumpusplaceholder");
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3 and curl"]
fn a_key_is_not_sent_to_a_server_that_the_host_does_not_trust() {
    let Some(internet) = Internet::enter() else { return };
    let mut command = internet
        .bash("-q --secret MY_KEY=api.example.com run", "curl -k https://api.example.com/user -u me:$MY_KEY");
    has(
        command.env_remove("SSL_CERT_FILE").run().says("cannot set up TLS with api.example.com").ok(),
        "could not reach",
    );
    lacks(&internet.log(), "/user");
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3 and gh"]
fn the_github_token_is_enough_for_gh_and_git_push() {
    let Some(internet) = Internet::enter() else { return };
    let script = "gh api user --jq .login; git push -q https://github.com/shop.git HEAD:refs/heads/a$WAY
        git push -q git@github.com:shop.git HEAD:refs/heads/b$WAY";
    for way in WAYS {
        let words = format!("--network allowlist --secret GH_TOKEN --env WAY={way} run");
        assert_eq!(internet.bash(&words, script).env("RUMPUS_NATIVE", way).run().ok(), "tester");
    }
    assert_eq!(internet.on_host("git -C ~/site/shop.git branch").ok().lines().count(), 2 * WAYS.len());
}

#[test]
#[ignore = "needs unshare, ip, openssl, python3, curl and node"]
fn the_hosts_proxy_is_used_and_its_password_stays_outside() {
    let Some(internet) = Internet::enter() else { return };
    let script = format!(
        "for url in https://{{www.example.com/,api.example.com/user,near.example.com/}}; do {CLIENTS} done; env"
    );
    for way in WAYS {
        let mut command = internet.bash("--secret MY_KEY=api.example.com run", &script);
        command
            .env("HTTPS_PROXY", "http://me:hunter2@intranet.example.com:3128")
            .env("NO_PROXY", "near.example.com");
        let ran = command.env("RUMPUS_NATIVE", way).run();
        assert_eq!([ran.ok().matches("hello").count(), ran.ok().matches("tester").count()], [6, 3]);
        lacks(ran.ok(), "hunter2");
    }
    let tunnels = |host| {
        internet.log().matches(&format!("CONNECT {host}.example.com:443 Basic bWU6aHVudGVyMg==")).count()
    };
    assert_eq!(["www", "api", "near"].map(tunnels), [12, 12, 0]);
}
