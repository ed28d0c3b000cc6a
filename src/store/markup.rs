//! The text of a transcript: UTF-8 lines, with three control characters that output never holds.
//!
//! Prompts and the echo of input stand between [`ECHO_START`] and [`ECHO_END`], never across a
//! newline. A line may be written before it is finished; if the program then redraws it,
//! [`REDRAW`] withdraws what the line said so far. So the file is only ever appended to.

pub const ECHO_START: u8 = 0x0e;
pub const ECHO_END: u8 = 0x0f;
pub const REDRAW: u8 = b'\r';

pub fn push_echo(markup: &mut String, text: &str) {
    markup.push(ECHO_START.into());
    markup.push_str(text);
    markup.push(ECHO_END.into());
}

fn is_char_start(byte: &u8) -> bool {
    byte & 0xc0 != 0x80
}

/// The index at which each character of some UTF-8 starts.
pub(super) fn char_starts(text: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
    text.iter().enumerate().filter(|(_, byte)| is_char_start(byte)).map(|(index, _)| index)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Show {
    /// Lines as they stood on the screen.
    Everything,
    /// Only what the program printed; a line of nothing but prompt and echo is left out.
    Output,
}

/// Turns markup, fed in pieces of any size, into text that knows its line numbers.
#[derive(Debug, Clone)]
pub struct Decoder {
    show: Show,
    text: Vec<u8>,
    /// Where the numbering jumps: an index into `text`, and the number of the line there.
    jumps: Vec<(usize, u64)>,
    line: u64,
    line_start: usize,
    in_echo: bool,
    line_has_echo: bool,
    /// How many characters at the start of the first line are left out.
    to_skip: usize,
    /// How many have been.
    skipped: usize,
    on_first_line: bool,
}

impl Decoder {
    pub fn new(show: Show, line: u64) -> Self {
        Self {
            show,
            text: Vec::new(),
            jumps: vec![(0, line)],
            line,
            line_start: 0,
            in_echo: false,
            line_has_echo: false,
            to_skip: 0,
            skipped: 0,
            on_first_line: true,
        }
    }

    /// Leaves out the first `chars` characters of the first line, without keeping them.
    pub fn skipping(self, chars: usize) -> Self {
        Self { to_skip: chars, ..self }
    }

    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// Decodes `markup` that may begin anywhere, even within an echo or a character.
    pub fn from_anywhere(show: Show, line: u64, markup: &[u8]) -> Self {
        let mut decoder = Self::new(show, line);
        let first_mark = memchr::memchr2(ECHO_START, ECHO_END, markup);
        decoder.in_echo = first_mark.is_some_and(|index| markup[index] == ECHO_END);
        let partial = markup.iter().take_while(|byte| !is_char_start(byte)).count();
        decoder.feed(&markup[partial..]);
        decoder
    }

    pub fn feed(&mut self, markup: &[u8]) {
        let is_mark = |byte: &u8| matches!(*byte, b'\n' | REDRAW | ECHO_START | ECHO_END);
        for piece in markup.split_inclusive(is_mark) {
            let mark = piece.last().copied().filter(is_mark);
            if !self.in_echo || self.show == Show::Everything {
                self.push(&piece[..piece.len() - usize::from(mark.is_some())]);
            }
            match mark {
                Some(b'\n') => self.start_line(self.line + 1),
                Some(REDRAW) => {
                    self.text.truncate(self.line_start);
                    self.line_has_echo = false;
                    if self.on_first_line {
                        self.skipped = 0;
                    }
                }
                Some(mark) => (self.in_echo, self.line_has_echo) = (mark == ECHO_START, true),
                None => {}
            }
        }
    }

    fn push(&mut self, mut text: &[u8]) {
        if self.to_skip > 0 && self.on_first_line && self.text.is_empty() {
            let left = self.to_skip - self.skipped;
            let chars = text.iter().filter(|byte| is_char_start(byte)).count();
            self.skipped += chars.min(left);
            if chars <= left {
                return;
            }
            text = &text[char_starts(text).nth(left).unwrap_or(text.len())..];
        }
        self.text.extend_from_slice(text);
    }

    fn line_has_text(&self) -> bool {
        self.text.len() > self.line_start || (self.on_first_line && self.skipped > 0)
    }

    fn end_line(&mut self) {
        self.text.push(b'\n');
        self.on_first_line = false;
    }

    /// Goes on at `line`, after a part of the transcript that is missing.
    pub fn skip_to(&mut self, line: u64) {
        if self.line_has_text() {
            self.end_line();
        }
        self.line_start = self.text.len();
        self.jumps.push((self.line_start, line));
        (self.line, self.in_echo, self.line_has_echo) = (line, false, false);
    }

    fn start_line(&mut self, line: u64) {
        let only_echo = self.line_has_echo && !self.line_has_text();
        if only_echo && self.show == Show::Output {
            self.jumps.pop_if(|(index, _)| *index == self.line_start);
            self.jumps.push((self.line_start, line));
        } else {
            self.end_line();
        }
        self.line_start = self.text.len();
        (self.line, self.in_echo, self.line_has_echo) = (line, false, false);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.text
    }

    /// The number of the line that holds the byte at `index`.
    pub fn line_at(&self, index: usize) -> u64 {
        let (start, line) = self.jumps[self.jumps.partition_point(|jump| jump.0 <= index) - 1];
        line + memchr::memchr_iter(b'\n', &self.text[start..index]).count() as u64
    }

    /// Forgets all but the last `bytes` or so, cutting between lines where it can.
    pub fn keep_last(&mut self, bytes: usize) {
        let earliest = self.text.len().saturating_sub(bytes);
        let newline = memchr::memchr(b'\n', &self.text[earliest..]);
        let start = newline.map_or(earliest, |newline| earliest + newline + 1);
        self.jumps = vec![(0, self.line_at(start))];
        self.line_start = self.line_start.saturating_sub(start);
        self.text.drain(..start);
    }

    /// Removes the finished lines, and returns the number of the first with their text. The
    /// unfinished line goes too, if it is longer than `max_kept`.
    pub fn take_lines(&mut self, max_kept: usize) -> (u64, Vec<u8>) {
        let keeps = self.text.len() - self.line_start <= max_kept;
        let kept = self.text.split_off(if keeps { self.line_start } else { self.text.len() });
        let first = self.line_at(0);
        (self.jumps, self.line_start) = (vec![(0, self.line)], 0);
        (first, std::mem::replace(&mut self.text, kept))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::{Decoder, Show};

    #[rstest]
    #[case::nothing("abc\ndef", 0, "abc\ndef")]
    #[case::characters_not_bytes("日本語x\n", 2, "語x\n")]
    #[case::only_in_the_first_line("ab\ncdef", 3, "\ncdef")]
    #[case::an_empty_first_line("\ncdef", 3, "\ncdef")]
    #[case::marks_do_not_count("\x0e$ \x0fls", 3, "s")]
    #[case::a_redrawn_line_is_counted_afresh("abcdef\rwxyz", 2, "yz")]
    #[case::a_later_redraw_changes_nothing("abc\nde\rfgh", 2, "c\nfgh")]
    fn skipping(#[case] markup: &str, #[case] chars: usize, #[case] expected: &str) {
        for piece_bytes in 1..=markup.len() {
            let mut decoder = Decoder::new(Show::Everything, 1).skipping(chars);
            for piece in markup.as_bytes().chunks(piece_bytes) {
                decoder.feed(piece);
            }
            assert_eq!(decoder.bytes(), expected.as_bytes(), "in pieces of {piece_bytes}");
        }
    }
}
