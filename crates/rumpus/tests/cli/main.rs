//! Tests of the real binary, on scratch homes. The modules about the box are the conformance suite,
//! which every runtime must pass.

#![allow(clippy::unwrap_used)]

mod boundary;
mod guard;
mod hiding;
mod home;
mod launcher;
mod limits;
mod network;
mod process;
mod programs;
mod project;
mod real_agents;
mod running;
mod settings;
mod terminal;
mod undo;

use rumpus_testkit::World;

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_rumpus"))
}
