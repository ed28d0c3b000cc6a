//! Appending to a transcript, within its size cap and through a full disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Position, Reader, Segment, UNSETTLED_FILE, Unsettled};
use crate::store::files;

const SEGMENT_BYTES: u64 = 1 << 20;
/// Output is written in batches of this size, and a usual reply is built without reading back.
const BATCH_BYTES: usize = 32 << 10;
/// How much may wait in memory for a full disk.
const BACKLOG_BYTES: usize = 1 << 20;

pub struct Writer {
    folder: PathBuf,
    max_bytes: u64,
    segments: Vec<Segment>,
    file: Option<File>,
    /// The end of the stream, of which the first `stored` bytes are also on disk.
    recent: Vec<u8>,
    recent_start: Position,
    stored: usize,
    end: Position,
    failure: Option<io::Error>,
    /// What the file of unsettled text holds. Each listing saves an idle session anew.
    saved_unsettled: Vec<u8>,
}

impl Writer {
    pub fn new(folder: &Path, max_bytes: u64) -> Self {
        Self {
            folder: folder.to_owned(),
            max_bytes,
            segments: Vec::new(),
            file: None,
            recent: Vec::new(),
            recent_start: Position::default(),
            stored: 0,
            end: Position::default(),
            failure: None,
            saved_unsettled: Vec::new(),
        }
    }

    pub fn end(&self) -> Position {
        self.end
    }

    /// Why the latest output is not on disk.
    pub fn failure(&self) -> Option<&io::Error> {
        self.failure.as_ref()
    }

    pub fn reader(&self) -> Reader<'_> {
        let recent = (self.recent_start, self.recent.as_slice().into());
        Reader::new(self.folder.as_path().into(), self.segments.as_slice().into(), recent, self.end)
    }

    /// The last line of output that is not blank, if `unsettled` were to come next.
    pub fn last_line(&self, unsettled: &str) -> String {
        let recent = (self.recent_start, [&self.recent, unsettled.as_bytes()].concat().into());
        let end = self.end.after(unsettled.as_bytes());
        Reader::new(self.folder.as_path().into(), self.segments.as_slice().into(), recent, end)
            .last_line()
    }

    pub fn append(&mut self, markup: &str) {
        if self.recent.len() >= BATCH_BYTES {
            self.flush();
            if self.failure.is_none() || self.recent.len() >= BACKLOG_BYTES {
                if self.failure.is_some() {
                    // What could not be stored is dropped, so the stream goes on in a new segment.
                    self.file = None;
                }
                self.recent.clear();
                self.recent.shrink_to(4 * BATCH_BYTES);
                (self.recent_start, self.stored) = (self.end, 0);
            }
        }
        self.recent.extend_from_slice(markup.as_bytes());
        self.end = self.end.after(markup.as_bytes());
    }

    pub fn flush(&mut self) {
        self.failure = self.store().err();
    }

    /// Flushes, and keeps `markup` as what would come next if the screen changed no more.
    pub fn save_unsettled(&mut self, markup: String) {
        self.flush();
        let path = self.folder.join(UNSETTLED_FILE);
        if markup.is_empty() {
            let _ = fs::remove_file(path);
            self.saved_unsettled.clear();
        } else if let Ok(json) = serde_json::to_vec(&Unsettled { after: self.end, markup })
            && json != self.saved_unsettled
            && files::write_atomically(&path, &json).is_ok()
        {
            self.saved_unsettled = json;
        }
    }

    fn store(&mut self) -> io::Result<()> {
        while self.stored < self.recent.len() {
            let (Some(file), Some(segment)) = (&mut self.file, self.segments.last_mut()) else {
                self.open_segment()?;
                continue;
            };
            let written = file.write(&self.recent[self.stored..])?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            self.stored += written;
            segment.length += written as u64;
        }
        if self.segments.last().is_some_and(|segment| segment.length >= self.segment_bytes()) {
            self.file = None;
        }
        Ok(())
    }

    fn segment_bytes(&self) -> u64 {
        SEGMENT_BYTES.min(self.max_bytes / 8)
    }

    fn open_segment(&mut self) -> io::Result<()> {
        // The first segment stays: how a flood began is often the part that explains it.
        let room = self.max_bytes.saturating_sub(2 * self.segment_bytes());
        while self.segments.len() > 2 && self.segments.iter().map(|s| s.length).sum::<u64>() > room
        {
            let _ = fs::remove_file(self.segments.remove(1).path(&self.folder));
        }
        self.segments
            .pop_if(|empty| empty.length == 0 && fs::remove_file(empty.path(&self.folder)).is_ok());
        let start = self.recent_start.after(&self.recent[..self.stored]);
        let segment = Segment { start, length: 0 };
        self.file = Some(files::open_for_appending(&segment.path(&self.folder))?);
        self.segments.push(segment);
        Ok(())
    }
}
