//! What the user must hear of a ledger, as lines of a report.

use rumpus_gateway::{Entry, Verdict};

use crate::Line;

const MOST: usize = 10;

/// Refusals, then failures at destinations that were never reached. `has_ssh` says that the box has a key.
pub(super) fn lines(ledger: &[Entry], has_ssh: bool) -> Vec<Line> {
    let subject = |entry: &Entry| match entry.connections {
        1 => entry.destination.clone(),
        count => format!("{} ({count}x)", entry.destination),
    };
    let reached = || ledger.iter().filter(|entry| entry.verdict == Verdict::Reached);
    let refused = ledger.iter().filter_map(|entry| {
        let Verdict::Refused { reason, command } = &entry.verdict else { return None };
        Some(Line::urgent("refused", subject(entry), command.as_ref().unwrap_or(reason)))
    });
    let failed = ledger.iter().filter_map(|entry| {
        let Verdict::Failed { cause } = &entry.verdict else { return None };
        // A host that is down or unknown is no fault of the box's set-up.
        let urgent = !cause.starts_with("cannot connect:") && !cause.starts_with("cannot resolve");
        let is_news = urgent || reached().all(|other| other.destination != entry.destination);
        is_news.then(|| Line { urgent, ..Line::note("failed", subject(entry), cause) })
    });
    let ssh = reached().find(|entry| !has_ssh && entry.destination.ends_with(":22")).map(|entry| {
        Line::note(
            "ssh",
            &entry.destination,
            "the box has none of your keys; `rumpus --ssh-agent` lends them",
        )
    });
    [at_most(refused.collect()), at_most(failed.collect()), ssh.into_iter().collect()].concat()
}

fn at_most(mut lines: Vec<Line>) -> Vec<Line> {
    if lines.len() > MOST {
        let rest = lines.split_off(MOST);
        let urgent = rest.iter().any(|line| line.urgent);
        lines.push(Line {
            urgent,
            ..Line::note(&rest[0].label, format_args!("{} more", rest.len()), "rumpus net")
        });
    }
    lines
}

/// What has been added to a ledger since it was `earlier`. Its entries keep their places.
pub(super) fn since(earlier: &[Entry], mut now: Vec<Entry>) -> Vec<Entry> {
    now.iter_mut().zip(earlier).for_each(|(entry, earlier)| entry.connections -= earlier.connections);
    now.retain(|entry| entry.connections > 0);
    now
}
