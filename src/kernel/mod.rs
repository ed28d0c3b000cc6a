//! Kernels, apart from the holder that runs one: our runners' files, the messages on the control
//! channel, the cells' history and the checkpoints.

pub mod checkpoints;
pub mod export;
pub mod history;
pub mod import;
pub mod interpreter;
pub mod kernelspecs;
pub mod runtimes;
pub mod slicing;
pub mod snapshot;

use std::os::fd::RawFd;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::protocol::{CellSource, Image, Interpreter, Language, Runtime};
use crate::store::{Home, Run, files};
use crate::sys::process::Pid;

/// The files of the Python package, by their paths.
const PACKAGE: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/package.rs"));
pub const BOOT_SCRIPT: &str = "replhold/_kernel/boot.py";

const JAVASCRIPT: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/javascript.rs"));

/// In the run's folder, for a Jupyter kernel that the bridge starts.
pub const CONNECTION_FILE: &str = "connection.json";
/// How long a kernel may take to start.
pub const START_SECONDS: u64 = 30;

/// Returns the folder that the package is in.
pub fn unpack(home: &Home) -> std::io::Result<PathBuf> {
    files::unpack(&home.state.join("python"), PACKAGE)
}

/// Returns the script that node is to run.
pub fn unpack_javascript(home: &Home) -> std::io::Result<PathBuf> {
    Ok(files::unpack(&home.state.join("javascript"), JAVASCRIPT)?.join("main.cjs"))
}

/// Where a run keeps the [`Language`] that its kernel has declared.
pub fn language_path(run: &Run) -> PathBuf {
    run.folder().join("language.json")
}

/// `None` for our Python.
pub fn language(run: &Run) -> Option<Language> {
    serde_json::from_slice(&std::fs::read(language_path(run)).ok()?).ok()
}

/// What the bridge is told as it starts.
#[derive(Serialize, Deserialize)]
pub struct BridgeOrder {
    /// Its end of the control channel.
    pub channel: RawFd,
    pub runtime: Runtime,
    /// Its run's.
    pub folder: PathBuf,
}

/// What a Python kernel is told as it starts.
#[derive(Serialize)]
pub struct KernelSettings<'a> {
    pub session_id: &'a str,
    /// Its run's.
    pub folder: &'a Path,
    pub max_undo_bytes: u64,
    /// Absent if it takes no automatic checkpoints.
    pub max_automatic_bytes: Option<u64>,
}

/// What a kernel can be asked to do.
#[derive(Debug, Clone)]
pub enum Task {
    Cell {
        number: u64,
        source: CellSource,
        /// It follows another of the same request.
        continues: bool,
        /// It was written before the one before it had ended.
        was_queued: bool,
        max_chars: usize,
    },
    Vars {
        variable: Option<String>,
        max_chars: usize,
    },
    /// Of all the variables, unless some are named.
    Checkpoint(PathBuf, Option<Vec<String>>),
    Restore(PathBuf, Option<Vec<String>>),
    Undo,
    /// The automatic checkpoint.
    Save {
        in_background: bool,
    },
}

/// A line of JSON on the control channel. A [`Message`] has the id of the [`KernelCommand`] it answers.
#[derive(Serialize, Deserialize)]
pub struct Envelope<T> {
    pub id: u64,
    #[serde(flatten)]
    pub content: T,
}

/// To the kernel, which answers each in turn.
#[derive(Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum KernelCommand<'a> {
    Execute {
        cell: u64,
        code: &'a str,
        cwd: Option<&'a Path>,
        continues: bool,
        was_queued: bool,
        max_chars: usize,
    },
    Vars {
        name: Option<&'a str>,
        max_chars: usize,
    },
    Checkpoint {
        path: &'a Path,
        history: &'a Path,
        max_bytes: Option<u64>,
        background: bool,
        automatic: bool,
        variables: Option<&'a [String]>,
    },
    /// These two write the history that is to replace the present one, if any, to `new_history`.
    Restore {
        path: &'a Path,
        variables: Option<&'a [String]>,
        history: &'a Path,
        new_history: &'a Path,
    },
    Undo {
        new_history: &'a Path,
    },
}

/// A line from the kernel.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Heard {
    News(News),
    Answer(Envelope<Said>),
}

/// What a kernel sends unasked, whenever it changes.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum News {
    /// The processes that hold earlier states.
    Snapshots {
        pids: Vec<Pid>,
    },
    Transaction(TransactionNews),
}

/// An answer: a message, and what any may come with.
#[derive(Deserialize)]
pub struct Said {
    #[serde(flatten)]
    pub message: Message,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub stale: Vec<String>,
    /// The names of its newest variables, if it tells them.
    pub variables: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Message {
    /// Sent once, unasked, with the id 0.
    Ready(Interpreter),
    /// The same, from any kernel but our Python.
    ReadyIn(Language),
    CellEnded {
        /// The class of the exception that ended it.
        error: Option<String>,
        #[serde(default)]
        images: Vec<Image>,
        #[serde(default)]
        syntax: history::Syntax,
        /// The variables that it set.
        #[serde(default)]
        set: Vec<String>,
        #[serde(default)]
        reloaded: Vec<String>,
        shown: Vec<history::ShownValue>,
        /// The whole of what it has shown only in part, for the transcript.
        #[serde(default)]
        unfolded: Vec<String>,
        #[serde(default)]
        completed_lines: usize,
    },
    Done {
        text: String,
    },
    /// By a restore or an undo.
    Changed {
        text: String,
        /// The last cell that led to the variables as they are now.
        cell: u64,
        history: HistoryChange,
        /// The variables of a restore that has set only some.
        #[serde(default)]
        restored: Vec<String>,
    },
    Refused {
        reason: String,
    },
}

/// Of all the connections of `replhold.db` together.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct TransactionNews {
    /// When the oldest open one began, in Unix milliseconds.
    pub since_ms: Option<u64>,
    /// A commit is on its way, and may take effect even if the kernel dies.
    pub is_committing: bool,
    /// One has just ended without a commit.
    pub was_rolled_back: bool,
    pub note: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HistoryChange {
    Kept,
    Replaced,
    /// The later cells are undone.
    CutBack,
}
