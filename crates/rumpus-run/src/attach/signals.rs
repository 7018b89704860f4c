//! The signals that rumpus catches on behalf of a box.

use std::task::Poll;

use rumpus_error::{Context, Result};
use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind};

pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    /// One that rumpus was started to ignore, as by `nohup`, stays ignored.
    pub fn catch(suspend: bool) -> Result<Self> {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let ignored = status
            .lines()
            .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        let wanted = [
            Signal::HUP,
            Signal::INT,
            Signal::QUIT,
            Signal::TERM,
            Signal::USR1,
            Signal::USR2,
            Signal::WINCH,
            Signal::CONT,
        ];
        let wanted = wanted.into_iter().chain(suspend.then_some(Signal::TSTP));
        let caught = wanted.filter(|signal| ignored.unwrap_or(0) >> (signal.as_raw() - 1) & 1 == 0);
        let catch = |signal: Signal| {
            Ok((signal, unix::signal(SignalKind::from_raw(signal.as_raw())).cannot("catch signals")?))
        };
        caught.map(catch).collect::<Result<_>>().map(Self)
    }

    pub(super) async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            let ready = self
                .0
                .iter_mut()
                .find_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
            ready.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Returns at the first signal that asks a process to end.
    pub async fn termination(&mut self) {
        while !matches!(self.next().await, Signal::HUP | Signal::INT | Signal::QUIT | Signal::TERM) {}
    }
}
