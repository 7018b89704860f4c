//! A small HTTP server on the host's loopback, which remembers what it was asked.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Server {
    pub port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Answers each request with `name` on a line, and then the request's own head.
    pub fn start(name: &'static str) -> Self {
        Self::with(move |head, mut stream| {
            let length = name.len() + 1 + head.len();
            let _ = write!(
                stream,
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{name}\n{head}"
            );
        })
    }

    /// `serve` gets each request's head, with its connection.
    pub fn with(serve: impl Fn(&str, &TcpStream) + Clone + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let server = Self { port: listener.local_addr().expect("its port").port(), heads: Arc::default() };
        let heads = Arc::clone(&server.heads);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (heads, serve) = (Arc::clone(&heads), serve.clone());
                thread::spawn(move || {
                    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                    let head: String =
                        lines.take_while(|line| !line.is_empty()).map(|line| line + "\n").collect();
                    heads.lock().expect("the heads").push(head.clone());
                    serve(&head, &stream);
                });
            }
        });
        server
    }

    /// `localhost:PORT`
    pub fn host(&self) -> String {
        format!("localhost:{}", self.port)
    }

    /// The head of each request so far.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().expect("the heads").clone()
    }
}

/// A port of the host's loopback that was free a moment ago.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr()).expect("a free port").port()
}
