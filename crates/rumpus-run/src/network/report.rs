//! The refusals of a run, as lines of its report.

use rumpus_gateway::{Entry, Verdict};

use crate::Line;

const MOST: usize = 10;

pub(super) fn lines(ledger: Vec<Entry>) -> Vec<Line> {
    let line = |entry: Entry| {
        let Verdict::Refused { reason, command } = entry.verdict else { return None };
        let times = if entry.connections > 1 { format!(" ({}x)", entry.connections) } else { String::new() };
        Some(Line::urgent("refused", entry.destination + &times, command.unwrap_or(reason)))
    };
    let mut lines: Vec<_> = ledger.into_iter().filter_map(line).collect();
    if lines.len() > MOST {
        let more = lines.split_off(MOST).len();
        lines.push(Line::urgent("refused", format_args!("{more} more"), ""));
    }
    lines
}
