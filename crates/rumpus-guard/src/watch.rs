//! Sweeps whenever something that matters to git changes. The thread sleeps in `poll` in between.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, PipeWriter};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rumpus_error::{Context, Result};
use rumpus_tree::Folder;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

use crate::Guard;

/// Lets a program finish the file that it has begun.
const SHORTEST_REST: Duration = Duration::from_millis(2);
const LONGEST_REST: Duration = Duration::from_millis(250);
/// For a user who has no inotify descriptor or watch left.
const WITHOUT_EVENTS: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };

/// Dropping it tells the thread to end, and does not wait: closing an inotify descriptor takes milliseconds.
pub struct Watch {
    _stop: PipeWriter,
}

impl Guard {
    pub fn watch(&self) -> Result<Watch> {
        let guard = self.clone();
        let start = || {
            let (stopped, stop) = io::pipe()?;
            std::thread::Builder::new().name("guard".into()).spawn(move || guard.follow(&stopped))?;
            io::Result::Ok(Watch { _stop: stop })
        };
        start().cannot("watch git's settings")
    }

    fn follow(&self, stopped: &PipeReader) {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        let mut watches = Watches { events, names: BTreeMap::new(), is_complete: false };
        let mut sync = Some(self.state().record.syncer());
        loop {
            let (mut state, start) = (self.state(), Instant::now());
            if state.last.is_some() {
                return;
            }
            // What fails here fails again in the run's last sweep, which reports it.
            let watched = state.sweep_live().map(|seen| seen.watched);
            drop(state);
            // A change to a folder between the sweep and its watch would go unseen.
            let has_grown = watches.arm(watched.ok());
            // A busy box cannot make the guard take more than a part of one core.
            std::thread::sleep((start.elapsed() * 2).clamp(SHORTEST_REST, LONGEST_REST));
            if has_grown {
                continue;
            }
            sync.take().into_iter().for_each(|sync| _ = std::thread::Builder::new().spawn(sync));
            if !watches.wait(stopped) {
                return;
            }
            std::thread::sleep(SHORTEST_REST);
            watches.drain();
        }
    }
}

struct Watches {
    events: Option<OwnedFd>,
    /// By watch descriptor, the names that matter. `None` stands for all.
    names: BTreeMap<i32, BTreeSet<Option<OsString>>>,
    is_complete: bool,
}

impl Watches {
    /// Says whether anything is watched that was not before.
    fn arm(&mut self, wanted: Option<BTreeSet<(PathBuf, Option<OsString>)>>) -> bool {
        self.is_complete = false;
        let (Some(events), Some(wanted)) = (&self.events, wanted) else { return false };
        let changes =
            WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
        let (mut has_grown, mut is_complete) = (false, true);
        for (path, name) in wanted {
            let Ok(Some(folder)) = Folder::open_real(&path) else { continue };
            let place = format!("/proc/self/fd/{}", std::os::fd::AsFd::as_fd(&folder).as_raw_fd());
            match inotify::add_watch(events, place, changes) {
                Ok(watch) => has_grown |= self.names.entry(watch).or_default().insert(name),
                Err(_) => is_complete = false,
            }
        }
        self.is_complete = is_complete;
        has_grown
    }

    /// Returns true when it is time to sweep, and false when it is time to end.
    fn wait(&mut self, stopped: &PipeReader) -> bool {
        loop {
            let mut sources = vec![PollFd::new(stopped, PollFlags::IN)];
            sources.extend(self.events.as_ref().map(|events| PollFd::new(events, PollFlags::IN)));
            match poll(&mut sources, (!self.is_complete).then_some(&WITHOUT_EVENTS)) {
                Err(Errno::INTR) => continue,
                Ok(_) if sources[0].revents().is_empty() => {}
                _ => return false,
            }
            if self.drain() {
                return true;
            }
            // Work on other files must not wake the thread for each write.
            std::thread::sleep(SHORTEST_REST);
            if !self.is_complete {
                return true;
            }
        }
    }

    /// Reads the waiting events, and says whether one matters. An overflow has no name.
    fn drain(&mut self) -> bool {
        let Some(events) = &self.events else { return false };
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        let mut matters = false;
        while let Ok(event) = reader.next() {
            let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
            matters |= name.zip(self.names.get(&event.wd())).is_none_or(|(name, names)| {
                let is_wanted = |wanted: &Option<OsString>| match wanted {
                    Some(wanted) => wanted.eq_ignore_ascii_case(name),
                    None => !name.as_bytes().ends_with(b".lock"),
                };
                names.iter().any(is_wanted)
            });
            if event.events().contains(inotify::ReadFlags::IGNORED) {
                self.names.remove(&event.wd());
            }
            if matters && reader.is_buffer_empty() {
                break;
            }
        }
        matters
    }
}
