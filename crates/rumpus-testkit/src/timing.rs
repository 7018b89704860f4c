//! Timing commands side by side, for the benchmarks.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// The median wall time of each command. They take turns, so that a busy moment slows them all alike;
/// a slow one stops early, once it has had `budget` and five turns.
pub fn medians(commands: &mut [&mut Command], turns: usize, budget: Duration) -> Vec<Duration> {
    let mut times = vec![Vec::new(); commands.len()];
    commands.iter_mut().for_each(|command| _ = time(command));
    for turn in 0..turns {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            if turn < 5 || times.iter().sum::<Duration>() < budget {
                times.push(time(command));
            }
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    times.iter().map(|times| times[times.len() / 2]).collect()
}

/// The wall time of a command that must succeed.
pub fn time(command: &mut Command) -> Duration {
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    let elapsed = start.elapsed();
    assert!(status.is_ok_and(|status| status.success()), "{command:?} failed");
    elapsed
}
