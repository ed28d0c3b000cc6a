//! The opt-in log of each observation and verdict: one JSON object a line.
//!
//! It holds what the program showed and when something was typed, but never what was typed.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use tracing::Level;

use super::sample::Sample;
use super::{InputKind, Verdict};
use crate::protocol::{Moment, PromptType};
use crate::sys::process::Pid;
use crate::terminal::readiness::Evidence;
use crate::terminal::screen::Size;

#[derive(Serialize, Deserialize)]
pub struct TraceLine {
    pub at: Moment,
    #[serde(flatten)]
    pub what: Traced,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Traced {
    Start {
        size: Size,
        kernel: Option<Pid>,
        /// That of the session's marks.
        #[serde(default)]
        token: String,
    },
    Output {
        bytes: Bytes,
    },
    Echo {
        bytes: Bytes,
    },
    Input {
        kind: InputKind,
    },
    Write,
    Request {
        is_cell: bool,
    },
    Resize {
        size: Size,
    },
    Finish,
    Look {
        sample: Sample,
        rule: String,
        verdict: Option<TracedVerdict>,
    },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct TracedVerdict {
    pub evidence: Evidence,
    /// Absent where it may hold part of a password.
    pub prompt: Option<String>,
    pub prompt_type: Option<PromptType>,
}

impl TracedVerdict {
    pub fn of(verdict: &Verdict, is_secret: bool) -> Self {
        let prompt = (!is_secret).then(|| verdict.prompt().to_owned());
        Self { evidence: verdict.evidence, prompt, prompt_type: verdict.reading.kind }
    }
}

/// A character for each byte, since a read may end in the middle of a UTF-8 sequence.
#[derive(Serialize, Deserialize)]
pub struct Bytes(pub String);

impl Bytes {
    pub fn of(bytes: &[u8], without_first_line: bool) -> Self {
        let text: String = bytes.iter().copied().map(char::from).collect();
        match text.split_once('\n') {
            _ if !without_first_line => Self(text),
            Some((_, rest)) => Self(format!("*\r\n{rest}")),
            None => Self("*".to_owned()),
        }
    }
}

pub fn log(at: Moment, what: impl FnOnce() -> Traced) {
    tracing::trace!(
        "{}",
        serde_json::to_string(&TraceLine { at, what: what() }).unwrap_or_default()
    );
}

/// Starts the log. It stops for good at `max_bytes`, as a replay must start at the beginning.
pub fn write_to(file: File, max_bytes: u64) {
    tracing_subscriber::fmt()
        .with_max_level(Level::TRACE)
        .without_time()
        // It would spell some bytes in a way that is not JSON.
        .with_ansi_sanitization(false)
        .with_level(false)
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(Mutex::new(Capped { file, room: max_bytes }))
        .init();
}

struct Capped {
    file: File,
    room: u64,
}

impl Write for Capped {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.room = self.room.saturating_sub(line.len() as u64);
        if self.room > 0 {
            self.file.write_all(line)?;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
