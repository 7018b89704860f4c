//! PID 1 of every box: a static program with no C library, which speaks `rumpus-wire` on its
//! standard input and output.
//!
//! It decides nothing and holds no secret. It exits when its input ends, and the kernel then ends
//! every process in the box.

#![no_std]
#![no_main]

extern crate alloc;

mod channels;
mod covers;
mod failure;
mod heap;
mod identity;
mod link;
mod mounts;
mod netlink;
mod network;
mod poller;
mod processes;
mod seal;
mod server;
mod spawn;
mod start;
mod syscall;
