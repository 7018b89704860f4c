//! A secret goes to its own host alone, never comes back, and holds nothing up.

use base64::prelude::{BASE64_STANDARD, Engine};
use rumpus_gateway::{Gateway, Secret, Setup, Upstream, placeholder};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::servers::*;
use crate::world::*;

const CHUNKED: &[u8] = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

fn chunk(text: &str) -> Vec<u8> {
    format!("{:x}\r\n{text}\r\n", text.len()).into()
}

fn stars() -> String {
    "*".repeat(VALUE.len())
}

#[tokio::test]
async fn the_server_sees_the_real_key_and_the_box_never_does() {
    let api = Api::mirror().await;
    let response =
        api.ask(&format!("{GET}\nX-Api-Key: KEY\nAccept-Encoding: gzip\nX-Forwarded-Host: a.test")).await;
    let seen = api.seen.take();
    has(
        &seen,
        &[&format!("Authorization: Bearer {VALUE}\r\nX-Api-Key: {VALUE}\r\n"), "Accept-Encoding: identity"],
    );
    assert!(!seen.contains("a.test"));
    assert!(response.ends_with(&seen.replace(VALUE, &stars())) && !response.contains(VALUE), "{response}");

    let basic = |password| BASE64_STANDARD.encode(format!("x-access-token:{password}"));
    let head = format!(
        "GET / HTTP/1.1\nHost: API.example.com.:443\nAuthorization: Basic {}",
        basic(placeholder(NAME))
    );
    let response = api.ask(&head).await;
    has(&api.seen.take(), &[&basic(VALUE.into())]);
    has(&response, &[&format!("Basic {}{}\r\n", BASE64_STANDARD.encode("x-access-token:"), "*".repeat(64))]);
}

#[tokio::test]
async fn another_token_passes_unchanged_on_a_connection_that_is_kept() {
    let api = Api::mirror().await;
    let mut stream = api.connect().await;
    let other = request(
        "GET /?a=b HTTP/1.1\nHost: api.example.com\nAuthorization: Bearer other\naccept-ENCODING: br",
    );
    stream.write_all([request(GET), other.clone()].concat().as_bytes()).await.unwrap();
    has(&read_until(&mut stream, &other).await, &[&stars(), &other]);
    assert_eq!(ledger(&api.gateway), ["api.example.com:443 1x reached"]);
    api.gateway.set_rules(Vec::new(), patterns("api.example.com"));
    assert_eq!(read_all(&mut stream).await, "");
    has(&api.ask(GET).await, &["403", "`deny` lists api.example.com"]);
}

#[tokio::test]
async fn a_placeholder_is_swapped_only_where_a_credential_belongs() {
    let mut api = Api::mirror().await;
    let head =
        "GET /KEY?key=KEY HTTP/1.1\nHost: api.example.com\nOrigin: KEY\nIdempotency-Key: KEY\nX-Version: KEY";
    api.ask(head).await;
    assert_eq!(api.seen.take().matches(&placeholder(NAME)).count(), 5);

    api.change(|setup| {
        setup.secrets = vec![secret("MINE", "api.example.com"), secret(NAME, "other.example.com")]
    });
    api.ask(&format!("{}\nAuthorization: KEY", head.replace("KEY", &placeholder("MINE")))).await;
    let seen = api.seen.take();
    has(&seen, &[&format!("X-Version: {VALUE}")]);
    assert_eq!(seen.matches(VALUE).count(), 1);
}

#[tokio::test]
async fn a_request_cannot_take_the_key_to_another_site() {
    let api = Api::mirror().await;
    let heads = [
        GET.replace("api.example.com", "other.example.com"),
        GET.replace("api.example.com", "api.example.com:8443"),
        GET.replace("api.example.com", "api.example.com@other.example.com"),
        format!("{GET}\nHost: other.example.com"),
        GET.replace("GET", "TRACE"),
        GET.replace("GET /v1", "CONNECT other.example.com:443"),
    ];
    for head in heads {
        has(&api.ask(&head).await, &["HTTP/1.1 40", "rumpus refused"]);
    }
    assert_eq!(api.seen.take(), "");
    api.ask(&GET.replace("/v1", "https://other.example.com/v1")).await;
    has(&api.seen.take(), &["GET /v1 HTTP/1.1\r\nHost: api.example.com\r\n"]);
    let stream = connect(&api.gateway, "api.example.com:443").await;
    assert!(tls(stream, api.gateway.authority_pem().unwrap(), "other.example.com").await.is_err());
}

