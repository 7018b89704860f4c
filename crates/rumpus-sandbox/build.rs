//! Builds `rumpus-init` as a static program, for `native/init.rs` to embed.
//!
//! Stable Cargo cannot depend on another crate's binary, so this runs Cargo again, with a target
//! directory of its own.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let variable = |name| env::var(name).expect("Cargo sets it for build scripts");
    let (target, out) = (variable("TARGET"), PathBuf::from(variable("OUT_DIR")).join("init"));
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args([
        "rustc",
        "--package=rumpus-init",
        "--features=freestanding",
        "--profile=init",
        "--target",
        &target,
    ]);
    cargo.arg("--target-dir").arg(&out).env("CARGO_BUILD_BUILD_DIR", &out);
    cargo.args(["--", "-Crelocation-model=static", "-Clink-arg=-nostdlib", "-Clink-arg=-static"]);
    // Flags meant for rumpus, such as coverage or sanitizers, need a C library. The wrapper is clippy.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "").env_remove("RUSTC_WORKSPACE_WRAPPER");
    assert!(cargo.status().expect("Cargo can be run").success(), "rumpus-init did not build");

    println!("cargo::rustc-env=RUMPUS_INIT={}", out.join(target).join("init/rumpus-init").display());
    println!("cargo::rerun-if-changed=../rumpus-init");
    println!("cargo::rerun-if-changed=../rumpus-wire");
}
