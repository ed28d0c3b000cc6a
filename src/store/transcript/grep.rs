//! Searching a transcript in bounded memory.

use std::collections::VecDeque;

use regex::Regex;

use super::excerpt::MARKER_CHARS;
use super::{Position, Reader};
use crate::protocol::Lines;
use crate::store::markup::{Decoder, Show};

/// A longer line is searched in pieces.
const LINE_BYTES: usize = 4 << 20;

/// Matching lines, each as `N: text`: the first and the last of them, if not all fit.
#[derive(Debug, Default, PartialEq)]
pub struct Matches {
    pub head: Vec<String>,
    /// How many were left out, and the lines that they lie among.
    pub left_out: Option<(u64, Lines)>,
    pub tail: VecDeque<String>,
}

impl Matches {
    pub fn count(&self) -> u64 {
        (self.head.len() + self.tail.len()) as u64 + self.left_out.map_or(0, |(count, _)| count)
    }
}

struct Collector {
    matches: Matches,
    max_chars: usize,
    chars: usize,
    tail_lines: VecDeque<u64>,
}

impl Collector {
    fn add(&mut self, line: u64, row: String) {
        let Matches { head, left_out, tail } = &mut self.matches;
        self.chars += row.chars().count() + 1;
        if tail.is_empty() && left_out.is_none() && self.chars <= self.max_chars / 2 {
            return head.push(row);
        }
        tail.push_back(row);
        self.tail_lines.push_back(line);
        while tail.len() > 1 && self.chars + left_out.map_or(0, |_| MARKER_CHARS) > self.max_chars {
            let (Some(row), Some(last)) = (tail.pop_front(), self.tail_lines.pop_front()) else {
                break;
            };
            self.chars -= row.chars().count() + 1;
            let (count, first) = left_out.map_or((0, last), |(count, lines)| (count, lines.first));
            *left_out = Some((count + 1, Lines { first, last }));
        }
    }
}

impl Reader<'_> {
    /// How many lines of the program's output between two positions are `wanted`.
    pub fn count_output(&self, span: (Position, Position), wanted: impl Fn(&str) -> bool) -> usize {
        let mut total = 0;
        self.for_each_output(span, |line| total += usize::from(wanted(line)));
        total
    }

    /// Visits each line of the program's output between two positions.
    pub fn for_each_output(&self, (from, to): (Position, Position), mut visit: impl FnMut(&str)) {
        let mut visit_all = |(_, text): (u64, Vec<u8>)| {
            String::from_utf8_lossy(&text).lines().for_each(&mut visit);
        };
        let mut decoder = Decoder::new(Show::Output, from.line);
        for chunk in self.chunks(from, to) {
            decoder.feed(&chunk.bytes);
            visit_all(decoder.take_lines(LINE_BYTES));
        }
        visit_all(decoder.take_lines(0));
    }

    /// The first `max_count` lines from `from` on that match.
    pub fn grep(
        &self,
        pattern: &Regex,
        from: Position,
        max_count: u64,
        max_chars: usize,
    ) -> Matches {
        let mut collector =
            Collector { matches: Matches::default(), max_chars, chars: 0, tail_lines: [].into() };
        let mut remaining = max_count;
        // The pieces of a long line are one match, however many of them match.
        let mut last_matched = None;
        let mut search = |(first, text): (u64, Vec<u8>)| {
            for (number, line) in (first..).zip(String::from_utf8_lossy(&text).lines()) {
                if remaining > 0
                    && last_matched != Some(number)
                    && let Some(found) = pattern.find(line)
                {
                    let shown = around(line, found.start(), (max_chars / 4).max(40));
                    collector.add(number, format!("{number}: {shown}"));
                    last_matched = Some(number);
                    remaining -= 1;
                }
            }
            remaining > 0
        };
        let mut decoder = Decoder::new(Show::Everything, from.line);
        let mut expected = from.offset;
        for chunk in self.chunks(from, self.end()) {
            if chunk.start.offset != expected {
                search(decoder.take_lines(0));
                decoder.skip_to(chunk.start.line);
            }
            decoder.feed(&chunk.bytes);
            expected = chunk.start.offset + chunk.bytes.len() as u64;
            if !search(decoder.take_lines(LINE_BYTES)) {
                break;
            }
        }
        search(decoder.take_lines(0));
        collector.matches
    }
}

/// At most `chars` characters of `line`, among them the one at byte `at`.
fn around(line: &str, at: usize, chars: usize) -> String {
    if line.chars().nth(chars).is_none() {
        return line.to_owned();
    }
    let start = line[..at].char_indices().nth_back(chars / 3).map_or(0, |(index, _)| index);
    let end =
        line[start..].char_indices().nth(chars).map_or(line.len(), |(index, _)| start + index);
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", ellipsis(start > 0), &line[start..end], ellipsis(end < line.len()))
}
