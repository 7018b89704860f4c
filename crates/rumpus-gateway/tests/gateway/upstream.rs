//! The host's own proxy is used, and opens no way around the rules.

use std::sync::Arc;

use rumpus_gateway::{Gateway, Machine, Setup};
use tokio::io::AsyncWriteExt;

use crate::servers::*;
use crate::world::*;

const PROXY: &str = "http://me:p%40ss@127.0.0.1:3128/";
const LOGIN: &str = "Basic bWU6cEBzcw==";

/// A proxy that gives every request or tunnel the same reply.
async fn proxied(reply: &'static str, variables: &[(&str, &str)]) -> (Arc<World>, Gateway, Seen) {
    let (world, seen) = (World::new(), Seen::default());
    let shared = seen.clone();
    let serve = move |mut stream| {
        let seen = shared.clone();
        async move {
            seen.head(&mut stream).await;
            say(stream, reply).await;
        }
    };
    world.server("127.0.0.1:3128", serve).await;
    for address in ["203.0.113.1:443", "203.0.113.1:22", "10.0.0.1:443", "127.0.0.1:443"] {
        world.server(address, |stream| say(stream, "direct")).await;
    }
    world.name("example.com", &["203.0.113.1"]);
    let gateway = world.gateway(Setup { upstream: environment(variables), ..setup("public", "") });
    (world, gateway, seen)
}

#[tokio::test]
async fn the_proxy_gets_the_name_and_the_login_but_nothing_that_is_refused() {
    let (world, gateway, seen) = proxied("HTTP/1.0 200 OK\r\n\r\ntunnel", &[("https_proxy", PROXY)]).await;
    for name in ["example.com", "known-only-outside.example.com"] {
        assert_eq!(get(&gateway, &format!("{name}:443")).await, "tunnel");
        has(&seen.take(), &[&format!("CONNECT {name}:443 HTTP/1.1"), LOGIN]);
    }
    world.name("mixed.example.com", &["203.0.113.1", "10.0.0.1"]);
    world.name("rebound.example.com", &["127.0.0.1"]);
    let refused =
        "mixed.example.com rebound.example.com 10.0.0.1 wiki wiki.corp metadata.google.internal localhost";
    for host in refused.split(' ') {
        has(&get(&gateway, &format!("{host}:443")).await, &["403"]);
    }
    gateway.set_rules(patterns("localhost:443 wiki.corp"), Vec::new());
    assert_eq!(get(&gateway, "localhost:443").await, "direct");
    assert_eq!(seen.take(), "");
    assert_eq!(get(&gateway, "wiki.corp:443").await, "tunnel");
}

#[tokio::test]
async fn no_proxy_is_read_in_its_usual_spellings() {
    let lists = [
        ("a.test, .Example.com", "direct"),
        ("*.com", "direct"),
        ("example.com:443", "direct"),
        ("203.0.113.0/24", "direct"),
        ("*", "direct"),
        ("ample.com,example.com:80,<local>,", "tunnel"),
    ];
    for (list, route) in lists {
        let variables = [("HTTPS_PROXY", "127.0.0.1:3128"), ("NO_PROXY", list)];
        let (_, gateway, _) = proxied("HTTP/1.1 200 OK\r\n\r\ntunnel", &variables).await;
        assert_eq!(get(&gateway, "example.com:443").await, route, "{list}");
    }
}

#[tokio::test]
async fn plain_http_goes_to_the_proxy_as_requests_for_the_checked_host() {
    let (_, gateway, seen) = proxied("HTTP/1.1 204 No Content\r\n\r\n", &[("HTTP_PROXY", PROXY)]).await;
    let stream = connect(&gateway, "example.com:80").await;
    has(&exchange(stream, request("GET http://10.0.0.1/a?b HTTP/1.1\nHost: example.com")).await, &["204"]);
    has(&seen.take(), &["GET http://example.com/a?b HTTP/1.1", LOGIN]);
}

#[tokio::test]
async fn a_proxy_that_declines_or_is_unusable_is_not_bypassed_for_the_web() {
    let cases = [
        (PROXY, "HTTP/1.1 403 No\r\n\r\n", "the proxy localhost:3128 answered 403"),
        (PROXY, "nonsense\r\n\r\n", "its reply is not HTTP"),
        ("http://127.0.0.1:1", "", "cannot connect to the proxy"),
        ("socks5://127.0.0.1:3128", "", "cannot use HTTPS_PROXY"),
    ];
    for (proxy, reply, cause) in cases {
        let (_, gateway, _) = proxied(reply, &[("HTTPS_PROXY", proxy)]).await;
        has(&get(&gateway, "example.com:443").await, &["502", cause]);
        assert_eq!(get(&gateway, "example.com:22").await == "direct", reply.contains("403"));
    }
}

#[tokio::test]
async fn a_key_travels_through_a_tls_proxy_inside_tls_of_its_own() {
    let mut api = Api::mirror().await;
    let ((acceptor, root), world, seen) = (identity("proxy.test", false), api.world.clone(), Seen::default());
    let shared = seen.clone();
    let serve = move |stream| {
        let (accepting, seen) = (acceptor.accept(stream), shared.clone());
        let connecting = world.connect("203.0.113.1:443".parse().unwrap());
        async move {
            let mut stream = accepting.await.unwrap();
            seen.head(&mut stream).await;
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            let _ = tokio::io::copy_bidirectional(&mut stream, &mut connecting.await.unwrap()).await;
        }
    };
    api.world.name("proxy.test", &["10.0.0.9"]);
    api.world.server("10.0.0.9:443", serve).await;
    let upstream = environment(&[
        ("HTTPS_PROXY", "https://proxy.test"),
        ("SSL_CERT_FILE", root.path().to_str().unwrap()),
        ("CURL_CA_BUNDLE", api.root.path().to_str().unwrap()),
    ]);
    api.change(|setup| setup.upstream = upstream);
    has(&api.ask(GET).await, &["200 OK"]);
    has(&api.seen.take(), &[VALUE]);
    has(&seen.take(), &["CONNECT api.example.com:443"]);
}
