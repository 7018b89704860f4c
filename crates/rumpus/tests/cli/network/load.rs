//! Many connections at once and in a row. The client in the box is this program, run again.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use rumpus_testkit::Runs;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::ports::{again_in_box, in_box};
use super::{has, rumpus};
use crate::world;

const OPEN: u64 = 2000;
const SHORT: u64 = 10_000;

fn exchange(stream: &mut TcpStream, number: u64) {
    let mut reply = [0; 8];
    stream.write_all(&number.to_be_bytes()).and_then(|()| stream.read_exact(&mut reply)).unwrap();
    assert_eq!(u64::from_be_bytes(reply), number);
}

fn client(address: &str) {
    let connect = |number| {
        let mut stream = TcpStream::connect(address).unwrap();
        exchange(&mut stream, number);
        stream
    };
    let mut open: Vec<_> = (0..OPEN).map(connect).collect();
    thread::scope(|scope| {
        for first in OPEN..OPEN + 4 {
            scope.spawn(move || (first..OPEN + SHORT).step_by(4).for_each(|number| drop(connect(number))));
        }
    });
    open.iter_mut().for_each(|stream| exchange(stream, 0));
}

/// Echoes a number on each connection, and at the end a second on the first ones.
fn server(listener: &TcpListener) {
    let echo = |mut stream: TcpStream| {
        let mut number = [0; 8];
        stream.read_exact(&mut number).and_then(|()| stream.write_all(&number)).unwrap();
        stream
    };
    let mut streams = listener.incoming().map(|stream| echo(stream.unwrap()));
    let open: Vec<_> = streams.by_ref().take(OPEN as usize).collect();
    streams.take(SHORT as usize).for_each(drop);
    open.into_iter().for_each(|stream| drop(echo(stream)));
}

#[test]
fn thousands_of_connections_lose_nothing_under_a_soft_limit_of_1024() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    if let Some(address) = in_box() {
        return client(&address);
    }
    let world = world();
    for way in ["", "pipes"] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        thread::spawn(move || server(&listener));
        let boxed = again_in_box(&world, &format!("--host-port {}", address.port()), &address.to_string());
        let mut limited = world.command("sh");
        limited.args(["-c", "ulimit -Sn 1024 && exec \"$RUMPUS\" \"$@\"", "sh"]).args(boxed.get_args());
        has(limited.env("RUMPUS_NATIVE", way).run().ok(), "1 passed");
        let bytes = 8 * (2 * OPEN + SHORT);
        let counts = format!("\"connections\":{},\"sent\":{bytes},\"received\":{bytes},", OPEN + SHORT);
        has(&rumpus(&world, "net --json").run().ok().replace([' ', '\n'], ""), &counts);
    }
}
