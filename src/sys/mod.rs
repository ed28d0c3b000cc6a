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
pub mod signals;
pub mod socket;
pub mod termination;
pub mod tty;
mod types;
pub mod user;

use std::os::unix::net::UnixStream;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;

pub use os::{sharpen_timers, wait_for_events};
pub use types::Interest;

/// [`signals::watch`], by number.
pub fn on_signals(signals: &[i32]) -> std::io::Result<UnixStream> {
    let signals: Vec<_> =
        signals.iter().filter_map(|&number| signals::Signal::from_named_raw(number)).collect();
    signals::watch(&signals)
}
