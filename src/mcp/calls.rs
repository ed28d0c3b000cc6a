//! An optional log of calls: which tool, how long, how much came back. It holds no input or output.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::host::header_fields;
use crate::protocol::{Budget, Status};
use crate::store::files::JsonLines;
use crate::store::{Run, now_ms};
use crate::tools::Reply;

/// Names the file to append to.
pub const VARIABLE: &str = "REPLHOLD_CALL_LOG";
const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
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

pub fn read(path: &Path) -> Vec<Call> {
    JsonLines::read(path)
}

/// A call that is to be logged when it ends.
pub struct Pending {
    path: PathBuf,
    tool: String,
    began: Instant,
    timeout_ms: f64,
}

impl Pending {
    /// `None` unless the log is switched on.
    pub fn begin(tool: &str, arguments: &Map<String, Value>) -> Option<Self> {
        let path = std::env::var_os(VARIABLE).filter(|path| !path.is_empty())?.into();
        let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
        let timeout_ms = arguments.get("timeout_ms").and_then(number);
        let timeout_ms = timeout_ms.unwrap_or(Budget::default().timeout_ms as f64);
        Some(Self { path, tool: tool.to_owned(), began: Instant::now(), timeout_ms })
    }

    /// A cancelled call has no reply.
    pub fn end(self, reply: Option<&Reply>) {
        let elapsed_ms = self.began.elapsed().as_millis() as u64;
        let waited_in_full = self.timeout_ms > 0.0 && elapsed_ms as f64 >= self.timeout_ms;
        let is_busy = |reply: &Reply| {
            let status = header_fields(&reply.text).remove("status");
            reply.is_error || status.is_some_and(|status| status == Status::Running.as_str())
        };
        let size = |reply: &Reply| {
            reply.text.len() + reply.images.iter().map(|image| image.data.len()).sum::<usize>()
        };
        JsonLines::new(self.path).append(&Call {
            format: FORMAT,
            at_ms: now_ms(),
            tool: self.tool,
            elapsed_ms,
            bytes: reply.map_or(0, size) as u64,
            is_error: reply.is_some_and(|reply| reply.is_error),
            timed_out: waited_in_full && reply.is_some_and(is_busy),
            cancelled: reply.is_none(),
            within: std::env::var(Run::VARIABLE).ok(),
        });
    }
}
