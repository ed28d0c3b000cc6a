//! One `shell_send`, from its first line to its last.

use std::collections::VecDeque;

use crate::holder::events::{Effect, Keystrokes, Prompt, Sender};
use crate::programs::blocks::{self, Unquotable};
use crate::protocol::{Because, Notice};
use crate::terminal::typing::{After, TypingStep};

/// A line that is one of these, in either case, is meant for a confirmation, seen or not.
const ANSWERS: [&str; 4] = ["y", "n", "yes", "no"];

pub struct Turn {
    caller: String,
    sender: Sender,
    lines: Vec<String>,
    /// How many of the lines have been typed, or are in `steps`.
    planned: usize,
    /// The latest line that went to a first prompt, while the program has asked for more since.
    statement_start: Option<usize>,
    /// The latest line went to a question, so the next may be an answer too.
    is_answering: bool,
    steps: VecDeque<TypingStep>,
    disguised: bool,
    /// The length of the latest step. None has been typed while this is `None`.
    step_bytes: Option<usize>,
    /// No further line is begun.
    is_cut_short: bool,
    notes: Vec<Notice>,
}

impl Turn {
    /// Also gives the first keys to type, if there are any. The error says why none may be.
    pub fn begin(
        caller: String,
        sender: Sender,
        input: &str,
        prompt: &Prompt,
    ) -> Result<(Self, Option<Keystrokes>), Notice> {
        let mut turn = Self {
            caller,
            sender,
            lines: blocks::lines_of(input),
            planned: 0,
            statement_start: None,
            is_answering: false,
            steps: VecDeque::new(),
            disguised: false,
            step_bytes: None,
            is_cut_short: false,
            notes: Vec::new(),
        };
        match turn.next_line(prompt) {
            Ok(keystrokes) => Ok((turn, keystrokes)),
            Err(Unquotable(character)) => Err(Notice::Unquotable { character }),
        }
    }

    pub fn sender(&self) -> &Sender {
        &self.sender
    }

    pub fn next_step_after(&self) -> Option<After> {
        self.steps.front().map(|step| step.after)
    }

    /// What to type now that the program is ready again. With nothing, the turn is over.
    pub fn on_ready(&mut self, prompt: &Prompt) -> Option<Keystrokes> {
        let continuing = prompt.situation.continuing;
        self.steps.pop_front_if(|step| !step.after.is_needed(continuing));
        if let Some(because) = self.reason_to_stop(prompt) {
            self.stop(because, 0);
            return None;
        }
        if !self.steps.is_empty() {
            return self.next_step();
        }
        self.next_line(prompt).unwrap_or_else(|_| {
            self.leave_rest(Because::Unquotable);
            None
        })
    }

    /// What to type now that the program has read the last step.
    pub fn on_input_read(&mut self) -> Option<Keystrokes> {
        self.steps.front().filter(|step| step.after == After::Read)?;
        self.next_step()
    }

    fn reason_to_stop(&self, prompt: &Prompt) -> Option<Because> {
        let next_line = self.lines.get(self.planned).map_or("", String::as_str);
        let is_yes_or_no = ANSWERS.iter().any(|answer| answer.eq_ignore_ascii_case(next_line));
        let is_choice = self.is_answering && next_line.chars().count() == 1;
        let is_answered = self.steps.is_empty() && (is_yes_or_no || is_choice);
        if prompt.is_password() {
            Some(Because::AsksForPassword)
        } else if prompt.question.is_some() && !is_answered {
            Some(Because::AsksToConfirm)
        } else if prompt.connection_was_reset && self.steps.is_empty() {
            Some(Because::ConnectionReset)
        } else if prompt.follows_error && self.steps.is_empty() {
            Some(Because::LineFailed)
        } else {
            None
        }
    }

    fn next_line(&mut self, prompt: &Prompt) -> Result<Option<Keystrokes>, Unquotable> {
        let at = prompt.situation;
        while self.planned < self.lines.len() && !self.is_cut_short {
            if !at.continuing {
                self.statement_start = at.at_first_prompt.then_some(self.planned);
            }
            let (earlier, rest) = self.lines.split_at(self.planned);
            let begun = &earlier[self.statement_start.unwrap_or(self.planned)..];
            let plan = blocks::plan(rest, begun, at)?;
            let stands_for = plan.disguised.then(|| rest[..plan.lines].join("\n"));
            self.planned += plan.lines;
            self.steps = plan.steps.into();
            self.disguised = plan.disguised;
            self.is_answering = prompt.question.is_some();
            if let Some(keystrokes) = self.next_step() {
                return Ok(Some(Keystrokes { stands_for, ..keystrokes }));
            }
        }
        Ok(None)
    }

    fn next_step(&mut self) -> Option<Keystrokes> {
        let TypingStep { keys, echo, .. } = self.steps.pop_front()?;
        let begins_input = self.step_bytes.replace(keys.len()).is_none();
        Some(Keystrokes { keys, echo, disguised: self.disguised, stands_for: None, begins_input })
    }

    /// Whether stopping now would leave the program in the middle of something of our making.
    pub fn is_mid_plan(&self, untyped: usize) -> bool {
        !self.steps.is_empty() || (self.disguised && untyped > 0)
    }

    /// Types no more. `untyped` bytes of the latest step are dropped too.
    pub fn stop(&mut self, because: Because, untyped: usize) {
        if self.disguised && self.is_mid_plan(untyped) {
            self.notes.push(Notice::BlockNotRun { because });
        } else if let Some(total) = self.step_bytes.filter(|_| untyped > 0) {
            let bytes = total.saturating_sub(untyped);
            self.notes.push(Notice::PartlySent { bytes, total, line: Some(self.planned), because });
        }
        self.steps.clear();
        self.leave_rest(because);
    }

    /// Begins no further line. They are named by number, since one of them may be the password.
    pub fn leave_rest(&mut self, because: Because) {
        let (first, last) = (self.planned + 1, self.lines.len());
        if first <= last && !self.is_cut_short {
            self.notes.push(Notice::LinesNotSent { first, last, because });
        }
        self.is_cut_short = true;
    }

    pub fn take_notes(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notes)
    }

    /// Logs what was typed, if anything was.
    pub fn finish(self) -> Option<Effect> {
        self.step_bytes?;
        let text = self.lines[..self.planned].join("\n");
        Some(Effect::LogInput { caller: self.caller, text, raw_keys: None })
    }
}
