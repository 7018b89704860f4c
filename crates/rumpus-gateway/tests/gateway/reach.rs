//! What is reached and refused, and how that is said.

use std::io::ErrorKind;

use rumpus_config::Vm;
use rumpus_gateway::{Gateway, Setup};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::servers::{echo, say, secret, tls};
use crate::world::*;

#[tokio::test]
async fn a_refused_name_never_reaches_the_resolver_and_its_command_works_live() {
    let world = World::new();
    world.name("example.com", &["203.0.113.1"]);
    world.server("203.0.113.1:8080", |stream| say(stream, "hello")).await;
    let gateway = world.gateway(setup("allowlist", ""));
    has(&get(&gateway, "example.com:8080").await, &["HTTP/1.1 403", "rumpus allow example.com:8080\n"]);
    assert!(world.queries.lock().unwrap().is_empty());
    assert_eq!(ledger(&gateway), ["example.com:8080 1x rumpus allow example.com:8080"]);

    gateway.set_rules(patterns("example.com:8080"), patterns("bad.example.com"));
    assert_eq!(get(&gateway, "example.com:8080").await, "hello");
    has(&get(&gateway, "bad.example.com:8080").await, &["`deny` lists bad.example.com."]);
    assert_eq!(*world.queries.lock().unwrap(), ["example.com"]);
    assert_eq!(
        ledger(&gateway)[..2],
        ["example.com:8080 1x it is not on the allowlist", "example.com:8080 1x reached"]
    );
}

#[tokio::test]
async fn a_refusal_speaks_the_clients_protocol() {
    let gateway =
        World::new().gateway(Setup { secrets: vec![secret("A", "a.test")], ..setup("allowlist", "") });
    let ssh = exchange(connect(&gateway, "example.com:2222").await, "SSH-2.0-test\r\n").await;
    has(&ssh, &["rumpus allow example.com:2222\r\nSSH-2.0-"]);
    let stream = connect(&gateway, "example.com:443").await;
    let error = tls(stream, gateway.authority_pem().unwrap(), "example.com").await.unwrap_err();
    has(&error.to_string(), &["AccessDenied"]);
    let silent = soon(connect(&gateway, "example.com:3306").await.read_u8()).await;
    assert_eq!(silent.unwrap_err().kind(), ErrorKind::ConnectionReset);
    let upload = [b"POST / HTTP/1.1\r\n\r\n".to_vec(), vec![b'x'; 8 << 20]].concat();
    has(&exchange(connect(&gateway, "example.com:80").await, upload).await, &["HTTP/1.1 403"]);
}

#[tokio::test]
async fn only_checked_addresses_are_dialed_and_the_one_that_answers_wins() {
    let world = World::new();
    let forbidden =
        ["127.0.0.1", "::ffff:10.0.0.1", "169.254.169.254", OWN_ADDRESS, "64:ff9b::203.0.113.200"];
    world.name("bad.example.com", &forbidden);
    world.name("example.com", &[&forbidden[..], &[SILENT_ADDRESS, "203.0.113.1", "203.0.113.2"]].concat());
    world.server("203.0.113.2:80", |stream| say(stream, "hello")).await;
    let gateway = world.gateway(setup("public", ""));
    has(&get(&gateway, "bad.example.com:80").await, &["403", "rumpus allow localhost:80"]);
    assert_eq!(get(&gateway, "example.com:80").await, "hello");
    assert_eq!(*world.dialed.lock().unwrap(), ["[2001:db8::dead]:80", "203.0.113.1:80", "203.0.113.2:80"]);
    has(&get(&gateway, "203.0.113.1:80").await, &["502", "cannot connect: connection refused"]);
    has(&get(&gateway, "gone.example.com:80").await, &["502", "cannot resolve the name"]);
}

#[tokio::test]
async fn grants_reach_private_addresses_and_agent_hosts_do_not() {
    let world = World::new();
    world.server("10.0.0.1:80", |stream| say(stream, "hello")).await;
    for name in ["mirror.example.com", "agent.example.com", "api.openai.com"] {
        world.name(name, &["10.0.0.1"]);
    }
    let setup = |mode| Setup {
        agent_hosts: patterns("agent.example.com"),
        grants: patterns("mirror.example.com:80 localhost:4000"),
        secrets: vec![secret("OPENAI_API_KEY", "api.openai.com")],
        ..setup(mode, "")
    };
    let gateway = world.gateway(setup("allowlist"));
    assert_eq!(get(&gateway, "mirror.example.com:80").await, "hello");
    has(&get(&gateway, "agent.example.com:80").await, &["403", "private network"]);
    let tunnel = tokio::net::TcpStream::connect(proxy_door(&gateway).await).await.unwrap();
    has(&exchange(tunnel, "GET https://api.openai.com/ HTTP/1.1\r\n\r\n").await, &["403", "private network"]);
    assert_eq!((gateway.loopback_ports(), gateway.named_ports()), (vec![4000], vec![22, 80, 443, 4000]));

    let gateway = world.gateway(setup("none"));
    has(&get(&gateway, "mirror.example.com:80").await, &["403", "the network is off"]);
    assert!(gateway.loopback_ports().is_empty());
}

