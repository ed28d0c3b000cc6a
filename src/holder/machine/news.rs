//! What each look at one wait finds again, but a caller is to be told only once.

use std::rc::Rc;

use crate::holder::events::{Debugging, Prompt, Sender};
use crate::holder::outbox::Outbox;
use crate::protocol::{Notice, Stop};

pub struct News {
    cwd: String,
    is_failure_posted: bool,
    is_refusal_posted: bool,
    stop: Option<Rc<Stop>>,
}

impl News {
    pub fn new(cwd: String) -> Self {
        Self { cwd, is_failure_posted: false, is_refusal_posted: false, stop: None }
    }

    pub fn note_input(&mut self) {
        self.is_failure_posted = false;
        self.is_refusal_posted = false;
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
        let Debugging { stop, refusal, .. } = &prompt.aftermath.debugging;
        if let Some(stop) = stop
            && self.stop.as_ref().is_none_or(|posted| !Rc::ptr_eq(posted, stop))
        {
            self.stop = Some(stop.clone());
            outbox.add_stop(stop.clone(), owner.cloned());
        }
        if let Some(facts) = refusal.as_ref().filter(|_| !self.is_refusal_posted) {
            self.is_refusal_posted = true;
            outbox.add_note(Notice::AttachRefused { facts: facts.clone() }, owner.cloned());
        }
    }
}
