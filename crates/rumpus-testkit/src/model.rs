//! A scripted model server on loopback.
//!
//! Whatever the prompt, the model calls the agent's shell tool once with one command, and when it is shown
//! the result it says [`DONE`]. It keeps no conversation state, so many agents can share one server.

mod agents;
mod anthropic;
mod chat;
mod gemini;
mod http;
mod responses;

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

pub use agents::{REAL_AGENTS, RealAgent};
use http::Reply;
pub use http::Request;

/// The model's last word.
pub const DONE: &str = "The scripted work is done.";

/// Stops listening when dropped.
pub struct Model {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    command: String,
    requests: Mutex<Vec<Request>>,
    stopped: AtomicBool,
}

impl Model {
    pub fn start(shell_command: &str) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port on loopback");
        let address = listener.local_addr().expect("the listener's address");
        let shared = Arc::new(Shared {
            command: shell_command.to_owned(),
            requests: Mutex::default(),
            stopped: AtomicBool::new(false),
        });
        let model = Self { address, shared: Arc::clone(&shared) };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if shared.stopped.load(Ordering::SeqCst) {
                    break;
                }
                let shared = Arc::clone(&shared);
                thread::spawn(move || shared.serve(&stream));
            }
        });
        model
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Every request so far, each recorded before it was answered.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().expect("the request log").clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        drop(TcpStream::connect(self.address));
    }
}

impl Shared {
    fn serve(&self, stream: &TcpStream) -> Option<()> {
        let request = Request::read(stream)?;
        let reply = answer(&request, &self.command);
        self.requests.lock().ok()?.push(request);
        reply.write(stream).ok()
    }
}

fn answer(request: &Request, command: &str) -> Reply {
    // Codex tries a WebSocket first, and this status makes it fall back at once.
    if request.header("upgrade").is_some() {
        return Reply::Status(426);
    }
    let Ok(body) = serde_json::from_str::<Value>(&request.body) else { return Reply::Status(404) };
    let path = request.path.split('?').next().unwrap_or_default();
    match path.rsplit(['/', ':']).next().unwrap_or_default() {
        "messages" => anthropic::answer(&body, command),
        "responses" => responses::answer(&body, command),
        "completions" => chat::answer(&body, command),
        "streamGenerateContent" => Reply::Events(vec![gemini::answer(&body, command)]),
        "generateContent" => Reply::Json(gemini::answer(&body, command)),
        "count_tokens" | "countTokens" => Reply::Json(json!({"input_tokens": 1, "totalTokens": 1})),
        _ => Reply::Status(404),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The name of the shell tool among `tools`, and its arguments. Side calls, as for a title, offer no tools.
fn shell_call<'a>(mut tools: impl Iterator<Item = &'a Value>, command: &str) -> Option<(&'a Value, Value)> {
    let tool =
        tools.find(|tool| ["Bash", "bash", "run_shell_command"].iter().any(|name| tool["name"] == *name))?;
    let mut arguments = json!({"command": command});
    // Some agents require a description, and Vibe refuses one.
    if ["parameters", "input_schema"].iter().any(|key| tool[key]["properties"].get("description").is_some()) {
        arguments["description"] = json!("Run the scripted command");
    }
    Some((&tool["name"], arguments))
}
