//! What was done in a session, as steps that are yet to be given their expectations.

use std::path::{Path, PathBuf};

use toml::Value;

use super::history::Period;
use super::origin::Origin;
use super::secrets;
use super::stability::Cause;
use crate::eval::recording::{Exchange, Recording};
use crate::kernel::history::Cell;
use crate::kernel::interpreter::are_same;
use crate::programs::{Programs, passwords};
use crate::protocol::{Exit, Status};
use crate::store::events::Logged;
use crate::store::markup::Show;
use crate::store::transcript::Reader;
use crate::store::{KernelMeta, Reason, now_ms};
use crate::sys::programs::{on_path, search_path};

const PROMPT_LINE_CHARS: usize = 400;

#[derive(Default)]
pub struct SavedStep {
    /// `exec`, `send`, `raw` or `cell`, if there is a text to go with it.
    pub action: Option<&'static str>,
    pub text: String,
    /// Its other keys. With neither these nor an action, it is only a note.
    pub keys: Vec<(&'static str, Value)>,
    pub notes: Vec<&'static str>,
    /// The notes that are also printed.
    pub warnings: Vec<&'static str>,
    /// The folder that it moves to, relative to the root.
    pub cwd: Option<PathBuf>,
    /// The interpreter that its kernel must be told to use.
    pub python: Option<String>,
    /// Its input was not recorded, or looks secret.
    pub is_secret: bool,

    pub output: String,
    /// The key of its expectation, and the text.
    pub expect: Option<(&'static str, String)>,
    /// Why it has none, though it printed something.
    pub dropped: Option<Cause>,
    pub is_running: bool,
    pub exit: Option<Exit>,
    pub error: Option<String>,

    /// The program that answered it, and its pid.
    pub program: String,
    pub pid: i32,
    /// It started that program, so it is a shell's command.
    pub is_launch: bool,
    pub is_shell: bool,
    /// The program has a profile, and was given no code of its own to run.
    pub is_repl: bool,
    pub span: Period,
}

impl SavedStep {
    fn with_text(action: &'static str, text: &str) -> Self {
        let is_secret = secrets::are_in(text) && !passwords::has_mask(text);
        Self { action: Some(action), text: text.to_owned(), is_secret, ..Self::default() }
    }

    pub fn key(&mut self, key: &'static str, value: impl Into<Value>) {
        self.keys.push((key, value.into()));
    }

    pub fn is_only_note(&self) -> bool {
        self.action.is_none() && self.keys.is_empty()
    }

    pub fn is_cell(&self) -> bool {
        self.action == Some("cell")
    }
}

struct StepList<'a> {
    recording: &'a Recording,
    origin: &'a Origin,
    steps: Vec<SavedStep>,
    unrecorded: usize,
    programs: Programs,
    transcript: Reader<'a>,
}

pub fn of(recording: &Recording, origin: &Origin) -> Vec<SavedStep> {
    let (programs, transcript) = (Programs::built_in(), Reader::open(recording.run.folder()));
    let mut list =
        StepList { recording, origin, steps: Vec::new(), unrecorded: 0, programs, transcript };
    match &recording.meta.kernel {
        Some(kernel) => list.add_cells(kernel),
        None => (0..recording.exchanges.len()).for_each(|index| list.add_exchange(index)),
    }
    for step in &mut list.steps {
        if passwords::has_mask(&step.text) {
            step.warnings.push("Its password was masked. Put a variable in place of ***.");
        } else if step.is_secret && step.action.is_some() {
            step.warnings.push("Its input may hold a secret. Look before you share this file.");
        }
    }
    list.steps
}

impl StepList<'_> {
    /// The history has every cell that led to the state, also those run before a restore or fork.
    fn add_cells(&mut self, kernel: &KernelMeta) {
        let Recording { cells, exchanges, meta, .. } = self.recording;
        for cell in cells {
            let mut step = self.cell_step(cell, kernel);
            let event = Logged::Cell { number: cell.number };
            let Some(own) = exchanges.iter().rposition(|it| it.act.event == event) else {
                step.output = cell.outcome.as_ref().map(|it| it.output.clone()).unwrap_or_default();
                step.span =
                    Period { begin: meta.started_ms, end: meta.started_ms, is_exact: false };
                step.error = cell.outcome.as_ref().and_then(|outcome| outcome.error.clone());
                self.steps.push(step);
                continue;
            };
            self.add_result(step, own);
            let is_cell =
                |index: &usize| matches!(exchanges[*index].act.event, Logged::Cell { .. });
            let mut during: Vec<_> =
                (own + 1..exchanges.len()).take_while(|it| !is_cell(it)).collect();
            let close = Logged::Control { action: "close".to_owned() };
            let closing = during.pop_if(|index| exchanges[*index].act.event == close);
            during.into_iter().for_each(|index| self.add_exchange(index));
            if let Some(last) = self.steps.iter_mut().rfind(|step| !step.is_only_note()) {
                last.error = cell.outcome.as_ref().and_then(|outcome| outcome.error.clone());
            }
            if let Some(index) = closing {
                self.add_exchange(index);
            }
        }
    }

