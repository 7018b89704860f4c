//! Prints what a box in the current folder would be shown, and how long finding that out takes.

use std::error::Error;
use std::io::{Write, stdout};
use std::time::Instant;
use std::{env, fs};

use rumpus_programs::{Host, Programs};

fn main() -> Result<(), Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let host = Host {
        home: &env::home_dir().ok_or("no home")?.canonicalize()?,
        variable: &|name| env::var_os(name),
        project: &env::current_dir()?,
        untrusted: &[],
        forbidden: &[],
        cache: &scratch.path().join("cache"),
    };
    writeln!(stdout(), "{:#?}", Programs::find(&host)?)?;
    for (label, cold) in [("cold", true), ("warm", false)] {
        let mut times = Vec::new();
        for _ in 0..101 {
            if cold {
                _ = fs::remove_dir_all(host.cache);
            }
            let start = Instant::now();
            Programs::find(&host)?;
            times.push(start.elapsed());
        }
        times.sort();
        writeln!(stdout(), "{label}: median {:?}", times[times.len() / 2])?;
    }
    Ok(())
}
