//! The gateway on a made-up machine, whose every address leads to a server that the test started on loopback.
#![allow(clippy::unwrap_used, reason = "all of this is test code")]

mod clients;
mod proxy;
mod reach;
mod relay;
mod secrets;
mod servers;
mod upstream;
mod world;
