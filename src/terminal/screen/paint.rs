//! The screen as escape sequences, for a person's terminal.
//!
//! Viewers get pictures rather than the program's own bytes: their terminals then never answer
//! its queries a second time, and a slow one just misses some pictures.

use std::fmt::Write;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::Color;

use super::tap::Tap;
use crate::protocol::Picture;

/// The private modes that change what a terminal sends or shows, with their numbers.
const MODES: [(TermMode, u16); 7] = [
    (TermMode::APP_CURSOR, 1),
    (TermMode::SHOW_CURSOR, 25),
    (TermMode::MOUSE_REPORT_CLICK, 1000),
    (TermMode::MOUSE_DRAG, 1002),
    (TermMode::MOUSE_MOTION, 1003),
    (TermMode::SGR_MOUSE, 1006),
    (TermMode::BRACKETED_PASTE, 2004),
];
const STYLES: [(Flags, u8); 7] = [
    (Flags::BOLD, 1),
    (Flags::DIM, 2),
    (Flags::ITALIC, 3),
    (Flags::ALL_UNDERLINES, 4),
    (Flags::INVERSE, 7),
    (Flags::HIDDEN, 8),
    (Flags::STRIKEOUT, 9),
];

pub fn paint(tap: &Tap) -> Picture {
    let grid = tap.term.grid();
    Picture {
        rows: (0..grid.screen_lines()).map(|row| paint_row(&grid[Line(row as i32)][..])).collect(),
        cursor: (tap.rows().cursor_row(), grid.cursor.point.column.0),
        modes: MODES
            .into_iter()
            .filter(|(mode, _)| tap.has(*mode))
            .map(|(_, number)| number)
            .collect(),
    }
}

fn paint_row(cells: &[Cell]) -> String {
    let style_of =
        |cell: &Cell| (cell.fg, cell.bg, cell.flags & STYLES.iter().map(|style| style.0).collect());
    let plain = style_of(&Cell::default());
    let used = cells
        .iter()
        .rposition(|cell| cell.c != ' ' || style_of(cell) != plain)
        .map_or(0, |at| at + 1);
    let (mut row, mut style) = (String::new(), plain);
    for cell in cells[..used].iter().filter(|cell| !cell.flags.contains(Flags::WIDE_CHAR_SPACER)) {
        if std::mem::replace(&mut style, style_of(cell)) != style {
            let flags = STYLES
                .iter()
                .filter(|(flag, _)| cell.flags.intersects(*flag))
                .map(|(_, code)| code.to_string());
            let codes: Vec<String> =
                flags.chain(colour(cell.fg, 30)).chain(colour(cell.bg, 40)).collect();
            row.push_str("\x1b[m");
            if !codes.is_empty() {
                let _ = write!(row, "\x1b[{}m", codes.join(";"));
            }
        }
        row.push(if cell.c == '\t' { ' ' } else { cell.c });
        row.extend(cell.zerowidth().into_iter().flatten());
    }
    row
}

/// `base` is 30 for the foreground and 40 for the background.
fn colour(colour: Color, base: usize) -> Option<String> {
    Some(match colour {
        Color::Named(name) => match name as usize {
            index @ ..8 => (base + index).to_string(),
            index @ ..16 => (base + 52 + index).to_string(),
            _ => return None,
        },
        Color::Indexed(index) => format!("{};5;{index}", base + 8),
        Color::Spec(rgb) => format!("{};2;{};{};{}", base + 8, rgb.r, rgb.g, rgb.b),
    })
}
