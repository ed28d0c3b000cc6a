//! A socket that never blocks the holder.

use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;

use crate::sys::Interest;

pub struct Wire {
    pub stream: UnixStream,
    pub received: Vec<u8>,
    unsent: Vec<u8>,
}

impl Wire {
    pub fn new(stream: UnixStream) -> Self {
        Self { stream, received: Vec::new(), unsent: Vec::new() }
    }

    pub fn interest(&self) -> Interest {
        Interest::new(&self.stream, self.has_unsent())
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.unsent.extend_from_slice(bytes);
        self.flush();
    }

    /// Acts on the outcome of a wait, and says whether the other end is still there.
    pub fn serve(&mut self, ready: &Interest) -> bool {
        if ready.write {
            self.flush();
        }
        !ready.read || self.fill()
    }

    pub fn fill(&mut self) -> bool {
        let mut buffer = [0; 4096];
        match self.stream.read(&mut buffer) {
            Ok(count) => {
                self.received.extend_from_slice(&buffer[..count]);
                count > 0
            }
            Err(error) => matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted),
        }
    }

    fn flush(&mut self) {
        let sent = match self.stream.write(&self.unsent) {
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            // Its end will be noticed when it is next read.
            Err(_) => self.unsent.len(),
        };
        self.unsent = self.unsent.split_off(sent);
    }
}
