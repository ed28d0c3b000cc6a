//! The cells that led to a kernel's state. A checkpoint carries this file, so it names nothing
//! else that it needs.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::protocol::Image;
use crate::store::files::JsonLines;
use crate::store::{Run, files};

/// A cell's code is recorded before it runs, so that a crash leaves it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HistoryLine {
    Started { cell: u64, code: String },
    Finished(CellEnd),
}

pub struct Cell {
    pub number: u64,
    pub code: String,
    /// Absent while it runs, or if the kernel died in it.
    pub outcome: Option<CellEnd>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CellEnd {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What it printed, or the two ends of that.
    pub output: String,
    /// A fingerprint of all that it printed.
    pub digest: String,
    pub syntax: Syntax,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub set: Vec<String>,
    /// Files of its images, which last as long as the run that made them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    /// Python that needs a running event loop.
    Await,
    Magic,
    #[default]
    #[serde(other)]
    Python,
}

impl Cell {
    /// Why running it again would not end the way it did.
    pub fn why_unrepeatable(&self) -> Option<&'static str> {
        match &self.outcome {
            None => Some("did not finish"),
            Some(outcome) if outcome.error.as_deref() == Some("KeyboardInterrupt") => {
                Some("was interrupted")
            }
            Some(_) => None,
        }
    }
}

impl CellEnd {
    pub fn load_images(&self) -> impl Iterator<Item = Image> {
        self.images.iter().filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok())
    }
}

pub fn path(run: &Run) -> PathBuf {
    run.folder().join("cells.jsonl")
}

pub fn read(run: &Run) -> Vec<Cell> {
    let mut cells: Vec<Cell> = Vec::new();
    for record in JsonLines::read(&path(run)) {
        match (record, cells.last_mut()) {
            (HistoryLine::Started { cell, code }, _) => {
                cells.push(Cell { number: cell, code, outcome: None })
            }
            (HistoryLine::Finished(outcome), Some(last)) => last.outcome = Some(outcome),
            (HistoryLine::Finished(_), None) => {}
        }
    }
    cells
}

/// How the latest cell ended, without reading those before it.
pub fn last_outcome(run: &Run) -> Option<CellEnd> {
    /// More than any one record of an outcome.
    const WINDOW: i64 = 256 << 10;
    let mut file = fs::File::open(path(run)).ok()?;
    // This fails, harmlessly, if the file is shorter.
    let _ = file.seek(SeekFrom::End(-WINDOW));
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    match serde_json::from_slice(bytes.trim_ascii_end().rsplit(|&byte| byte == b'\n').next()?)
        .ok()?
    {
        HistoryLine::Finished(outcome) => Some(outcome),
        HistoryLine::Started { .. } => None,
    }
}

pub struct History {
    run: Run,
    file: JsonLines,
    /// Bytes left for outputs and images. Code is always kept.
    room: u64,
}

impl History {
    pub fn new(run: &Run, room: u64) -> Self {
        Self { run: run.clone(), file: JsonLines::new(path(run)), room }
    }

    pub fn start(&mut self, cell: u64, code: String) {
        self.file.append(&HistoryLine::Started { cell, code });
    }

    pub fn finish(&mut self, cell: u64, mut outcome: CellEnd, images: &[Image]) {
        if !self.spend(outcome.output.len()) {
            outcome.output = "[replhold: output not kept, as the history is large]".to_owned();
        }
        for (index, image) in images.iter().enumerate() {
            let path = self.run.folder().join(format!("image-{cell}-{index}.json"));
            let save = |json: Vec<u8>| files::write_atomically(&path, &json).is_ok();
            if self.spend(image.data.len()) && serde_json::to_vec(image).is_ok_and(save) {
                outcome.images.push(path);
            }
        }
        self.file.append(&HistoryLine::Finished(outcome));
    }

    /// Takes the history of a checkpoint that has been restored.
    pub fn replace_with(&mut self, restored: &Path) {
        if fs::rename(restored, path(&self.run)).is_err() {
            let _ = fs::remove_file(path(&self.run));
        }
        self.file = JsonLines::new(path(&self.run));
    }

    fn spend(&mut self, bytes: usize) -> bool {
        self.room.checked_sub(bytes as u64).map(|left| self.room = left).is_some()
    }
}
