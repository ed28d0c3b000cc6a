//! A session that exists only for one call, and ends with it even if the call is cancelled.

use super::Client;
use super::connection::Connection;
use crate::protocol::{Budget, Op};
use crate::store::Run;

pub struct Scratch<'a> {
    client: &'a Client,
    run: Run,
}

impl Client {
    pub fn close_on_drop(&self, run: Run) -> Scratch<'_> {
        self.started().retain(|started| *started != run);
        Scratch { client: self, run }
    }
}

impl Scratch<'_> {
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Closes it and waits until it has gone.
    pub async fn close(self) {
        let _ = self.client.call(self.run.clone(), Op::Close, Budget::default()).await;
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        if let Ok(connection) = Connection::to(&self.run) {
            connection.send_now(&self.client.request(Op::Close, Budget::default()));
        }
    }
}
