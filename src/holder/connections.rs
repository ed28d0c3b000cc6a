//! The holder's clients. None of them can block it, and however many there are, one more can
//! close the session.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

use super::events::ClientId;
use super::wire::Wire;
use crate::error::{Doing, Error, Result};
use crate::protocol::{Moment, Notice, Op, Remark, Request, Response, frame};
use crate::refuse;
use crate::sys::{self, Interest};

/// With the spare ones, well within the smallest usual limit on descriptors, macOS's 256.
const MAX_CLIENTS: usize = 200;
/// Connections past the limit, which are heard out and then served or refused.
const SPARE_CLIENTS: usize = 8;
/// How long to leave the listener alone when we have no descriptor for its next client.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

pub enum Incoming {
    Request(Request),
    Gone,
}

struct Peer {
    wire: Wire,
    /// As its latest request said.
    reads_notices: bool,
    is_spare: bool,
}

impl Peer {
    fn new(stream: UnixStream, is_spare: bool) -> Self {
        Self { wire: Wire::new(stream), reads_notices: false, is_spare }
    }

    fn respond(&mut self, response: Response) {
        let response = if self.reads_notices { Some(response) } else { response.for_version_1() };
        if let Some(response) = response {
            let refusal =
                |error: Error| frame::encode(&Response::Refused(error.to_string().into()));
            self.wire.send(&frame::encode(&response).or_else(refusal).unwrap_or_default());
        }
    }

    /// Its next whole request. One that cannot be served is refused here, and is an error.
    fn take_request(&mut self) -> std::result::Result<Option<Request>, ()> {
        let refusal = match frame::take::<Request>(&mut self.wire.received) {
            Ok(None) => return Ok(None),
            Ok(Some(request)) => {
                self.reads_notices = request.reads_notices;
                if !self.is_spare || is_urgent(&request.op) {
                    return Ok(Some(request));
                }
                Remark::new(Notice::TooManyCallers { limit: MAX_CLIENTS }, "")
            }
            Err(error) => error.to_string().into(),
        };
        self.respond(Response::Refused(refusal));
        Err(())
    }
}

/// What it takes to find a crowded session and to free it.
fn is_urgent(op: &Op) -> bool {
    matches!(op, Op::Close | Op::Interrupt | Op::Describe { .. } | Op::Delivered)
}

#[derive(Default)]
pub struct Connections {
    listener: Option<UnixListener>,
    /// When to try the listener again, after running out of descriptors.
    accept_at: Option<Moment>,
    open: BTreeMap<ClientId, Peer>,
    latest: ClientId,
}

impl Connections {
    pub fn listen_on(&mut self, listener: UnixListener) {
        self.listener = Some(listener);
    }

    /// Blocks until the client that started us has said what to run.
    pub fn await_first(&mut self, stream: UnixStream) -> Result<(ClientId, Request)> {
        let mut peer = Peer::new(stream, false);
        while peer.wire.fill() {
            match peer.take_request() {
                Ok(None) => {}
                Ok(Some(request)) => {
                    peer.wire.stream.set_nonblocking(true).doing("use the connection")?;
                    self.open.insert(self.latest, peer);
                    return Ok((self.latest, request));
                }
                Err(()) => break,
            }
        }
        refuse!("The client did not say what to run.")
    }

    pub fn due(&self) -> Option<Moment> {
        self.accept_at
    }

    pub fn interests(&self) -> impl Iterator<Item = Interest> {
        let listener = self.listener.iter().filter(|_| self.accept_at.is_none() && self.has_room());
        let clients = self.open.values().map(|peer| peer.wire.interest());
        clients.chain(listener.map(|listener| Interest::new(listener, false)))
    }

    fn has_room(&self) -> bool {
        self.open.len() < MAX_CLIENTS + SPARE_CLIENTS
    }

    /// Acts on the outcome of waiting for [`Self::interests`].
    pub fn receive(&mut self, now: Moment, ready: &[Interest]) -> Vec<(ClientId, Incoming)> {
        let mut incoming = Vec::new();
        let mut ready = ready.iter();
        let is_crowded = self.open.len() > MAX_CLIENTS;
        self.open.retain(|&client, peer| {
            let Some(ready) = ready.next() else { return true };
            peer.is_spare &= is_crowded;
            let mut is_open = peer.wire.serve(ready);
            while is_open {
                match peer.take_request() {
                    Ok(Some(request)) => {
                        // Its client would keep it for later, and the next one may need its place.
                        is_open = !peer.is_spare || request.op != Op::Delivered;
                        incoming.push((client, Incoming::Request(request)));
                    }
                    Ok(None) => break,
                    Err(()) => is_open = false,
                }
            }
            if !is_open {
                incoming.push((client, Incoming::Gone));
            }
            is_open
        });
        self.accept_at.take_if(|due| *due <= now);
        if ready.next().is_some_and(|listener| listener.read) {
            self.accept(now);
        }
        incoming
    }

    fn accept(&mut self, now: Moment) {
        while let Some(listener) = self.listener.as_ref().filter(|_| self.has_room()) {
            let stream = match listener.accept() {
                Ok((stream, _)) => stream,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(_) => return self.accept_at = Some(now + ACCEPT_BACKOFF),
            };
            if sys::socket::is_own_user(&stream) && stream.set_nonblocking(true).is_ok() {
                self.latest.0 += 1;
                self.open.insert(self.latest, Peer::new(stream, self.open.len() >= MAX_CLIENTS));
            }
        }
    }

    pub fn respond(&mut self, client: ClientId, response: Response) {
        if let Some(peer) = self.open.get_mut(&client) {
            peer.respond(response);
        }
    }

    pub fn is_drained(&self, client: ClientId) -> bool {
        self.open.get(&client).is_some_and(|peer| !peer.wire.has_unsent())
    }

    pub fn dismiss(&mut self, client: ClientId) {
        self.open.remove(&client);
    }

    pub fn has_unsent(&self) -> bool {
        self.open.values().any(|peer| peer.wire.has_unsent())
    }
}
