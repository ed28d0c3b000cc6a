//! One `shell_send`, from its first line to its last.

use std::collections::VecDeque;

use super::session::Session;
use super::watch::Verdict;
use crate::protocol::PromptType;
use crate::store::events::Event;
use crate::sys::process;
use crate::terminal::plan::{self, After, Situation, Step};
use crate::terminal::profile::{self, Blocks};

pub struct Turn {
    caller: String,
    lines: Vec<String>,
    /// How many of the lines have been typed, or are in `steps`.
    planned: usize,
    steps: VecDeque<Step>,
    disguised: bool,
    /// Its caller has stopped waiting, so no further line is begun.
    is_cut_short: bool,
    was_shown: bool,
    /// The length of the step that is being typed.
    step_bytes: usize,
}

impl Turn {
    pub fn new(caller: String, input: &str) -> Self {
        let (lines, steps) = (plan::lines_of(input), VecDeque::new());
        Self {
            caller,
            lines,
            planned: 0,
            steps,
            disguised: false,
            is_cut_short: false,
            was_shown: true,
            step_bytes: 0,
        }
    }

    /// Goes on now that the program is ready, and says whether it typed anything.
    pub fn advance(&mut self, session: &mut Session, verdict: &Verdict) -> bool {
        let continuing = verdict.reading.kind == Some(PromptType::Continuation);
        self.steps.pop_front_if(|step| step.after == After::Continuation && !continuing);
        if self.steps.is_empty() {
            session.screen.stop_hiding();
        }
        session.settle_at(verdict);
        let all_was_shown = session.screen.take_all_was_shown();
        self.was_shown &= all_was_shown || self.planned == 0 || self.disguised;

        while self.steps.is_empty() && self.planned < self.lines.len() && !self.is_cut_short {
            if self.planned > 0 && verdict.is_password() {
                self.leave_rest(session, "it asks for a password");
                return false;
            }
            if self.planned > 0 && session.database.was_reset {
                self.leave_rest(
                    session,
                    "the connection was reset, so they would run outside the transaction",
                );
                return false;
            }
            let rest = &self.lines[self.planned..];
            let plan = plan::plan(rest, situation(session, verdict, rest.len() > 1));
            if plan.disguised {
                session.screen.record_input(&rest[..plan.lines].join("\n"));
            }
            (self.steps, self.disguised) = (plan.steps, plan.disguised);
            self.planned += plan.lines;
        }
        self.type_step(session)
    }

    /// Types the steps that need no verdict.
    pub fn keep_typing(&mut self, session: &mut Session) {
        while self.awaits_read() && session.typist.is_idle() && !session.pty.has_unread_input() {
            self.type_step(session);
        }
    }

    pub fn awaits_read(&self) -> bool {
        self.steps.front().is_some_and(|step| step.after == After::Read)
    }

    fn type_step(&mut self, session: &mut Session) -> bool {
        let Some(Step { mut bytes, echo, .. }) = self.steps.pop_front() else { return false };
        let modes = session.pty.modes();
        if modes.canonical && !modes.return_is_newline {
            bytes = bytes.replace('\r', "\n");
        }
        self.step_bytes = bytes.len();
        self.was_shown &= session.type_input(&bytes, echo, self.disguised);
        true
    }

    /// Its caller is gone, for this reason. Returns the turn if it must go on all the same.
    pub fn cut_short(mut self, session: &mut Session, because: &str) -> Option<Self> {
        let must_go_on = !self.steps.is_empty() || (self.disguised && !session.typist.is_idle());
        if !must_go_on {
            self.abort(session, because);
            return None;
        }
        self.leave_rest(session, because);
        Some(self)
    }

    /// Types no more, for this reason.
    pub fn abort(mut self, session: &mut Session, because: &str) {
        let untyped = session.typist.give_up();
        if self.disguised && (untyped > 0 || !self.steps.is_empty()) {
            session.notes.push(format!("the block was not run: {because}"));
        } else if untyped > 0 {
            let (line, total) = (self.planned, self.step_bytes);
            let typed = total.saturating_sub(untyped);
            session.notes.push(format!(
                "only {typed} of the {total} bytes of line {line} were sent: {because}"
            ));
        }
        self.leave_rest(session, because);
        self.was_shown &= session.screen.take_all_was_shown() || self.disguised;
        self.finish(session);
    }

    /// Names the lines by number, since one of them may be the password.
    fn leave_rest(&mut self, session: &mut Session, because: &str) {
        let (first, last) = (self.planned + 1, self.lines.len());
        if first <= last && !std::mem::replace(&mut self.is_cut_short, true) {
            session.notes.push(match first == last {
                true => format!("line {last} of {last} was not sent: {because}"),
                false => format!("lines {first}-{last} of {last} were not sent: {because}"),
            });
        }
    }

    pub fn finish(self, session: &mut Session) {
        let text = self.was_shown.then(|| self.lines[..self.planned].join("\n"));
        session.events.append(&self.caller, Event::Input { raw: false, text, keys: Vec::new() });
    }
}

fn situation(session: &Session, verdict: &Verdict, is_block: bool) -> Situation {
    let Verdict { profile, modes, .. } = verdict;
    let prompt = verdict.prompt();
    let continuing = verdict.reading.kind == Some(PromptType::Continuation);
    let accepts_paste = session.screen.accepts_paste();
    let is_own_prompt = profile.find_prompt(prompt).is_some();
    let arguments = || {
        verdict.program.as_ref().map(|program| process::arguments(program.pid)).unwrap_or_default()
    };
    // A script may show any prompt, and must get its input as it was written.
    let runs_no_script = || {
        verdict.program.as_ref().is_some_and(|program| {
            profile::is_relay(&profile::program_name(&program.name)) || is_bare(&arguments())
        })
    };
    let at_first_prompt = verdict.reading.kind.is_none()
        && !verdict.editing
        && !session.screen.is_full_screen()
        && match profile.blocks {
            // Only its own REPL can run a top-level `await`.
            Blocks::Python if is_block && arguments().iter().any(|word| word == "asyncio") => false,
            Blocks::Python => is_own_prompt && (!modes.canonical || runs_no_script()),
            Blocks::Node => is_own_prompt && is_block && runs_no_script(),
            Blocks::Shell | Blocks::Zsh if accepts_paste => true,
            Blocks::Shell | Blocks::Zsh => {
                ["$ ", "# ", "% "].iter().any(|end| prompt.ends_with(end)) && runs_no_script()
            }
            _ => is_own_prompt,
        };
    let room = usize::from(session.screen.size().columns).saturating_sub(verdict.cursor.text.len());
    Situation {
        blocks: profile.blocks,
        at_first_prompt,
        continuing,
        auto_indented: matches!(profile.blocks, Blocks::Python | Blocks::IPython)
            && continuing
            && !verdict.editing
            && prompt.ends_with("  "),
        quotes_keys: !modes.canonical && profile.quotes_keys && !prompt.is_empty(),
        accepts_paste,
        room,
    }
}

/// Whether an interpreter's command line asks for its prompt rather than for a script.
fn is_bare(arguments: &[String]) -> bool {
    const TAKE_A_VALUE: [&str; 8] =
        ["--rcfile", "--init-file", "-o", "-O", "-X", "-W", "-r", "--require"];
    let is_option = |pair: &[String]| pair[1].starts_with('-') || TAKE_A_VALUE.contains(&&*pair[0]);
    arguments.iter().any(|argument| argument == "-i") || arguments.windows(2).all(is_option)
}
