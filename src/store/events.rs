//! A run's event log: who typed what, and what they were told.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::files::JsonLines;
use super::{Ending, Reason, Run, now_ms};
use crate::protocol::{Exit, Lines, Notice, Status};

const CURRENT: &str = "events.jsonl";
const PREVIOUS: &str = "events.1.jsonl";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogEntry {
    pub at_ms: u64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub caller: String,
    #[serde(flatten)]
    pub event: Logged,
    /// What the `pid` of a reply was running, which cannot be looked up once it has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Logged {
    Start,
    /// `text` is absent unless the program showed it, since it may be a password.
    Input {
        raw: bool,
        text: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        keys: Vec<String>,
    },
    /// Its code is in the kernel's history, under this number.
    Cell {
        number: u64,
    },
    Control {
        action: String,
    },
    Reply {
        status: Status,
        /// Why we believed that the program was waiting.
        evidence: Option<String>,
        /// The process that was waiting.
        #[serde(default)]
        pid: Option<i32>,
        lines: Lines,
    },
    End(#[serde(with = "LoggedEnding")] Ending),
    /// Events before those in the previous file were dropped, to keep to the size cap.
    Dropped,
    #[serde(other)]
    Unknown,
}

/// Its fields stand beside the entry's, and a second `at_ms` would make the line unreadable.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Ending")]
struct LoggedEnding {
    exit: Option<Exit>,
    reason: Reason,
    #[serde(rename = "ended_ms")]
    at_ms: u64,
    #[serde(skip)]
    held_writes: Option<Notice>,
}

pub struct EventLog {
    folder: PathBuf,
    file: JsonLines,
    max_file_bytes: u64,
    unwritten: Vec<LogEntry>,
}

impl EventLog {
    pub fn new(run: &Run, max_transcript_bytes: u64) -> Self {
        let folder = run.folder().to_owned();
        Self {
            file: JsonLines::new(folder.join(CURRENT)),
            folder,
            max_file_bytes: max_transcript_bytes / 8,
            unwritten: Vec::new(),
        }
    }

    /// The event is written at the next [`Self::flush`], so that no reply waits for the disk.
    pub fn append(&mut self, caller: &str, event: Logged) {
        self.append_naming(caller, event, None);
    }

    /// The same for a reply, with the program that was waiting.
    pub fn append_naming(&mut self, caller: &str, event: Logged, program: Option<String>) {
        self.unwritten.push(LogEntry {
            at_ms: now_ms(),
            caller: caller.to_owned(),
            event,
            program,
        });
    }

    pub fn flush(&mut self) {
        if self.unwritten.is_empty() {
            return;
        }
        if self.file.appended_bytes > self.max_file_bytes {
            self.rotate();
        }
        self.file.append_all(&self.unwritten);
        self.unwritten.clear();
    }

    fn rotate(&mut self) {
        let drops_some = self.folder.join(PREVIOUS).exists();
        let _ = std::fs::rename(self.folder.join(CURRENT), self.folder.join(PREVIOUS));
        self.file = JsonLines::new(self.folder.join(CURRENT));
        if drops_some {
            self.file.append(&LogEntry {
                at_ms: now_ms(),
                caller: String::new(),
                event: Logged::Dropped,
                program: None,
            });
        }
    }
}

/// The events that remain, oldest first.
pub fn read(run: &Run) -> Vec<LogEntry> {
    [PREVIOUS, CURRENT].iter().flat_map(|name| JsonLines::read(&run.folder().join(name))).collect()
}
