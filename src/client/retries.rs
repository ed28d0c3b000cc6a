//! Backing off while something that takes a moment has not happened yet.

use std::time::{Duration, Instant};

/// For a holder to let go of its lock as it exits, or to put back a deleted socket.
const TRANSITION: Duration = Duration::from_secs(2);

pub struct Retries(Instant);

impl Retries {
    pub fn new() -> Self {
        Self(Instant::now())
    }

    /// Returns whether it is worth trying again.
    pub async fn pause(&mut self) -> bool {
        tokio::time::sleep(self.0.elapsed() / 2).await;
        self.0.elapsed() < TRANSITION
    }
}
