//! A kernel's control channel, and the files that go with its cells.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use super::console::Console;
use super::events::{Event, Extent, KernelAnswer};
use super::wire::Wire;
use crate::kernel::history::{self, CellEnd, History};
use crate::kernel::{
    self, Envelope, Heard, HistoryChange, KernelCommand, Message, News, Said, Task,
};
use crate::limits;
use crate::protocol::{Image, KernelLaunch, KernelReport, Runtime};
use crate::store::markup::Show;
use crate::store::settings::Settings;
use crate::store::transcript::Position;
use crate::store::{Run, files};
use crate::sys::Interest;

/// Of a cell's output, the history keeps this much.
const KEPT_CHARS: usize = 20_000;

pub struct KernelLink {
    channel: Option<Wire>,
    history: History,
    history_path: PathBuf,
    language_path: PathBuf,
    connection_file: PathBuf,
    /// Where the kernel puts the history that goes with a restore, or with undoing one.
    restored_history: PathBuf,
    /// Where the automatic checkpoint goes.
    automatic: PathBuf,
    max_automatic_bytes: u64,
    pub saves_itself: bool,
    pub runtime: Runtime,
    /// The latest request's id.
    awaited: u64,
    /// That request has not been answered.
    pub is_working: bool,
    /// The number of the cell that is running, and where its output starts.
    cell: Option<(u64, Position)>,
    /// What the kernel before this one lost.
    loss: Option<String>,
    /// For the first reply.
    remark: Option<String>,
    /// The names of its newest variables, kept so that a listing need not ask a busy kernel.
    pub variables: Vec<String>,
}

impl KernelLink {
    pub fn new(
        channel: UnixStream,
        run: &Run,
        settings: &Settings,
        automatic: PathBuf,
        launch: &KernelLaunch,
    ) -> Self {
        Self {
            channel: Some(Wire::new(channel)),
            history: History::new(run, settings.max_transcript_bytes() / 4),
            history_path: history::path(run),
            language_path: kernel::language_path(run),
            connection_file: run.folder().join(kernel::CONNECTION_FILE),
            restored_history: run.folder().join("cells.restored"),
            automatic,
            max_automatic_bytes: settings.max_automatic_bytes(),
            saves_itself: settings.auto_checkpoint && launch.runtime.is_python(),
            runtime: launch.runtime.clone(),
            awaited: 0,
            is_working: false,
            cell: None,
            loss: launch.loss.clone(),
            remark: launch.remark.clone(),
            variables: Vec::new(),
        }
    }

    pub fn interest(&self) -> Option<Interest> {
        self.channel.as_ref().map(Wire::interest)
    }

    /// A kernel that was closed on purpose leaves nothing to recover.
    pub fn discard_automatic(&self) {
        let _ = std::fs::remove_file(&self.automatic);
    }

    /// Asks for an orderly exit, which flushes the user's open files.
    pub fn hang_up(&mut self) {
        self.channel = None;
    }

    pub fn ask(&mut self, id: u64, task: Task, console: &mut Console) {
        let checkpoint = |path, variables, automatic, background: bool| KernelCommand::Checkpoint {
            path,
            history: &self.history_path,
            // One that holds the kernel up is its last, and has no limit.
            max_bytes: background.then_some(self.max_automatic_bytes),
            background,
            automatic,
            variables,
        };
        let command = match &task {
            Task::Cell { number, source, continues, was_queued, max_chars } => {
                KernelCommand::Execute {
                    cell: *number,
                    code: &source.code,
                    cwd: source.cwd.as_deref(),
                    continues: *continues,
                    was_queued: *was_queued,
                    max_chars: *max_chars,
                }
            }
            Task::Vars { variable, max_chars } => {
                KernelCommand::Vars { name: variable.as_deref(), max_chars: *max_chars }
            }
            Task::Checkpoint(path, variables) => {
                checkpoint(path, variables.as_deref(), false, false)
            }
            Task::Save { in_background } => checkpoint(&self.automatic, None, true, *in_background),
            Task::Restore(path, variables) => KernelCommand::Restore {
                path,
                variables: variables.as_deref(),
                history: &self.history_path,
                new_history: &self.restored_history,
            },
            Task::Undo => KernelCommand::Undo { new_history: &self.restored_history },
        };
        let mut line = serde_json::to_vec(&Envelope { id, content: command }).unwrap_or_default();
        line.push(b'\n');

        match &task {
            Task::Cell { number, source, .. } => {
                let code = source.code.replace("\r\n", "\n");
                console.begin_request(Some(&format!("In [{number}]: {}", code.trim_end())));
                self.cell = Some((*number, console.transcript().end()));
            }
            Task::Vars { .. } | Task::Checkpoint(..) | Task::Restore(..) | Task::Undo => {
                console.begin_request(None)
            }
            Task::Save { .. } => {}
        }
        self.awaited = id;
        self.is_working = true;
        if let Some(channel) = &mut self.channel {
            channel.send(&line);
        }
        if let Task::Cell { number, source, .. } = task {
            self.history.start(number, source);
        }
    }

