//! Measures the gateway beside a direct connection and sandbox-runtime's proxy, in a network of its own.
//!
//! The same client runs on the host, in a box and under `srt`, which is left out unless it is on the `PATH`.
//! They take turns, so that a busy moment slows them all alike, and each figure is the median of its turns.

#![allow(clippy::print_stdout, reason = "the figures are the output")]

mod client;
mod server;

use std::env;
use std::process::Command;

use rumpus_testkit::{Runs, World, offline};

const ADDRESS: &str = "198.51.100.10";
const PLAIN_PORT: u16 = 7000;
const TLS_PORT: u16 = 7443;
const KEY: &str = "real-key-8c1f0b7e55d24a39";
const TURNS: usize = 5;

const COLUMNS: [&str; 4] = ["down MB/s", "up MB/s", "connect ms", "event ms"];
type Figures = [f64; COLUMNS.len()];

fn main() {
    if env::args().any(|word| word == "client") {
        return println!("{}", client::measure().expect("the measurements").map(|n| n.to_string()).join(" "));
    }
    if !offline::enter() {
        return;
    }
    let world = World::new(env!("CARGO_BIN_EXE_rumpus"));
    world.on_host(&format!("ip address add {ADDRESS} dev lo")).ok();
    let certificate = world.write("~/server.pem", server::start().expect("the server"));
    let mut ways = ways(&world);
    let mut turns = vec![Vec::<Figures>::new(); ways.len()];
    for _ in 0..TURNS {
        for ((_, command), turns) in ways.iter_mut().zip(&mut turns) {
            let ran = command.env("SSL_CERT_FILE", &certificate).env("MY_KEY", KEY).run();
            let mut numbers = ran.ok().split(' ').map(|number| number.parse().expect("a number"));
            turns.push(COLUMNS.map(|_| numbers.next().expect("a figure for each column")));
        }
    }
    let figures: Vec<Figures> = turns
        .iter()
        .map(|turns| std::array::from_fn(|column| median(turns.iter().map(|turn| turn[column]).collect())))
        .collect();
    println!("{:16}{}", "", COLUMNS.map(|column| format!("{column:>12}")).concat());
    for ((name, _), [down, up, connect, event]) in ways.iter().zip(&figures) {
        println!("{name:16}{down:12.0}{up:12.0}{connect:12.3}{event:12.3}");
    }
    let (direct, boxed, pipes) = (figures[0], figures[1], figures[2]);
    let lesser_ratio = |other: Figures| (boxed[0] / other[0]).min(boxed[1] / other[1]);
    println!("\nthroughput, of direct     {:8.2}      target: at least 0.5", lesser_ratio(direct));
    if let Some(srt) = figures.get(3) {
        println!("throughput, of srt        {:8.2}      target: at least 2", lesser_ratio(*srt));
    }
    println!("throughput over pipes     {:8.0} MB/s target: at least 100", pipes[0].min(pipes[1]));
    println!("added to a connection     {:8.3} ms   target: under 0.5", boxed[2] - direct[2]);
    println!("added to a brokered event {:8.3} ms   target: under 1", boxed[3] - direct[3]);
}

fn ways(world: &World) -> Vec<(&'static str, Command)> {
    let this = env::current_exe().expect("this program's path");
    let boxed = |way| {
        let mut command = world.rumpus([
            format!("--mount={}:/client:ro", this.display()),
            format!("--allow={ADDRESS}"),
            format!("--secret=MY_KEY={ADDRESS}:{TLS_PORT}"),
        ]);
        command.args(["run", "/client", "client"]).env("RUMPUS_NATIVE", way);
        command
    };
    let mut direct = world.command(&this);
    direct.arg("client");
    let mut ways = vec![("direct", direct), ("rumpus", boxed("")), ("rumpus, pipes", boxed("pipes"))];

    let path = env::var_os("PATH").unwrap_or_default();
    if env::split_paths(&path).any(|folder| folder.join("srt").exists()) {
        let settings = serde_json::json!({
            "network": { "allowedDomains": [ADDRESS], "deniedDomains": [] },
            "filesystem": { "denyRead": [], "allowWrite": [], "denyWrite": [] },
        });
        let mut srt = world.command("srt");
        srt.env("PATH", path).arg("--settings").arg(world.write("~/srt.json", settings.to_string()));
        srt.arg(&this).arg("client");
        ways.push(("srt", srt));
    } else {
        println!("srt is not on the PATH, and is left out.");
    }
    ways
}

#[allow(deprecated, reason = "it is the provider that the gateway uses")]
fn provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn median(mut numbers: Vec<f64>) -> f64 {
    numbers.sort_by(f64::total_cmp);
    numbers[numbers.len() / 2]
}

/// Milliseconds on a clock that every process shares.
fn now() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() * 1e3
}
