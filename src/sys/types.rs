//! The terms in which each operating system's module answers.

use std::time::Duration;

pub type Pid = i32;

#[derive(Debug, Clone, PartialEq)]
pub struct Process {
    pub pid: Pid,
    pub parent: Pid,
    pub group: Pid,
    pub session: Pid,
    pub name: String,
    pub state: State,
    pub threads: usize,
    pub cpu: Duration,
    pub resident_bytes: u64,
    /// In the system's own unit; tells a process from a later one with the same pid.
    pub started: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    Sleeping,
    Stopped,
    /// Stopped by a debugger.
    Traced,
    Dead,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux tells them all apart"))]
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
    /// Blocked on other descriptors, with a deadline.
    Awaiting,
    /// Will wake by itself.
    Sleeping,
    /// The same, and soon enough to be looking for input in between.
    Napping,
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
            _ => Self::Unknown,
        }
    }
}

/// Tells a terminal from every other file.
pub type Identity = rustix::fs::Stat;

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

#[derive(Debug, Clone, Copy)]
pub struct Thread {
    pub id: Pid,
    pub wait: ThreadWait,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux tells them apart"))]
pub enum ThreadWait {
    Running,
    Child,
    /// A `pause` or a C `sleep`, which a handled signal ends for good.
    EndedBySignal,
    /// A contended futex. If it is a glibc mutex, then `owner` is the thread that holds it.
    Lock {
        owner: Pid,
    },
    Other,
}

/// How one thread stands to one signal.
#[derive(Debug, Clone, Copy)]
pub struct SignalState {
    pub is_caught: bool,
    /// As it is while its handler runs.
    pub is_blocked: bool,
    pub is_pending: bool,
}

/// Why a debugger that we start may not attach to a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux tells them apart"))]
pub enum AttachObstacle {
    OtherUser,
    /// It is in another user namespace, or has made itself undumpable.
    Hidden,
    Yama {
        scope: u8,
    },
    Unknown,
}
