//! The operating system: terminals, processes and sockets. All `unsafe` code is here.
#![allow(unsafe_code)]

pub mod clock;
pub mod descriptors;
pub mod detach;
pub mod errors;
pub mod lifeline;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
pub mod probe;
pub mod process;
pub mod programs;
pub mod pty;
pub mod socket;
pub mod termination;
pub mod user;

use std::os::unix::net::UnixStream;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;

pub use os::{sharpen_timers, wait_for_events};

/// A descriptor to wait on. After the wait, the flags say what it is ready for.
#[derive(Debug, Clone, Copy)]
pub struct Interest {
    pub fd: std::os::fd::RawFd,
    pub read: bool,
    pub write: bool,
}

impl Interest {
    pub fn new(fd: &impl std::os::fd::AsRawFd, write: bool) -> Self {
        Self { fd: fd.as_raw_fd(), read: true, write }
    }
}

/// The result becomes readable whenever one of these signals arrives.
pub fn on_signals(signals: &[i32]) -> std::io::Result<UnixStream> {
    let (receiver, sender) = UnixStream::pair()?;
    receiver.set_nonblocking(true)?;
    for &signal in signals {
        signal_hook::low_level::pipe::register(signal, sender.try_clone()?)?;
    }
    Ok(receiver)
}
