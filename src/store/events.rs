//! A run's event log: who typed what, and what they were told.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Ending, Run, files, now_ms};
use crate::protocol::{Lines, Status};

const CURRENT: &str = "events.jsonl";
const PREVIOUS: &str = "events.1.jsonl";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at_ms: u64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub caller: String,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Start,
    /// `text` is absent unless the program showed it, since it may be a password.
    Input {
        raw: bool,
        text: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        keys: Vec<String>,
    },
    Control {
        action: String,
    },
    Reply {
        status: Status,
        /// Why we believed that the program was waiting.
        evidence: Option<String>,
        lines: Lines,
    },
    End(Ending),
    /// Events before those in the previous file were dropped, to keep to the size cap.
    Dropped,
    #[serde(other)]
    Unknown,
}

pub struct EventLog {
    folder: PathBuf,
    file: Option<File>,
    written: u64,
    max_file_bytes: u64,
    /// The last write failed, perhaps part-way through a line.
    torn: bool,
}

impl EventLog {
    pub fn new(run: &Run, max_transcript_bytes: u64) -> Self {
        let (folder, max_file_bytes) = (run.folder().to_owned(), max_transcript_bytes / 8);
        Self { folder, file: None, written: 0, max_file_bytes, torn: false }
    }

    /// Never fails: a full disk must not stop the session.
    pub fn append(&mut self, caller: &str, event: Event) {
        if self.written > self.max_file_bytes {
            self.rotate();
        }
        let entry = Entry { at_ms: now_ms(), caller: caller.to_owned(), event };
        let mut line = if self.torn { vec![b'\n'] } else { Vec::new() };
        let _ = serde_json::to_writer(&mut line, &entry);
        line.push(b'\n');
        if self.file.is_none() {
            self.file = files::open_for_appending(&self.folder.join(CURRENT)).ok();
        }
        self.torn = self.file.as_mut().is_some_and(|file| file.write_all(&line).is_err());
        self.written += line.len() as u64;
    }

    fn rotate(&mut self) {
        let drops_some = self.folder.join(PREVIOUS).exists();
        let _ = fs::rename(self.folder.join(CURRENT), self.folder.join(PREVIOUS));
        (self.file, self.written) = (None, 0);
        if drops_some {
            self.append("", Event::Dropped);
        }
    }
}

/// The events that remain, oldest first. A line torn by a crash is passed over.
pub fn read(run: &Run) -> Vec<Entry> {
    let mut entries = Vec::new();
    for name in [PREVIOUS, CURRENT] {
        let bytes = fs::read(run.folder().join(name)).unwrap_or_default();
        let lines = bytes.split(|&byte| byte == b'\n');
        entries.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()));
    }
    entries
}
