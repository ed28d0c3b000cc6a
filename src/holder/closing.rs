//! Ending a process tree: politely first, then not.

use std::time::{Duration, Instant};

use crate::store::Reason;
use crate::sys::process::{self, Pid, Process, Signal, Tree};
use crate::terminal::profile::program_name;

const HANG_UP_AFTER: Duration = Duration::from_millis(300);
const KILL_AFTER: Duration = Duration::from_millis(1000);
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);

pub struct Closing {
    pub reason: Reason,
    /// The command itself was still going, not only its children.
    pub was_alive: bool,
    began: Instant,
    has_hung_up: bool,
}

impl Closing {
    /// `spared` has been asked to exit in another way, and gets a moment for it.
    pub fn begin(reason: Reason, was_alive: bool, tree: &mut Tree, spared: Option<Pid>) -> Self {
        tree.rescan();
        for member in tree.parents_first().into_iter().filter(|member| Some(member.pid) != spared) {
            // An interactive shell ignores SIGTERM. Others get it alone, to end cleanly.
            let is_shell =
                ["bash", "zsh", "sh", "dash", "fish"].contains(&&*program_name(&member.name));
            process::signal(member.pid, if is_shell { Signal::HUP } else { Signal::TERM });
            process::signal(member.pid, Signal::CONT);
        }
        Self { reason, was_alive, began: Instant::now(), has_hung_up: false }
    }

    /// Our own children wake us as they end; this is for the others.
    pub fn due(&self) -> Instant {
        Instant::now() + (self.began.elapsed() / 8).max(Duration::from_millis(1))
    }

    /// Once it is over, returns a note on each process that could not be ended.
    pub fn advance(&mut self, tree: &mut Tree) -> Option<Vec<String>> {
        tree.refresh();
        let elapsed = self.began.elapsed();
        if tree.is_empty() || elapsed > GIVE_UP_AFTER {
            let note = |Process { pid, name, .. }: &Process| {
                format!("pid {pid} ({name}) could not be ended; it may belong to another user")
            };
            return Some(tree.members().take(10).map(note).collect());
        }
        let signal = match elapsed {
            _ if elapsed > KILL_AFTER => Signal::KILL,
            _ if elapsed > HANG_UP_AFTER && !self.has_hung_up => Signal::HUP,
            _ => return None,
        };
        self.has_hung_up = true;
        for member in tree.parents_first() {
            process::signal(member.pid, signal);
        }
        None
    }
}
