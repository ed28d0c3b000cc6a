//! Ending a set of processes: politely first, then not.
//!
//! It never blocks. Its owner finds the processes that are left, passes them to
//! [`Termination::advance`], and comes back after [`Termination::pause`]. An owner that is
//! async leaves that loop to [`Termination::complete`].

use std::time::{Duration, Instant};

use super::process::{self, Pid, Signal};

const HANG_UP_AFTER: Duration = Duration::from_millis(300);
const KILL_AFTER: Duration = Duration::from_millis(1000);
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);

pub struct Termination {
    began: Instant,
    has_hung_up: bool,
}

impl Termination {
    /// Sends each process its first signal, which is SIGTERM for all but those that ignore it.
    pub fn begin(processes: impl IntoIterator<Item = (Pid, Signal)>) -> Self {
        for (pid, signal) in processes {
            process::signal(pid, signal);
            // A stopped process would not act on it.
            process::signal(pid, Signal::CONT);
        }
        Self { began: Instant::now(), has_hung_up: false }
    }

    /// Sends the signal that is due to those that are `left`. Returns whether it is over: none
    /// is left, or those that are cannot be ended.
    pub fn advance(&mut self, left: &[Pid]) -> bool {
        let elapsed = self.began.elapsed();
        if left.is_empty() || elapsed > GIVE_UP_AFTER {
            return true;
        }
        let signal = if elapsed > KILL_AFTER {
            Signal::KILL
        } else if elapsed > HANG_UP_AFTER && !self.has_hung_up {
            self.has_hung_up = true;
            Signal::HUP
        } else {
            return false;
        };
        for &pid in left {
            process::signal(pid, signal);
        }
        false
    }

    /// Ends whatever `find` keeps finding, and returns the processes that would not end.
    pub async fn complete(mut find: impl FnMut() -> Vec<Pid>) -> Vec<Pid> {
        let mut left = find();
        let mut termination = Self::begin(left.iter().map(|&pid| (pid, Signal::TERM)));
        while !termination.advance(&left) {
            tokio::time::sleep(termination.pause()).await;
            left = find();
        }
        left
    }

    /// How long to leave before the next [`Self::advance`].
    pub fn pause(&self) -> Duration {
        (self.began.elapsed() / 8).max(Duration::from_millis(1))
    }
}
