//! The Python kernel, apart from the holder that runs it: its package, the messages on its
//! control channel, its cells' history and its checkpoints.

pub mod checkpoints;
pub mod export;
pub mod history;
pub mod interpreter;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::protocol::{Image, Interpreter};

/// The files of the Python package, by their paths.
pub const PACKAGE: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/package.rs"));
pub const BOOT_SCRIPT: &str = "replhold/_kernel/boot.py";

/// What a kernel can be asked to do.
#[derive(Debug, Clone)]
pub enum Task {
    Cell {
        number: u64,
        code: String,
    },
    Vars {
        variable: Option<String>,
        max_chars: usize,
    },
    Checkpoint(PathBuf),
    Restore(PathBuf),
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
    },
    /// On success the kernel writes the checkpoint's history to `history`.
    Restore {
        path: &'a Path,
        history: &'a Path,
    },
}

/// From the kernel.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Message {
    /// Sent once, unasked, with the id 0.
    Ready(Interpreter),
    CellEnded {
        /// The class of the exception that ended it.
        error: Option<String>,
        #[serde(default)]
        images: Vec<Image>,
        syntax: history::Syntax,
        /// The variables that it set.
        set: Vec<String>,
    },
    Done {
        text: String,
    },
    Restored {
        text: String,
        /// The checkpoint's last cell.
        cell: u64,
    },
    Refused {
        reason: String,
    },
}
