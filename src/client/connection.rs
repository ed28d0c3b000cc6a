//! One connection to a holder, and a cache of idle ones.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Command;

use dashmap::DashMap;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::order::Ticket;
use crate::error::{Doing, Result};
use crate::protocol::{Request, Response, frame};
use crate::store::Run;
use crate::{refuse, sys};

/// Connecting is cheap, and descriptors are not: a server may use hundreds of sessions.
const IDLE_CONNECTIONS: usize = 64;

pub struct Connection {
    /// Watched for reading only. Otherwise we would be woken each time the holder reads.
    stream: AsyncFd<UnixStream>,
    received: Vec<u8>,
}

impl Connection {
    fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self { stream: sys::socket::watch(stream, Interest::READABLE)?, received: Vec::new() })
    }

    pub fn to(run: &Run) -> io::Result<Self> {
        Self::new(sys::socket::connect(&run.socket())?)
    }

    pub fn to_new_holder(prepare: impl FnOnce(&mut Command)) -> Result<Self> {
        let start = || {
            let (ours, theirs) = UnixStream::pair()?;
            let mut command = sys::detach::holder_command(theirs)?;
            prepare(&mut command);
            let mut parent = command.spawn()?;
            // It exits at once; a thread reaps it even if this call is cancelled.
            tokio::task::spawn_blocking(move || parent.wait());
            Self::new(ours)
        };
        start().doing("start a holder")
    }

    /// If the holder is gone, the next [`Self::receive_answer`] says so.
    pub async fn send(&mut self, request: &Request) -> Result<()> {
        let _ = self.write_all(&frame::encode(request)?).await;
        Ok(())
    }

    async fn write_all(&self, mut bytes: &[u8]) -> io::Result<()> {
        bytes = &bytes[self.stream.get_ref().write(bytes).unwrap_or(0)..];
        if !bytes.is_empty() {
            let writer =
                sys::socket::watch(self.stream.get_ref().try_clone()?, Interest::WRITABLE)?;
            while !bytes.is_empty() {
                bytes = &bytes[writer
                    .async_io(Interest::WRITABLE, |mut stream| stream.write(bytes))
                    .await?..];
            }
        }
        Ok(())
    }

    /// For a request so short that an idle connection always has room for it.
    pub fn send_now(&self, request: &Request) -> bool {
        let Ok(frame) = frame::encode(request) else { return false };
        self.stream.get_ref().write(&frame).is_ok_and(|written| written == frame.len())
    }

    /// The next response other than an acknowledgement, which goes to `ticket`. `None` if the
    /// holder has hung up. Nothing is lost if this is cancelled and called again.
    pub async fn receive_answer(&mut self, ticket: Option<&Ticket>) -> Result<Option<Response>> {
        loop {
            match frame::take(&mut self.received) {
                Ok(Some(Response::Queued)) => {
                    if let Some(ticket) = ticket {
                        ticket.note_queued();
                    }
                }
                Ok(Some(Response::Underway)) => {
                    if let Some(ticket) = ticket {
                        ticket.release();
                    }
                }
                Ok(Some(response)) => return Ok(Some(response)),
                Ok(None) if self.read_more().await => {}
                Ok(None) => return Ok(None),
                Err(error) => refuse!(
                    "The session's holder is not understood; it may be from a newer replhold. {error}"
                ),
            }
        }
    }

    /// Returns whether the connection is still open.
    async fn read_more(&mut self) -> bool {
        let Ok(mut ready) = self.stream.readable().await else { return false };
        let mut buffer = [0; 4096];
        match ready.try_io(|stream| stream.get_ref().read(&mut buffer)) {
            Ok(Ok(0) | Err(_)) => return false,
            Ok(Ok(count)) => {
                self.received.extend_from_slice(&buffer[..count]);
                // That was all. Otherwise the next call would begin with a read that finds nothing.
                if count < buffer.len() {
                    ready.clear_ready();
                }
            }
            Err(_would_block) => {}
        }
        true
    }

    /// Anything left to read would be taken for the answer to the next request.
    fn is_open(&self) -> bool {
        self.received.is_empty()
            && self
                .stream
                .get_ref()
                .read(&mut [0])
                .is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

#[derive(Default)]
pub struct Pool(DashMap<Run, Connection>);

impl Pool {
    pub fn take(&self, run: &Run) -> Option<Connection> {
        self.0.remove(run).map(|(_, connection)| connection).filter(Connection::is_open)
    }

    pub fn put(&self, run: Run, connection: Connection) {
        if self.0.len() >= IDLE_CONNECTIONS {
            self.clear();
        }
        self.0.insert(run, connection);
    }

    pub fn has(&self, run: &Run) -> bool {
        self.0.contains_key(run)
    }

    pub fn clear(&self) {
        self.0.clear();
    }

    pub fn forget_closed(&self) {
        self.0.retain(|_, connection| connection.is_open());
    }
}