#[tokio::test]
async fn a_server_that_cannot_be_verified_gets_nothing() {
    let mirror = |stream, seen: Seen| seen.mirror(stream);
    for self_signed in [false, true] {
        let mut api = Api::with(identity("api.example.com", self_signed), mirror).await;
        has(&api.ask(GET).await, &["200 OK"]);
        api.seen.take();
        api.change(|setup| setup.upstream = environment(&[("SSL_CERT_FILE", "/dev/null")]));
        let misnamed = Api::with(identity("other.example.com", self_signed), mirror).await;
        for api in [api, misnamed] {
            has(&api.ask(GET).await, &["502", "certificate"]);
            assert_eq!(api.seen.take(), "");
        }
    }
}

#[tokio::test]
async fn other_hosts_tls_is_not_opened() {
    let mut api = Api::mirror().await;
    api.change(|all| {
        *all = Setup { secrets: vec![secret(NAME, "other.example.com")], ..setup("public", "") }
    });
    let stream = connect(&api.gateway, "api.example.com:443").await;
    let stream = tls(stream, &std::fs::read_to_string(&api.root).unwrap(), "api.example.com").await.unwrap();
    has(&exchange(stream, request(GET)).await, &[&placeholder(NAME)]);
}

#[tokio::test]
async fn plain_http_gets_a_key_only_where_the_user_named_it() {
    let (world, seen) = (World::new(), Seen::default());
    for address in ["127.0.0.1:4000", "203.0.113.1:80"] {
        let seen = seen.clone();
        world.server(address, move |stream| seen.clone().mirror(stream)).await;
    }
    world.name("api.example.com", &["203.0.113.1"]);
    let with = |hosts| world.gateway(Setup { secrets: vec![secret(NAME, hosts)], ..setup("public", "") });
    let gateway = with("http://localhost:4000");
    assert_eq!((gateway.authority_pem(), gateway.loopback_ports()), (None, vec![4000]));
    for (host, status) in
        [("localhost:4000", "200"), ("127.0.0.1:4000", "200"), ("other.localhost:4000", "403")]
    {
        let stream = connect(&gateway, "127.0.0.1:4000").await;
        has(&exchange(stream, request(&GET.replace("api.example.com", host))).await, &[status]);
        assert_eq!(seen.take().contains(VALUE), status == "200");
    }
    exchange(connect(&with("api.example.com"), "api.example.com:80").await, request(GET)).await;
    has(&seen.take(), &[&placeholder(NAME)]);
}

#[tokio::test]
async fn an_echo_is_masked_in_every_part_of_a_response() {
    let api = Api::new(|mut stream, seen| async move {
        seen.head(&mut stream).await;
        let head = format!("HTTP/1.1 401 {VALUE}\r\nX-Got: <{VALUE}>\r\n{VALUE}: a\r\nTrailer: x-late\r\n");
        let mut response =
            [head.as_bytes(), b"Transfer-Encoding: chunked\r\n\r\n", &chunk(&VALUE[..20])].concat();
        response.extend([chunk(&VALUE[20..]), format!("0\r\nx-late: {VALUE}\r\n\r\n").into()].concat());
        stream.write_all(&response).await.unwrap();
    })
    .await;
    let response = api.ask("GET / HTTP/1.1\nHost: api.example.com\nTE: trailers").await;
    has(&response, &["401 Unauthorized", &format!("X-Got: <{}>", stars()), &format!("late: {}", stars())]);
    assert_eq!(response.matches('*').count(), 3 * VALUE.len(), "{response}");
    assert!(!response.contains("made-up"), "{response}");
}

