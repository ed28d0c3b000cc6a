//! What each look at one wait finds again, but a caller is to be told only once.

use crate::holder::events::{Prompt, Sender};
use crate::holder::outbox::Outbox;

pub struct News {
    cwd: String,
    is_failure_posted: bool,
}

impl News {
    pub fn new(cwd: String) -> Self {
        Self { cwd, is_failure_posted: false }
    }

    pub fn note_input(&mut self) {
        self.is_failure_posted = false;
    }

    /// `owner` sent the input before this wait.
    pub fn post(&mut self, prompt: &Prompt, owner: Option<&Sender>, outbox: &mut Outbox) {
        if prompt.aftermath.failed == Some(true) && !self.is_failure_posted {
            self.is_failure_posted = true;
            // A person's mistake is no failure of a caller's input.
            if owner.is_some() {
                outbox.add_failure(owner.cloned());
            }
        }
        if let Some(cwd) = prompt.aftermath.cwd.as_ref().filter(|cwd| **cwd != self.cwd) {
            self.cwd.clone_from(cwd);
            outbox.add_folder(cwd.clone(), owner.cloned());
        }
    }
}
