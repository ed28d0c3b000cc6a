//! All that the bridge listens to, apart from the kernel's sockets.

use std::io;
use std::os::fd::RawFd;
use std::process::ExitStatus;

use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

use super::process::KernelProcess;
use crate::sys::signals::{self, Signal};
use crate::sys::socket;

/// The members of a [`crate::kernel::KernelCommand`] that the bridge has a use for.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    pub id: u64,
    pub op: String,
    pub code: String,
    pub name: Option<String>,
    pub max_chars: usize,
}

/// Why the bridge ends.
pub enum End {
    /// The session is being closed, or has lost its holder.
    Closed,
    Exited(Option<ExitStatus>),
    Disconnected,
    Unreachable,
    /// It has given no first answer in time.
    Silent,
}

pub enum Happening {
    Interrupt,
    Request(Request),
}

pub struct Surroundings {
    requests: Lines<BufReader<OwnedReadHalf>>,
    answers: OwnedWriteHalf,
    interrupts: UnixStream,
    farewells: UnixStream,
    /// Absent where the kernel is somebody else's.
    pub process: Option<KernelProcess>,
}

impl Surroundings {
    pub fn new(channel: RawFd) -> io::Result<Self> {
        let (requests, answers) = UnixStream::from_std(socket::inherited(channel)?)?.into_split();
        Ok(Self {
            requests: BufReader::new(requests).lines(),
            answers,
            interrupts: UnixStream::from_std(signals::watch(&[Signal::INT])?)?,
            farewells: UnixStream::from_std(signals::watch(&[Signal::TERM, Signal::HUP])?)?,
            process: None,
        })
    }

    /// Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Result<Happening, End> {
        let ending = async {
            match &mut self.process {
                Some(process) => process.ending().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            _ = self.farewells.read_u8() => Err(End::Closed),
            line = self.requests.next_line() => match line {
                Ok(Some(line)) => Ok(Happening::Request(serde_json::from_str(&line).unwrap_or_default())),
                Ok(None) | Err(_) => Err(End::Closed),
            },
            // After requests, so that it does not overtake the one that it is meant for.
            _ = self.interrupts.read_u8() => Ok(Happening::Interrupt),
            status = ending => Err(End::Exited(status)),
        }
    }

    /// For while there is no kernel to interrupt or to ask.
    pub async fn ending(&mut self) -> End {
        loop {
            if let Err(end) = self.next().await {
                return end;
            }
        }
    }

    /// If the holder has gone, [`Self::next`] says so.
    pub async fn answer(&mut self, id: u64, mut message: Value) {
        message["id"] = id.into();
        let _ = self.answers.write_all(format!("{message}\n").as_bytes()).await;
    }
}
