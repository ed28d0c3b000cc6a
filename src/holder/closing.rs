//! Ending a session's process tree.

use std::time::Duration;

use crate::programs::program_name;
use crate::protocol::Notice;
use crate::store::Reason;
use crate::sys::process::{Pid, Process, Signal};
use crate::sys::termination::Termination;
use crate::wording::Audience;

use super::cancelling::Cancelling;
use super::console::Console;

const SURVIVORS_NAMED: usize = 10;
const CANCELLING_PAUSE: Duration = Duration::from_millis(5);

pub struct Closing {
    pub reason: Reason,
    /// The command itself was still going, not only its children.
    pub was_alive: bool,
    spared: Option<Pid>,
    stage: Stage,
    /// What became of a database client's statement.
    note: Option<Notice>,
}

enum Stage {
    Cancelling(Cancelling),
    Terminating(Termination),
}

impl Closing {
    /// `spared` has been asked to exit in another way, and gets a moment for it.
    pub fn begin(
        reason: Reason,
        was_alive: bool,
        console: &mut Console,
        spared: Option<Pid>,
    ) -> Self {
        console.begin_closing();
        console.foreground().tree().rescan();
        let stage = match Cancelling::begin(console) {
            Some(cancelling) => Stage::Cancelling(cancelling),
            None => Stage::Terminating(terminate(console, spared)),
        };
        Self { reason, was_alive, spared, stage, note: None }
    }

    /// Our own children wake us as they end; this is for the others.
    pub fn pause(&self) -> Duration {
        match &self.stage {
            Stage::Cancelling(_) => CANCELLING_PAUSE,
            Stage::Terminating(termination) => termination.pause(),
        }
    }

    /// Once it is over, returns its notes, with one on each process that could not be ended.
    pub fn advance(&mut self, console: &mut Console) -> Option<Vec<Notice>> {
        let termination = match &mut self.stage {
            Stage::Terminating(termination) => termination,
            Stage::Cancelling(cancelling) => {
                if cancelling.advance(console) {
                    self.end_cancelling(console);
                }
                return None;
            }
        };
        let tree = console.foreground().tree();
        tree.refresh();
        let left: Vec<Pid> = tree.parents_first().iter().map(|member| member.pid).collect();
        if !termination.advance(&left) {
            return None;
        }
        let note =
            |member: &Process| Notice::Survivor { pid: member.pid, name: member.name.clone() };
        let survivors = tree.members().take(SURVIVORS_NAMED).map(note);
        let notes = self.note.iter().cloned().chain(survivors).collect();
        // Nobody is told of an expiry or of an ephemeral server's end, but a look-up finds this.
        if let Some(note) = self.note.as_ref().filter(|it| **it != Notice::StatementCancelled) {
            console.finish();
            console.record_unshown(&format!("[{}]", note.wording("").to(Audience::Person)));
        }
        Some(notes)
    }

    fn end_cancelling(&mut self, console: &mut Console) {
        // What a client prints as it is ended says nothing of its statement.
        if let Stage::Cancelling(cancelling) = &self.stage {
            self.note = cancelling.note(console);
        }
        console.foreground().tree().rescan();
        let next = Stage::Terminating(terminate(console, self.spared));
        if let Stage::Cancelling(cancelling) = std::mem::replace(&mut self.stage, next) {
            cancelling.release();
        }
    }
}

fn terminate(console: &mut Console, spared: Option<Pid>) -> Termination {
    let tree = console.foreground().tree();
    let mut members: Vec<Process> = tree.parents_first().into_iter().cloned().collect();
    members.retain(|member| Some(member.pid) != spared);
    // An interactive shell ignores SIGTERM. Others get it alone, to end cleanly.
    let first_signal = |member: &Process| {
        let is_shell = console.programs().named(&program_name(&member.name)).is_shell();
        (member.pid, if is_shell { Signal::HUP } else { Signal::TERM })
    };
    Termination::begin(members.iter().map(first_signal))
}
