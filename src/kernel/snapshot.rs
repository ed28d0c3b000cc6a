//! Asks a kernel's latest snapshot, for when the kernel itself is busy with a cell.

use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use serde::Deserialize;

use super::KernelCommand;
use crate::store::Run;
use crate::sys::socket;

/// Describing the variables takes a second or two at most, unless a `repr` waits for a lock.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
pub struct Listing {
    pub text: String,
    /// The last cell before the snapshot.
    pub cell: u64,
}

/// What `vars` would have said then, if there is a snapshot and it answers.
pub async fn variables(run: &Run, name: Option<&str>, max_chars: usize) -> Option<Listing> {
    let path = run.folder().join("snapshot");
    let request = serde_json::to_string(&KernelCommand::Vars { name, max_chars }).ok()?;
    let ask = move || {
        let mut stream = socket::connect(&path).ok()?;
        stream.set_read_timeout(Some(PATIENCE)).ok()?;
        writeln!(stream, "{request}").ok()?;
        let answer = BufReader::new(stream).lines().next()?.ok()?;
        serde_json::from_str(&answer).ok()
    };
    tokio::task::spawn_blocking(ask).await.ok()?
}
