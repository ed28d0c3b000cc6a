//! The four sockets on which a client talks to a kernel.

use std::io;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use zeromq::{
    DealerSocket, Socket, SocketEvent, SocketOptions, SocketRecv, SocketSend, SubSocket, ZmqMessage,
};

use super::connection::{Connection, random_text};
use super::message::{Codec, Message};

const PORT_PAUSE: Duration = Duration::from_millis(10);
const LINGER: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum Line {
    Shell,
    /// Most kernels answer here also while a cell runs.
    Control,
    Stdin,
}

pub struct Sockets {
    codec: Codec,
    shell: DealerSocket,
    control: DealerSocket,
    stdin: DealerSocket,
    /// The kernel tells all its clients of every cell's output.
    broadcasts: SubSocket,
    changes: BoxStream<'static, SocketEvent>,
}

pub enum Heard {
    Broadcast(Message),
    Direct(Message),
    Gone,
}

impl Sockets {
    /// For a kernel that `is_starting`, it waits for as long as that takes to listen.
    pub async fn connect(connection: &Connection, is_starting: bool) -> io::Result<Self> {
        let session = random_text()?;
        // The kernel sends a cell's question to the namesake of the socket that sent the cell.
        let dealer = || {
            let mut options = SocketOptions::default();
            options.peer_identity(session.parse().map_err(io::Error::other)?);
            Ok::<_, io::Error>(DealerSocket::with_options(options))
        };
        let mut broadcasts = SubSocket::new();
        broadcasts.subscribe("").await.map_err(io::Error::other)?;
        let changes = broadcasts.monitor().boxed();
        let address = |port| connection.address(port);
        Ok(Self {
            shell: connected(dealer()?, address(connection.shell_port), is_starting).await?,
            control: connected(dealer()?, address(connection.control_port), is_starting).await?,
            stdin: connected(dealer()?, address(connection.stdin_port), is_starting).await?,
            broadcasts: connected(broadcasts, address(connection.iopub_port), is_starting).await?,
            changes,
            codec: Codec::new(session, connection.key.clone()),
        })
    }

    pub fn is_ours(&self, message: &Message) -> bool {
        self.codec.is_ours(message)
    }

    /// Returns its id. If the kernel has gone, [`Self::hear`] says so.
    pub async fn request(&mut self, line: Line, kind: &str, content: Value) -> String {
        self.send(line, kind, &json!({}), content).await
    }

    /// `question` is the header of an `input_request`.
    pub async fn answer(&mut self, question: &Value, value: &str) {
        let content = json!({ "status": "ok", "value": value });
        self.send(Line::Stdin, "input_reply", question, content).await;
    }

    async fn send(&mut self, line: Line, kind: &str, parent: &Value, content: Value) -> String {
        let (id, frames) = self.codec.encode(kind, parent, &content);
        let socket = match line {
            Line::Shell => &mut self.shell,
            Line::Control => &mut self.control,
            Line::Stdin => &mut self.stdin,
        };
        let mut frames = frames.into_iter();
        if let Some(mut message) = frames.next().map(ZmqMessage::from) {
            frames.for_each(|frame| message.push_back(frame.into()));
            let _ = socket.send(message).await;
        }
        id
    }

    /// A task of ZeroMQ's does the writing, and gives no word of when it has.
    pub async fn close(self) {
        tokio::time::sleep(LINGER).await;
    }

    /// Nothing is lost if this is cancelled.
    pub async fn hear(&mut self) -> Heard {
        loop {
            let (frames, is_broadcast) = tokio::select! {
                biased;
                frames = self.broadcasts.recv() => (frames, true),
                frames = self.shell.recv() => (frames, false),
                frames = self.control.recv() => (frames, false),
                frames = self.stdin.recv() => (frames, false),
                Some(change) = self.changes.next() => match change {
                    SocketEvent::Disconnected(_) => return Heard::Gone,
                    _ => continue,
                },
            };
            let Ok(frames) = frames else { return Heard::Gone };
            match self.codec.decode(&frames.into_vec()) {
                Some(message) if is_broadcast => return Heard::Broadcast(message),
                Some(message) => return Heard::Direct(message),
                None => {}
            }
        }
    }
}

async fn connected<S: Socket>(mut socket: S, address: String, is_starting: bool) -> io::Result<S> {
    // ZeroMQ's own tries grow far apart, and never end.
    while let Err(error) = TcpStream::connect(&address).await {
        if !is_starting {
            return Err(error);
        }
        tokio::time::sleep(PORT_PAUSE).await;
    }
    socket.connect(&format!("tcp://{address}")).await.map_err(io::Error::other)?;
    Ok(socket)
}