    /// Takes in what the kernel has said.
    pub fn receive(&mut self, ready: &Interest, console: &mut Console) -> Vec<Event> {
        let Some(channel) = &mut self.channel else { return Vec::new() };
        let known = channel.received.len();
        let is_open = channel.serve(ready) && channel.received.len() <= limits::FRAME_BYTES;
        let Some(end) = memchr::memrchr(b'\n', &channel.received[known..]) else {
            if is_open {
                return Vec::new();
            }
            self.channel = None;
            // A bridge that was killed has left it behind.
            let _ = std::fs::remove_file(&self.connection_file);
            return vec![Event::KernelGone];
        };
        let rest = channel.received.split_off(known + end + 1);
        let lines = std::mem::replace(&mut channel.received, rest);
        let mut events = Vec::new();
        for line in lines.split(|&byte| byte == b'\n') {
            match serde_json::from_slice(line) {
                Ok(Heard::News(News::Snapshots { pids })) => {
                    console.foreground().tree().set_snapshots(pids);
                }
                Ok(Heard::News(News::Transaction(news))) => {
                    events.push(Event::KernelTransaction(news));
                }
                Ok(Heard::Answer(Envelope { id, content })) if id == self.awaited => {
                    self.is_working = false;
                    // The kernel flushed its output before it spoke.
                    console.drain();
                    let answer = self.conclude(content, console);
                    events.push(Event::KernelAnswered { answer, end: console.transcript().end() });
                }
                // Anything else was written by a cell that went through every descriptor.
                Ok(Heard::Answer(_)) | Err(_) => {}
            }
        }
        events
    }

    fn conclude(&mut self, said: Said, console: &mut Console) -> KernelAnswer {
        let Said { message, mut notes, stale, variables } = said;
        if let Some(variables) = variables {
            self.variables = variables;
        }
        let mut restored_cell = None;
        let nothing = KernelReport { stale, ..KernelReport::default() };
        let result = match message {
            Message::Ready(interpreter) => {
                notes.extend(self.remark.take());
                Ok(KernelReport {
                    interpreter: Some(interpreter),
                    loss: self.loss.take(),
                    ..nothing
                })
            }
            Message::ReadyIn(language) => {
                let json = serde_json::to_vec(&language).unwrap_or_default();
                let _ = files::write_atomically(&self.language_path, &json);
                Ok(KernelReport { language: Some(language), loss: self.loss.take(), ..nothing })
            }
            Message::CellEnded {
                error,
                images,
                syntax,
                set,
                reloaded,
                shown,
                unfolded,
                completed_lines,
            } => {
                let end = CellEnd {
                    error: error.clone(),
                    syntax,
                    set,
                    shown,
                    completed_lines,
                    ..CellEnd::default()
                };
                let cell = self.end_cell(end, &images, console);
                for text in unfolded {
                    console.record_unshown(&text);
                }
                Ok(KernelReport { cell, error, images, reloaded, ..nothing })
            }
            Message::Done { text } => Ok(KernelReport { text, ..nothing }),
            Message::Changed { text, cell, history, restored } => {
                if !restored.is_empty() {
                    self.history.note_restored(restored);
                }
                match history {
                    HistoryChange::Kept => {}
                    HistoryChange::Replaced => self.history.replace_with(&self.restored_history),
                    HistoryChange::CutBack => self.history.undo_after(cell),
                }
                restored_cell = Some(cell);
                Ok(KernelReport { text, ..nothing })
            }
            Message::Refused { reason } => {
                self.end_cell(CellEnd::default(), &[], console);
                Err(reason)
            }
        };
        KernelAnswer { id: self.awaited, result, notes, restored_cell }
    }

    /// Returns the cell's number, if one was running.
    fn end_cell(
        &mut self,
        mut end: CellEnd,
        images: &[Image],
        console: &mut Console,
    ) -> Option<u64> {
        let (number, from) = self.cell.take()?;
        console.record(Extent::Everything);
        let transcript = console.transcript().reader();
        let span = (from, transcript.end());
        end.output = transcript.excerpt(span, Show::Output, 0, KEPT_CHARS).abridged();
        end.digest = transcript.digest(span);
        self.history.finish(number, end, images);
        Some(number)
    }
}
