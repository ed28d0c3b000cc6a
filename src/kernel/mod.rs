//! The Python kernel, apart from the holder that runs it: its package, the messages on its
//! control channel, its cells' history and its checkpoints.

pub mod checkpoints;
pub mod export;
pub mod history;
pub mod interpreter;

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::protocol::{Image, Interpreter};

/// The files of the Python package, by their paths.
pub const PACKAGE: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/package.rs"));
pub const BOOT_SCRIPT: &str = "replhold/_kernel/boot.py";

/// A line of JSON to the kernel, which answers each in turn.
#[derive(Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Command<'a> {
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

/// A line of JSON from the kernel.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    /// Sent once, unasked.
    pub ready: Option<Interpreter>,
    pub refused: Option<String>,
    pub text: String,
    /// The class of the exception that ended the cell.
    pub error: Option<String>,
    pub images: Vec<Image>,
    pub syntax: history::Syntax,
    /// The variables that the cell set.
    pub set: Vec<String>,
    /// The last cell of a restored checkpoint.
    pub cell: u64,
}
