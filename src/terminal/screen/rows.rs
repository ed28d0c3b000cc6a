//! The text of the emulator's rows.

use std::ops::Range;

use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags};

const TAB_WIDTH: usize = 8;

#[derive(Clone, Copy)]
pub struct Rows<'a>(pub &'a Grid<Cell>);

impl<'a> Rows<'a> {
    fn cells(self, row: usize) -> &'a [Cell] {
        &self.0[Line(row as i32)][..]
    }

    pub fn count(self) -> usize {
        self.0.screen_lines()
    }

    pub fn cursor_row(self) -> usize {
        self.0.cursor.point.line.0 as usize
    }

    /// How many cells stand before the cursor.
    pub fn cursor_column(self) -> usize {
        self.0.cursor.point.column.0 + usize::from(self.0.cursor.input_needs_wrap)
    }

    /// Whether the line goes on in the next row.
    pub fn wraps(self, row: usize) -> bool {
        self.cells(row).last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE))
    }

    /// The rows of the line that `row` is part of, as far as they are on the screen.
    pub fn line_at(self, row: usize) -> Range<usize> {
        let start = (0..row).rfind(|&above| !self.wraps(above)).map_or(0, |above| above + 1);
        let last = (row..self.count()).find(|&below| !self.wraps(below));
        start..last.map_or(self.count(), |last| last + 1)
    }

    /// How many cells hold text. Blanks count only where the line goes on.
    pub fn used(self, row: usize) -> usize {
        let cells = self.cells(row);
        if self.wraps(row) {
            return cells.len();
        }
        // Most of a row is blank, and a run without branches tells that fastest.
        let is_used = |cell: &Cell| (cell.c != ' ') | cell.extra.is_some();
        let blank = cells
            .rchunks_exact(8)
            .take_while(|run| !run.iter().fold(false, |any, cell| any | is_used(cell)));
        cells[..cells.len() - 8 * blank.count()].iter().rposition(is_used).map_or(0, |at| at + 1)
    }

    pub fn push_text(self, row: usize, cell_count: usize, text: &mut String) {
        const SPACERS: Flags = Flags::WIDE_CHAR_SPACER.union(Flags::LEADING_WIDE_CHAR_SPACER);
        let cells = self.cells(row);
        let mut column = 0;
        while let Some(cell) = cells[..cell_count].get(column) {
            column += 1;
            if cell.c == '\t' {
                let stop = column.next_multiple_of(TAB_WIDTH).min(cells.len() - 1).max(column);
                // A tab that only moved the cursor across text is no part of that text.
                let is_blank = cells[column..stop].iter().all(|cell| cell.c == ' ');
                text.push(if is_blank { '\t' } else { ' ' });
                column = if is_blank { stop } else { column };
            } else if !cell.flags.intersects(SPACERS) {
                text.push(cell.c);
                if let Some(marks) = cell.zerowidth() {
                    text.extend(marks);
                }
            }
        }
    }

    /// These rows as one line.
    pub fn text(self, rows: Range<usize>) -> String {
        let mut text = String::new();
        rows.for_each(|row| self.push_text(row, self.used(row), &mut text));
        text
    }

    /// The cursor's line up to the cursor.
    pub fn before_cursor(self) -> String {
        let row = self.cursor_row();
        let mut text = self.text(self.line_at(row).start..row);
        self.push_text(row, self.cursor_column(), &mut text);
        text
    }

    /// The cursor's line, with any blanks before the cursor.
    pub fn cursor_line(self) -> String {
        let row = self.cursor_row();
        if self.wraps(row) || self.used(row) > self.cursor_column() {
            self.text(self.line_at(row))
        } else {
            self.before_cursor()
        }
    }

    /// The rows as they are laid out, one a line.
    pub fn picture(self, rows: impl Iterator<Item = usize>) -> String {
        let mut text = String::new();
        for row in rows {
            let start = text.len();
            self.push_text(row, self.used(row), &mut text);
            text.truncate(start + text[start..].trim_end().len());
            text.push('\n');
        }
        text.truncate(text.trim_end().len());
        text
    }
}
