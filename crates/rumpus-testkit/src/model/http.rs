//! One HTTP/1.1 exchange per connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    /// With the query.
    pub path: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            head.extend(line(&mut reader)?);
        }
        let mut slots = [httparse::EMPTY_HEADER; 100];
        let mut parsed = httparse::Request::new(&mut slots);
        parsed.parse(&head).ok()?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let headers = parsed.headers.iter().map(|h| (h.name.to_lowercase(), text(h.value))).collect();
        let mut request = Self { path: parsed.path?.to_owned(), headers, body: String::new() };

        let mut body = Vec::new();
        if request.header("transfer-encoding").is_some() {
            while let httparse::Status::Complete((_, size)) =
                httparse::parse_chunk_size(&line(&mut reader)?).ok()?
            {
                reader.by_ref().take(size).read_to_end(&mut body).ok()?;
                line(&mut reader)?;
                if size == 0 {
                    break;
                }
            }
        } else if let Some(size) = request.header("content-length") {
            reader.take(size.parse().ok()?).read_to_end(&mut body).ok()?;
        }
        request.body = text(&body);
        Some(request)
    }
}

fn line(reader: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    (reader.read_until(b'\n', &mut line).ok()? > 0).then_some(line)
}

pub(super) enum Reply {
    Status(u16),
    Json(Value),
    /// Server-sent events, each named by its `type` if it has one. A string is sent bare.
    Events(Vec<Value>),
}

impl Reply {
    pub(super) fn write(self, mut stream: &TcpStream) -> io::Result<()> {
        let event = |event: &Value| match (event["type"].as_str(), event.as_str()) {
            (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
            (_, Some(bare)) => format!("data: {bare}\n\n"),
            _ => format!("data: {event}\n\n"),
        };
        let (status, kind, body) = match self {
            Self::Status(status) => (status, "application/json", String::new()),
            Self::Json(value) => (200, "application/json", value.to_string()),
            Self::Events(events) => (200, "text/event-stream", events.iter().map(event).collect()),
        };
        let head = format!("HTTP/1.1 {status} Scripted\r\ncontent-type: {kind}\r\nconnection: close");
        stream.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
    }
}
