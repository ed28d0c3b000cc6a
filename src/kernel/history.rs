//! The cells that led to a kernel's state. A checkpoint carries this file, so it names nothing
//! else that it needs.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::protocol::{CellSource, Image, Prose};
use crate::store::files::JsonLines;
use crate::store::{Run, files};

const DROPPED: &[u8] = b"{\"dropped\":{}}\n";
const STARTED: &[u8] = b"\n{\"started\":";

/// A cell's code is recorded before it runs, so that a crash leaves it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HistoryLine {
    Started {
        cell: u64,
        code: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cwd: Option<PathBuf>,
        #[serde(default, skip_serializing_if = "Prose::is_empty")]
        prose: Prose,
    },
    Finished(CellEnd),
    /// The cells so far that have a higher number no longer count.
    UndoneAfter(u64),
    /// These variables were set from a checkpoint, which no cell accounts for.
    Restored(Vec<String>),
    /// Earlier cells had to make room.
    Dropped {},
}

pub struct Cell {
    pub number: u64,
    pub code: String,
    /// The folder that the kernel was told to move to for it.
    pub cwd: Option<PathBuf>,
    pub prose: Prose,
    pub is_undone: bool,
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
    /// The parts of the output that a notebook has a form for, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<ShownValue>,
    /// If it failed: how many of its lines had done their work by then.
    #[serde(skip_serializing_if = "is_zero")]
    pub completed_lines: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Serialize, Deserialize)]
pub struct ShownValue {
    pub role: ValueRole,
    /// As it stands in the output.
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub html: Option<String>,
    /// The index of its image among the cell's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ValueRole {
    /// The cell's last expression.
    Result,
    Traceback,
    #[serde(other)]
    Display,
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
            (HistoryLine::Started { cell, code, cwd, prose }, _) => {
                cells.push(Cell { number: cell, code, cwd, prose, is_undone: false, outcome: None })
            }
            (HistoryLine::UndoneAfter(kept), _) => {
                for cell in cells.iter_mut().rev().take_while(|cell| cell.number > kept) {
                    cell.is_undone = true;
                }
            }
            (HistoryLine::Finished(outcome), Some(last)) => last.outcome = Some(outcome),
            (HistoryLine::Finished(_), None)
            | (HistoryLine::Dropped {} | HistoryLine::Restored(_), _) => {}
        }
    }
    cells
}

/// The cells that led to the kernel's variables: those that have not been undone.
pub fn in_effect(run: &Run) -> Vec<Cell> {
    read(run).into_iter().filter(|cell| !cell.is_undone).collect()
}

/// What has shaped the kernel's state besides the cells in effect.
#[derive(Default)]
pub struct Omissions {
    /// The earliest cells are gone.
    pub has_dropped: bool,
    pub has_undone: bool,
    /// The variables that have been set from a checkpoint, without its history.
    pub restored: Vec<String>,
}

pub fn omissions(run: &Run) -> Omissions {
    let mut found = Omissions::default();
    for line in JsonLines::read(&path(run)) {
        match line {
            HistoryLine::Dropped {} => found.has_dropped = true,
            HistoryLine::UndoneAfter(_) => found.has_undone = true,
            HistoryLine::Restored(names) => found.restored.extend(names),
            HistoryLine::Started { .. } | HistoryLine::Finished(_) => {}
        }
    }
    found
}

/// How the latest cell ended, without reading those before it.
pub fn last_outcome(run: &Run) -> Option<CellEnd> {
    /// More than any one record of an outcome.
    const WINDOW: i64 = 1 << 20;
    let mut file = fs::File::open(path(run)).ok()?;
    // This fails, harmlessly, if the file is shorter.
    let _ = file.seek(SeekFrom::End(-WINDOW));
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    match serde_json::from_slice(bytes.trim_ascii_end().rsplit(|&byte| byte == b'\n').next()?)
        .ok()?
    {
        HistoryLine::Finished(outcome) => Some(outcome),
        _ => None,
    }
}

pub struct History {
    run: Run,
    file: JsonLines,
    /// The file's length when it was opened.
    earlier_bytes: u64,
    /// Past this, the older half of the file is dropped.
    max_bytes: u64,
    /// Bytes left for outputs and images.
    room: u64,
}

impl History {
    /// Outputs and images get `room`, and code as much again.
    pub fn new(run: &Run, room: u64) -> Self {
        let file = JsonLines::new(path(run));
        Self { run: run.clone(), file, earlier_bytes: 0, max_bytes: 2 * room, room }
    }

    pub fn start(&mut self, cell: u64, CellSource { code, cwd, prose, .. }: CellSource) {
        if self.earlier_bytes + self.file.appended_bytes > self.max_bytes {
            self.drop_oldest();
        }
        self.file.append(&HistoryLine::Started { cell, code, cwd, prose });
    }

    pub fn note_restored(&mut self, variables: Vec<String>) {
        self.file.append(&HistoryLine::Restored(variables));
    }

    pub fn undo_after(&mut self, cell: u64) {
        self.file.append(&HistoryLine::UndoneAfter(cell));
    }

    fn drop_oldest(&mut self) {
        let Ok(all) = fs::read(path(&self.run)) else { return };
        let recent = &all[all.len().saturating_sub(self.max_bytes as usize / 2)..];
        let kept = memchr::memmem::find(recent, STARTED).map_or(&[][..], |at| &recent[at + 1..]);
        if files::write_atomically(&path(&self.run), &[DROPPED, kept].concat()).is_ok() {
            self.reopen();
        }
    }

    fn reopen(&mut self) {
        self.earlier_bytes = path(&self.run).metadata().map_or(0, |file| file.len());
        self.file = JsonLines::new(path(&self.run));
    }

    pub fn finish(&mut self, cell: u64, mut outcome: CellEnd, images: &[Image]) {
        let size = |it: &ShownValue| it.text.len() + it.html.as_ref().map_or(0, String::len);
        if !self.spend(outcome.output.len() + outcome.shown.iter().map(size).sum::<usize>()) {
            outcome.output = "[replhold: output not kept, as the history is large]".to_owned();
            outcome.shown.clear();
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
        self.reopen();
    }

    fn spend(&mut self, bytes: usize) -> bool {
        self.room.checked_sub(bytes as u64).map(|left| self.room = left).is_some()
    }
}
