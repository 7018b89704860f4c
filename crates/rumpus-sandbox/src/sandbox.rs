//! A live box, as the supervisor drives it on any runtime. Nothing that init says is trusted.

use std::collections::HashMap;
use std::net::SocketAddrV4;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use rumpus_error::{Context, Error, Result};
use rumpus_wire::{ChannelId, Control, Event, Launch, Progress, Request, VERSION};
use tokio::sync::watch;

use crate::link::{self, Channel, Receiver, Sender, lock};
use crate::{Cover, File, Instance, c_string};

/// Dropping it ends the box.
pub struct Sandbox {
    handle: Handle,
    events: Receiver<Event>,
    filter: Vec<(u16, u8, u8, u32)>,
    instance: Box<dyn Instance>,
}

/// Asks things of a box. Its answers arrive only while [`Sandbox::next`] is being awaited.
#[derive(Clone)]
pub struct Handle {
    requests: Sender<Request>,
    next_channel: Arc<AtomicU32>,
    processes: Arc<Mutex<HashMap<ChannelId, watch::Sender<Option<Progress>>>>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Ready {
    /// Whether TCP to every port is caught. If not, only the ports of [`Handle::listen`] are.
    pub redirect: bool,
    /// On the box's localhost. A connection made to it on purpose speaks HTTP proxy.
    pub proxy_port: u16,
}

/// A process in a box.
pub struct Process {
    pub input: Channel,
    pub output: Channel,
    pub errors: Channel,
    /// The latest news. The sender goes when the box does.
    pub progress: watch::Receiver<Option<Progress>>,
    pub control: Box<dyn Fn(Control) + Send + Sync>,
}

pub enum Connection {
    Socket(tokio::net::TcpStream),
    Channel(Channel),
}

/// What the box wants from the supervisor.
pub enum Happening {
    /// A DNS packet, for [`Handle::answer`].
    Query {
        client: (u32, u16),
        packet: Vec<u8>,
    },
    Connected {
        connection: Connection,
        destination: SocketAddrV4,
    },
    /// A connection to the socket of [`Handle::listen_for_ssh`].
    Ssh(Channel),
    /// Something tried this port of the box's localhost in vain.
    Unanswered(u16),
    /// [`Handle::listen`] failed, because the work already listens on this port.
    PortTaken(u16),
    /// After [`Handle::stop`]: no process is left.
    Empty,
}

impl Sandbox {
    /// For a runtime: takes over the stream to a new init, and greets it.
    pub(crate) fn new(
        input: std::os::fd::OwnedFd,
        output: std::os::fd::OwnedFd,
        filter: Vec<(u16, u8, u8, u32)>,
        instance: Box<dyn Instance>,
    ) -> Result<Self> {
        let (requests, events) = link::open(input, output).cannot("talk to the box")?;
        requests.send(Request::Hello { version: VERSION });
        let handle =
            Handle { requests, next_channel: Arc::new(AtomicU32::new(1)), processes: Arc::default() };
        Ok(Self { handle, events, filter, instance })
    }

