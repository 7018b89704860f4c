//! The one line that shows a long checkpoint going on. It is only ever written to a terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rumpus_checkpoint::Progress;
use rumpus_run::checkpoint::{ShowProgress, count};

use crate::invocation::Invocation;

const CLEAR_LINE: &str = "\r\x1b[K";

pub(crate) fn display(invocation: &Invocation) -> Option<ShowProgress> {
    (!invocation.place.quiet).then_some(show)
}

fn show(progress: Option<Progress>) {
    static IS_SHOWN: AtomicBool = AtomicBool::new(false);
    let text = match progress {
        Some(Progress { files, bytes }) if io::stderr().is_terminal() => {
            IS_SHOWN.store(true, Relaxed);
            format!("{CLEAR_LINE}checkpoint   {}, {} saved so far ", count(files, "file"), size(bytes))
        }
        None if IS_SHOWN.swap(false, Relaxed) => CLEAR_LINE.into(),
        _ => return,
    };
    let _ = io::stderr().write_all(text.as_bytes());
}

pub(crate) fn size(bytes: u64) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes.div_ceil(1 << 10)),
        0x10_0000..0x4000_0000 => format!("{} MiB", bytes >> 20),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}
