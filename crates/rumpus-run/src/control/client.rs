//! Finds the runs of other rumpus processes, and gives them orders.

use std::io::ErrorKind;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rumpus_config::Dirs;
use rumpus_error::{Context, Error, Result};
use rumpus_sandbox::Process;
use rumpus_sandbox::link::{self, Receiver, Sender};
use rumpus_tree::{Folder, at};
use rustix::process::{Pid, Signal};
use tokio::sync::watch;

use super::{Order, Reply, STREAMS, Status, VERSION, socket_path};
use crate::plan::terminal_variables;
use crate::{Ledger, Line, Obstacles, Spawn};

/// A supervisor that takes longer to answer is suspended, as with Ctrl-Z.
const PATIENCE: Duration = Duration::from_millis(500);
/// A busy one may be slow, and the user is about to rely on its answer.
const LONG_PATIENCE: Duration = Duration::from_secs(5);
/// A socket refuses connections for an instant after it is made, so only an older one is taken for dead.
const YOUNGEST_DEAD: Duration = Duration::from_secs(5);

/// A run in another process. It takes one order.
pub struct Remote {
    pub id: String,
    pub stays_up: bool,
    /// The project's id.
    pub project: String,
    pub pid: Pid,
    orders: Sender<Order>,
    replies: Receiver<Reply>,
    report: watch::Sender<Vec<Line>>,
}

impl Remote {
    /// The runs that `wanted` picks by their id and their project's id: those of `rumpus up` first, then
    /// the newest. Each is connected to only when the iterator reaches it.
    pub fn find(dirs: &Dirs, wanted: impl Fn(&str, &str) -> bool) -> Result<impl Iterator<Item = Self>> {
        let folder = dirs.runtime.exists().then(|| Folder::open(&dirs.runtime)).transpose()?.map(Arc::new);
        let mut found = Vec::new();
        for (folder, entries) in folder.iter().map(|folder| (folder, at::list(&**folder))) {
            for (name, _) in entries.at("read", folder.path())? {
                let text = name.to_string_lossy().into_owned();
                let [id, kind, project] = text.splitn(3, '.').collect::<Vec<_>>()[..] else { continue };
                if let Some(metadata) =
                    wanted(id, project).then(|| at::metadata(&**folder, &name).ok()).flatten()
                {
                    found.push((
                        kind == "up",
                        metadata.modified,
                        id.to_owned(),
                        project.to_owned(),
                        text,
                        Arc::clone(folder),
                    ));
                }
            }
        }
        found.sort_by_key(|(stays_up, made, ..)| (*stays_up, *made));
        Ok(found.into_iter().rev().filter_map(|(stays_up, made, id, project, name, folder)| {
            let stream = connect(&folder, &name, made)?;
            let pid = rustix::net::sockopt::socket_peercred(&stream).ok()?.pid;
            let (orders, replies) = link::over_socket(stream).ok()?;
            orders.send(Order::Hello { version: VERSION });
            Some(Self { id, stays_up, project, pid, orders, replies, report: watch::Sender::default() })
        }))
    }

    /// Whether job control has stopped the supervisor, which then serves nobody.
    pub fn is_suspended(&self) -> bool {
        let status =
            std::fs::read_to_string(format!("/proc/{}/stat", self.pid.as_raw_pid())).unwrap_or_default();
        status.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('T'))
    }

    /// `None` if the supervisor does not answer.
    pub async fn status(&mut self) -> Option<Status> {
        match tokio::time::timeout(PATIENCE, self.ask(Order::Status)).await {
            Ok(Ok(Reply::Status(status))) => Some(status),
            _ => None,
        }
    }

    /// Puts the rules of the project's private file in force. `None` if the box has ended meanwhile.
    pub async fn reload(&mut self) -> Result<Option<Obstacles>> {
        match tokio::time::timeout(LONG_PATIENCE, self.ask(Order::Reload)).await {
            Ok(Ok(Reply::Reloaded(obstacles))) => Ok(Some(obstacles)),
            Ok(Ok(other)) => Err(other.into_error()),
            Ok(Err(_)) => Ok(None),
            Err(_) => {
                Err(Error::new("it does not answer")
                    .hint("if it is suspended, the change applies as it resumes"))
            }
        }
    }

    /// `None` if the supervisor does not answer.
    pub async fn ledger(&mut self) -> Option<Ledger> {
        match tokio::time::timeout(LONG_PATIENCE, self.ask(Order::Ledger)).await {
            Ok(Ok(Reply::Ledger(ledger))) => Some(ledger),
            _ => None,
        }
    }

    /// What the network refused while the process of [`Self::spawn`] ran, once that has exited.
    pub fn report(&self) -> watch::Receiver<Vec<Line>> {
        self.report.subscribe()
    }

    /// Starts a further process in the box, which sees this terminal's variables.
    pub fn spawn(mut self, mut spawn: Spawn) -> (Process, tokio::task::JoinHandle<Error>) {
        spawn.variables.extend(terminal_variables());
        let [input, output, errors] = STREAMS.map(|id| self.orders.channel(id));
        self.orders.send(Order::Spawn(spawn));
        let (news, progress) = watch::channel(None);
        let orders = self.orders.clone();
        let why_it_ended = tokio::spawn(async move {
            loop {
                match self.reply().await {
                    Ok(Reply::Progress(progress)) => _ = news.send_replace(Some(progress)),
                    Ok(Reply::Finished(report)) => _ = self.report.send_replace(report),
                    other => return other.map_or_else(|error| error, Reply::into_error),
                }
            }
        });
        let control = Box::new(move |control| orders.send(Order::Control(control)));
        (Process { input, output, errors, progress, control }, why_it_ended)
    }

    /// Ends the run, even a suspended one or one of another version, and returns its report.
    pub async fn finish(mut self) -> Result<Vec<Line>> {
        let signal =
            |pid, signal| rustix::process::kill_process(pid, signal).cannot("signal the box's supervisor");
        signal(self.pid, Signal::CONT)?;
        match self.ask(Order::Finish).await {
            Ok(Reply::Finished(report)) => Ok(report),
            Ok(_) => signal(self.pid, Signal::TERM).map(|()| Vec::new()),
            // It ended by itself meanwhile.
            Err(_) => Ok(Vec::new()),
        }
    }

    async fn ask(&mut self, order: Order) -> Result<Reply> {
        self.orders.send(order);
        self.reply().await
    }

    async fn reply(&mut self) -> Result<Reply> {
        self.replies.next().await.cannot("talk to the box")?.ok_or_else(|| Error::new("the box has ended"))
    }
}

/// Removes a socket that a killed supervisor left.
fn connect(folder: &Folder, name: &str, made: i64) -> Option<UnixStream> {
    let path = socket_path(folder, name);
    let stream = UnixStream::connect(&path);
    let age =
        (SystemTime::UNIX_EPOCH + Duration::from_nanos(made.unsigned_abs())).elapsed().unwrap_or_default();
    if stream.as_ref().is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused) && age > YOUNGEST_DEAD
    {
        let _ = std::fs::remove_file(path);
    }
    stream.ok()
}
