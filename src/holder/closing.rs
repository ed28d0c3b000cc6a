//! Ending a session's process tree.

use std::time::Duration;

use crate::programs::program_name;
use crate::protocol::Notice;
use crate::store::Reason;
use crate::sys::process::{Pid, Process, Signal};
use crate::sys::termination::Termination;

use super::console::Console;

const SURVIVORS_NAMED: usize = 10;

pub struct Closing {
    pub reason: Reason,
    /// The command itself was still going, not only its children.
    pub was_alive: bool,
    termination: Termination,
}

impl Closing {
    /// `spared` has been asked to exit in another way, and gets a moment for it.
    pub fn begin(
        reason: Reason,
        was_alive: bool,
        console: &mut Console,
        spared: Option<Pid>,
    ) -> Self {
        console.stop_typing();
        let tree = console.foreground().tree();
        tree.rescan();
        let mut members: Vec<Process> = tree.parents_first().into_iter().cloned().collect();
        members.retain(|member| Some(member.pid) != spared);
        // An interactive shell ignores SIGTERM. Others get it alone, to end cleanly.
        let first_signal = |member: &Process| {
            let is_shell = console.programs().named(&program_name(&member.name)).is_shell();
            (member.pid, if is_shell { Signal::HUP } else { Signal::TERM })
        };
        Self {
            reason,
            was_alive,
            termination: Termination::begin(members.iter().map(first_signal)),
        }
    }

    /// Our own children wake us as they end; this is for the others.
    pub fn pause(&self) -> Duration {
        self.termination.pause()
    }

    /// Once it is over, returns a note on each process that could not be ended.
    pub fn advance(&mut self, console: &mut Console) -> Option<Vec<Notice>> {
        let tree = console.foreground().tree();
        tree.refresh();
        let left: Vec<Pid> = tree.parents_first().iter().map(|member| member.pid).collect();
        let note =
            |member: &Process| Notice::Survivor { pid: member.pid, name: member.name.clone() };
        let is_over = self.termination.advance(&left);
        is_over.then(|| tree.members().take(SURVIVORS_NAMED).map(note).collect())
    }
}
