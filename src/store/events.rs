//! A run's event log: who typed what, and what they were told.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::files::JsonLines;
use super::{Ending, Run, now_ms};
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
    End(Ending),
    /// Events before those in the previous file were dropped, to keep to the size cap.
    Dropped,
    #[serde(other)]
    Unknown,
}

pub struct EventLog {
    folder: PathBuf,
    file: JsonLines,
    max_file_bytes: u64,
}

impl EventLog {
    pub fn new(run: &Run, max_transcript_bytes: u64) -> Self {
        let folder = run.folder().to_owned();
        Self {
            file: JsonLines::new(folder.join(CURRENT)),
            folder,
            max_file_bytes: max_transcript_bytes / 8,
        }
    }

    pub fn append(&mut self, caller: &str, event: Event) {
        if self.file.appended_bytes > self.max_file_bytes {
            self.rotate();
        }
        self.file.append(&Entry { at_ms: now_ms(), caller: caller.to_owned(), event });
    }

    fn rotate(&mut self) {
        let drops_some = self.folder.join(PREVIOUS).exists();
        let _ = std::fs::rename(self.folder.join(CURRENT), self.folder.join(PREVIOUS));
        self.file = JsonLines::new(self.folder.join(CURRENT));
        if drops_some {
            self.append("", Event::Dropped);
        }
    }
}

/// The events that remain, oldest first.
pub fn read(run: &Run) -> Vec<Entry> {
    [PREVIOUS, CURRENT].iter().flat_map(|name| JsonLines::read(&run.folder().join(name))).collect()
}
