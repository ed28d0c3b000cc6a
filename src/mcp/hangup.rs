//! When calls stop waiting, once the host has closed our input.
//!
//! A host that closes it wants us gone, but `printf REQUESTS | replhold serve` closes it too, and
//! wants its replies. So calls go on for as long as replies keep coming.

use std::time::Duration;

use tokio::sync::watch;

const QUIET: Duration = Duration::from_secs(1);

/// Holds whether the input has closed.
#[derive(Clone, Default)]
pub struct Hangup(watch::Sender<bool>);

impl Hangup {
    pub fn note_closed_input(&self) {
        self.0.send_replace(true);
    }

    pub fn note_reply(&self) {
        self.0.send_if_modified(|is_closed| *is_closed);
    }

    /// Returns once the input has closed, and no call has ended for a while.
    pub async fn give_up(&self) {
        let mut news = self.0.subscribe();
        let _ = news.wait_for(|is_closed| *is_closed).await;
        while tokio::time::timeout(QUIET, news.changed()).await.is_ok() {}
    }
}
