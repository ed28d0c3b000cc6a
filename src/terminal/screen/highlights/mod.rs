//! What a person would take to be selected on a screen.
//!
//! That is text on a background of its own, unless it is part of the frame. Where there is none,
//! it is the item of a list that has a pointer before it, or a colour that the others lack.

mod backgrounds;
mod canvas;
mod lists;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::rows::Rows;
use canvas::Canvas;

/// More than this is a pattern, such as a search's matches, and no selection.
const MOST: usize = 6;
const CHARS: usize = 120;

pub fn on_screen(rows: Rows) -> Vec<String> {
    find(&Canvas::of(rows), 0..rows.count(), true)
}

/// For a menu that is drawn among the lines of output, next to the cursor.
pub fn at_cursor(rows: Rows, is_cursor_shown: bool) -> Vec<String> {
    let canvas = Canvas::of(rows);
    let cursor = rows.cursor_row();
    let is_blank = |row: &usize| canvas.indent(*row, 0..canvas.width()).is_none();
    let start = (0..cursor.saturating_sub(1)).rfind(is_blank).map_or(0, |row| row + 1);
    let end = (cursor + 1..rows.count()).find(is_blank).unwrap_or(rows.count());
    // Above an ordinary prompt there is only output, which may look like anything.
    if is_cursor_shown && end == cursor + 1 {
        return find(&canvas, start.max(cursor.saturating_sub(2))..end, false);
    }
    find(&canvas, start..end, true)
}

fn find(canvas: &Canvas, rows: Range<usize>, may_be_list: bool) -> Vec<String> {
    let mut found = backgrounds::standing_out(canvas, rows.clone());
    if found.is_empty() && may_be_list {
        found.extend(lists::chosen_item(canvas, rows));
    }
    if found.len() > MOST {
        return Vec::new();
    }
    let tidy = |text: String| {
        let words: Vec<&str> = lists::without_pointer(&text).split_whitespace().collect();
        words.join(" ").chars().take(CHARS).collect()
    };
    found.into_iter().map(tidy).collect()
}
