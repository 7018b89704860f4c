//! Chooses what becomes of a connection from the box. Its bytes are relayed unread, unless it goes to a
//! secret's endpoint or, as plain HTTP, through an upstream proxy.

use std::net::SocketAddr;
use std::sync::Arc;

use rumpus_error::{Context, Result};
use tokio::sync::SemaphorePermit;
use tokio::time::timeout;

use crate::dial::{Link, Speech};
use crate::explain::Explanation;
use crate::http::{self, Origin, PROXY, STALL};
use crate::ledger::Verdict;
use crate::stream::Stream;
use crate::target::{LOCALHOST, Target};
use crate::{MAX_CONNECTIONS, Parts, lock, relay};

/// How a connection to a target is served.
pub(crate) enum Course {
    Relay(Target, Link),
    Converse(Origin),
}

pub(crate) async fn transparent(parts: &Arc<Parts>, stream: Stream, destination: SocketAddr) {
    let target = lock(&parts.names).restore(Target::at(destination.ip(), destination.port()));
    let admitted = async { Ok((slot(parts, &target)?, choose(parts, &target).await?)) };
    match admitted.await {
        Ok((_slot, course)) => follow(parts, stream.without_delay(), course).await,
        Err(verdict) => Box::pin(Explanation::of(&target, &verdict).give(stream, target.port)).await,
    }
}

pub(crate) async fn proxy(parts: &Arc<Parts>, stream: Stream) {
    match slot(parts, &PROXY) {
        Ok(_slot) => {
            if let Some((stream, course)) =
                Box::pin(http::converse(parts, stream.without_delay(), None)).await
            {
                follow(parts, stream, course).await;
            }
        }
        Err(verdict) => Box::pin(Explanation::of(&PROXY, &verdict).give(stream, 80)).await,
    }
}

fn slot<'a>(parts: &'a Parts, destination: &dyn std::fmt::Display) -> Result<SemaphorePermit<'a>, Verdict> {
    parts.slots.try_acquire().map_err(|_| {
        let refusal =
            Verdict::refused(format_args!("the box already has {MAX_CONNECTIONS} connections open"));
        parts.dialer.ledger.record(destination, &refusal);
        refusal
    })
}

pub(crate) async fn choose(parts: &Parts, target: &Target) -> Result<Course, Verdict> {
    // Proxies take port 80 as requests, and refuse it as a tunnel.
    let by_proxy = target.port == 80 && parts.dialer.upstream.proxy(true, target, &[]).is_some();
    Ok(match parts.secrets.tls_at(target).or(by_proxy.then_some(false)) {
        Some(tls) => Course::Converse(Origin { target: target.clone(), tls }),
        None => Course::Relay(target.clone(), parts.dialer.dial(target, Speech::Unknown).await?),
    })
}

async fn follow(parts: &Arc<Parts>, mut inside: Stream, course: Course) {
    match course {
        Course::Relay(target, Link { stream: mut outside, tally, candidates, .. }) => {
            let whole = tokio::select! {
                biased;
                () = parts.dialer.revoked(&target, &candidates) => false,
                outcome = relay::streams(&mut inside, &mut outside, tally, &parts.pipes) => outcome.is_ok(),
            };
            if !whole {
                inside.reset();
                outside.reset();
            }
        }
        Course::Converse(origin) => {
            let opened =
                if origin.tls { Box::pin(open_tls(parts, inside, &origin.target)).await } else { Ok(inside) };
            match opened {
                Ok(inside) => drop(Box::pin(http::converse(parts, inside, Some(origin))).await),
                Err(error) => drop(parts.dialer.ledger.record(&origin.target, &error.into())),
            }
        }
    }
}

/// The certificate is that of the target, whichever name the client asks for.
async fn open_tls(parts: &Parts, inside: Stream, target: &Target) -> Result<Stream> {
    let action = "set up TLS with the client in the box";
    let mut names = vec![parts.secrets.server_name(target)];
    if target.is_localhost() {
        names.extend(LOCALHOST.iter().map(ToString::to_string).chain(["localhost".into()]));
    }
    let acceptor = parts.authority.as_ref().ok_or("there is no authority").cannot(action)?.acceptor(names)?;
    let stream = timeout(STALL, acceptor.accept(inside)).await.map_err(|_| "it stalled").cannot(action)?;
    Ok(Stream::Channel(Box::new(stream.cannot(action)?)))
}