    pub(crate) fn request(&self, request: Request) {
        self.handle.requests.send(request);
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Adds covers to those of the plan. Only before [`Self::seal`].
    pub fn cover(&self, covers: &[Cover]) -> Result<()> {
        self.request(Cover::request(covers)?);
        Ok(())
    }

    /// Adds files to those of the plan. Only before [`Self::seal`].
    pub fn write(&self, files: &[File]) -> Result<()> {
        for file in files {
            let mode = if file.executable { 0o555 } else { 0o444 };
            self.request(Request::Write { path: c_string(file.path())?, text: file.text.clone(), mode });
        }
        Ok(())
    }

    /// Waits until the box is whole. No process can be started before this.
    pub async fn seal(&mut self) -> Result<Ready> {
        self.request(Request::Seal { filter: self.filter.clone() });
        match (self.event().await?, self.event().await?) {
            (Event::Hello { version: VERSION }, Event::Ready { redirect, proxy_port }) => {
                Ok(Ready { redirect, proxy_port })
            }
            _ => Err(Error::new("the box's init speaks another protocol")),
        }
    }

    /// Moves the channels, and returns what needs the supervisor. An error means that the box has ended.
    /// It is safe to cancel.
    pub async fn next(&mut self) -> Result<Happening> {
        loop {
            return Ok(match self.event().await? {
                Event::Query { client, packet } => Happening::Query { client, packet },
                Event::Connected { channel, address, port } => {
                    let Some(connection) = self.connection(channel) else { continue };
                    Happening::Connected { connection, destination: SocketAddrV4::new(address.into(), port) }
                }
                Event::SshConnected { channel } => match self.connection(Some(channel)) {
                    Some(Connection::Channel(channel)) => Happening::Ssh(channel),
                    _ => continue,
                },
                Event::Unanswered { port } => Happening::Unanswered(port),
                Event::PortTaken { port } => Happening::PortTaken(port),
                Event::Empty => Happening::Empty,
                Event::Process { process, progress } => {
                    self.handle.report(process, progress);
                    continue;
                }
                Event::Hello { .. } | Event::Ready { .. } | Event::Failed(_) => continue,
            });
        }
    }

    /// Tells everyone who waits on a process or a channel that nothing more will come.
    pub fn hang_up(&mut self) {
        lock(&self.handle.processes).clear();
        self.events.hang_up();
    }

    pub fn ran_out_of_memory(&self) -> bool {
        self.instance.ran_out_of_memory()
    }

    async fn event(&mut self) -> Result<Event> {
        match self.events.next().await.cannot("talk to the box")? {
            Some(Event::Failed(failure)) => Err(self.instance.explain(&failure)),
            Some(event) => Ok(event),
            None => Err(Error::new("the box was ended from outside")),
        }
    }

    fn connection(&mut self, channel: Option<ChannelId>) -> Option<Connection> {
        if let Some(id) = channel {
            return (id >= 1 << 31).then(|| Connection::Channel(self.handle.requests.channel(id)));
        }
        let socket = std::net::TcpStream::from(self.events.take_descriptor()?);
        socket
            .set_nonblocking(true)
            .and_then(|()| tokio::net::TcpStream::from_std(socket))
            .ok()
            .map(Connection::Socket)
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.hang_up();
    }
}

impl Handle {
    pub fn spawn(&self, launch: Launch) -> Process {
        let process = self.next_channel.fetch_add(3, Ordering::Relaxed);
        let [input, output, errors] = [0, 1, 2].map(|stream| self.requests.channel(process + stream));
        let (news, progress) = watch::channel(None);
        lock(&self.processes).insert(process, news);
        self.requests.send(Request::Spawn { process, launch });
        let requests = self.requests.clone();
        let control = Box::new(move |control| requests.send(Request::Control { process, control }));
        Process { input, output, errors, progress, control }
    }

    /// Catches connections to a port: those to the box's localhost, or those to any address.
    pub fn listen(&self, port: u16, loopback: bool) {
        self.requests.send(Request::Listen { port, loopback });
    }

    /// Makes a socket for an ssh agent, in a folder that the box can write.
    pub fn listen_for_ssh(&self, path: &str) -> Result<()> {
        self.requests.send(Request::ListenForSsh { path: c_string(path)? });
        Ok(())
    }

    /// Connects to a port on the box's localhost. If nothing listens there, the channel just ends.
    pub fn dial(&self, port: u16) -> Channel {
        let id = self.next_channel.fetch_add(1, Ordering::Relaxed);
        let channel = self.requests.channel(id);
        self.requests.send(Request::Dial { channel: id, port });
        channel
    }

    pub fn answer(&self, client: (u32, u16), packet: Vec<u8>) {
        self.requests.send(Request::Answer { client, packet });
    }

    /// Kills every process in the box. [`Happening::Empty`] follows.
    pub fn stop(&self) {
        self.requests.send(Request::Stop);
    }

    fn report(&self, process: ChannelId, progress: Progress) {
        let mut processes = lock(&self.processes);
        let is_last = progress != Progress::Suspended;
        if let Some(news) = processes.get(&process) {
            news.send_replace(Some(progress));
        }
        if is_last {
            processes.remove(&process);
        }
    }
}
