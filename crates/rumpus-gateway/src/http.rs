//! An HTTP/1 conversation with the box: as one origin, or as a proxy.
//!
//! Each request is parsed and written anew, so a server sees the very request that was checked. Bodies flow
//! as they come. A head that is malformed, too large or too slow ends the connection with a status that says
//! so.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::Notify;

use crate::explain::{Explanation, last_word};
use crate::forward::{Line, Setback, forward};
use crate::ledger::Verdict;
use crate::scrub::{Scrubbed, Scrubber};
use crate::serve::{Course, choose};
use crate::stream::Stream;
use crate::target::Target;
use crate::websocket::Frames;
use crate::{Parts, broker, lock, relay};

/// The ledger's name for a request to the proxy that has no target.
pub(crate) const PROXY: &str = "(the proxy)";
pub(crate) const MAX_HEAD: usize = 64 * 1024;
/// How long a handshake or a request's head may take.
pub(crate) const STALL: Duration = Duration::from_secs(60);

type Response = hyper::Response<Either<Scrubbed, Full<Bytes>>>;

#[derive(Clone, PartialEq)]
pub(crate) struct Origin {
    pub target: Target,
    pub tls: bool,
}

/// What the connection is used for after its last response.
enum Sequel {
    Tunnel(Course),
    Upgrade { server: OnUpgrade, frames: Option<Frames> },
}

struct Conversation {
    parts: Arc<Parts>,
    /// `None` for a proxy.
    origin: Option<Origin>,
    /// The connection that the latest request took.
    line: Mutex<Option<Line>>,
    revoked: Arc<Notify>,
    sequel: Mutex<Option<(OnUpgrade, Sequel)>>,
}

/// Returns the stream if a proxy's client asked for a tunnel, and got one.
pub(crate) async fn converse(
    parts: &Arc<Parts>,
    stream: Stream,
    origin: Option<Origin>,
) -> Option<(Stream, Course)> {
    let (line, revoked, sequel) = Default::default();
    let conversation = Conversation { parts: parts.clone(), origin, line, revoked, sequel };
    tokio::select! {
        biased;
        () = conversation.revoked.notified() => None,
        tunnel = conversation.run(stream) => tunnel,
    }
}

impl Conversation {
    async fn run(&self, stream: Stream) -> Option<(Stream, Course)> {
        let mut connection = Builder::new()
            .auto_date_header(false)
            // A TLS client that stops sending has gone, and a model must stop writing for it.
            .half_close(self.origin.as_ref().is_none_or(|origin| !origin.tls))
            .header_read_timeout(STALL)
            .max_buf_size(MAX_HEAD)
            .preserve_header_case(true)
            .timer(TokioTimer::new())
            .serve_connection(TokioIo::new(stream), service_fn(|request| Box::pin(self.respond(request))))
            .with_upgrades();
        let outcome = (&mut connection).await;
        // The stream is still there unless it was upgraded.
        if let Some(rest) = connection.into_parts() {
            self.close(rest.io.into_inner(), outcome, !rest.read_buf.is_empty()).await;
            return None;
        }
        let (client, sequel) = lock(&self.sequel).take()?;
        let client = client.await.ok()?.downcast::<TokioIo<Stream>>().ok()?;
        let inside = client.io.into_inner().unread(client.read_buf);
        match sequel {
            Sequel::Tunnel(course) => Some((inside, course)),
            Sequel::Upgrade { server, mut frames } => {
                let filter =
                    |piece: Vec<u8>| frames.as_mut().map(|frames| frames.push(&piece)).unwrap_or(piece);
                let _ = relay::filtered(inside, TokioIo::new(server.await.ok()?), filter).await;
                None
            }
        }
    }

    async fn close(&self, stream: Stream, outcome: hyper::Result<()>, amid_a_head: bool) {
        lock(&self.line).take();
        let reply = match outcome {
            Err(error) if error.is_parse() => {
                // The library has sent the status.
                self.refuse(format_args!("the request is malformed ({error})"), StatusCode::BAD_REQUEST);
                Vec::new()
            }
            Err(error) if error.is_timeout() && amid_a_head => {
                self.refuse("the request stalled", StatusCode::REQUEST_TIMEOUT).http()
            }
            Err(error) if !error.is_timeout() => return stream.reset(),
            _ => Vec::new(),
        };
        last_word(stream, &reply).await;
    }

    fn refuse(&self, reason: impl std::fmt::Display, status: StatusCode) -> Explanation {
        let destination = self.origin.as_ref().map_or(PROXY.into(), |origin| origin.target.to_string());
        let refusal = Verdict::refused(reason);
        self.parts.dialer.ledger.record(&destination, &refusal);
        Explanation { status, ..Explanation::of(&destination, &refusal) }
    }

    async fn respond(&self, mut request: Request<Incoming>) -> hyper::Result<Response> {
        let Some(origin) = self.origin.clone().or_else(|| self.origin_of(request.uri())) else {
            let reason = "the request names no valid host; a proxy takes `CONNECT HOST:PORT` or a whole URL";
            return Ok(response(self.refuse(reason, StatusCode::BAD_REQUEST)));
        };
        let client = hyper::upgrade::on(&mut request);
        let outcome = if request.method() != Method::CONNECT {
            self.pass_on(request, &origin).await
        } else if self.origin.is_none() {
            let course = choose(&self.parts, &origin.target).await.map_err(Setback::Explained);
            course.map(|course| (Response::new(Either::Right(Full::default())), Some(Sequel::Tunnel(course))))
        } else {
            return Ok(response(self.refuse("it is not a proxy", StatusCode::METHOD_NOT_ALLOWED)));
        };
        match outcome {
            Ok((response, sequel)) => {
                *lock(&self.sequel) = sequel.map(|sequel| (client, sequel));
                Ok(response)
            }
            Err(Setback::Explained(verdict)) => Ok(response(Explanation::of(&origin.target, &verdict))),
            Err(Setback::HungUp(error)) => Err(error),
        }
    }

    fn origin_of(&self, uri: &Uri) -> Option<Origin> {
        let tls = match uri.scheme_str() {
            None | Some("https" | "wss") => true,
            Some("http" | "ws") => false,
            Some(_) => return None,
        };
        let host = uri.authority()?.as_str().rsplit('@').next()?;
        let target = Target::parse(host, if tls { 443 } else { 80 })?;
        Some(Origin { target: lock(&self.parts.names).restore(target), tls })
    }

    async fn pass_on(
        &self,
        request: Request<Incoming>,
        origin: &Origin,
    ) -> Result<(Response, Option<Sequel>), Setback> {
        let last = lock(&self.line).take();
        let (mut response, line) = forward(&self.parts, request, origin, last, &self.revoked).await?;
        let sequel = (response.status() == StatusCode::SWITCHING_PROTOCOLS).then(|| {
            let scrubbed = broker::is_websocket(response.headers()) && !line.needles.is_empty();
            let frames = scrubbed.then(|| Frames::new(Scrubber::new(line.needles.clone())));
            Sequel::Upgrade { server: hyper::upgrade::on(&mut response), frames }
        });
        *lock(&self.line) = Some(line);
        Ok((response.map(Either::Left), sequel))
    }
}

fn response(Explanation { status, text }: Explanation) -> Response {
    let mut response = Response::new(Either::Right(Full::from(text + "\n")));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    response
}
