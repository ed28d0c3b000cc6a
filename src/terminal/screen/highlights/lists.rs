//! The chosen item of a list that shows it without a background.

use std::ops::Range;

use super::canvas::{Canvas, Ink, PLAIN_BACKGROUND, PLAIN_INK};

const POINTERS: [char; 11] = ['>', '❯', '›', '»', '▸', '▶', '►', '→', '➜', '➤', '▌'];
/// A longer line is prose or code.
const ITEM_COLUMNS: usize = 80;

pub fn without_pointer(text: &str) -> &str {
    text.strip_prefix(POINTERS).filter(|rest| rest.starts_with(' ')).unwrap_or(text)
}

struct Item {
    row: usize,
    /// Where its text starts, after any pointer.
    indent: usize,
    has_pointer: bool,
    /// `None` if it has several, or is no item by its length or its reverse video.
    ink: Option<Ink>,
}

/// `None` unless exactly one list in these rows has exactly one.
pub fn chosen_item(canvas: &Canvas, rows: Range<usize>) -> Option<String> {
    let items: Vec<Item> = rows.filter_map(|row| item(canvas, row)).collect();
    let is_next = |above: &Item, it: &Item| (above.row + 1, above.indent) == (it.row, it.indent);
    let lists = || items.chunk_by(is_next).filter(|list| list.len() > 1);
    let pointed = || only(lists().filter_map(|list| only(list.iter().filter(|it| it.has_pointer))));
    let chosen = pointed().or_else(|| only(lists().filter_map(odd_one_out)))?;
    Some(canvas.text(chosen.row, chosen.indent..canvas.width()))
}

fn item(canvas: &Canvas, row: usize) -> Option<Item> {
    let words = canvas.words(row);
    let first = canvas.text(row, words.first()?.clone());
    let has_pointer = first.strip_prefix(POINTERS) == Some("") || first == "->";
    let columns = words.get(usize::from(has_pointer))?.start..words.last()?.end;
    let mut inks =
        canvas.row(row)[columns.clone()].iter().filter(|it| !it.is_blank()).map(|it| it.ink);
    let is_reversed = |ink: &Ink| ink.0 == PLAIN_BACKGROUND;
    let ink = inks.next().filter(|first| !is_reversed(first) && inks.all(|it| it == *first));
    let ink = ink.filter(|_| columns.len() <= ITEM_COLUMNS);
    Some(Item { row, indent: columns.start, has_pointer, ink })
}

/// The one whose colour is not that of the others. A heading in a third colour may stand above.
fn odd_one_out(list: &[Item]) -> Option<&Item> {
    let odd = |list: &'_ [Item]| -> Option<usize> {
        let inks: Vec<Ink> = list.iter().map(|item| item.ink).collect::<Option<_>>()?;
        let is_odd = |index: &usize| {
            let mut others =
                inks.iter().enumerate().filter(|(at, _)| at != index).map(|(_, ink)| ink);
            let usual = others.next().filter(|usual| others.all(|ink| ink == *usual));
            usual.is_some_and(|usual| {
                *usual != inks[*index] && (inks.len() > 2 || *usual == PLAIN_INK)
            })
        };
        only((0..inks.len()).filter(is_odd))
    };
    let below_heading = || list.get(odd(&list[1..])? + 1).filter(|item| item.ink != list[0].ink);
    odd(list).map(|index| &list[index]).or_else(below_heading)
}

fn only<T>(mut candidates: impl Iterator<Item = T>) -> Option<T> {
    candidates.next().filter(|_| candidates.next().is_none())
}
