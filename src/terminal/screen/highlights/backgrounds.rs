//! Text on a background of its own, less the title bars, status bars, legends and table headers.

use std::ops::Range;

use super::canvas::{Canvas, PLAIN_BACKGROUND};

/// A background of more rows than this is a window's.
const SELECTION_ROWS: usize = 2;
/// The rows at the bottom that programs keep for their status and their legend of keys.
const FOOTER_ROWS: usize = 3;
/// A bar spreads its parts out by at least this many columns.
const BAR_GAP: usize = 10;

pub fn standing_out(canvas: &Canvas, rows: Range<usize>) -> Vec<String> {
    let mut found = Vec::new();
    for row in rows {
        let patches = patches(canvas, row);
        let Some(first) = patches.first() else { continue };
        if is_frame(canvas, row, &patches) {
            continue;
        }
        // An item may be in parts, as a tag and its description are.
        let mut item = first.clone();
        for patch in &patches[1..] {
            if canvas.indent(row, item.end..patch.start).is_some() {
                found.push(canvas.text(row, item.clone()));
                item.start = patch.start;
            }
            item.end = patch.end;
        }
        found.push(canvas.text(row, item));
    }
    found
}

/// Whether it has bars or a legend, or the tildes with which vi fills a window.
pub fn has_frame(canvas: &Canvas) -> bool {
    let is_filler = |row| canvas.text(row, 0..canvas.width()) == "~";
    (0..canvas.height()).any(|row| is_filler(row) || !patches(canvas, row).is_empty())
}

/// The columns of the row's texts that have a background of their own.
fn patches(canvas: &Canvas, row: usize) -> Vec<Range<usize>> {
    let is_patch = |columns: &Range<usize>| {
        let middle = columns.start.midpoint(columns.end);
        let background = canvas.row(row)[middle].background;
        let shares_it = |other: &usize| canvas.row(*other)[middle].background == background;
        let above = (0..row).rev().take_while(shares_it).count();
        let below = (row + 1..canvas.height()).take_while(shares_it).count();
        background != PLAIN_BACKGROUND
            && above + below < SELECTION_ROWS
            && canvas.text(row, columns.clone()).contains(char::is_alphanumeric)
    };
    let runs = canvas.runs(row, |left, right| left.background == right.background);
    runs.into_iter().filter(is_patch).collect()
}

fn is_frame(canvas: &Canvas, row: usize, patches: &[Range<usize>]) -> bool {
    let from_bottom = canvas.height() - 1 - row;
    let is_in_footer = from_bottom < FOOTER_ROWS;
    let text = canvas.text(row, patches[0].clone());
    let is_key = text.chars().count() == 1 || text.starts_with('^') || text.starts_with("M-");
    let is_legend = is_in_footer && !is_wide(canvas, patches) && (patches.len() > 2 || is_key);
    let is_message = is_in_footer && text.starts_with("[ ") && text.ends_with(" ]");
    let is_prompt = canvas.cursor_row == row && (from_bottom == 0 || text.ends_with("(END)"));
    let has_tabs = from_bottom > 0 && is_header(canvas, row + 1);
    let is_bar = is_wide(canvas, patches) && !is_table_row(canvas, row, row == 0 || is_in_footer);
    is_legend || is_message || is_prompt || has_tabs || is_header(canvas, row) || is_bar
}

fn is_wide(canvas: &Canvas, patches: &[Range<usize>]) -> bool {
    patches.iter().map(Range::len).sum::<usize>() * 10 >= canvas.width() * 9
}

/// The names of a table's columns: several words, nearly all in capitals.
fn is_header(canvas: &Canvas, row: usize) -> bool {
    let text = canvas.text(row, 0..canvas.width());
    let is_name = |word: &&str| !word.contains(|c: char| c.is_lowercase() || c.is_ascii_digit());
    let (words, names) = (text.split_whitespace(), text.split_whitespace().filter(is_name).count());
    names >= 3 && names * 4 >= words.count() * 3 && is_wide(canvas, &patches(canvas, row))
}

/// Whether a row is laid out as one next to it is. At the screen's edge it takes more to believe.
fn is_table_row(canvas: &Canvas, row: usize, is_at_edge: bool) -> bool {
    let words = canvas.words(row);
    let after_gaps = words.windows(2).filter(|pair| pair[1].start - pair[0].end >= BAR_GAP);
    let mut anchors: Vec<&Range<usize>> = after_gaps.map(|pair| &pair[1]).collect();
    if is_at_edge {
        anchors.extend(words.first());
    }
    let lines_up = |other: usize| {
        let theirs = canvas.words(other);
        let is_in_line = |word: &&Range<usize>| {
            theirs.iter().any(|it| it.start == word.start || it.end == word.end)
        };
        let has_text = canvas.text(other, 0..canvas.width()).contains(char::is_alphanumeric);
        has_text && anchors.iter().all(is_in_line)
    };
    anchors.is_empty() || canvas.neighbours(row).any(lines_up)
}
