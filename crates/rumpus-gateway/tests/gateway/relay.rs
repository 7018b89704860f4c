//! Bytes arrive whole and in order, over sockets and over channels, alone and in crowds.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::time::Duration;

use rumpus_gateway::{Duplex, Gateway, Stream};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::servers::echo;
use crate::world::*;

const SERVER: &str = "203.0.113.1:7";

async fn gateway_to<F: Future<Output = ()> + Send + 'static>(
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> Gateway {
    let world = World::new();
    world.server(SERVER, serve).await;
    world.gateway(setup("public", ""))
}

fn channel(gateway: &Gateway) -> Box<dyn Duplex> {
    let (gateway, (near, far)) = (gateway.clone(), tokio::io::duplex(64 * 1024));
    tokio::spawn(async move { gateway.serve(Stream::Channel(Box::new(far)), SERVER.parse().unwrap()).await });
    Box::new(near)
}

/// Bytes that tell their place and their owner.
fn text(owner: usize, length: usize) -> Vec<u8> {
    format!("{owner:07} {:251}", "-").repeat(length / 259).into()
}

#[tokio::test]
async fn the_server_speaks_first_and_answers_after_a_half_close() {
    let gateway = gateway_to(|mut stream| async move {
        stream.write_all(b"ready\n").await.unwrap();
        let all = read_all(&mut stream).await;
        stream.write_all(all.as_bytes()).await.unwrap();
    })
    .await;
    let text = text(0, 8 << 20);
    for mut stream in [Box::new(connect(&gateway, SERVER).await), channel(&gateway)] {
        assert_eq!(read_until(&mut stream, "\n").await, "ready\n");
        assert!(exchange(stream, &text).await.as_bytes() == text);
    }
    let entry = &gateway.ledger()[0];
    assert_eq!((entry.connections, entry.sent, entry.received), (2, 2 * text.len() as u64, entry.sent + 12));
}

#[tokio::test]
async fn a_servers_reset_is_not_passed_off_as_the_end() {
    let gateway = gateway_to(|mut stream| async move {
        stream.write_all(b"part").await.unwrap();
        stream.read_u8().await.unwrap();
        rustix::net::sockopt::set_socket_linger(&stream, Some(Duration::ZERO)).unwrap();
    })
    .await;
    let mut stream = connect(&gateway, SERVER).await;
    assert_eq!(read_until(&mut stream, "part").await, "part");
    stream.write_u8(0).await.unwrap();
    assert_eq!(soon(stream.read_u8()).await.unwrap_err().kind(), ErrorKind::ConnectionReset);
}

/// Slow readers hold all the pipes, so the others go without. Those that leave must leave no bytes behind.
#[tokio::test]
async fn stalled_connections_hold_up_nobody_and_mix_nothing() {
    const LENGTH: usize = 6 << 20;
    let gateway = gateway_to(|mut stream| async move {
        let owner = stream.read_u8().await.unwrap();
        let _ = stream.write_all(&text(owner.into(), LENGTH)).await;
    })
    .await;
    let door = door(&gateway, SERVER).await;
    let start = async |owner| {
        let mut stream = TcpStream::connect(door).await.unwrap();
        stream.write_u8(owner as u8).await.unwrap();
        (owner, stream)
    };
    let finish = async |(owner, mut stream): (usize, TcpStream)| {
        assert!(read_all(&mut stream).await.as_bytes() == text(owner, LENGTH), "{owner}");
    };
    let mut stalled = Vec::new();
    for owner in 0..20 {
        stalled.push(start(owner).await);
    }
    let mut ledger = Vec::new();
    while std::mem::replace(&mut ledger, gateway.ledger()) != ledger {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    finish(start(20).await).await;
    stalled.retain(|(owner, _)| owner % 4 == 0);
    finish(start(21).await).await;
    for connection in stalled {
        finish(connection).await;
    }
}

async fn greet(door: SocketAddr, number: usize) -> TcpStream {
    let mut stream = TcpStream::connect(door).await.unwrap();
    let line = format!("{number}\n");
    stream.write_all(line.as_bytes()).await.unwrap();
    assert_eq!(read_until(&mut stream, "\n").await, line);
    stream
}

#[tokio::test]
#[ignore = "needs a hard limit of 10,000 open files"]
async fn two_thousand_open_connections_and_ten_thousand_short_ones_lose_nothing() {
    setrlimit(Resource::Nofile, Rlimit { current: Some(10_000), ..getrlimit(Resource::Nofile) }).unwrap();
    let gateway = gateway_to(echo).await;
    let door = door(&gateway, SERVER).await;
    let (release, released) = watch::channel(());
    let mut open = JoinSet::new();
    for number in 0..2000 {
        let (stream, mut released) = (greet(door, number).await, released.clone());
        open.spawn(async move {
            released.changed().await.unwrap();
            assert_eq!(exchange(stream, number.to_string()).await, number.to_string());
        });
    }
    let lane = |lane: usize| async move {
        for number in 0..500 {
            assert_eq!(exchange(greet(door, lane * 500 + number).await, "bye").await, "bye");
        }
    };
    (0..20).map(lane).collect::<JoinSet<()>>().join_all().await;
    release.send(()).unwrap();
    open.join_all().await;
    assert_eq!(ledger(&gateway), ["203.0.113.1:7 12000x reached"]);
}

#[tokio::test]
async fn connections_past_the_limit_are_refused_until_others_end() {
    let gateway = World::new().gateway(setup("public", ""));
    let mut idle = JoinSet::new();
    for _ in 0..4096 {
        let (gateway, (near, far)) = (gateway.clone(), tokio::io::duplex(64));
        idle.spawn(async move { (gateway.serve_proxy(Stream::Channel(Box::new(far))).await, drop(near)) });
    }
    has(&exchange(channel(&gateway), "GET /").await, &["403", "4096 connections"]);
    idle.shutdown().await;
    has(&exchange(channel(&gateway), "GET /").await, &["502"]);
}
