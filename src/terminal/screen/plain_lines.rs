//! Takes a flood of plain lines past the emulator.
//!
//! Of many lines that come at once, all but the last screenful would be drawn only to be read back
//! and wiped. Where nothing could make a row differ from its text, they are recorded undrawn.

use alacritty_terminal::grid::{Charsets, Dimensions};
use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::{Handler, Processor};

use super::NeverHoldBack;
use super::recorder::Then;
use super::tap::Tap;

/// Has the same effect as giving all of `text` to the parser.
pub fn advance(text: &str, parser: &mut Processor<NeverHoldBack>, tap: &mut Tap) {
    let Some((mut lines, last_screenful)) = split(text, tap.rows().count()) else {
        return parser.advance(tap, text.as_bytes());
    };
    // The text may begin inside an escape sequence. A line that draws something has ended that,
    // and the next one that scrolls leaves a fresh row.
    let allowance = tap.allowance;
    while let Some(end) = lines.find('\n') {
        let is_last_drawn = tap.allowance < allowance && scrolls_plainly(tap);
        let (line, rest) = lines.split_at(end + 1);
        parser.advance(tap, line.as_bytes());
        lines = rest;
        if is_last_drawn {
            break;
        }
    }
    if !lines.is_empty() && tap.rows().cursor_column() == 0 && is_whole_lines(lines) {
        pass_over(lines, tap);
    } else {
        parser.advance(tap, lines.as_bytes());
    }
    parser.advance(tap, last_screenful.as_bytes());
}

/// The lines that would scroll off and those that would stay, if the text is plain and that long.
fn split(text: &str, rows: usize) -> Option<(&str, &str)> {
    let end = memchr::memrchr_iter(b'\n', text.as_bytes()).nth(rows - 1)?;
    let (lines, last_screenful) = text.split_at(end + 1);
    // A later sequence may ask for the last character again, so the parser must have seen it.
    let has_last_character = last_screenful.contains(|c| c >= ' ');
    (has_last_character && is_plain_text(text)).then_some((lines, last_screenful))
}

/// Without an early exit, the compiler tests many bytes at a time.
fn is_plain_text(text: &str) -> bool {
    text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~' | b'\r' | b'\n'))
}

/// Whether each carriage return comes with a line feed, and each line feed with one of those.
fn is_whole_lines(text: &str) -> bool {
    let pairs = text.bytes().zip(text.bytes().skip(1));
    !text.starts_with('\n')
        && pairs
            .fold(true, |is_whole, (byte, next)| is_whole & ((byte == b'\r') == (next == b'\n')))
}

/// Whether the next line would be drawn as it is, and would then scroll the whole main screen.
fn scrolls_plainly(tap: &Tap) -> bool {
    let rows = tap.rows();
    !tap.is_full_screen()
        && tap.region == (0..rows.count())
        && rows.cursor_row() + 1 == rows.count()
        && tap.has(TermMode::LINE_WRAP)
        && tap.term.grid().cursor.charsets == Charsets::default()
}

/// Leaves the screen blank and the cursor at its top, from where the tail fills it.
fn pass_over(lines: &str, tap: &mut Tap) {
    tap.scroll_up(tap.rows().count() - 1);
    tap.term.goto(0, 0);
    let columns = tap.term.columns();
    for mut line in lines.lines() {
        while line.len() > columns {
            let (row, rest) = line.split_at(columns);
            tap.backlog.recorder.record(row, Then::ScrollsOff);
            line = rest;
        }
        tap.backlog.recorder.record(line, Then::LineEnds);
        tap.linefeeds += 1;
    }
}
