//! The gateway as the box's HTTP proxy, and requests that are not what they should be.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rumpus_gateway::{Gateway, Stream};
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::net::TcpStream;

use crate::servers::*;
use crate::world::*;

fn channel(gateway: &Gateway) -> DuplexStream {
    let (gateway, (near, far)) = (gateway.clone(), tokio::io::duplex(4096));
    tokio::spawn(async move { gateway.serve_proxy(Stream::Channel(Box::new(far))).await });
    near
}

#[tokio::test]
async fn a_tunnel_follows_the_same_rules() {
    let world = World::new();
    world.name("example.com", &["203.0.113.1"]);
    world.server("203.0.113.1:7", echo).await;
    let gateway = world.gateway(setup("public", ""));
    for target in ["example.com:7".into(), destination(&gateway, "example.com:7").to_string()] {
        let reply = exchange(channel(&gateway), format!("CONNECT {target} HTTP/1.1\r\n\r\nearly")).await;
        assert_eq!(reply, "HTTP/1.1 200 OK\r\n\r\nearly");
    }
    let refused = "localhost a.localhost 0.0.0.0 [::] [::ffff:127.0.0.1] 127.0.0.2 10.0.0.1 [fe80::1] \
        2130706433 0x7f.1 127.1";
    for host in refused.split(' ') {
        let reply = exchange(channel(&gateway), format!("CONNECT {host}:7 HTTP/1.1\r\n\r\n")).await;
        has(&reply, &["HTTP/1.1 40", "rumpus refused"]);
    }
    assert_eq!(*world.dialed.lock().unwrap(), ["203.0.113.1:7"; 2]);
    assert_eq!(*world.queries.lock().unwrap(), ["example.com"]);
}

#[tokio::test]
async fn each_request_on_one_connection_is_decided_by_itself() {
    let (api, seen) = (Api::mirror().await, Seen::default());
    let plain = seen.clone();
    api.world.server("203.0.113.2:80", move |stream| plain.clone().mirror(stream)).await;
    api.gateway.set_rules(patterns("203.0.113.2"), Vec::new());
    let requests = [
        request(&GET.replace("/v1", "https://api.example.com/v1")),
        request("GET http://203.0.113.2?a HTTP/1.1\nAuthorization: KEY\nProxy-Authorization: mine"),
        request("GET http://example.org/ HTTP/1.1"),
    ];
    let replies = exchange(channel(&api.gateway), requests.concat()).await;
    has(&replies, &["Bearer ***", "403 Forbidden", "rumpus allow example.org:80"]);
    has(&api.seen.take(), &[VALUE]);
    assert_eq!(seen.take(), request("GET /?a HTTP/1.1\nAuthorization: KEY\nhost: 203.0.113.2"));
}

#[tokio::test]
async fn a_tunnel_to_a_secrets_host_is_brokered() {
    let api = Api::mirror().await;
    let mut stream = TcpStream::connect(proxy_door(&api.gateway).await).await.unwrap();
    stream.write_all(b"CONNECT api.example.com:443 HTTP/1.0\r\n\r\n").await.unwrap();
    has(&read_until(&mut stream, "\r\n\r\n").await, &["200"]);
    let mut stream = tls(stream, api.gateway.authority_pem().unwrap(), "api.example.com").await.unwrap();
    stream.write_all(request(GET).as_bytes()).await.unwrap();
    read_until(&mut stream, "***").await;
    has(&api.seen.take(), &[VALUE]);
}

#[tokio::test(start_paused = true)]
async fn malformed_huge_and_stalled_requests_are_refused() {
    let gateway = World::new().gateway(setup("none", ""));
    let huge = format!("GET http://example.com/ HTTP/1.1\r\nA: {}\r\n\r\n", "a".repeat(1 << 20));
    let cases = [
        ("\0\0\0", "400"),
        ("GET / HTTP/1.1\r\n\r\n", "400"),
        ("GET ftp://example.com/ HTTP/1.1\r\n\r\n", "400"),
        ("POST http://example.com/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", "400"),
        (&huge, "431"),
        ("GET http://example.com/ HTTP/1.1\r\nHost:", "408"),
    ];
    for (request, status) in cases {
        let mut stream = channel(&gateway);
        stream.write_all(request.as_bytes()).await.unwrap();
        has(&read_all(&mut stream).await, &[&format!("HTTP/1.1 {status}")]);
    }
    assert_eq!(ledger(&gateway), ["(the proxy) 6x the request stalled"]);
}

#[tokio::test]
async fn no_damaged_request_takes_the_key_to_another_host() {
    let (world, seen) = (World::new(), Seen::default());
    let shared = seen.clone();
    world.server("203.0.113.1:80", move |stream| shared.clone().mirror(stream)).await;
    let mut setup = setup("allowlist", "");
    setup.secrets = vec![secret(NAME, "http://203.0.113.1")];
    let gateway = world.gateway(setup);
    let whole = request("GET http://203.0.113.1/ HTTP/1.1\nHost: 203.0.113.1\nX-Key: KEY").into_bytes();
    let byte = prop_oneof![any::<u8>(), prop::sample::select(&b"\r\n :/@.2"[..])];
    let damage = prop::collection::vec((0..whole.len(), byte), 1..3);
    let (mut runner, mut swapped) = (TestRunner::deterministic(), 0);
    for _ in 0..500 {
        let mut request = whole.clone();
        damage.new_tree(&mut runner).unwrap().current().into_iter().for_each(|(at, byte)| request[at] = byte);
        assert!(!exchange(channel(&gateway), &request).await.contains(VALUE));
        let seen = seen.take();
        if seen.contains(VALUE) {
            has(&seen.to_lowercase(), &["\r\nhost: 203.0.113.1\r\n"]);
            swapped += 1;
        }
    }
    assert!(swapped > 0);
}