/// This one runs on the real machine, and stays on its loopback.
#[tokio::test]
async fn of_two_servers_on_the_hosts_loopback_only_the_granted_one_answers() {
    let granted = listen(|stream| say(stream, "granted")).await;
    let other = listen(|stream| say(stream, "other")).await;
    let mut setup = setup("lan", "*");
    setup.network.host_ports = vec![granted.port()];
    let gateway = Gateway::new(setup).unwrap();
    if cfg!(target_os = "linux") {
        let outgoing = tokio::net::TcpStream::connect(other).await.unwrap();
        for port in [granted.port(), other.port(), outgoing.local_addr().unwrap().port()] {
            gateway.note_unanswered(port);
        }
        assert_eq!(ledger(&gateway), [format!("localhost:{0} 1x rumpus allow localhost:{0}", other.port())]);
    }
    assert_eq!(get(&gateway, &granted.to_string()).await, "granted");
    has(&get(&gateway, &other.to_string()).await, &["403"]);
    gateway.set_rules(patterns(&other.to_string()), patterns(&granted.to_string()));
    assert_eq!(gateway.loopback_ports(), [other.port()]);
    assert_eq!(get(&gateway, &other.to_string()).await, "other");
}

#[tokio::test]
async fn local_gives_the_hosts_localhost_under_its_aliases() {
    let world = World::new();
    std::fs::write(&world.hosts, "127.0.0.1 localhost app.test\n10.0.0.1 nas.test\n").unwrap();
    world.name("rebound.example.com", &["127.0.0.1"]);
    world.server("127.0.0.1:11434", |stream| say(stream, "hello")).await;
    let mut setup = setup("allowlist", "rebound.example.com");
    let without = world.gateway(setup.clone());
    setup.network.local = true;
    let with = world.gateway(setup);
    for target in ["host.container.internal:11434", "host.docker.internal:11434", "app.test:11434"] {
        assert_eq!(get(&with, target).await, "hello");
        has(&get(&without, target).await, &["403", &format!("rumpus allow {target}")]);
        without.set_rules(patterns(target), Vec::new());
        assert_eq!(get(&without, target).await, "hello");
    }
    for target in ["rebound.example.com:11434", "nas.test:11434", "127.0.0.1:11434"] {
        has(&get(&with, target).await, &["403"]);
    }
}

#[tokio::test]
async fn the_vm_is_followed_to_its_new_address() {
    let world = World::new();
    std::fs::write(&world.hosts, "192.168.64.2 site.test\n").unwrap();
    world.name("vm.local", &["192.168.64.2"]);
    world.server("192.168.64.2:80", |stream| say(stream, "first")).await;
    world.server("192.168.64.3:80", |stream| say(stream, "second")).await;
    let mut setup = setup("allowlist", "");
    setup.network.vm = Some(Vm { enabled: true, host: "VM.local".into(), ports: vec![80] });
    let gateway = world.gateway(setup);
    assert_eq!([get(&gateway, "vm.local:80").await, get(&gateway, "site.test:80").await], ["first"; 2]);
    has(&get(&gateway, "vm.local:81").await, &["403"]);
    has(&get(&gateway, "site.test:81").await, &["403"]);
    world.name("vm.local", &["192.168.64.3"]);
    assert_eq!(get(&gateway, "vm.local:80").await, "second");
    has(&get(&gateway, "site.test:80").await, &["403"]);
}

#[tokio::test]
async fn new_rules_cut_only_the_connections_that_they_refuse() {
    let world = World::new();
    world.name("example.com", &["203.0.113.1"]);
    world.server("203.0.113.1:7", echo).await;
    world.server("203.0.113.2:7", echo).await;
    let gateway = world.gateway(setup("public", ""));
    let (mut cut, mut kept) =
        (connect(&gateway, "example.com:7").await, connect(&gateway, "203.0.113.2:7").await);
    for stream in [&mut cut, &mut kept] {
        stream.write_all(b"ping").await.unwrap();
        assert_eq!(read_until(stream, "ping").await, "ping");
    }
    assert!(gateway.ledger().iter().map(|entry| (entry.sent, entry.received)).eq([(4, 4); 2]));
    gateway.set_rules(Vec::new(), patterns("203.0.113.1"));
    assert_eq!(soon(cut.read_u8()).await.unwrap_err().kind(), ErrorKind::ConnectionReset);
    assert_eq!(exchange(kept, "still here").await, "still here");
}
