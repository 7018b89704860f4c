//! The supervisor's side of the control socket.

use std::time::{Duration, SystemTime};

use rumpus_error::{Context, Result};
use rumpus_sandbox::link::{self, Channel, Receiver, Sender};
use rumpus_sandbox::{Control, Process, Progress};
use rumpus_tree::Folder;
use rustix::process::Signal;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::{Order, Reply, STREAMS, Status, VERSION, socket_name, socket_path};
use crate::network::Network;
use crate::{Line, Plan, Spawn, Spawner, quote};

/// How long a finished run waits for its clients to take their last answers.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Dropping it removes the socket.
pub(crate) struct Bound {
    listener: UnixListener,
    folder: Folder,
    name: String,
}

pub(crate) struct Server {
    acceptor: JoinHandle<()>,
    report: watch::Sender<Option<Vec<Line>>>,
}

#[derive(Clone)]
struct Session {
    status: Status,
    spawner: Spawner,
    network: Network,
    report: watch::Receiver<Option<Vec<Line>>>,
}

impl Drop for Bound {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(socket_path(&self.folder, &self.name));
    }
}

impl Server {
    pub(crate) fn bind(plan: &Plan, stays_up: bool) -> Result<Bound> {
        let folder = Folder::create(&plan.dirs.runtime)?;
        let name = socket_name(&plan.id, stays_up, &plan.project.id);
        let listener =
            UnixListener::bind(socket_path(&folder, &name)).at("listen on", folder.path().join(&name))?;
        Ok(Bound { listener, folder, name })
    }

    /// Removes the socket, and gives the report to whoever asked for the run to finish.
    pub(crate) async fn close(self, report: &[Line]) {
        self.acceptor.abort();
        let _ = self.acceptor.await;
        self.report.send_replace(Some(report.to_vec()));
        let _ = tokio::time::timeout(LAST_WORDS, self.report.closed()).await;
    }
}

impl Bound {
    pub(crate) fn serve(self, plan: &Plan, spawner: Spawner, network: Network) -> Server {
        let status = Status {
            project: plan.project.root.to_string_lossy().into(),
            command: plan.command.iter().map(quote).collect::<Vec<_>>().join(" "),
            started: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
        };
        let (report, waiting) = watch::channel(None);
        let session = Session { status, spawner, network, report: waiting };
        let acceptor = tokio::spawn(async move {
            let bound = self;
            loop {
                match bound.listener.accept().await {
                    Ok((stream, _)) => drop(tokio::spawn(session.clone().serve(stream))),
                    // Out of descriptors, which passes as connections end.
                    Err(_) => tokio::time::sleep(LAST_WORDS).await,
                }
            }
        });
        Server { acceptor, report }
    }
}

impl Session {
    async fn serve(mut self, stream: UnixStream) -> Option<()> {
        stream.peer_cred().ok().filter(|peer| peer.uid() == rustix::process::geteuid().as_raw())?;
        let (replies, mut orders) = link::over_socket(stream.into_std().ok()?).ok()?;
        let is_our_version = matches!(orders.next().await.ok()??, Order::Hello { version: VERSION });
        match if is_our_version { orders.next().await.ok()? } else { None } {
            Some(Order::Status) => replies.send(Reply::Status(self.status.clone())),
            Some(Order::Spawn(spawn)) => self.exec(spawn, &replies, orders).await,
            Some(Order::Ledger) => replies.send(Reply::Ledger(self.network.ledger())),
            Some(Order::Reload) => replies.send(
                self.network
                    .reload()
                    .await
                    .map_or_else(|error| Reply::Failed(error.message), Reply::Reloaded),
            ),
            Some(Order::Finish) => {
                self.spawner.handle.stop();
                let report = self.report.wait_for(Option::is_some).await.ok()?.clone()?;
                replies.send(Reply::Finished(report));
            }
            Some(Order::Hello { .. } | Order::Control(_)) | None => replies.send(Reply::OtherVersion),
        }
        replies.flush().await;
        Some(())
    }

    /// Stands between the client and one process. The process is killed if its client goes first.
    async fn exec(&self, spawn: Spawn, replies: &Sender<Reply>, mut orders: Receiver<Order>) {
        let earlier = self.network.ledger().entries;
        let Process { input, output, errors, mut progress, control } = match self.spawner.spawn(spawn) {
            Ok(process) => process,
            Err(error) => return replies.send(Reply::Failed(error.message)),
        };
        let [their_input, their_output, their_errors] = STREAMS.map(|id| replies.channel(id));
        for (from, to) in [(their_input, input), (output, their_output), (errors, their_errors)] {
            tokio::spawn(relay(from, to));
        }
        let mut is_running = true;
        loop {
            tokio::select! {
                order = orders.next() => match order {
                    Ok(Some(Order::Control(order))) => control(order),
                    _ => break,
                },
                changed = progress.changed(), if is_running => {
                    let (Ok(()), Some(news)) = (changed, progress.borrow_and_update().clone()) else { break };
                    is_running = news == Progress::Suspended;
                    if !is_running {
                        replies.send(Reply::Finished(self.network.report_since(&earlier)));
                    }
                    replies.send(Reply::Progress(news));
                }
            }
        }
        if is_running {
            control(Control::Signal(Signal::KILL.as_raw() as u8));
        }
    }
}

async fn relay(from: Channel, mut to: Channel) {
    let _ = tokio::io::copy_buf(&mut BufReader::with_capacity(64 << 10, from), &mut to).await;
    let _ = to.shutdown().await;
}
