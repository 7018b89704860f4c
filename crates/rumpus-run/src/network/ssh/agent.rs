//! Stands between the box and the ssh agents on the host. The box may list keys and ask for signatures; it
//! cannot add or remove a key, lock an agent, or have it load a library.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rumpus_error::Result;
use rumpus_sandbox::link::Channel;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::Semaphore;

use super::identity::Keeper;
use crate::{Line, Plan};

const FAILURE: u8 = 5;
const LIST: u8 = 11;
const KEYS: u8 = 12;
const SIGN: u8 = 13;
const SIGNATURE: u8 = 14;
/// The extension by which ssh tells the agent its server, which `ssh-add -h` rests on.
const BIND: &[u8] = b"\x1b\0\0\0\x18session-bind@openssh.com";

/// OpenSSH's own limit.
const LARGEST: u32 = 256 << 10;
const MOST_CLIENTS: usize = 256;

pub(crate) struct Agents {
    sockets: Vec<PathBuf>,
    clients: Semaphore,
    signatures: AtomicU64,
    _keeper: Option<Keeper>,
}

impl Agents {
    pub(crate) fn start(plan: &Plan) -> Result<Option<Self>> {
        let signers = &plan.network.signers;
        let keeper = signers.identity.as_ref().map(|identity| identity.load(plan)).transpose()?;
        Ok((!signers.is_empty()).then(|| Self {
            sockets: keeper.iter().map(Keeper::socket).chain(signers.users_agent.clone()).collect(),
            clients: Semaphore::new(MOST_CLIENTS),
            signatures: AtomicU64::new(0),
            _keeper: keeper,
        }))
    }

    pub(crate) async fn serve(&self, mut client: Channel) -> io::Result<()> {
        let _turn = self.clients.try_acquire().map_err(io::Error::other)?;
        let mut agents = Vec::new();
        for socket in &self.sockets {
            agents.extend(UnixStream::connect(socket).await);
        }
        loop {
            let request = receive(&mut client).await?;
            let mut replies = Vec::new();
            for agent in agents.iter_mut().filter(|_| is_allowed(&request)) {
                send(agent, &request).await?;
                let reply = receive(agent).await?;
                let is_signed = reply.starts_with(&[SIGNATURE]);
                replies.push(reply);
                if is_signed {
                    self.signatures.fetch_add(1, Relaxed);
                    break;
                }
            }
            send(&mut client, &replies.into_iter().fold(vec![FAILURE], join)).await?;
        }
    }

    pub(crate) fn report(&self) -> Option<Line> {
        let count = self.signatures.load(Relaxed);
        (count > 0).then(|| Line::note("signed", format_args!("with your ssh keys ({count}x)"), ""))
    }
}

fn is_allowed(request: &[u8]) -> bool {
    request == [LIST] || request.starts_with(&[SIGN]) || request.starts_with(BIND)
}

/// Two lists of keys become one. Otherwise, a reply that is no failure wins.
fn join(first: Vec<u8>, second: Vec<u8>) -> Vec<u8> {
    fn list(reply: &[u8]) -> Option<(u32, &[u8])> {
        let (count, keys) = reply.strip_prefix(&[KEYS])?.split_first_chunk()?;
        Some((u32::from_be_bytes(*count), keys))
    }
    match list(&first).zip(list(&second)) {
        Some((a, b)) => [&[KEYS][..], &a.0.saturating_add(b.0).to_be_bytes(), a.1, b.1].concat(),
        None if first == [FAILURE] => second,
        None => first,
    }
}

async fn receive(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let length = from.read_u32().await?;
    if length > LARGEST {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut message = vec![0; length as usize];
    from.read_exact(&mut message).await.map(|_| message)
}

async fn send(to: &mut (impl AsyncWrite + Unpin), message: &[u8]) -> io::Result<()> {
    to.write_all(&[&(message.len() as u32).to_be_bytes(), message].concat()).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listing_signing_and_binding_pass() {
        let passing: Vec<u8> = (0..=255).filter(|kind| is_allowed(&[*kind])).collect();
        assert_eq!(passing, [LIST, SIGN]);
        assert!(is_allowed(BIND) && !is_allowed(b"\x1b\0\0\0\x05query") && !is_allowed(b""));
    }
}
