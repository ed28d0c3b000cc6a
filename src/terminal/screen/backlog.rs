//! Which rows of the main screen the transcript still lacks.
//!
//! A row is recorded as late as possible, since until then a redraw replaces it for free: when
//! it is about to leave the screen, or when a reply is due.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use super::recorder::{Recorder, Then};
use super::rows::Rows;

/// A prompt of more rows than this is more likely output.
const PROMPT_ROWS: usize = 3;

#[derive(Clone, Copy)]
struct Row {
    is_unrecorded: bool,
    /// Something has been drawn in it, so it is worth scanning for text below the cursor.
    is_drawn: bool,
    /// Of the line that was recorded from this row. Editors draw earlier lines again unchanged.
    hash: Option<u64>,
}

impl Row {
    const NEW: Self = Self { is_unrecorded: true, is_drawn: false, hash: None };
}

fn hash(line: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(line.trim_end())
}

/// Who says where a prompt starts, from the least to the most credible.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Marker {
    /// Any program could have printed it.
    Tag,
    LineEditor,
    Hook,
}

#[derive(Clone)]
struct PromptStart {
    row: usize,
    /// The text before it on its line.
    before: String,
    marker: Marker,
}

#[derive(Clone)]
pub struct Backlog {
    pub recorder: Recorder,
    rows: VecDeque<Row>,
    mark: Option<PromptStart>,
    /// Where the latest disguised input began.
    pub input_row: usize,
    scratch: String,
}

impl Backlog {
    pub fn new(rows: usize) -> Self {
        let rows = vec![Row::NEW; rows].into();
        Self {
            recorder: Recorder::default(),
            rows,
            mark: None,
            input_row: 0,
            scratch: String::new(),
        }
    }

    pub fn touch(&mut self, row: usize) {
        let row = &mut self.rows[row];
        (row.is_unrecorded, row.is_drawn) = (true, true);
    }

    /// The top row of `region` is about to scroll out of it.
    pub fn scroll(&mut self, rows: Rows, region: Range<usize>) {
        if let Some(leaving) = self.rows.remove(region.start).filter(|row| row.is_unrecorded) {
            let row = region.start;
            self.scratch.clear();
            rows.push_text(row, rows.used(row), &mut self.scratch);
            let then = if rows.wraps(row) { Then::ScrollsOff } else { Then::LineEnds };
            if leaving.hash.is_none_or(|before| before != hash(&self.scratch)) {
                self.recorder.record(&self.scratch, then);
            }
        }
        self.rows.insert(region.end - 1, Row::NEW);
        self.input_row = self.input_row.saturating_sub(1);
        self.mark =
            self.mark.take().and_then(|it| Some(PromptStart { row: it.row.checked_sub(1)?, ..it }));
    }

    /// The first mark counts, since some shells also turn bracketed paste on after their prompt.
    /// It gives way to a more credible one, and a tag to the next tag.
    pub fn set_mark(&mut self, rows: Rows, marker: Marker) {
        if self.marker().is_none_or(|earlier| earlier < marker || earlier == Marker::Tag) {
            let row = rows.line_at(rows.cursor_row()).start;
            self.mark = Some(PromptStart { row, before: rows.before_cursor(), marker });
        }
    }

    /// A prompt began this many rows above the cursor's line, at the left edge.
    pub fn set_mark_above(&mut self, rows: Rows, count: usize) {
        let row = rows.line_at(rows.cursor_row()).start.saturating_sub(count);
        self.mark = Some(PromptStart { row, before: String::new(), marker: Marker::Hook });
    }

    pub fn marker(&self) -> Option<Marker> {
        Some(self.mark.as_ref()?.marker)
    }

    pub fn rows_since_mark(&self, rows: Rows) -> Option<usize> {
        rows.line_at(rows.cursor_row()).start.checked_sub(self.mark.as_ref()?.row)
    }

    pub fn forget_mark(&mut self) {
        self.mark = None;
    }

