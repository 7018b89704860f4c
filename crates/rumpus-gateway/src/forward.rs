//! Takes one request to its origin, with its secrets put in, and brings back the response, scrubbed.

use std::sync::Arc;

use hyper::body::{Body, Incoming};
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper::ext::ReasonPhrase;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rumpus_error::{Context, Error, Result};
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::dial::{Link, Speech};
use crate::http::{MAX_HEAD, Origin};
use crate::ledger::{Metered, Verdict};
use crate::scrub::{Needles, Scrubbed};
use crate::upstream::Proxy;
use crate::{Parts, broker};

pub(crate) enum Setback {
    /// It is in the ledger already.
    Explained(Verdict),
    /// The server closed a connection that had served before. Clients know what to do when they see just
    /// that.
    HungUp(hyper::Error),
}

/// A connection to an origin, kept for the next request. Dropping it closes it.
pub(crate) struct Line {
    pub needles: Arc<Needles>,
    origin: Origin,
    proxy: Option<Proxy>,
    sender: SendRequest<Incoming>,
    _tasks: JoinSet<()>,
}

/// Uses the `last` line if it can. `revoked` is notified if the rules come to refuse the line that is
/// returned.
pub(crate) async fn forward(
    parts: &Arc<Parts>,
    request: Request<Incoming>,
    origin: &Origin,
    last: Option<Line>,
    revoked: &Arc<Notify>,
) -> Result<(Response<Scrubbed>, Line), Setback> {
    let Origin { target, tls } = origin;
    let enter = |verdict| {
        parts.dialer.ledger.record(target, &verdict);
        Setback::Explained(verdict)
    };
    let fail = |error: Error| enter(error.into());

    let (mut head, body) = request.into_parts();
    head.headers.remove(PROXY_AUTHORIZATION);
    head.headers.remove("proxy-connection");
    if !head.headers.contains_key(HOST) {
        head.headers.insert(HOST, authority(origin).parse().cannot(SEND).map_err(fail)?);
    }
    let swapped = broker::swap(&mut head, &parts.secrets.at(target, *tls), target, *tls).map_err(enter)?;

    let mut kept = last.filter(|line| line.origin == *origin);
    if let Some(line) = &mut kept
        && line.sender.ready().await.is_err()
    {
        kept = None;
    }
    let served_before = kept.is_some();
    let mut line = match kept {
        Some(line) => line,
        None => {
            let name = parts.secrets.server_name(target);
            let link =
                parts.dialer.dial(target, if *tls { Speech::Https(&name) } else { Speech::Http }).await;
            Line::new(parts, origin, link.map_err(Setback::Explained)?, revoked).await.map_err(fail)?
        }
    };
    let request = line.address(Request::from_parts(head, body)).map_err(fail)?;
    let mut response = match line.sender.send_request(request).await {
        Err(error) if served_before && !error.is_parse() => return Err(Setback::HungUp(error)),
        outcome => outcome.cannot("get a response").map_err(fail)?,
    };

    if swapped && broker::is_compressed(response.headers()) && !response.body().is_end_stream() {
        let cause = "the server compressed its response unasked, so it cannot be checked for the secret";
        return Err(fail(Error::new(cause)));
    }
    if !line.needles.is_empty() {
        response.extensions_mut().remove::<ReasonPhrase>();
        line.needles.scrub_headers(response.headers_mut());
    }
    Ok((response.map(|body| Scrubbed::new(body, line.needles.clone())), line))
}

const SEND: &str = "send the request";

impl Line {
    async fn new(parts: &Arc<Parts>, origin: &Origin, link: Link, revoked: &Arc<Notify>) -> Result<Self> {
        let Link { stream, proxy, tally, candidates } = link;
        let stream = TokioIo::new(Metered(stream, tally));
        let handshake =
            Builder::new().max_buf_size(2 * MAX_HEAD).preserve_header_case(true).handshake(stream);
        let (sender, connection) = handshake.await.cannot(SEND)?;
        let needles =
            Needles::new(parts.secrets.at(&origin.target, origin.tls).iter().map(|held| &*held.value));
        let mut tasks = JoinSet::new();
        // Its errors reach whoever waits for a response or reads a body.
        tasks.spawn(async { drop(connection.with_upgrades().await) });
        let (parts, target, revoked) = (parts.clone(), origin.target.clone(), revoked.clone());
        tasks.spawn(async move {
            parts.dialer.revoked(&target, &candidates).await;
            revoked.notify_one();
        });
        Ok(Self { needles, origin: origin.clone(), proxy, sender, _tasks: tasks })
    }

    /// Whatever host the box put in the request line, only the origin that was checked is named there now.
    fn address(&self, mut request: Request<Incoming>) -> Result<Request<Incoming>> {
        let (path, query) = (request.uri().path(), request.uri().query());
        let mut uri = query.map_or_else(|| path.to_owned(), |query| format!("{path}?{query}"));
        if !uri.starts_with('/') && uri != "*" {
            return Err("it has no path").cannot(SEND);
        }
        if let Some(proxy) = &self.proxy {
            uri = format!("http://{}{}", authority(&self.origin), uri.trim_start_matches('*'));
            if let Some(login) = &proxy.authorization {
                request.headers_mut().insert(PROXY_AUTHORIZATION, HeaderValue::from_str(login).cannot(SEND)?);
            }
        }
        *request.uri_mut() = uri.parse().cannot(SEND)?;
        Ok(request)
    }
}

fn authority(Origin { target, tls }: &Origin) -> String {
    target.to_string().trim_end_matches(if *tls { ":443" } else { ":80" }).to_owned()
}