#[tokio::test]
async fn a_response_that_cannot_be_checked_is_withheld() {
    let api = Api::new(|mut stream, seen| async move {
        seen.head(&mut stream).await;
        stream
            .write_all(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 6\r\n\r\npacked")
            .await
            .unwrap();
    })
    .await;
    has(&api.ask(GET).await, &["502", "compressed"]);
    has(&api.ask(&GET.replace("KEY", "other")).await, &["200", "packed"]);
}

/// The server repeats each piece of the request's body as an event, so neither way can be buffered.
#[tokio::test]
async fn each_event_arrives_before_the_next_is_sent() {
    let api = Api::new(|mut stream, seen| async move {
        seen.head(&mut stream).await;
        stream.write_all(CHUNKED).await.unwrap();
        let (mut reader, mut writer) = tokio::io::split(stream);
        let _ = tokio::io::copy(&mut reader, &mut writer).await;
    })
    .await;
    let mut stream = api.connect().await;
    let head = GET.replace("GET", "POST") + "\nTransfer-Encoding: chunked\nExpect: 100-continue";
    stream.write_all(request(&head).as_bytes()).await.unwrap();
    has(&read_until(&mut stream, "\r\n\r\n").await, &["100 Continue"]);
    for event in ["data: one\n\n", "data: two\n\n", "{\"three\":3}", "four", "an_unfinished_word"] {
        stream.write_all(&chunk(event)).await.unwrap();
        has(&read_until(&mut stream, event).await, &[event]);
    }
    let (mut reader, mut writer) = tokio::io::split(stream);
    let large = [chunk(&"#".repeat(4 << 20)), chunk("")].concat();
    let count = async {
        let mut bytes = Vec::new();
        while !bytes.ends_with(b"\r\n0\r\n\r\n") {
            assert_ne!(soon(reader.read_buf(&mut bytes)).await.unwrap(), 0);
        }
        memchr::memchr_iter(b'#', &bytes).count()
    };
    let send = async { writer.write_all(&large).await.and(writer.flush().await).unwrap() };
    assert_eq!(tokio::join!(send, count).1, 4 << 20);
}

#[tokio::test]
async fn a_websocket_echoes_and_keeps_the_key() {
    let api = Api::new(|mut stream, seen| async move {
        seen.head(&mut stream).await;
        let head = b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
        stream.write_all(&[head, &[0x81, VALUE.len() as u8][..], VALUE.as_bytes()].concat()).await.unwrap();
        let mut frame = [0; 10];
        while stream.read_exact(&mut frame).await.is_ok() {
            stream.write_all(&[&[0x81, 4], &frame[6..]].concat()).await.unwrap();
        }
    })
    .await;
    let mut stream = api.connect().await;
    let head = format!(
        "{GET}\nConnection: Upgrade\nUpgrade: websocket\nSec-WebSocket-Extensions: permessage-deflate"
    );
    stream.write_all(request(&head).as_bytes()).await.unwrap();
    has(&read_until(&mut stream, &stars()).await, &["HTTP/1.1 101", &stars()]);
    for word in ["ping", "pong"] {
        stream.write_all(&[&[0x81, 0x84, 0, 0, 0, 0], word.as_bytes()].concat()).await.unwrap();
        assert_eq!(read_until(&mut stream, word).await, format!("\u{fffd}\x04{word}"));
    }
    let seen = api.seen.take();
    assert!(seen.contains(VALUE) && !seen.contains("deflate"), "{seen}");
    api.gateway.set_rules(Vec::new(), patterns("*"));
    assert_eq!(read_all(&mut stream).await, "");
}

#[tokio::test]
async fn a_server_that_closes_between_requests_is_dialed_again() {
    let api = Api::new(|mut stream, seen| async move {
        seen.head(&mut stream).await;
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\ndone").await.unwrap();
        stream.shutdown().await.unwrap();
    })
    .await;
    let mut stream = api.connect().await;
    for _ in 0..2 {
        stream.write_all(request(GET).as_bytes()).await.unwrap();
        has(&read_until(&mut stream, "done").await, &["200 OK"]);
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    assert_eq!(ledger(&api.gateway), ["api.example.com:443 2x reached"]);
}

#[test]
fn no_message_shows_a_value() {
    let upstream: Upstream =
        environment(&[("HTTPS_PROXY", "http://me:made-up@proxy.test"), ("HTTP_PROXY", "a://made-up@b")]);
    let with = |value| Setup {
        secrets: vec![Secret { value, ..secret(NAME, "a.test") }],
        upstream: upstream.clone(),
        ..Setup::default()
    };
    assert!(!format!("{:?}", with(VALUE.into())).contains("made-up"));
    assert!(Gateway::new(with(format!("{VALUE}\r\n"))).is_ok());
    let error = Gateway::new(with(format!("{VALUE}\r\nHost: other"))).err().unwrap().to_string();
    assert!(error.contains(NAME) && !error.contains("made-up"));
}
