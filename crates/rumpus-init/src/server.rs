//! Init's loop: takes requests from the supervisor, and tells it what happens in the box.

use crate::channels::{Channels, Direction};
use crate::covers::Covers;
use crate::failure::{Context, Result};
use crate::identity::Identity;
use crate::link::{self, Link};
use crate::network::{self, Network};
use crate::poller::{Poller, Token};
use crate::processes::{self, Process, Processes};
use crate::{mounts, seal, spawn, syscall};
use alloc::vec::Vec;
use core::net::SocketAddrV4;
use rumpus_wire::{ChannelId, Control, Event, Flow, Frame, Launch, Progress, Request, VERSION, WINDOW};
use rustix::buffer::spare_capacity;
use rustix::fd::OwnedFd;
use rustix::io::{self, Errno};
use rustix::process::Signal;

const FIRST_CHANNEL: ChannelId = 1 << 31;

struct Server {
    poller: Poller,
    link: Link,
    signals: OwnedFd,
    channels: Channels,
    covers: Covers,
    processes: Processes,
    network: Option<Network>,
    identity: Option<Identity>,
    next_channel: ChannelId,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    Building,
    Working,
    Stopping,
    Empty,
}

/// Returns init's exit status.
pub(crate) fn serve() -> u8 {
    let Ok(mut server) = Server::new() else { return 1 };
    let Err(failure) = server.run() else { return 0 };
    server.link.send(Event::Failed(failure));
    let _ = server.link.flush(&server.poller);
    1
}

impl Server {
    fn new() -> io::Result<Self> {
        let ignorable = [
            Signal::HUP,
            Signal::INT,
            Signal::QUIT,
            Signal::PIPE,
            Signal::TERM,
            Signal::CHILD,
            Signal::TSTP,
            Signal::TTIN,
            Signal::TTOU,
        ];
        ignorable.into_iter().try_for_each(syscall::restore_default_action)?;
        syscall::block_only(&[Signal::CHILD, Signal::IO, Signal::PIPE])?;
        let signals = syscall::signal_descriptor(&[Signal::CHILD, Signal::IO])?;
        let poller = Poller::new()?;
        poller.watch(link::input(), Token::Input)?;
        poller.watch(&signals, Token::Signals)?;
        Ok(Self {
            poller,
            link: Link::new()?,
            signals,
            channels: Channels::new(),
            covers: Covers::default(),
            processes: Processes::default(),
            network: None,
            identity: None,
            next_channel: FIRST_CHANNEL,
            stage: Stage::Building,
        })
    }

    /// Returns when the box has been emptied, or the supervisor is gone.
    fn run(&mut self) -> Result<()> {
        let mut input = Vec::new();
        loop {
            for token in self.poller.wait().cannot("wait")? {
                match token {
                    Token::Input if !self.receive(&mut input)? => return Ok(()),
                    Token::Input | Token::Output => {}
                    Token::Signals => self.handle_signals()?,
                    Token::Queries => self.send_if_room(self.network.as_ref().and_then(Network::next_query)),
                    Token::Resets => self.send_if_room(self.network.as_ref().and_then(Network::next_refusal)),
                    Token::Listener(index) => self.accept(index)?,
                    Token::Channel(id) => self.pump(id)?,
                }
            }
            if self.stage == Stage::Stopping && processes::none_left() {
                self.stage = Stage::Empty;
                self.link.send(Event::Empty);
            }
            // Leaving now lets the kernel take the box apart while the supervisor finishes the run.
            if self.link.flush(&self.poller).is_err() || self.stage == Stage::Empty && self.link.is_idle() {
                return Ok(());
            }
        }
    }

    /// Handles the frames that have arrived. Returns whether the stream goes on.
    fn receive(&mut self, input: &mut Vec<u8>) -> Result<bool> {
        input.reserve(WINDOW);
        match io::read(link::input(), spare_capacity(input)) {
            Ok(1..) | Err(Errno::AGAIN) => {}
            Ok(0) | Err(_) => return Ok(false),
        }
        let mut used = 0;
        while let Some((frame, len)) =
            Frame::decode(&input[used..]).map_err(|_| Errno::PROTO).cannot("read a request")?
        {
            used += len;
            match frame {
                Frame::Data(id, bytes) => {
                    self.channels.data(id, bytes);
                    self.pump(id)?;
                }
                Frame::Flow(id, flow) => {
                    self.channels.flow(id, flow);
                    self.pump(id)?;
                }
                Frame::Message(request) => self.handle(request)?,
            }
        }
        input.drain(..used);
        Ok(true)
    }

