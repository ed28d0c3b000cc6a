//! The finding that a program waits for input.

use std::rc::Rc;

use super::sample::Candidate;
use crate::programs::Profile;
use crate::protocol::PromptType;
use crate::sys::process::Pid;
use crate::terminal::marks::Mark;
use crate::terminal::prompts::{InputMode, Likeness, Reading};
use crate::terminal::readiness::Evidence;
use crate::terminal::screen::Cursor;

#[derive(Clone)]
pub struct Verdict {
    pub evidence: Evidence,
    pub cursor: Cursor,
    pub reading: Reading,
    pub mode: InputMode,
    pub profile: Rc<Profile>,
    pub waiter: Option<Candidate>,
    /// Part of a line has been typed at the prompt.
    pub editing: bool,
    /// With which the program has declared this wait.
    pub mark: Option<Mark>,
}

impl Verdict {
    /// Whether a program has said that this is its own prompt, and not just some code's question.
    pub fn is_declared(&self) -> bool {
        self.mark.as_ref().is_some_and(|mark| mark.facts.program.is_some())
    }

    pub fn prompt(&self) -> &str {
        &self.cursor.text[self.reading.start..]
    }

    pub fn pid(&self) -> Option<Pid> {
        self.waiter.as_ref().map(|waiter| waiter.pid)
    }

    pub fn is_shell_prompt(&self) -> bool {
        self.profile.is_shell() && self.reading.likeness == Likeness::Familiar
    }

    pub fn is_password(&self) -> bool {
        self.reading.kind == Some(PromptType::Password)
    }
}
