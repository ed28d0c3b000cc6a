//! The holder's clients. None of them can block it.

use std::collections::BTreeMap;
use std::os::unix::net::{UnixListener, UnixStream};

use super::wire::Wire;
use crate::error::{Doing, Error, Result};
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

fn respond(connection: &mut Wire, response: &Response) {
    let refusal = |error: Error| frame::encode(&Response::Refused(error.to_string().into()));
    connection.send(&frame::encode(response).or_else(refusal).unwrap_or_default());
}

#[derive(Default)]
pub struct Connections {
    listener: Option<UnixListener>,
    open: BTreeMap<Client, Wire>,
    latest: Client,
}

impl Connections {
    pub fn listen_on(&mut self, listener: UnixListener) {
        self.listener = Some(listener);
    }

    /// Blocks until the client that started us has said what to run.
    pub fn await_first(&mut self, stream: UnixStream) -> Result<(Client, Request)> {
        let mut connection = Wire::new(stream);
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
        let clients = self.open.values().map(Wire::interest);
        clients.chain(self.listener.iter().map(|listener| Interest::new(listener, false)))
    }

    /// Acts on the outcome of waiting for [`Self::interests`].
    pub fn receive(&mut self, ready: &[Interest]) -> Vec<(Client, Incoming)> {
        let mut incoming = Vec::new();
        let mut ready = ready.iter();
        self.open.retain(|&client, connection| {
            let Some(ready) = ready.next() else { return true };
            let mut is_open = connection.serve(ready);
            while is_open && let Some(taken) = frame::take(&mut connection.received).transpose() {
                match taken {
                    Ok(request) => incoming.push((client, Incoming::Request(request))),
                    Err(error) => {
                        respond(connection, &Response::Refused(error.to_string().into()));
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
            let mut connection = Wire::new(stream);
            if self.open.len() < MAX_CLIENTS {
                self.latest.0 += 1;
                self.open.insert(self.latest, connection);
            } else {
                respond(
                    &mut connection,
                    &Response::Refused(format!(
                        "This session already has {MAX_CLIENTS} callers. Try again when some are done."
                    ).into()),
                );
            }
        }
    }

    pub fn respond(&mut self, client: Client, response: &Response) {
        if let Some(connection) = self.open.get_mut(&client) {
            respond(connection, response);
        }
    }

    pub fn is_drained(&self, client: Client) -> bool {
        self.open.get(&client).is_some_and(|connection| !connection.has_unsent())
    }

    pub fn dismiss(&mut self, client: Client) {
        self.open.remove(&client);
    }

    pub fn has_unsent(&self) -> bool {
        self.open.values().any(Wire::has_unsent)
    }
}
