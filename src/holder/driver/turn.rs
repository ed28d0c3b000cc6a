//! One `shell_send`, from its first line to its last.

use std::collections::VecDeque;

use crate::holder::events::{Debuggee, Effect, Keystrokes, Origin, Prompt, Sender, Statement};
use crate::programs::blocks::{self, Unquotable, shell};
use crate::protocol::{Because, Notice};
use crate::store::transcript::Position;
use crate::sys::process::Pid;
use crate::terminal::typing::{After, TypingStep};

/// A line that is one of these, in either case, is meant for a confirmation, seen or not.
const ANSWERS: [&str; 4] = ["y", "n", "yes", "no"];
/// A block of more commands is a script, whose output nobody reads command by command.
const LABELLED_STATEMENTS: usize = 50;

pub struct Turn {
    caller: String,
    sender: Sender,
    lines: Vec<String>,
    stop_on_error: bool,
    /// The shell that it began at, if it was one.
    shell: Option<Pid>,
    /// Otherwise it began at the debuggee's own prompt, and its lines are meant for that.
    began_at_debugger: bool,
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
    /// The first and last line of each statement that failed, from 1.
    failures: Vec<(usize, usize)>,
    statements: Vec<Statement>,
    notes: Vec<Notice>,
}

impl Turn {
    /// Also gives the first keys to type, if there are any. The error says why none may be.
    pub fn begin(
        origin: &Origin,
        input: &str,
        stop_on_error: bool,
        prompt: &Prompt,
        end: Position,
    ) -> Result<(Self, Option<Keystrokes>), Notice> {
        let mut turn = Self {
            caller: origin.caller.clone(),
            sender: origin.sender.clone(),
            lines: blocks::lines_of(input),
            stop_on_error,
            shell: prompt.spot.pid.filter(|_| prompt.situation.is_at_shell()),
            began_at_debugger: prompt.aftermath.debugging.debuggee != Debuggee::Reads,
            planned: 0,
            statement_start: None,
            is_answering: false,
            steps: VecDeque::new(),
            disguised: false,
            step_bytes: None,
            is_cut_short: false,
            failures: Vec::new(),
            statements: Vec::new(),
            notes: Vec::new(),
        };
        let keystrokes = turn
            .next_line(prompt, end)
            .map_err(|Unquotable(character)| Notice::Unquotable { character })?;
        let shows_errors = prompt.aftermath.failed.is_some() || prompt.situation.is_declared;
        if stop_on_error && turn.planned < turn.lines.len() && !shows_errors {
            return Err(Notice::ErrorsUnknown);
        }
        Ok((turn, keystrokes))
    }

    pub fn sender(&self) -> &Sender {
        &self.sender
    }

    pub fn next_step_after(&self) -> Option<After> {
        self.steps.front().map(|step| step.after)
    }

    pub fn has_typed_all(&self) -> bool {
        self.steps.is_empty() && (self.is_cut_short || self.planned == self.lines.len())
    }

    pub fn starts_background_job(&self) -> bool {
        self.shell.is_some() && self.lines.iter().any(|line| shell::starts_background_job(line))
    }

