//! The screen as characters with the colours that they are seen in.

use std::ops::Range;

use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Color, NamedColor};

use crate::terminal::screen::rows::Rows;

pub const PLAIN_BACKGROUND: Color = Color::Named(NamedColor::Background);
pub const PLAIN_INK: Ink = (Color::Named(NamedColor::Foreground), Flags::empty());

/// A text's colour, and whether it is bold, dim or underlined.
pub type Ink = (Color, Flags);

#[derive(Clone, Copy)]
pub struct Glyph {
    /// `None` for the second half of a wide character.
    character: Option<char>,
    pub background: Color,
    pub ink: Ink,
}

impl Glyph {
    fn of(cell: &Cell) -> Self {
        let is_inverse = cell.flags.contains(Flags::INVERSE);
        let (colour, background) = if is_inverse { (cell.bg, cell.fg) } else { (cell.fg, cell.bg) };
        let weight = cell.flags & (Flags::BOLD | Flags::DIM | Flags::ALL_UNDERLINES);
        let character = Some(cell.c).filter(|_| !cell.flags.contains(Flags::WIDE_CHAR_SPACER));
        Self { character, background, ink: (colour, weight) }
    }

    /// The lines of a box count as blank.
    pub fn is_blank(self) -> bool {
        self.character.is_some_and(|c| c.is_whitespace() || ('\u{2500}'..='\u{257f}').contains(&c))
    }
}

pub struct Canvas {
    rows: Vec<Vec<Glyph>>,
    pub cursor_row: usize,
}

impl Canvas {
    pub fn of(rows: Rows) -> Self {
        let glyphs = |row: usize| rows.0[Line(row as i32)][..].iter().map(Glyph::of).collect();
        Self { rows: (0..rows.count()).map(glyphs).collect(), cursor_row: rows.cursor_row() }
    }

    pub fn height(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        self.rows[0].len()
    }

    pub fn row(&self, row: usize) -> &[Glyph] {
        &self.rows[row]
    }

    /// The rows directly above and below.
    pub fn neighbours(&self, row: usize) -> impl Iterator<Item = usize> {
        row.checked_sub(1).into_iter().chain(Some(row + 1).filter(|&below| below < self.height()))
    }

    pub fn text(&self, row: usize, columns: Range<usize>) -> String {
        let shown = |glyph: &Glyph| if glyph.is_blank() { Some(' ') } else { glyph.character };
        self.rows[row][columns].iter().filter_map(shown).collect::<String>().trim().to_owned()
    }

    /// The first of these columns that is not blank.
    pub fn indent(&self, row: usize, mut columns: Range<usize>) -> Option<usize> {
        columns.find(|&column| !self.rows[row][column].is_blank())
    }

    /// The columns of each word in the row.
    pub fn words(&self, row: usize) -> Vec<Range<usize>> {
        let runs = self.runs(row, |left, right| left.is_blank() == right.is_blank());
        runs.into_iter().filter(|run| !self.rows[row][run.start].is_blank()).collect()
    }

    /// Divides the row wherever two neighbours are not `alike`.
    pub fn runs(&self, row: usize, alike: impl Fn(&Glyph, &Glyph) -> bool) -> Vec<Range<usize>> {
        let mut end = 0;
        let columns = |run: &[Glyph]| {
            end += run.len();
            end - run.len()..end
        };
        self.rows[row].chunk_by(alike).map(columns).collect()
    }
}
