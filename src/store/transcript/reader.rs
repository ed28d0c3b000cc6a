//! Reading a transcript's bytes, some of which may have been dropped.

use std::borrow::Cow;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::{Position, Segment, UNSETTLED_FILE, Unsettled, newlines};
use crate::error::{Doing, Result};
use crate::protocol::Lines;
use crate::store::files;

const CHUNK_BYTES: u64 = 64 << 10;

pub struct Reader<'a> {
    folder: Cow<'a, Path>,
    segments: Cow<'a, [Segment]>,
    /// The end of the stream, and where it starts. It may overlap the segments.
    recent: (Position, Cow<'a, [u8]>),
    end: Position,
}

/// Bytes that were read.
pub struct Chunk {
    pub start: Position,
    pub bytes: Vec<u8>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        folder: Cow<'a, Path>,
        segments: Cow<'a, [Segment]>,
        recent: (Position, Cow<'a, [u8]>),
        end: Position,
    ) -> Self {
        Self { folder, segments, recent, end }
    }

    /// The transcript as it is on disk now.
    pub fn try_open(folder: &'a Path) -> Result<Self> {
        let names = files::try_names_in(folder).doing("read the transcript")?;
        Ok(Self::from_files(folder, &names))
    }

    /// The same, but empty if the folder cannot be read.
    pub fn open(folder: &'a Path) -> Self {
        Self::from_files(folder, &files::names_in(folder))
    }

    fn from_files(folder: &'a Path, names: &[String]) -> Self {
        let segment = |name: &String| {
            let start = Segment::start_from_name(name)?;
            Some(Segment { start, length: fs::metadata(folder.join(name)).ok()?.len() })
        };
        let mut segments: Vec<_> = names.iter().filter_map(segment).collect();
        segments.sort_by_key(|segment| segment.start);
        let stored = segments.last_mut().map_or_else(Position::default, |last| {
            let bytes = fs::read(last.path(folder)).unwrap_or_default();
            last.length = bytes.len() as u64;
            last.start.after(&bytes)
        });
        let unsettled = fs::read(folder.join(UNSETTLED_FILE))
            .ok()
            .and_then(|json| serde_json::from_slice::<Unsettled>(&json).ok())
            .filter(|unsettled| unsettled.after == stored)
            .map_or_else(Vec::new, |unsettled| unsettled.markup.into_bytes());
        let end = stored.after(&unsettled);
        Self::new(folder.into(), segments.into(), (stored, unsettled.into()), end)
    }

    pub fn end(&self) -> Position {
        self.end
    }

    /// How many lines there are, an unfinished one included.
    pub fn line_count(&self) -> u64 {
        let last = self.bytes_before(self.end, 1, Position::default()).bytes;
        self.end.line - u64::from(last.first().is_none_or(|&byte| byte == b'\n'))
    }

    /// Where `line` starts, or where the transcript goes on if that part was dropped.
    pub fn seek(&self, line: u64) -> Position {
        if line > self.end.line {
            return self.end;
        }
        let starts = self.segments.iter().map(|segment| segment.start).chain([self.recent.0]);
        let from = starts.filter(|start| start.line < line).max().unwrap_or_default();
        for Chunk { start, bytes } in self.chunks(from, self.end) {
            let Some(ahead) = line.checked_sub(start.line + 1) else { return start };
            if let Some(index) = memchr::memchr_iter(b'\n', &bytes).nth(ahead as usize) {
                return Position { offset: start.offset + index as u64 + 1, line };
            }
        }
        self.end
    }

    /// The lines between these positions that are no longer stored.
    pub fn dropped(&self, from: Position, to: Position) -> Option<Lines> {
        let mut before: Option<&Segment> = None;
        let mut dropped: Option<Lines> = None;
        let recent = Segment { start: self.recent.0, length: 0 };
        for segment in self.segments.iter().chain([&recent]) {
            let gap = before.map_or(0, Segment::end)..segment.start.offset;
            if gap.start.max(from.offset) < gap.end.min(to.offset) {
                let first = dropped.map_or_else(|| self.line_after(before), |lines| lines.first);
                dropped = Some(Lines { first, last: (segment.start.line - 1).max(first) });
            }
            before = Some(segment);
        }
        dropped
    }

    fn line_after(&self, segment: Option<&Segment>) -> u64 {
        segment.map_or(1, |segment| {
            segment.start.after(&fs::read(segment.path(&self.folder)).unwrap_or_default()).line
        })
    }

    /// What is stored between two positions, in order.
    pub fn chunks(&self, mut from: Position, to: Position) -> impl Iterator<Item = Chunk> {
        std::iter::from_fn(move || {
            while from.offset < to.offset {
                let bytes = self.read(from.offset, (to.offset - from.offset).min(CHUNK_BYTES));
                if !bytes.is_empty() {
                    let start = from;
                    from = start.after(&bytes);
                    return Some(Chunk { start, bytes });
                }
                let starts = self.segments.iter().map(|s| s.start).chain([self.recent.0]);
                from = starts.filter(|start| start.offset > from.offset).min()?;
            }
            None
        })
    }

    /// Up to `length` bytes that end at `end`, going back no further than `floor` or a gap.
    pub(super) fn bytes_before(&self, end: Position, length: u64, floor: Position) -> Chunk {
        let mut unbroken =
            if end.offset > self.recent.0.offset { self.recent.0.offset } else { end.offset };
        for segment in self.segments.iter().rev() {
            if segment.start.offset < unbroken && segment.end() >= unbroken {
                unbroken = segment.start.offset;
            }
        }
        let offset = end.offset.saturating_sub(length).max(floor.offset).max(unbroken);
        let chunks = self.chunks(Position { offset, line: 1 }, end);
        let bytes: Vec<u8> = chunks.flat_map(|chunk| chunk.bytes).collect();
        Chunk { start: Position { offset, line: end.line.saturating_sub(newlines(&bytes)) }, bytes }
    }

    /// At most `length` bytes; none if those at `offset` are gone.
    fn read(&self, offset: u64, length: u64) -> Vec<u8> {
        let (recent_start, recent) = &self.recent;
        if let Some(index) = offset.checked_sub(recent_start.offset) {
            let rest = recent.get(index as usize..).unwrap_or_default();
            return rest[..rest.len().min(length as usize)].to_vec();
        }
        let holds = |segment: &&Segment| (segment.start.offset..segment.end()).contains(&offset);
        let read = |segment: &Segment| {
            let mut bytes = vec![0; length.min(segment.end() - offset) as usize];
            let file = File::open(segment.path(&self.folder)).ok()?;
            file.read_exact_at(&mut bytes, offset - segment.start.offset).ok().map(|()| bytes)
        };
        self.segments.iter().find(holds).and_then(read).unwrap_or_default()
    }
}
