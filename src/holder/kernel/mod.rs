//! What a session gains by being a kernel: a control channel, and cells that take turns on it.

mod results;

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use results::Results;

use super::session::Session;
use super::wire::Wire;
use crate::kernel::history::{self, History, Outcome};
use crate::kernel::{Command, Message};
use crate::limits;
use crate::protocol::{KernelOp, KernelReport};
use crate::store::Run;
use crate::store::markup::Show;
use crate::store::settings::Settings;
use crate::store::transcript::Position;
use crate::sys::Interest;

/// An agent's next cell usually takes longer than this to arrive; a script's does not.
const SAVE_AFTER: Duration = Duration::from_secs(1);
/// Of a cell's output, the history keeps this much.
const KEPT_CHARS: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Starting,
    Idle,
    Cell {
        number: u64,
        from: Position,
    },
    Task,
    Restoring,
    /// An automatic checkpoint, which no caller waits for.
    Saving,
}

pub struct Kernel {
    channel: Option<Wire>,
    state: State,
    history: History,
    last_cell: u64,
    pub results: Results,
    /// Where the automatic checkpoint goes, unless it is turned off.
    automatic: Option<PathBuf>,
    save_due: Option<Instant>,
    pub save_failed: bool,
    /// What the kernel before this one lost.
    loss: Option<String>,
}

impl Kernel {
    pub fn new(
        channel: UnixStream,
        run: &Run,
        settings: &Settings,
        automatic: PathBuf,
        loss: Option<String>,
    ) -> Self {
        Self {
            channel: Some(Wire::new(channel)),
            state: State::Starting,
            history: History::new(run, settings.max_transcript_bytes() / 4),
            last_cell: 0,
            results: Results::default(),
            automatic: settings.auto_checkpoint.then_some(automatic),
            save_due: None,
            save_failed: false,
            loss,
        }
    }

    pub fn interest(&self) -> Option<Interest> {
        self.channel.as_ref().map(Wire::interest)
    }

    /// It is between cells, as callers see it.
    pub fn is_idle(&self) -> bool {
        self.channel.is_some() && matches!(self.state, State::Idle | State::Saving)
    }

    pub fn is_free(&self) -> bool {
        self.channel.is_some() && self.state == State::Idle
    }

    pub fn running_cell(&self) -> Option<u64> {
        if let State::Cell { number, .. } = self.state { Some(number) } else { None }
    }

    pub fn due(&self) -> Option<Instant> {
        self.save_due.filter(|_| self.is_free())
    }

    fn send(&mut self, command: &Command, state: State) {
        let mut line = serde_json::to_vec(command).unwrap_or_default();
        line.push(b'\n');
        self.channel.iter_mut().for_each(|channel| channel.send(&line));
        self.state = state;
    }

    /// Starts the automatic checkpoint, unless it is turned off. One that is not in the
    /// `background` has no size limit, and is done when the kernel is free again.
    pub fn save(&mut self, run: &Run, settings: &Settings, background: bool) {
        self.save_due = None;
        if let Some(path) = &self.automatic.clone() {
            let max_bytes = background.then(|| u64::from(settings.max_auto_checkpoint_mb) << 20);
            let history = &history::path(run);
            self.send(
                &Command::Checkpoint { path, history, max_bytes, background, automatic: true },
                State::Saving,
            );
        }
    }

    /// A kernel that was closed on purpose leaves nothing to recover.
    pub fn discard_automatic(&self) {
        let _ = self.automatic.as_ref().map(std::fs::remove_file);
    }

    /// Asks for an orderly exit, which flushes the user's open files.
    pub fn hang_up(&mut self) {
        self.channel = None;
    }
}

fn restored_history(run: &Run) -> PathBuf {
    run.folder().join("cells.restored")
}

/// Starts `op` on the session's kernel, which is free.
pub fn begin(session: &mut Session, op: KernelOp, max_chars: usize) {
    // Left over from an earlier cell's `input()`, it would answer this one's.
    session.pty.discard_unread_input();
    session.watch.note_request(session.screen.tally());
    session.known_to_wait = false;
    let Session { kernel: Some(kernel), run, screen, transcript, .. } = session else { return };
    match op {
        KernelOp::Unknown => {}
        KernelOp::Execute { code, cell } => {
            let number = cell.unwrap_or(kernel.last_cell + 1);
            screen.start_line();
            screen
                .record_input(&format!("In [{number}]: {}", code.replace("\r\n", "\n").trim_end()));
            transcript.append(&screen.take_markup());
            kernel.send(
                &Command::Execute { cell: number, code: &code },
                State::Cell { number, from: transcript.end() },
            );
            kernel.history.start(number, code);
            kernel.last_cell = number;
        }
        KernelOp::Vars { variable } => {
            kernel.send(&Command::Vars { name: variable.as_deref(), max_chars }, State::Task)
        }
        KernelOp::Checkpoint { path } => {
            let history = &history::path(run);
            kernel.send(
                &Command::Checkpoint {
                    path: &path,
                    history,
                    max_bytes: None,
                    background: false,
                    automatic: false,
                },
                State::Task,
            );
        }
        KernelOp::Restore { path } => {
            kernel.send(
                &Command::Restore { path: &path, history: &restored_history(run) },
                State::Restoring,
            );
        }
    }
}

/// Takes in what the kernel has said.
pub fn receive(session: &mut Session, ready: &Interest) {
    let Some(kernel) = &mut session.kernel else { return };
    let Some(channel) = &mut kernel.channel else { return };
    let known = channel.received.len();
    let is_open = channel.serve(ready) && channel.received.len() <= limits::FRAME_BYTES;
    let Some(end) = memchr::memrchr(b'\n', &channel.received[known..]) else {
        if !is_open {
            kernel.channel = None;
        }
        return;
    };
    let rest = channel.received.split_off(known + end + 1);
    let lines = std::mem::replace(&mut channel.received, rest);
    for line in lines.split(|&byte| byte == b'\n') {
        // Anything else was written by a cell that went through every descriptor.
        if let Ok(message) = serde_json::from_slice(line) {
            conclude(session, message);
        }
    }
}

fn conclude(session: &mut Session, message: Message) {
    // The kernel flushed its output before it spoke.
    session.drain();
    let Session { kernel: Some(kernel), run, screen, transcript, .. } = session else { return };
    let Message { ready, refused, text, error, images, syntax, set, cell } = message;
    let mut report = KernelReport { text, ..KernelReport::default() };
    match std::mem::replace(&mut kernel.state, State::Idle) {
        State::Idle => return,
        State::Saving => return kernel.save_failed = refused.is_some(),
        State::Starting => (report.interpreter, report.loss) = (ready, kernel.loss.take()),
        State::Cell { number, from } => {
            screen.finish();
            transcript.append(&screen.take_markup());
            let (reader, range) = (transcript.reader(), (from, transcript.end()));
            let output = reader.excerpt(range, Show::Output, 0, KEPT_CHARS).abridged();
            let outcome = Outcome {
                error: error.clone(),
                output,
                digest: reader.digest(range),
                syntax,
                set,
                images: Vec::new(),
            };
            kernel.history.finish(number, outcome, &images);
            (report.cell, report.error, report.images) = (Some(number), error, images);
            kernel.save_due = Some(Instant::now() + SAVE_AFTER);
        }
        State::Restoring if refused.is_none() => {
            kernel.history.replace_with(&restored_history(run));
            kernel.last_cell = kernel.last_cell.max(cell);
            kernel.save_due = Some(Instant::now() + SAVE_AFTER);
        }
        State::Restoring | State::Task => {}
    }
    kernel.results.add(report, refused);
}
