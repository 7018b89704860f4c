//! Syncs logins whenever the store or a login file changes. The thread sleeps in `poll` in between.

use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::thread;

use rumpus_error::{Context, Result};
use rumpus_tree::Folder;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

use crate::Logins;
use crate::logins::Missing;

/// Dropping it tells the thread to end, and does not wait: closing an inotify descriptor takes milliseconds.
#[derive(Debug)]
pub struct Watch {
    stop: PipeWriter,
    /// Keeps the pipe open, so that the write cannot raise SIGPIPE.
    _reader: PipeReader,
}

impl Drop for Watch {
    fn drop(&mut self) {
        _ = self.stop.write(&[0]);
    }
}

impl Logins {
    /// Keeps this home in step while a box runs in it, starting with what has changed since the last sync.
    pub fn watch(&self) -> Result<Watch> {
        let start = || {
            let (reader, stop) = io::pipe()?;
            if !self.logins.is_empty() {
                let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
                let (logins, reader) = (self.clone(), reader.try_clone()?);
                thread::Builder::new()
                    .name("logins".into())
                    .spawn(move || logins.follow(&events, &reader))?;
            }
            io::Result::Ok(Watch { stop, _reader: reader })
        };
        start().cannot("watch the agents' logins")
    }

    fn follow(&self, events: &OwnedFd, stop: &PipeReader) {
        loop {
            self.arm(events);
            // What fails here fails again in the run's last sync, which reports it.
            _ = self.sync_with(Missing::Wait);
            while !self.drain(events) {
                let mut sources = [PollFd::new(stop, PollFlags::IN), PollFd::new(events, PollFlags::IN)];
                let polled = rustix::io::retry_on_intr(|| poll(&mut sources, None));
                if polled.is_err() || !sources[0].revents().is_empty() {
                    return;
                }
            }
        }
    }

    /// Watches the store, and each folder on the way to a login file, since a box may make or replace any.
    fn arm(&self, events: &OwnedFd) {
        let add = |folder: &Folder| {
            let changes = WatchFlags::CLOSE_WRITE | WatchFlags::MOVED_TO | WatchFlags::CREATE;
            _ = inotify::add_watch(events, format!("/proc/self/fd/{}", folder.as_fd().as_raw_fd()), changes);
        };
        Folder::create(&self.store).iter().for_each(add);
        let Ok(home) = Folder::open(&self.home) else { return };
        for login in self.logins.values() {
            let mut folder = None;
            add(&home);
            for name in Path::new(&login.file).parent().into_iter().flatten() {
                let Ok(Some(inner)) = folder.as_ref().unwrap_or(&home).folder(name) else { break };
                add(&inner);
                folder = Some(inner);
            }
        }
    }

    /// Reads the waiting events, and says whether one may concern a login. An overflow has no name.
    fn drain(&self, events: &OwnedFd) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        let mut concerned = false;
        while let Ok(event) = reader.next() {
            concerned |=
                event.file_name().map(|name| OsStr::from_bytes(name.to_bytes())).is_none_or(|name| {
                    let on_the_way = |file: &str| Path::new(file).iter().any(|part| part == name);
                    self.logins.iter().any(|(stored, login)| on_the_way(stored) || on_the_way(&login.file))
                });
            if concerned && reader.is_buffer_empty() {
                break;
            }
        }
        concerned
    }
}
