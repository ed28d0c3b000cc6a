//! The holder's clients. None of them can block it.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use crate::error::{Doing, Result};
use crate::protocol::{Request, Response, frame};
use crate::refuse;
use crate::sys::{self, Interest};

/// Well within the smallest usual limit on descriptors, macOS's 256.
const MAX_CLIENTS: usize = 200;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Client(u64);

pub enum Incoming {
    Request(Request),
    Gone,
}

struct Connection {
    stream: UnixStream,
    received: Vec<u8>,
    unsent: Vec<u8>,
}

impl Connection {
    /// Returns whether the client is still there.
    fn fill(&mut self) -> bool {
        let mut buffer = [0; 16 << 10];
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

    fn respond(&mut self, response: &Response) {
        let refusal =
            |error: crate::error::Error| frame::encode(&Response::Refused(error.to_string()));
        self.unsent.extend(frame::encode(response).or_else(refusal).unwrap_or_default());
        self.flush();
    }
}

#[derive(Default)]
pub struct Connections {
    listener: Option<UnixListener>,
    open: BTreeMap<Client, Connection>,
    latest: Client,
}

impl Connections {
    pub fn listen_on(&mut self, listener: UnixListener) {
        self.listener = Some(listener);
    }

    /// Blocks until the client that started us has said what to run.
    pub fn await_first(&mut self, stream: UnixStream) -> Result<(Client, Request)> {
        let mut connection = Connection { stream, received: Vec::new(), unsent: Vec::new() };
        while connection.fill() {
            if let Some(request) = frame::take(&mut connection.received)? {
                connection.stream.set_nonblocking(true).doing("use the connection")?;
                self.open.insert(self.latest, connection);
                return Ok((self.latest, request));
            }
        }
        refuse!("The client left before it said what to run.")
    }

    pub fn interests(&self) -> impl Iterator<Item = Interest> {
        let clients = self.open.values().map(|c| Interest::new(&c.stream, !c.unsent.is_empty()));
        clients.chain(self.listener.iter().map(|listener| Interest::new(listener, false)))
    }

    /// Acts on the outcome of waiting for [`Self::interests`].
    pub fn receive(&mut self, ready: &[Interest]) -> Vec<(Client, Incoming)> {
        let mut incoming = Vec::new();
        let mut ready = ready.iter();
        self.open.retain(|&client, connection| {
            let Some(ready) = ready.next() else { return true };
            if ready.write {
                connection.flush();
            }
            let mut is_open = !ready.read || connection.fill();
            while is_open && let Some(taken) = frame::take(&mut connection.received).transpose() {
                match taken {
                    Ok(request) => incoming.push((client, Incoming::Request(request))),
                    Err(error) => {
                        connection.respond(&Response::Refused(error.to_string()));
                        is_open = false;
                    }
                }
            }
            incoming.extend((!is_open).then_some((client, Incoming::Gone)));
            is_open
        });
        if ready.next().is_some_and(|listener| listener.read) {
            self.accept();
        }
        incoming
    }

    fn accept(&mut self) {
        while let Some(Ok((stream, _))) = self.listener.as_ref().map(UnixListener::accept) {
            if !sys::socket::is_own_user(&stream) || stream.set_nonblocking(true).is_err() {
                continue;
            }
            let mut connection = Connection { stream, received: Vec::new(), unsent: Vec::new() };
            if self.open.len() < MAX_CLIENTS {
                self.latest.0 += 1;
                self.open.insert(self.latest, connection);
            } else {
                connection.respond(&Response::Refused(format!(
                    "This session already has {MAX_CLIENTS} callers. Try again when some are done."
                )));
            }
        }
    }

    pub fn respond(&mut self, client: Client, response: &Response) {
        if let Some(connection) = self.open.get_mut(&client) {
            connection.respond(response);
        }
    }

    pub fn has_unsent(&self) -> bool {
        self.open.values().any(|connection| !connection.unsent.is_empty())
    }
}