    fn cell_step(&self, cell: &Cell, kernel: &KernelMeta) -> SavedStep {
        let mut step = SavedStep::with_text("cell", &cell.code);
        let is_first = self.steps.is_empty();
        if !kernel.runtime.is_python() {
            step.key("arguments.kernel", kernel.runtime.name());
        } else if is_first && !is_usual_python(&kernel.python) {
            step.python = Some(kernel.python.display().to_string());
        }
        step.program = kernel.runtime.name();
        match &cell.cwd {
            Some(cwd) => step.cwd = Some(self.origin.inside(cwd).unwrap_or_else(|| cwd.clone())),
            None if is_first => step.cwd = self.start(),
            None => {}
        }
        step
    }

    fn start(&self) -> Option<PathBuf> {
        Some(self.origin.start.clone()).filter(|start| start.file_name().is_some())
    }

    fn add_exchange(&mut self, index: usize) {
        let Recording { meta, ending, exchanges, .. } = self.recording;
        let mut step = SavedStep::default();
        match &exchanges[index].act.event {
            Logged::Start => {
                step = SavedStep::with_text("exec", &meta.command);
                step.cwd = self.start();
            }
            Logged::Input { raw: false, text: Some(text), .. } => {
                step = SavedStep::with_text("send", text);
                step.is_secret |= secrets::are_in(&self.prompt_line(index));
            }
            Logged::Input { raw: false, text: None, .. } => step = self.placeholder("send_env"),
            Logged::Input { raw: true, text, keys } => {
                match text.as_deref() {
                    // A key that types a character is not logged either.
                    Some("") if !keys.is_empty() => {}
                    None | Some("") => step = self.placeholder("raw_env"),
                    Some(text) => step = SavedStep::with_text("raw", text),
                }
                if !keys.is_empty() {
                    step.key("keys", keys.clone());
                }
            }
            Logged::Control { action } if action == "resize" => {
                step.notes.push(
                    "The terminal was resized here; the size is not recorded.\n[[step]]\n\
                     control = \"resize\"\narguments = { columns = 80, rows = 24 }",
                );
                step.span = self.span(index);
                return self.steps.push(step);
            }
            Logged::Control { action } => {
                let is_late = self.is_after_exit(index);
                if is_late && ending.as_ref().is_some_and(|ending| ending.reason != Reason::Closed)
                {
                    return;
                }
                step.key("control", action.as_str());
                if action == "close" || is_late {
                    step.span = self.span(index);
                    return self.steps.push(step);
                }
            }
            _ => return,
        }
        self.add_result(step, index);
    }

    fn placeholder(&mut self, key: &'static str) -> SavedStep {
        self.unrecorded += 1;
        let mut step = SavedStep { is_secret: true, ..SavedStep::default() };
        step.key(key, format!("UNRECORDED_INPUT_{}", self.unrecorded));
        step.notes.push(
            "This input was not recorded: the program did not show it, so it may be a\n\
             password. Set the variable, or drop `_env` and write the input in its place.",
        );
        step
    }

