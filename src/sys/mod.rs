//! The operating system: terminals, processes and sockets. All `unsafe` code is here.
#![allow(unsafe_code)]

pub mod attaching;
pub mod clock;
pub mod descriptors;
pub mod detach;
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
pub mod threads;
pub mod tty;
mod types;
pub mod user;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;

pub use os::{Leash, sharpen_timers, wait_for_events};
pub use types::Interest;
