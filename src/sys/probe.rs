//! What the threads of a process are doing, as far as the system will tell.

use std::time::Duration;

pub use super::os::Probe;
use super::process::{Process, State};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// Blocked until there is input on the session's terminal.
    Listening {
        terminal_only: bool,
        timeout: Option<Duration>,
    },
    /// Blocked until a child ends.
    WaitingForChild,
    /// Blocked on something else, with no deadline.
    Blocked,
    /// Will wake by itself.
    Sleeping,
    Running,
    /// Blocked on something that we may not see.
    Unknown,
}

impl Activity {
    /// What can be told on any system, from the state of the process alone.
    pub fn from_state(process: &Process) -> Self {
        match process.state {
            State::Running if process.threads == 1 => Self::Running,
            State::Stopped | State::Traced | State::Dead => Self::Blocked,
            // The commonest silent job of all is known never to read.
            _ if process.name == "sleep" => Self::Sleeping,
            _ => Self::Unknown,
        }
    }
}