    pub fn waits_for(&self, debuggee: &Debuggee) -> bool {
        let Debuggee::Runs { is_awaited, pause } = debuggee else { return false };
        *is_awaited && self.lines.get(self.planned).is_none_or(|line| line.trim() != pause)
    }

    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }

    /// What to type now that the program is ready again. With nothing, the turn is over.
    pub fn on_ready(&mut self, prompt: &Prompt, end: Position) -> Option<Keystrokes> {
        let continuing = prompt.situation.continuing;
        self.steps.pop_front_if(|step| !step.after.is_needed(continuing));
        if self.steps.is_empty() {
            self.take_stock(prompt);
        }
        if let Some(because) = self.reason_to_stop(prompt) {
            self.stop(because, 0);
            return None;
        }
        if !self.steps.is_empty() {
            return self.next_step();
        }
        self.next_line(prompt, end).unwrap_or_else(|_| {
            self.leave_rest(Because::Unquotable);
            None
        })
    }

    /// What to type now that the program has read the last step.
    pub fn on_input_read(&mut self) -> Option<Keystrokes> {
        self.steps.front().filter(|step| step.after == After::Read)?;
        self.next_step()
    }

    /// Notes what has come of the latest plan.
    fn take_stock(&mut self, prompt: &Prompt) {
        if prompt.aftermath.went_wrong() {
            let first = self.statement_start.map_or(self.planned, |start| start + 1);
            self.failures.pop_if(|(earlier, _)| *earlier == first);
            self.failures.push((first, self.planned));
        }
        let is_another =
            self.shell.is_some_and(|shell| prompt.spot.pid.is_some_and(|it| it != shell));
        if is_another
            && self.disguised
            && prompt.question.is_none()
            && shell::goes_on_after(&self.lines, &prompt.program)
        {
            self.notes.push(Notice::RestHeldBack { program: prompt.program.clone() });
        }
    }

    fn reason_to_stop(&self, prompt: &Prompt) -> Option<Because> {
        let next_line = self.lines.get(self.planned).map_or("", String::as_str);
        let is_yes_or_no = ANSWERS.iter().any(|answer| answer.eq_ignore_ascii_case(next_line));
        let is_choice = self.is_answering && next_line.chars().count() == 1;
        let is_answered = self.steps.is_empty() && (is_yes_or_no || is_choice);
        // No debugger's command starts with a digit, so such a line is meant for the debuggee.
        let is_misdirected = self.began_at_debugger
            && prompt.aftermath.debugging.debuggee == Debuggee::Reads
            && prompt.question.is_none()
            && !next_line.starts_with(|c: char| c.is_ascii_digit());
        let stops_at_error = self.stop_on_error
            || prompt.situation.stops_at_error()
            || prompt.aftermath.stops_at_error;
        if prompt.is_password() {
            Some(Because::AsksForPassword)
        } else if prompt.question.is_some() && !is_answered {
            Some(Because::AsksToConfirm)
        } else if is_misdirected && self.steps.is_empty() {
            Some(Because::DebuggeeReads)
        } else if prompt.connection_was_reset && self.steps.is_empty() {
            Some(Because::ConnectionReset)
        } else if stops_at_error && prompt.aftermath.went_wrong() && self.steps.is_empty() {
            Some(Because::LineFailed)
        } else {
            None
        }
    }

    fn next_line(
        &mut self,
        prompt: &Prompt,
        end: Position,
    ) -> Result<Option<Keystrokes>, Unquotable> {
        let at = prompt.situation;
        while self.planned < self.lines.len() && !self.is_cut_short {
            if !at.continuing {
                self.statement_start = at.at_first_prompt.then_some(self.planned);
            }
            let (earlier, rest) = self.lines.split_at(self.planned);
            let begun = &earlier[self.statement_start.unwrap_or(self.planned)..];
            // A shell goes on after an error, so it must then come back after each command.
            let offered = if self.stop_on_error && at.is_at_shell() { &rest[..1] } else { rest };
            let plan = blocks::plan(offered, begun, at)?;
            if at.labels_output && at.at_first_prompt && self.lines.len() <= LABELLED_STATEMENTS {
                let (line, text) = (self.planned + 1, rest[0].clone());
                self.statements.push(Statement { line, text, at: end });
            }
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

    /// The turn is over, however far it has come.
    pub fn conclude(&mut self) {
        let is_whole_input = self.failures == [(1, self.lines.len())];
        if !self.failures.is_empty() && !is_whole_input {
            self.notes.insert(0, Notice::LinesFailed { lines: std::mem::take(&mut self.failures) });
        }
        if self.shell.is_some() && shell::leaves_errexit_on(&self.lines[..self.planned]) {
            self.notes.push(Notice::ExitsOnError);
        }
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