    /// Where in `before_cursor` the marked prompt starts, if it has been drawn since the mark.
    pub fn marked_start(&self, rows: Rows, before_cursor: &str) -> Option<usize> {
        let PromptStart { before, marker, .. } = self.mark.as_ref()?;
        match self.rows_since_mark(rows)? {
            0 => (!before_cursor.strip_prefix(before)?.is_empty()).then_some(before.len()),
            above => (above <= PROMPT_ROWS && *marker != Marker::Hook).then_some(0),
        }
    }

    /// Records the lines above the cursor's. With `as_prompt`, those since the mark are the
    /// upper lines of a prompt.
    pub fn record_finished(&mut self, rows: Rows, as_prompt: bool) {
        let mark = self.mark.clone().filter(|_| as_prompt);
        self.record_lines(rows, 0..rows.line_at(rows.cursor_row()).start, mark);
    }

    /// Records the lines above the cursor's, and the cursor's as far as it has got.
    pub fn record_so_far(&mut self, rows: Rows) {
        self.record_finished(rows, false);
        if self.is_unrecorded(rows.line_at(rows.cursor_row())) {
            self.recorder.record(&rows.cursor_line(), Then::Stays);
        }
    }

    /// Records every line, also those below the cursor.
    pub fn record_all(&mut self, rows: Rows) {
        let below = rows.line_at(rows.cursor_row()).end..rows.count();
        match below.rev().find(|&row| self.rows[row].is_unrecorded && rows.used(row) > 0) {
            Some(last) => self.record_lines(rows, 0..last + 1, None),
            None => self.record_so_far(rows),
        }
    }

    /// Records every line before the screen is wiped.
    pub fn clear(&mut self, rows: Rows) {
        self.record_all(rows);
        self.recorder.start_over();
        self.rows.iter_mut().for_each(|row| *row = Row::NEW);
        self.mark = None;
    }

    /// What is on the screen now stays out of the transcript.
    pub fn pass_over(&mut self) {
        self.rows.iter_mut().for_each(|row| (row.is_unrecorded, row.hash) = (false, None));
    }

    /// After a resize, with everything up to the cursor recorded before it.
    pub fn rearranged(&mut self, rows: Rows) {
        let first_open = rows.line_at(rows.cursor_row()).start;
        self.rows = (0..rows.count())
            .map(|row| Row { is_unrecorded: row >= first_open, is_drawn: true, hash: None })
            .collect();
        self.mark = None;
    }

    /// What is drawn below the cursor's line and above row `end`, such as the choices of a menu.
    pub fn below_cursor(&self, rows: Rows, end: usize) -> String {
        let below = rows.line_at(rows.cursor_row()).end..end;
        rows.picture(below.filter(|&row| self.rows[row].is_unrecorded && self.rows[row].is_drawn))
    }

    fn is_unrecorded(&self, line: Range<usize>) -> bool {
        self.rows.range(line).any(|row| row.is_unrecorded)
    }

    fn record_lines(&mut self, rows: Rows, range: Range<usize>, mark: Option<PromptStart>) {
        let mut from = range.start;
        while let Some(row) = (from..range.end).find(|&row| self.rows[row].is_unrecorded) {
            let line = rows.line_at(row);
            let text = rows.text(line.clone());
            let hash = Some(hash(&text));
            match &mark {
                _ if self.rows[line.start].hash == hash => {}
                Some(PromptStart { row: marked, before, .. }) if line.start >= *marked => {
                    let is_first = line.start == *marked && text.starts_with(before);
                    let start = if is_first { before.len() } else { 0 };
                    self.recorder.record_prompt(&text, start, Then::LineEnds);
                }
                _ => self.recorder.record(&text, Then::LineEnds),
            }
            from = line.end;
            self.rows
                .range_mut(line)
                .for_each(|row| *row = Row { is_unrecorded: false, is_drawn: true, hash });
        }
    }
}
