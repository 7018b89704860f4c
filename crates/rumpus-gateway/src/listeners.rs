//! Which ports of the host's localhost have a listener, read from the kernel's tables: nothing is connected
//! to.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use crate::target::Target;

/// The box may ask thousands of times a second, and the kernel takes milliseconds to write the tables.
const LIFETIME: Duration = Duration::from_millis(200);
const LISTENING: &str = "0A";

#[derive(Default)]
pub(crate) struct Listeners {
    ports: Vec<u16>,
    read: Option<Instant>,
}

impl Listeners {
    pub(crate) fn include(&mut self, port: u16) -> bool {
        if self.read.is_none_or(|read| read.elapsed() > LIFETIME) {
            let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(File::open);
            self.ports = tables.flat_map(|table| on_localhost(BufReader::new(table))).collect();
            self.read = Some(Instant::now());
        }
        self.ports.contains(&port)
    }
}

/// After its heading, a table lists all listeners before any connection.
fn on_localhost(table: impl BufRead) -> impl Iterator<Item = u16> {
    let listeners = table.lines().skip(1).map_while(|line| listener(&line.ok()?));
    listeners.filter(Target::is_localhost).map(|listener| listener.port)
}

fn listener(line: &str) -> Option<Target> {
    let mut columns = line.split_ascii_whitespace();
    let (digits, port) = columns.nth(1)?.split_once(':')?;
    columns.nth(1).filter(|state| *state == LISTENING)?;
    // The kernel prints an address as 32-bit words in the machine's byte order.
    let word = |at| Some(u32::from_str_radix(digits.get(at..at + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..digits.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let address = match <[u8; 4]>::try_from(bytes.as_slice()) {
        Ok(v4) => IpAddr::from(v4),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some(Target::at(address, u16::from_str_radix(port, 16).ok()?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    #[cfg(target_endian = "little")]
    fn only_listeners_that_localhost_leads_to_count() {
        let table = "sl local_address rem_address st
            0: 0100007F:1538 00000000:0000 0A
            1: 00000000:0050 00000000:0000 0A
            2: 0500000A:0051 00000000:0000 0A
            3: 00000000000000000000000001000000:0052 00000000000000000000000000000000:0000 0A
            4: 0100007F:0053 0100007F:1538 01";
        assert_eq!(on_localhost(table.as_bytes()).collect::<Vec<_>>(), [5432, 80, 82]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_a_whole_address_is_read(digits in "[0-9A-Fé]{0,33}") {
            let whole = digits.is_ascii() && matches!(digits.len(), 8 | 32);
            prop_assert_eq!(listener(&format!("0: {digits}:0050 0:0 0A")).is_some(), whole);
        }
    }
}