    fn handle(&mut self, request: Request) -> Result<()> {
        match request {
            Request::Hello { version: VERSION } => self.link.send(Event::Hello { version: VERSION }),
            Request::Hello { .. } => {
                return Err(Errno::PROTONOSUPPORT).cannot("speak the supervisor's protocol");
            }
            Request::Network { redirect } => self.network = Some(Network::create(redirect, &self.poller)?),
            Request::Root { hostname, steps } => mounts::build(&hostname, &steps)?,
            Request::User(user) => self.identity = Some(Identity::new(&user)?),
            Request::Write { path, text, mode } => mounts::write(&path, &text, mode)?,
            Request::Cover(covers) => covers.into_iter().try_for_each(|cover| self.covers.add(cover))?,
            Request::Seal { filter } => {
                let network =
                    self.network.as_ref().ok_or(Errno::PROTO).cannot("seal a box with the host's network")?;
                seal::seal(&filter)?;
                self.stage = Stage::Working;
                self.link.send(Event::Ready { redirect: network.redirect, proxy_port: network.proxy_port });
            }
            Request::Spawn { .. } if self.stage != Stage::Working => {}
            Request::Spawn { process, launch } => self.spawn(process, &launch)?,
            Request::Control { process, control: Control::Drain } => {
                for id in [process + 1, process + 2] {
                    self.channels.drain(id);
                    self.pump(id)?;
                }
            }
            Request::Control { process, control } => self.processes.control(process, control),
            Request::Listen { port, loopback } => {
                if self
                    .network
                    .as_mut()
                    .is_some_and(|network| network.listen(port, loopback, &self.poller).is_err())
                {
                    self.link.send(Event::PortTaken { port });
                }
            }
            Request::ListenForSsh { path } => {
                let listened = self
                    .network
                    .iter_mut()
                    .try_for_each(|network| network.listen_for_ssh(&path, &self.poller));
                listened.at("listen on", &path)?;
            }
            Request::Dial { channel, port } => match network::dial(port) {
                Ok(connection) => self.open(channel, connection, Direction::Both)?,
                Err(_) => {
                    [Flow::End, Flow::Close].into_iter().for_each(|flow| self.link.send_flow(channel, flow))
                }
            },
            Request::Answer { client, packet } => {
                self.network.iter().for_each(|network| network.answer(client, &packet))
            }
            Request::Stop => {
                self.stage = Stage::Stopping;
                processes::kill_all();
            }
        }
        Ok(())
    }

    fn spawn(&mut self, id: ChannelId, launch: &Launch) -> Result<()> {
        let identity = self.identity.as_ref().ok_or(Errno::PROTO).cannot("start a process as nobody")?;
        self.covers.mend()?;
        let spawned = match spawn::spawn(launch, identity) {
            Ok(spawned) => spawned,
            Err(failure) => {
                self.link.send(Event::Process { process: id, progress: Progress::NotStarted(failure) });
                return Ok(());
            }
        };
        self.processes
            .add(id, Process { child: spawned.child, group: spawned.group, terminal: spawned.terminal });
        self.open(id, spawned.input, Direction::In)?;
        self.open(id + 1, spawned.output, Direction::Out)?;
        match spawned.errors {
            Some(errors) => self.open(id + 2, errors, Direction::Out)?,
            None => self.link.send_flow(id + 2, Flow::End),
        }
        Ok(())
    }

    fn handle_signals(&mut self) -> Result<()> {
        // Room for one record of each of the two signals; a record starts with the signal's number.
        let mut records = [0; 256];
        let len = io::read(&self.signals, &mut records).unwrap_or(0);
        if records[..len].chunks(128).any(|record| record.starts_with(&Signal::IO.as_raw().to_ne_bytes())) {
            self.covers.mend()?;
        }
        while let Some((process, progress)) = self.processes.next_change() {
            self.link.send(Event::Process { process, progress });
        }
        Ok(())
    }

    fn accept(&mut self, listener: u32) -> Result<()> {
        let Some(connection) = self.network.as_mut().and_then(|network| network.accept(listener)) else {
            return Ok(());
        };
        let id = self.next_channel;
        self.next_channel = id.checked_add(1).unwrap_or(FIRST_CHANNEL);
        let connected = |channel, to: SocketAddrV4| Event::Connected {
            channel,
            address: to.ip().to_bits(),
            port: to.port(),
        };
        match network::destination(&connection) {
            Some(to) if self.link.passes_descriptors => {
                self.link.send_with(connected(None, to), connection);
                return Ok(());
            }
            Some(to) => self.link.send(connected(Some(id), to)),
            None => self.link.send(Event::SshConnected { channel: id }),
        }
        self.open(id, connection, Direction::Both)
    }

    fn send_if_room(&mut self, event: Option<Event>) {
        if let Some(event) = event.filter(|_| !self.link.is_backed_up()) {
            self.link.send(event);
        }
    }

    fn open(&mut self, id: ChannelId, fd: OwnedFd, direction: Direction) -> Result<()> {
        self.channels.add(id, fd, direction, &self.poller).cannot("open a channel")
    }

    fn pump(&mut self, id: ChannelId) -> Result<()> {
        self.channels.pump(id, &mut self.link, &self.poller).cannot("watch a channel")
    }
}
