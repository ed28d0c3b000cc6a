//! How far a kernel has got with a cell, and how long to wait for its next word.

use std::time::Duration;

use tokio::time::Instant;

use super::message::Message;
use super::step::Step;

const HOLD_RECHECK: Duration = Duration::from_millis(10);
/// A cell ends with a reply and a last broadcast. This is the wait for one after the other.
const END_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Progress {
    /// The latest one. It is absent until the cell has begun.
    pub step: Option<Step>,
    /// An interrupt has come, and has not been passed on yet.
    pub wants_interrupt: bool,
    pub is_interrupted: bool,
    pub idle_since: Option<Instant>,
    pub reply: Option<Message>,
}

impl Progress {
    pub fn is_over(&self) -> bool {
        (self.idle_since.is_some() && self.reply.is_some()) || self.is_dropped()
    }

    /// It went idle without a reply, as ipykernel does if an interrupt finds it in its own code.
    pub fn is_dropped(&self) -> bool {
        self.reply_due().is_some_and(|due| due <= Instant::now())
    }

    fn reply_due(&self) -> Option<Instant> {
        let is_in_doubt = self.reply.is_none() && (self.wants_interrupt || self.is_interrupted);
        self.idle_since.filter(|_| is_in_doubt).map(|since| since + END_PATIENCE)
    }

    /// The step that an interrupt is waiting on. Before the cell has begun or after it has ended,
    /// an interrupt would be lost, or would end another's cell.
    pub fn step_to_interrupt(&self) -> Option<&Step> {
        let is_running = self.idle_since.is_none() && self.reply.is_none();
        self.step.as_ref().filter(|_| self.wants_interrupt && is_running)
    }

    /// When silence calls for action, if it does.
    pub fn deadline(&self) -> Option<Instant> {
        if self.step_to_interrupt().is_some() {
            Some(Instant::now() + HOLD_RECHECK)
        } else if self.reply.is_some() {
            Some(Instant::now() + END_PATIENCE)
        } else {
            self.reply_due()
        }
    }
}
