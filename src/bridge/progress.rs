//! How far a kernel has got with a cell, and how long to wait for its next word.

use std::time::Duration;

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
    pub is_idle: bool,
    pub reply: Option<Message>,
    /// The kernel went idle without a reply, as ipykernel does if an interrupt hits its own code.
    pub is_dropped: bool,
}

impl Progress {
    pub fn is_over(&self) -> bool {
        self.is_dropped || (self.is_idle && self.reply.is_some())
    }

    /// The step that an interrupt is waiting on. Before the cell has begun or after it has ended,
    /// an interrupt would be lost, or would end another's cell.
    pub fn step_to_interrupt(&self) -> Option<&Step> {
        let is_running = !self.is_idle && self.reply.is_none();
        self.step.as_ref().filter(|_| self.wants_interrupt && is_running)
    }

    /// How much silence calls for action, if any does.
    pub fn patience(&self) -> Option<Duration> {
        if self.step_to_interrupt().is_some() {
            return Some(HOLD_RECHECK);
        }
        let is_ending = self.reply.is_some() || (self.is_idle && self.is_interrupted);
        is_ending.then_some(END_PATIENCE)
    }
}