    /// The line at whose end the input was typed.
    fn prompt_line(&self, index: usize) -> String {
        let next = self.recording.exchanges[index].first_line;
        let line = (self.transcript.seek(next.saturating_sub(1)), self.transcript.seek(next));
        self.transcript.excerpt(line, Show::Everything, 0, PROMPT_LINE_CHARS).head
    }

    fn is_after_exit(&self, index: usize) -> bool {
        let Recording { exchanges, ending, .. } = self.recording;
        let mut before = exchanges[..index].iter().flat_map(|it| &it.replies);
        let ended = ending.as_ref().is_some_and(|it| it.at_ms < exchanges[index].act.at_ms);
        ended || before.any(|(status, _)| !status.is_live())
    }

    /// The program's exit, if that is the outcome of this exchange.
    fn exit_after(&self, index: usize) -> Option<Exit> {
        let Recording { exchanges, ending, .. } = self.recording;
        let ending = ending.as_ref().filter(|it| it.reason == Reason::Exited)?;
        let is_act = |index: &usize| match &exchanges[*index].act.event {
            Logged::Control { action } => action != "close" && !self.is_after_exit(*index),
            _ => true,
        };
        ending.exit.clone().filter(|_| (0..exchanges.len()).rfind(is_act) == Some(index))
    }

    fn span(&self, index: usize) -> Period {
        let Recording { exchanges, ending, .. } = self.recording;
        let Exchange { act, replies, .. } = &exchanges[index];
        let settled = replies.iter().find(|(status, _)| *status != Status::Running);
        let next = exchanges.get(index + 1).map(|next| next.act.at_ms);
        let ended = ending.as_ref().map(|ending| ending.at_ms);
        let end = [settled.map(|(_, at_ms)| *at_ms), next, ended].into_iter().flatten().min();
        // An input is logged only once it has been dealt with.
        let is_timed = matches!(act.event, Logged::Start | Logged::Cell { .. });
        let before = self.steps.last().filter(|_| !is_timed);
        Period {
            begin: before.map_or(act.at_ms, |step| step.span.end),
            end: end.unwrap_or_else(now_ms),
            is_exact: is_timed && replies.iter().all(|(status, _)| *status != Status::Running),
        }
    }

    fn add_result(&mut self, mut step: SavedStep, index: usize) {
        let Exchange { act, replies, output, speaker, .. } = &self.recording.exchanges[index];
        step.span = self.span(index);
        if let Some(speaker) = speaker.as_ref().filter(|_| !step.is_cell()) {
            (step.program, step.pid) = (speaker.program.clone(), speaker.pid);
        }
        step.is_launch = self.recording.meta.kernel.is_none()
            && !self.steps.iter().any(|earlier| earlier.pid == step.pid);
        let profile = self.programs.named(&step.program);
        step.is_shell = step.is_launch || profile.is_shell();
        step.is_repl = !profile.names.is_empty() && !self.recording.meta.command.contains(" -c ");
        step.exit = self.exit_after(index);
        let last = replies.last().map(|(status, _)| *status);
        step.is_running = step.exit.is_none() && last == Some(Status::Running);
        let is_banner = act.event == Logged::Start && last == Some(Status::AwaitingInput);
        if !is_banner {
            step.output.clone_from(output);
        }
        let was_busy = replies.iter().find(|(status, _)| *status == Status::Running);
        if let Some((_, since)) = was_busy.filter(|_| !step.is_running) {
            let until = replies.iter().map(|(_, at_ms)| at_ms).max().unwrap_or(since);
            let seconds = (60 + (until - since) / 500).min(86_400);
            step.key("timeout", format!("{seconds}s"));
        }
        self.steps.push(step);
    }
}

/// Whether a kernel in a fresh folder would get this interpreter without asking for it.
fn is_usual_python(python: &Path) -> bool {
    on_path("python3", &search_path()).is_some_and(|usual| are_same(&usual, python))
}
