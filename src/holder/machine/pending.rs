//! A call that has not been answered, and what it is waiting for.

use std::time::Duration;

use regex::Regex;

use crate::holder::events::{Conditions, Origin, Prompt, RawInput};
use crate::protocol::{KernelOp, Moment};
use crate::store::transcript::Position;
use crate::terminal::readiness::{Evidence, SILENCE};

pub enum Goal {
    /// In the queue, to type this.
    Input(String),
    /// In the queue, to give the kernel this.
    Kernel(KernelOp),
    /// The turn at the terminal is this call's.
    EndOfTurn,
    /// The kernel is working for this call.
    KernelAnswer,
    /// To have this typed, and then to log it.
    Raw(RawInput),
    Ready,
    Read {
        wait_for: Option<Regex>,
        was_known_to_wait: bool,
    },
    /// Until `heard_by`, a wait for input may still be the one that is being interrupted.
    Interrupted {
        heard_by: Moment,
    },
    /// Only for its time to be up.
    Deadline,
    Paused,
    Closed,
    Summary {
        shows_prompt: bool,
    },
}

pub struct PendingCall {
    pub origin: Origin,
    pub goal: Goal,
    pub began: Moment,
    pub deadline: Moment,
    /// `None` once it has been acknowledged.
    pub acknowledge_at: Option<Moment>,
    /// Output from here on is its own.
    pub since: Position,
    /// Its reply is to be the screen.
    pub screen: bool,
    /// For a call that submits input. Its `wait_for` gives way to `returns_once_typed` on a match.
    pub conditions: Conditions,
    /// It started the program, so it gets a reply even if its input cannot be typed.
    pub is_start: bool,
}

impl PendingCall {
    pub fn new(origin: Origin, now: Moment, since: Position) -> Self {
        Self {
            goal: Goal::Ready,
            began: now,
            deadline: now + Duration::from_millis(origin.budget.timeout_ms),
            acknowledge_at: None,
            since,
            screen: false,
            conditions: Conditions::default(),
            is_start: false,
            origin,
        }
    }

    pub fn answer_by(&mut self, moment: Moment) {
        self.deadline = self.deadline.min(moment);
    }

    pub fn is_queued(&self) -> bool {
        matches!(self.goal, Goal::Input(_) | Goal::Kernel(_))
    }

    pub fn has_turn(&self) -> bool {
        matches!(self.goal, Goal::EndOfTurn | Goal::KernelAnswer)
    }

    /// `next_cell` is when the first of the queued requests for the kernel arrived.
    pub fn is_met_between_cells(&self, next_cell: Option<Moment>) -> bool {
        match &self.goal {
            Goal::Kernel(_) | Goal::Deadline | Goal::Paused | Goal::Closed => false,
            // Input that was written after a cell may be for that cell to read.
            Goal::Input(_) => next_cell.is_none_or(|arrived| self.origin.arrived < arrived),
            Goal::Read { wait_for, was_known_to_wait } => wait_for.is_none() || !was_known_to_wait,
            Goal::EndOfTurn
            | Goal::KernelAnswer
            | Goal::Raw(_)
            | Goal::Ready
            | Goal::Interrupted { .. }
            | Goal::Summary { .. } => true,
        }
    }

    pub fn is_met_by(&self, prompt: &Prompt, now: Moment, last_input: Moment) -> bool {
        match &self.goal {
            Goal::Input(_) | Goal::Kernel(_) | Goal::Deadline | Goal::Paused | Goal::Closed => {
                false
            }
            Goal::Interrupted { heard_by } => now >= *heard_by,
            // Its caller knows that it waits, or doubts it, and expects output all the same.
            Goal::Read { wait_for: Some(pattern), was_known_to_wait } => {
                let is_news = !was_known_to_wait || (last_input > self.began && !prompt.editing);
                let names_prompt = !prompt.text.is_empty() && pattern.is_match(&prompt.text);
                let is_weak = prompt.is_weak_guess();
                // At a password prompt it is waiting for a person to answer it.
                (names_prompt && (is_news || !prompt.is_password())) || (is_news && !is_weak)
            }
            // Whoever reads on after a guess from silence wants to wait, not to hear it again.
            Goal::Read { wait_for: None, .. } => {
                prompt.evidence != Evidence::Silence || now.since(self.began) >= SILENCE
            }
            Goal::EndOfTurn
            | Goal::KernelAnswer
            | Goal::Raw(_)
            | Goal::Ready
            | Goal::Summary { .. } => true,
        }
    }
}
