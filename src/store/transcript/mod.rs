//! A run's transcript: one stream of [markup](super::markup), stored in segment files.
//!
//! A segment's name holds the byte offset and line number at which it starts. So finding a line
//! costs one segment however long the transcript is, and the size cap is kept by deleting
//! segments from the middle, with every remaining line keeping its number.

mod excerpt;
mod grep;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use grep::Matches;
pub use reader::Reader;
pub use writer::Writer;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub offset: u64,
    /// The number, from 1, of the line that the byte at `offset` belongs to.
    pub line: u64,
}

impl Default for Position {
    fn default() -> Self {
        Self { offset: 0, line: 1 }
    }
}

impl Position {
    fn after(self, bytes: &[u8]) -> Self {
        Self { offset: self.offset + bytes.len() as u64, line: self.line + newlines(bytes) }
    }
}

fn newlines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

#[derive(Debug, Clone, Copy)]
struct Segment {
    start: Position,
    length: u64,
}

impl Segment {
    fn path(&self, folder: &Path) -> PathBuf {
        folder.join(format!("lines-{}-{}.txt", self.start.offset, self.start.line))
    }

    fn start_from_name(name: &str) -> Option<Position> {
        let (offset, line) = name.strip_prefix("lines-")?.strip_suffix(".txt")?.split_once('-')?;
        Some(Position { offset: offset.parse().ok()?, line: line.parse().ok()? })
    }

    fn end(&self) -> u64 {
        self.start.offset + self.length
    }
}

/// What is on the screen but may still be redrawn, and so is not in the stream yet. It is kept
/// beside the stream for look-ups, and in case the holder dies.
#[derive(Serialize, Deserialize)]
struct Unsettled {
    after: Position,
    markup: String,
}

const UNSETTLED_FILE: &str = "unsettled.json";
