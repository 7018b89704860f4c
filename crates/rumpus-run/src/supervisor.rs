//! The task that owns a box: it keeps the channels moving, and hands what the box asks for to the
//! network.

use rumpus_error::Result;
use rumpus_sandbox::{Handle, Happening, Sandbox};
use tokio::task::JoinHandle;

use crate::network::Network;

/// Dropping it ends the box.
pub(crate) struct Supervisor {
    handle: Handle,
    task: JoinHandle<(Sandbox, Result<()>)>,
}

impl Supervisor {
    /// `on_end` is called when the box has ended, whoever ended it.
    pub(crate) fn start(
        mut sandbox: Sandbox,
        network: Network,
        on_end: impl FnOnce() + Send + 'static,
    ) -> Self {
        let handle = sandbox.handle().clone();
        let task = tokio::spawn(async move {
            let outcome = loop {
                match sandbox.next().await {
                    Ok(Happening::Empty) => break Ok(()),
                    Ok(happening) => network.serve(happening),
                    Err(error) => break Err(error),
                }
            };
            sandbox.hang_up();
            on_end();
            (sandbox, outcome)
        });
        Self { handle, task }
    }

    /// Kills every process in the box, and returns when none is left.
    pub(crate) async fn stop(mut self) -> Option<(Sandbox, Result<()>)> {
        self.handle.stop();
        (&mut self.task).await.ok()
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.task.abort();
    }
}
