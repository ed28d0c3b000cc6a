//! What clients and holders say to each other.
//!
//! A holder outlives the binary that started it, so these messages only ever gain fields, each
//! with a default, and unknown fields are ignored. A connection carries one request at a time.
//! A [`Report`] counts as delivered once the client follows it with [`Op::Delivered`]; hanging up
//! instead cancels the call and gives its output back.

mod attaching;
pub mod frame;
mod moment;
mod name;
mod notice;
mod pattern;
mod remark;
mod report;
mod runtime;
mod stop;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use attaching::AttachFacts;
pub use moment::Moment;
pub use name::Name;
pub use notice::{Because, Notice};
pub use pattern::compile_pattern;
pub use remark::Remark;
pub use report::{
    Cut, Excerpt, Exit, Image, Interpreter, KernelReport, Label, Lines, Occupation, Picture,
    PromptType, Report, Status, Summary, Transaction,
};
pub use runtime::{Language, Runtime};
pub use stop::{Frame, Inside, LocalsExtent, Stop};

pub const VERSION: u32 = 3;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub version: u32,
    /// Who is asking, for the event log.
    #[serde(default)]
    pub caller: String,
    /// Whose eyes the replies reach, where that is not the caller alone: the servers behind one
    /// kernel's `import replhold` are one sender.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sender: Option<String>,
    /// When the call reached the client. Its sender had seen no later reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written: Option<Moment>,
    /// Its client can read acknowledgements and typed remarks, which version 1 lacks.
    #[serde(default)]
    pub reads_notices: bool,
    #[serde(default)]
    pub budget: Budget,
    pub op: Op,
}

/// How long a call may wait and how much it may return.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub timeout_ms: u64,
    pub max_chars: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { timeout_ms: 30_000, max_chars: 10_000 }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Op {
    /// The first request to a new holder.
    Start(Box<Launch>),
    Send {
        input: String,
        #[serde(default)]
        terms: Terms,
    },
    Raw {
        input: String,
        keys: Vec<String>,
    },
    Read {
        wait_for: Option<String>,
        screen: bool,
    },
    Interrupt,
    Pause,
    Resume,
    Resize {
        columns: Option<u16>,
        rows: Option<u16>,
    },
    Close,
    /// Waits for the kernel to be free, and then for this to be done.
    Kernel(KernelOp),
    /// Turns the connection into a viewer's: it gets a [`Picture`] whenever the screen changes.
    Attach,
    /// A viewer's keys. Has no response.
    Type {
        input: String,
    },
    /// Brings the transcript on disk up to date and describes the session. Consumes nothing.
    Describe {
        /// Its sender will be shown the prompt, as in a look-up but not in a listing.
        #[serde(default)]
        shows_prompt: bool,
    },
    /// The last report on this connection has reached its reader. Has no response.
    Delivered,
    /// The same for what the kernel said in it; its output is given back.
    ResultsDelivered,
    #[serde(other)]
    Unknown,
}

/// When a call that starts a program or submits input is over. Since version 3.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub wait_for: Option<String>,
    pub stop_on_error: bool,
    /// Its caller does not wait for the program to answer the last line.
    pub returns_once_typed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub workspace: PathBuf,
    pub id: Name,
    /// The id is only a suggestion, to be numbered if it has been used.
    pub id_is_made_up: bool,
    pub command: String,
    pub cwd: PathBuf,
    /// Set by the caller, so it wins over the profiles' settings.
    pub env: BTreeMap<String, String>,
    pub interactive: bool,
    /// Runs a kernel instead of `command`, which then only describes it.
    pub kernel: Option<KernelLaunch>,
    /// Submitted once the program is ready.
    #[serde(default)]
    pub input: Option<String>,
    #[serde(default)]
    pub terms: Terms,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KernelLaunch {
    #[serde(default)]
    pub runtime: Runtime,
    /// Empty for any other runtime.
    pub python: PathBuf,
    /// The replhold that `import replhold` is to run, or that is the bridge.
    pub binary: PathBuf,
    /// What was lost with the kernel that this one replaces.
    pub loss: Option<String>,
    #[serde(default)]
    pub choices: KernelChoices,
    /// For its first reply.
    #[serde(default)]
    pub remark: Option<String>,
}

/// How a kernel came by its interpreter and its folder, which decides those of its successor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelChoices {
    pub is_default_python: bool,
    pub is_chosen_folder: bool,
}

/// One of several cells that are run in a row.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CellSource {
    pub code: String,
    /// The folder that the kernel moves to first.
    pub cwd: Option<PathBuf>,
    pub prose: Prose,
    /// An exception in it does not stop the rest.
    pub may_fail: bool,
    /// What to say if the rest is not run.
    pub stop_note: Option<String>,
}

/// The cells of a notebook that stand around a cell of code and are not run, in notebook format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prose {
    pub above: Vec<serde_json::Value>,
    pub below: Vec<serde_json::Value>,
    /// The cell's own, such as papermill's `parameters`.
    pub tags: Vec<serde_json::Value>,
}

impl Prose {
    pub fn is_empty(&self) -> bool {
        self.above.is_empty() && self.below.is_empty() && self.tags.is_empty()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "snake_case")]
pub enum KernelOp {
    /// `cell` is its number, if that is not the next.
    Execute {
        code: String,
        cell: Option<u64>,
    },
    Vars {
        variable: Option<String>,
    },
    Checkpoint {
        path: PathBuf,
    },
    Restore {
        path: PathBuf,
    },
    // The rest are since version 3. Each is a task of its own, which an older holder refuses,
    // because it would ignore a new field.
    /// In one turn, up to the first that fails. `first` is the number of the first, as for one.
    ExecuteAll {
        cells: Vec<CellSource>,
        first: Option<u64>,
    },
    CheckpointSome {
        path: PathBuf,
        variables: Vec<String>,
    },
    RestoreSome {
        path: PathBuf,
        variables: Vec<String>,
    },
    Undo,
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// The name of the new run. Precedes the report on a [`Op::Start`].
    Started(String),
    /// The request has taken its place in the queue, so its sender's next one cannot overtake it. Its answer
    /// follows. A request that is answered promptly gets only the answer. Since version 2.
    Queued,
    /// The same for a request that is no longer in the queue, or never was. Since version 2.
    Underway,
    Report(Box<Report>),
    Summary(Box<Summary>),
    Picture(Picture),
    Refused(Remark),
}

impl Response {
    /// The same for a client that speaks version 1, if it has a way to say it.
    pub fn for_version_1(mut self) -> Option<Self> {
        match &mut self {
            Self::Queued | Self::Underway => return None,
            Self::Refused(reason) => reason.flatten(),
            Self::Report(report) => report.notes.iter_mut().for_each(Remark::flatten),
            Self::Summary(summary) => summary.report.notes.iter_mut().for_each(Remark::flatten),
            Self::Started(_) | Self::Picture(_) => {}
        }
        Some(self)
    }
}
