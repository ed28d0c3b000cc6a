//! The person's terminal while it shows a session. Dropping it puts everything back.

use std::fmt::Write as _;
use std::io::{self, Write};

use unicode_width::UnicodeWidthChar;

use crate::protocol::Picture;
use crate::sys::tty::{self, RawMode};

/// The alternate screen, with no wrapping.
const ENTER: &str = "\x1b[?1049h\x1b[?7l\x1b[2J";
const LEAVE: &str = "\x1b[m\x1b[?7h\x1b[?25h\x1b[?1049l";
const SHOW_CURSOR: u16 = 25;
const HINT: &str = "Ctrl-] detaches";

pub struct Window {
    _raw_mode: RawMode,
    is_watching: bool,
    picture: Picture,
    drawn: Vec<String>,
    modes: Vec<u16>,
}

/// Columns and rows.
pub fn size() -> (usize, usize) {
    tty::size().map_or((120, 40), |(columns, rows)| (columns.into(), rows.into()))
}

fn write(text: &str) -> io::Result<()> {
    io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())
}

/// As much of a painted row as fits, and how many columns that takes.
fn crop(row: &str, width: usize) -> (String, usize) {
    let (mut used, mut is_in_style) = (0, false);
    let fits = |c: &char| {
        if is_in_style || *c == '\x1b' {
            is_in_style = *c != 'm';
            return true;
        }
        used += c.width().unwrap_or(0);
        used <= width
    };
    (row.chars().take_while(fits).collect(), used.min(width))
}

impl Window {
    pub fn open(is_watching: bool) -> io::Result<Self> {
        let window = Self {
            _raw_mode: RawMode::enter()?,
            is_watching,
            picture: Picture::default(),
            drawn: Vec::new(),
            modes: vec![SHOW_CURSOR],
        };
        write(ENTER).map(|()| window)
    }

    pub fn show(&mut self, picture: Picture) -> io::Result<()> {
        self.picture = picture;
        self.draw(String::new())
    }

    pub fn redraw(&mut self) -> io::Result<()> {
        self.drawn.clear();
        self.draw("\x1b[2J".to_owned())
    }

    /// A window with fewer rows than the session shows those up to the cursor.
    fn draw(&mut self, mut text: String) -> io::Result<()> {
        let Picture { rows, cursor: (row, column), modes } = &self.picture;
        let (width, height) = size();
        let top = (row + 1).saturating_sub(height);
        let mut cropped: Vec<_> = rows.iter().skip(top).map(|row| crop(row, width)).collect();
        cropped.resize(height, Default::default());
        // In the lowest row that has room for it.
        let free = cropped.iter_mut().rfind(|(_, used)| used + HINT.len() + 2 <= width);
        if let Some((row, _)) = free {
            let _ = write!(row, "\x1b[m\x1b[{}G\x1b[2m{HINT}", width - HINT.len());
        }
        let visible: Vec<String> = cropped.into_iter().map(|(row, _)| row).collect();
        for index in 0..visible.len().max(self.drawn.len()) {
            let (now, before) = (
                visible.get(index).map_or("", |row| row),
                self.drawn.get(index).map_or("", |row| row),
            );
            if now != before {
                let _ = write!(text, "\x1b[{};1H\x1b[2K{now}\x1b[m", index + 1);
            }
        }
        let _ = write!(text, "\x1b[{};{}H", row - top + 1, column + 1);
        let modes = modes
            .iter()
            .copied()
            .filter(|&mode| !self.is_watching || mode == SHOW_CURSOR)
            .collect();
        self.drawn = visible;
        write(&(text + &self.switch_modes(modes)))
    }

    fn switch_modes(&mut self, modes: Vec<u16>) -> String {
        let before = std::mem::replace(&mut self.modes, modes);
        let off = before
            .iter()
            .filter(|mode| !self.modes.contains(mode))
            .map(|mode| format!("\x1b[?{mode}l"));
        off.chain(
            self.modes
                .iter()
                .filter(|mode| !before.contains(mode))
                .map(|mode| format!("\x1b[?{mode}h")),
        )
        .collect()
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let _ = write(&(self.switch_modes(vec![SHOW_CURSOR]) + LEAVE));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_cropped_by_its_columns() {
        assert_eq!(crop("a\x1b[7mbcd", 3), ("a\x1b[7mbc".to_owned(), 3));
        assert_eq!(crop("a日本", 4).0, "a日");
        assert_eq!(crop("ab", 9), ("ab".to_owned(), 2));
    }
}
