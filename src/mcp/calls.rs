//! An optional log of calls: which tool, how long, how much came back. It holds no input or output.

use std::path::{Path, PathBuf};
use std::time::Instant;

use rmcp::ErrorData;
use rmcp::model::CallToolResult;
use serde::{Deserialize, Serialize};

use crate::client::Environment;
use crate::store::files::JsonLines;
use crate::store::{Run, now_ms};

/// Names the file to append to.
pub const VARIABLE: &str = "REPLHOLD_CALL_LOG";
const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoggedCall {
    pub format: u32,
    pub at_ms: u64,
    pub tool: String,
    pub elapsed_ms: u64,
    /// The reply's text, and its images as base64.
    pub bytes: u64,
    pub is_error: bool,
    /// The whole wait went by with the program still busy.
    pub timed_out: bool,
    pub cancelled: bool,
    /// The run that the server itself is inside, as for a kernel's `import replhold`.
    pub within: Option<String>,
}

pub fn read(path: &Path) -> Vec<LoggedCall> {
    JsonLines::read(path)
}

/// What the log needs to know of a call, beyond its result.
pub(super) struct Measurement {
    began: Instant,
    pub timeout_ms: u64,
    pub is_still_running: bool,
}

impl Measurement {
    pub fn begin() -> Self {
        Self { began: Instant::now(), timeout_ms: 0, is_still_running: false }
    }
}

pub(super) struct CallLog {
    path: PathBuf,
    within: Option<String>,
}

impl CallLog {
    pub fn if_wanted(environment: &Environment) -> Option<Self> {
        let within = environment.text(Run::VARIABLE).map(str::to_owned);
        Some(Self { path: environment.path(VARIABLE)?, within })
    }

    pub fn append(
        &self,
        tool: &str,
        measurement: &Measurement,
        answered: &Result<CallToolResult, ErrorData>,
        cancelled: bool,
    ) {
        let (bytes, is_error) = match answered {
            _ if cancelled => (0, false),
            Ok(result) => (size(result), result.is_error == Some(true)),
            Err(error) => (error.message.len(), true),
        };
        let elapsed_ms = measurement.began.elapsed().as_millis() as u64;
        let waited_in_full = measurement.timeout_ms > 0 && elapsed_ms >= measurement.timeout_ms;
        JsonLines::new(self.path.clone()).append(&LoggedCall {
            format: FORMAT,
            at_ms: now_ms(),
            tool: tool.to_owned(),
            elapsed_ms,
            bytes: bytes as u64,
            is_error,
            timed_out: waited_in_full && (is_error || measurement.is_still_running),
            cancelled,
            within: self.within.clone(),
        });
    }
}

fn size(result: &CallToolResult) -> usize {
    let mut bytes = result.structured_content.as_ref().map_or(0, |data| data.to_string().len());
    for block in &result.content {
        bytes += block.as_text().map_or(0, |block| block.text.len());
        bytes += block.as_image().map_or(0, |block| block.data.len());
    }
    bytes
}
