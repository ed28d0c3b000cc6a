//! What a person would take to be selected on a screen.
//!
//! That is text on a background of its own, unless it is part of the frame. Where there is none,
//! it is the item of a list that has a pointer before it, or a colour that the others lack.

mod backgrounds;
mod canvas;
mod lists;
#[cfg(test)]
mod tests;

use super::rows::Rows;
use canvas::Canvas;

/// More than this is a pattern, such as a search's matches, and no selection.
const MOST: usize = 6;
const CHARS: usize = 120;

pub fn on_screen(rows: Rows, is_cursor_shown: bool) -> Vec<String> {
    let canvas = Canvas::of(rows);
    let mut found = backgrounds::standing_out(&canvas, 0..rows.count());
    // An editor colours its lines by their syntax.
    if found.is_empty() && !(is_cursor_shown && backgrounds::has_frame(&canvas)) {
        found.extend(lists::chosen_item(&canvas, 0..rows.count()));
    }
    tidied(found)
}

/// For a menu that is drawn among the lines of output, next to the cursor.
pub fn at_cursor(rows: Rows, is_cursor_shown: bool) -> Vec<String> {
    let canvas = Canvas::of(rows);
    let cursor = rows.cursor_row();
    let is_blank = |row: &usize| canvas.indent(*row, 0..canvas.width()).is_none();
    let start = (0..cursor.saturating_sub(1)).rfind(is_blank).map_or(0, |row| row + 1);
    let end = (cursor + 1..rows.count()).find(is_blank).unwrap_or(rows.count());
    let mut found = backgrounds::standing_out(&canvas, start..end);
    if is_cursor_shown && end == cursor + 1 {
        // Above an ordinary prompt there is only output, which may look like anything.
        found.retain(|text| lists::without_pointer(text) != text);
    } else if found.is_empty() {
        found.extend(lists::chosen_item(&canvas, start..end));
    }
    tidied(found)
}

fn tidied(found: Vec<String>) -> Vec<String> {
    if found.len() > MOST {
        return Vec::new();
    }
    let tidy = |text: String| {
        let words: Vec<&str> = lists::without_pointer(&text).split_whitespace().collect();
        words.join(" ").chars().take(CHARS).collect()
    };
    found.into_iter().map(tidy).collect()
}
