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
}

impl Decoder {
    pub fn new(show: Show, line: u64) -> Self {
        let (text, jumps) = (Vec::new(), vec![(0, line)]);
        Self { show, text, jumps, line, line_start: 0, in_echo: false, line_has_echo: false }
    }

    /// Decodes `markup` that may begin anywhere, even within an echo or a character.
    pub fn from_anywhere(show: Show, line: u64, markup: &[u8]) -> Self {
        let mut decoder = Self::new(show, line);
        let first_mark = memchr::memchr2(ECHO_START, ECHO_END, markup);
        decoder.in_echo = first_mark.is_some_and(|index| markup[index] == ECHO_END);
        let partial = markup.iter().take_while(|&&byte| byte & 0xc0 == 0x80).count();
        decoder.feed(&markup[partial..]);
        decoder
    }

    pub fn feed(&mut self, markup: &[u8]) {
        let is_mark = |byte: &u8| matches!(*byte, b'\n' | REDRAW | ECHO_START | ECHO_END);
        for piece in markup.split_inclusive(is_mark) {
            let mark = piece.last().copied().filter(is_mark);
            if !self.in_echo || self.show == Show::Everything {
                self.text.extend_from_slice(&piece[..piece.len() - usize::from(mark.is_some())]);
            }
            match mark {
                Some(b'\n') => self.start_line(self.line + 1),
                Some(REDRAW) => {
                    self.text.truncate(self.line_start);
                    self.line_has_echo = false;
                }
                Some(mark) => (self.in_echo, self.line_has_echo) = (mark == ECHO_START, true),
                None => {}
            }
        }
    }

    /// Goes on at `line`, after a part of the transcript that is missing.
    pub fn skip_to(&mut self, line: u64) {
        if self.text.len() > self.line_start {
            self.text.push(b'\n');
        }
        self.line_start = self.text.len();
        self.jumps.push((self.line_start, line));
        (self.line, self.in_echo, self.line_has_echo) = (line, false, false);
    }

    fn start_line(&mut self, line: u64) {
        let only_echo = self.line_has_echo && self.text.len() == self.line_start;
        if only_echo && self.show == Show::Output {
            self.jumps.pop_if(|(index, _)| *index == self.line_start);
            self.jumps.push((self.line_start, line));
        } else {
            self.text.push(b'\n');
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
