//! From a name to its addresses: the hosts file first, then the resolver, but only if the caller lets it hear
//! the name. A burst of connections shares one lookup, and only a few threads ever wait on the resolver.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rumpus_error::{Context, Error, Result};
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::{Instant, timeout};

use crate::lock;
use crate::machine::Machine;

const LIFETIME: Duration = Duration::from_secs(10);
const MAX_REMEMBERED: usize = 256;
const MAX_THREADS: usize = 16;

#[derive(Clone, Debug, Default)]
pub(crate) struct Found {
    pub addresses: Vec<IpAddr>,
    /// They came from the hosts file.
    pub pinned: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Question {
    pub name: String,
    pub ask_resolver: bool,
    pub patience: Duration,
}

type Answer = Arc<OnceCell<Result<Found>>>;

pub(crate) struct Lookups {
    machine: Arc<dyn Machine>,
    recent: Mutex<HashMap<Question, (Instant, Answer)>>,
    threads: Arc<Semaphore>,
}

impl Lookups {
    pub(crate) fn new(machine: Arc<dyn Machine>) -> Self {
        Self { machine, recent: Mutex::default(), threads: Arc::new(Semaphore::new(MAX_THREADS)) }
    }

    pub(crate) async fn find(&self, question: Question) -> Result<Found> {
        let answer = {
            let mut recent = lock(&self.recent);
            recent.retain(|_, (asked, _)| asked.elapsed() < LIFETIME);
            if recent.len() >= MAX_REMEMBERED {
                recent.clear();
            }
            recent.entry(question.clone()).or_insert_with(|| (Instant::now(), Answer::default())).1.clone()
        };
        let asking = || async {
            let late = || Err(Error::new("cannot resolve the name: no answer in time"));
            timeout(question.patience, self.ask(question)).await.unwrap_or_else(|_| late())
        };
        answer.get_or_init(asking).await.clone()
    }

    /// Makes the next lookup of this name a fresh one, unless one is under way.
    pub(crate) fn forget(&self, name: &str) {
        lock(&self.recent).retain(|question, (_, answer)| question.name != name || !answer.initialized());
    }

    async fn ask(&self, Question { name, ask_resolver, .. }: Question) -> Result<Found> {
        let action = "resolve the name";
        let thread = self.threads.clone().acquire_owned().await.cannot(action)?;
        let machine = self.machine.clone();
        let lookup = tokio::task::spawn_blocking(move || {
            let _thread = thread;
            let hosts = File::open(machine.hosts_file());
            let mut addresses = hosts.map(|file| listed(BufReader::new(file), &name)).unwrap_or_default();
            let pinned = !addresses.is_empty();
            if !pinned && ask_resolver {
                addresses = machine.resolve(&name).cannot(action)?;
            }
            Ok(Found { addresses: addresses.iter().map(IpAddr::to_canonical).collect(), pinned })
        });
        lookup.await.cannot(action)?
    }
}

/// The addresses that a hosts file gives a name. Lists that block advertisers make such files huge.
fn listed(hosts: impl BufRead, name: &str) -> Vec<IpAddr> {
    let address = |line: Vec<u8>| {
        let line = String::from_utf8_lossy(&line);
        let mut words = line.trim_start_matches('\u{feff}').split('#').next()?.split_ascii_whitespace();
        let address = words.next()?;
        words.find(|word| word.trim_end_matches('.').eq_ignore_ascii_case(name))?;
        address.parse().ok()
    };
    hosts.split(b'\n').map_while(Result::ok).filter_map(address).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_hosts_file_is_read_as_people_save_it(noise: Vec<u8>) {
            let start = "\u{feff}10.0.0.1\tother App.Test.\r\n\n10.0.0.2 x # app.test\n10.0.0.3 myapp.test\n";
            let file = [start.as_bytes(), &noise, b"\n  ::1 app.test#"].concat();
            let found: Vec<_> = listed(file.as_slice(), "app.test").iter().map(IpAddr::to_string).collect();
            prop_assert_eq!(found, ["10.0.0.1", "::1"]);
        }
    }
}
