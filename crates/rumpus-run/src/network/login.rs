//! Logins through the host's browser. The box starts nothing on the host: the user is shown the URL, and the
//! port that the browser calls back on is published only while the box listens there. No timer runs until
//! the box asks for a browser.

use std::time::Duration;

use rumpus_config::Publish;
use rumpus_sandbox::File;
use tokio::io::AsyncReadExt;
use tokio::sync::watch::Receiver;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::Network;
use super::publish::Published;
use crate::{Line, Plan};

/// Far less than a person takes to sign in.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A program may ask for a browser before it listens.
const TO_LISTEN: Duration = Duration::from_secs(5);
const TO_SIGN_IN: Duration = Duration::from_secs(30 * 60);

/// The box's browser looks up this name: a message to the supervisor that a script can send.
const SIGNAL: &str = "rumpus-browser";

pub(super) fn add_browser(plan: &mut Plan) {
    // It fails, so that a program that swallows these words shows the URL by itself.
    let script = format!(
        "#!/bin/sh\n{{ getent ahostsv4 {SIGNAL}.internal. || nslookup {SIGNAL}.internal.; }} >/dev/null 2>&1\n\
         printf 'Open this in your browser: %s\\n' \"$1\" >&2\nexit 1\n"
    );
    let file = File { executable: true, ..File::text("browser", script) };
    plan.set_variable("BROWSER", file.path());
    plan.sandbox.files.push(file);
}

pub(super) fn asks_for_browser(query: &[u8]) -> bool {
    query.windows(SIGNAL.len()).any(|bytes| bytes == SIGNAL.as_bytes())
}

/// `browser` changes each time that the box asks for one.
pub(super) async fn watch(network: Network, port: u16, mut browser: Receiver<()>) {
    while browser.changed().await.is_ok() {
        publish_for_one_login(&network, port).await;
    }
}

async fn publish_for_one_login(network: &Network, port: u16) {
    let (asked, mut published) = (Instant::now(), JoinSet::new());
    while asked.elapsed() < TO_SIGN_IN {
        match (is_listening(network, port).await, published.is_empty()) {
            (true, true) => match Published::bind(Publish { host_port: port, box_port: port }) {
                Ok(listeners) => listeners.serve(&network.handle, &mut published),
                Err(_) => network.mention(Line::urgent(
                    "login",
                    format_args!("the host's port {port} was taken"),
                    "if signing in failed, end the other login and try again",
                )),
            },
            (true, false) => {}
            (false, true) if asked.elapsed() < TO_LISTEN => {}
            (false, _) => return,
        }
        sleep(LOOK_EVERY).await;
    }
}

/// A refused connection has ended by the time that init has caught up.
async fn is_listening(network: &Network, port: u16) -> bool {
    let mut connection = network.handle.dial(port);
    network.catch_up().await;
    !matches!(timeout(Duration::ZERO, connection.read(&mut [0])).await, Ok(Ok(0)))
}
