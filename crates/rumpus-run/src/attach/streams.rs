//! Copies the standard streams. They are shared with other processes and so must stay blocking; other
//! threads do the waiting, so that a slow reader never holds up the gateway.

use std::os::fd::BorrowedFd;
use std::time::Duration;

use rumpus_error::{Context, Result};
use rumpus_sandbox::link::Channel;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::stdio::{stderr, stdin, stdout};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;

use super::Terminal;

const CHUNK: usize = 128 << 10;
/// How often to look again while waiting input belongs to another job.
const RETRY: Duration = Duration::from_millis(100);

pub(super) fn errors_go_with_output() -> bool {
    let identity = |fd| rustix::fs::fstat(fd).ok().map(|found| (found.st_dev, found.st_ino));
    identity(stdout()) == identity(stderr())
}

/// Returns when the input has ended, or the process takes no more.
pub(super) async fn send_input(mut channel: Channel, terminal: Terminal) {
    let (chunks, mut read) = mpsc::channel(1);
    std::thread::spawn(move || {
        while next_input(&terminal).is_some_and(|chunk| chunks.blocking_send(chunk).is_ok()) {}
    });
    while let Some(chunk) = read.recv().await
        && channel.write_all(&chunk).await.is_ok()
    {}
}

fn next_input(terminal: &Terminal) -> Option<Vec<u8>> {
    let mut chunk = Vec::with_capacity(CHUNK);
    loop {
        wait(stdin(), PollFlags::IN);
        if !terminal.may_read() {
            std::thread::sleep(RETRY);
            continue;
        }
        match rustix::io::read(stdin(), rustix::buffer::spare_capacity(&mut chunk)) {
            Ok(1..) => return Some(chunk),
            Err(Errno::INTR | Errno::AGAIN) => {}
            Ok(0) => return terminal.end_of_input(),
            Err(_) => return None,
        }
    }
}

/// Returns when the channel has ended. If the reader goes first, so does the channel, and the process
/// gets the `SIGPIPE` that it would get on the host.
pub(super) async fn deliver(mut channel: Channel, to: BorrowedFd<'static>) -> Result<()> {
    let mut chunk = Vec::with_capacity(CHUNK);
    while channel.read_buf(&mut chunk).await.is_ok_and(|len| len > 0) {
        let written = tokio::task::spawn_blocking(move || write_all(to, &chunk).map(|()| chunk)).await;
        chunk = match written.unwrap_or(Err(Errno::CANCELED)) {
            Err(Errno::PIPE) => break,
            written => written.cannot("write the command's output")?,
        };
        chunk.clear();
    }
    Ok(())
}

fn write_all(to: BorrowedFd<'_>, mut bytes: &[u8]) -> rustix::io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(to, bytes) {
            Ok(len) => bytes = &bytes[len..],
            Err(Errno::INTR | Errno::AGAIN) => wait(to, PollFlags::OUT),
            Err(errno) => return Err(errno),
        }
    }
    Ok(())
}

fn wait(fd: BorrowedFd<'_>, event: PollFlags) {
    while poll(&mut [PollFd::new(&fd, event)], None) == Err(Errno::INTR) {}
}
