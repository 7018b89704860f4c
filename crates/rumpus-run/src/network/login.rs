//! Logins through the host's browser. The box starts nothing on the host: the user is shown the URL, and the
//! port that the browser calls back on is published only while the box listens there.

use std::time::Duration;

use rumpus_config::Publish;
use rumpus_sandbox::File;
use tokio::io::AsyncReadExt;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Network;
use super::publish::Published;
use crate::{Line, Plan};

/// Far less than a person takes to sign in.
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// It fails, so that a program that swallows these words shows the URL by itself.
const BROWSER: &str = "#!/bin/sh\nprintf 'Open this in your browser: %s\\n' \"$1\" >&2\nexit 1\n";

pub(super) fn add_browser(plan: &mut Plan) {
    let file = File { executable: true, ..File::text("browser", BROWSER) };
    plan.set_variable("BROWSER", file.path());
    plan.sandbox.files.push(file);
}

pub(super) async fn watch(network: Network, port: u16) {
    let mut published = JoinSet::new();
    loop {
        sleep(LOOK_EVERY).await;
        if !is_listening(&network, port).await {
            published = JoinSet::new();
        } else if published.is_empty() {
            match Published::bind(Publish { host_port: port, box_port: port }) {
                Ok(listeners) => listeners.serve(&network.handle, &mut published),
                Err(_) => network.mention(Line::urgent(
                    "login",
                    format_args!("the host's port {port} was taken"),
                    "if signing in failed, end the other login and try again",
                )),
            }
        }
    }
}

/// A refused connection has ended by the time that init has caught up.
async fn is_listening(network: &Network, port: u16) -> bool {
    let mut connection = network.handle.dial(port);
    network.catch_up().await;
    !matches!(timeout(Duration::ZERO, connection.read(&mut [0])).await, Ok(Ok(0)))
}
