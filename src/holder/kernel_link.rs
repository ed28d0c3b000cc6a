//! A kernel's control channel, and the files that go with its cells.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use super::console::Console;
use super::events::{Event, Extent, KernelAnswer};
use super::wire::Wire;
use crate::kernel::history::{self, CellEnd, History};
use crate::kernel::{Envelope, KernelCommand, Message, Task};
use crate::limits;
use crate::protocol::{Image, KernelReport};
use crate::store::Run;
use crate::store::markup::Show;
use crate::store::settings::Settings;
use crate::store::transcript::Position;
use crate::sys::Interest;

/// Of a cell's output, the history keeps this much.
const KEPT_CHARS: usize = 20_000;

pub struct KernelLink {
    channel: Option<Wire>,
    history: History,
    history_path: PathBuf,
    /// Where the kernel puts the history of a checkpoint that it restores.
    restored_history: PathBuf,
    /// Where the automatic checkpoint goes.
    automatic: PathBuf,
    max_automatic_bytes: u64,
    /// The latest request's id.
    awaited: u64,
    /// The number of the cell that is running, and where its output starts.
    cell: Option<(u64, Position)>,
    /// What the kernel before this one lost.
    loss: Option<String>,
}

impl KernelLink {
    pub fn new(
        channel: UnixStream,
        run: &Run,
        settings: &Settings,
        automatic: PathBuf,
        loss: Option<String>,
    ) -> Self {
        Self {
            channel: Some(Wire::new(channel)),
            history: History::new(run, settings.max_transcript_bytes() / 4),
            history_path: history::path(run),
            restored_history: run.folder().join("cells.restored"),
            automatic,
            max_automatic_bytes: u64::from(settings.max_auto_checkpoint_mb) << 20,
            awaited: 0,
            cell: None,
            loss,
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
        let checkpoint = |path, automatic, background: bool| KernelCommand::Checkpoint {
            path,
            history: &self.history_path,
            // One that holds the kernel up is its last, and has no limit.
            max_bytes: background.then_some(self.max_automatic_bytes),
            background,
            automatic,
        };
        let command = match &task {
            Task::Cell { number, code } => KernelCommand::Execute { cell: *number, code },
            Task::Vars { variable, max_chars } => {
                KernelCommand::Vars { name: variable.as_deref(), max_chars: *max_chars }
            }
            Task::Checkpoint(path) => checkpoint(path, false, false),
            Task::Save { in_background } => checkpoint(&self.automatic, true, *in_background),
            Task::Restore(path) => KernelCommand::Restore { path, history: &self.restored_history },
        };
        let mut line = serde_json::to_vec(&Envelope { id, content: command }).unwrap_or_default();
        line.push(b'\n');

        match &task {
            Task::Cell { number, code } => {
                let code = code.replace("\r\n", "\n");
                console.begin_request(Some(&format!("In [{number}]: {}", code.trim_end())));
                self.cell = Some((*number, console.transcript().end()));
            }
            Task::Vars { .. } | Task::Checkpoint(_) | Task::Restore(_) => {
                console.begin_request(None)
            }
            Task::Save { .. } => {}
        }
        self.awaited = id;
        if let Some(channel) = &mut self.channel {
            channel.send(&line);
        }
        if let Task::Cell { number, code } = task {
            self.history.start(number, code);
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
            return vec![Event::KernelGone];
        };
        let rest = channel.received.split_off(known + end + 1);
        let lines = std::mem::replace(&mut channel.received, rest);
        let mut events = Vec::new();
        for line in lines.split(|&byte| byte == b'\n') {
            // Anything else was written by a cell that went through every descriptor.
            if let Ok(Envelope { id, content }) = serde_json::from_slice(line)
                && id == self.awaited
            {
                // The kernel flushed its output before it spoke.
                console.drain();
                let answer = self.conclude(content, console);
                events.push(Event::KernelAnswered { answer, end: console.transcript().end() });
            }
        }
        events
    }

    fn conclude(&mut self, message: Message, console: &mut Console) -> KernelAnswer {
        let mut restored_cell = None;
        let nothing = KernelReport::default();
        let result = match message {
            Message::Ready(interpreter) => Ok(KernelReport {
                interpreter: Some(interpreter),
                loss: self.loss.take(),
                ..nothing
            }),
            Message::CellEnded { error, images, syntax, set } => {
                let end = CellEnd { error: error.clone(), syntax, set, ..CellEnd::default() };
                Ok(KernelReport {
                    cell: self.end_cell(end, &images, console),
                    error,
                    images,
                    ..nothing
                })
            }
            Message::Done { text } => Ok(KernelReport { text, ..nothing }),
            Message::Restored { text, cell } => {
                self.history.replace_with(&self.restored_history);
                restored_cell = Some(cell);
                Ok(KernelReport { text, ..nothing })
            }
            Message::Refused { reason } => {
                self.end_cell(CellEnd::default(), &[], console);
                Err(reason)
            }
        };
        KernelAnswer { id: self.awaited, result, restored_cell }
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
