//! The bridge: a kernel to its holder, and a client to a Jupyter kernel. It is this same binary in
//! a process of its own, so that no holder has ZeroMQ's threads or memory.
//!
//! ```text
//! holder ── control channel and terminal ── relay ── sockets ── Jupyter kernel
//! ```

mod connection;
mod listings;
mod message;
mod outputs;
mod process;
mod progress;
mod question;
mod relay;
mod sockets;
mod step;
mod surroundings;

use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use crate::error::{Doing, Error};
use crate::kernel::{BridgeOrder, CONNECTION_FILE, START_SECONDS};
use crate::protocol::Runtime;
use crate::refuse;
use crate::sys::signals;
use connection::Connection;
use process::KernelProcess;
use relay::Relay;
use sockets::{Line, Sockets};
use surroundings::{End, Surroundings};

/// Less than the holder's client waits, so that the reason reaches it.
const START_PATIENCE: Duration = Duration::from_secs(START_SECONDS - 5);
const JOIN_PATIENCE: Duration = Duration::from_secs(8);
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

/// `order` is the JSON of a [`BridgeOrder`].
pub async fn run(order: &str) -> Result<ExitCode, Error> {
    let order: BridgeOrder = serde_json::from_str(order).doing("read the bridge's order")?;
    let mut around = Surroundings::new(order.channel).doing("reach the session's holder")?;
    let connection = match &order.runtime {
        Runtime::Kernelspec { name, folder } => {
            let file = order.folder.join(CONNECTION_FILE);
            let connection = Connection::create(&file, name).doing("write a connection file")?;
            around.process = Some(KernelProcess::start(folder, file)?);
            connection
        }
        Runtime::Joined { connection_file } => Connection::read(connection_file)?,
        other => refuse!("{} is not a Jupyter kernel.", other.name()),
    };
    let (Ok(end) | Err(end)) = converse(&mut around, &connection).await;
    conclude(end, around.process).await
}

async fn converse(around: &mut Surroundings, connection: &Connection) -> Result<End, End> {
    let is_own = around.process.is_some();
    let deadline = Instant::now() + if is_own { START_PATIENCE } else { JOIN_PATIENCE };
    let connecting = timeout_at(deadline, Sockets::connect(connection, is_own));
    let mut sockets = tokio::select! {
        connected = connecting => connected.map_err(|_| End::Silent)?.map_err(|_| End::Unreachable)?,
        end = around.ending() => return Err(end),
    };
    let mut relay = Relay::new(around, &mut sockets);
    timeout_at(deadline, relay.greet(&connection.kernel_name)).await.map_err(|_| End::Silent)??;
    let end = relay.serve().await;
    if is_own && matches!(end, End::Closed) {
        sockets.request(Line::Control, "shutdown_request", json!({ "restart": false })).await;
    }
    sockets.close().await;
    Ok(end)
}

/// Ends as a kernel of our own has ended, so that the session says how.
async fn conclude(end: End, process: Option<KernelProcess>) -> Result<ExitCode, Error> {
    let Some(mut process) = process else {
        match end {
            End::Closed => return Ok(ExitCode::SUCCESS),
            End::Unreachable => {
                refuse!("Nothing listens where that file says: its kernel has ended.")
            }
            End::Silent => refuse!(
                "That kernel does not answer. It may be busy, or the file may have an old key."
            ),
            End::Disconnected | End::Exited(_) => refuse!("The kernel was shut down or restarted."),
        }
    };
    let status = match end {
        End::Exited(status) => status,
        _ => timeout(EXIT_PATIENCE, process.ending()).await.ok().flatten(),
    };
    if matches!(end, End::Closed) {
        return Ok(ExitCode::SUCCESS);
    }
    process.show_last_words();
    drop(process);
    let Some(status) = status else { refuse!("The kernel does not answer, and was ended.") };
    status.signal().into_iter().for_each(signals::die_of);
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}
