//! Recognising our input where a line editor draws it back.
//!
//! When in doubt a line is output: an echo that slips through costs a few tokens, but output
//! taken for echo would be lost.

use std::collections::VecDeque;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::terminal::prompt_text::{looks_like_prompt, shape, suffix_start};

/// What an editor will show of some input.
#[derive(Debug, Clone, PartialEq)]
pub enum Expected {
    /// This line, however it is spaced and wrapped.
    Line(String),
    /// Whatever it draws until it turns bracketed paste off, as it does on accepting its input.
    /// Editors redraw and scroll long input too freely for its text to be followed.
    UntilAccepted,
}

#[derive(Default, Clone)]
pub struct Echo {
    expected: VecDeque<Expected>,
    /// Bytes of the first expected line that have been seen.
    seen: usize,
    /// The first expected line was typed ahead, so a prompt will be drawn before it.
    typed_ahead: bool,
    /// The prompt that the input was typed at.
    pub prompt: String,
    /// Some input was never shown.
    pub missed: bool,
    /// The width of the screen.
    pub columns: usize,
}

fn unspaced(text: &str) -> impl DoubleEndedIterator<Item = (usize, char)> {
    text.char_indices().filter(|(_, c)| !c.is_whitespace() && !c.is_control())
}

impl Echo {
    pub fn expect(&mut self, expected: Expected) {
        self.expected.push_back(match expected {
            Expected::Line(line) => Expected::Line(unspaced(&line).map(|(_, c)| c).collect()),
            other => other,
        });
    }

    pub fn is_idle(&self) -> bool {
        self.expected.is_empty()
    }

    pub fn awaits_acceptance(&self) -> bool {
        self.expected.front() == Some(&Expected::UntilAccepted)
    }

    /// Whether any expected text has yet to appear.
    pub fn is_owed(&self) -> bool {
        let length = |expected: &Expected| match expected {
            Expected::Line(line) => line.len(),
            Expected::UntilAccepted => 0,
        };
        self.expected.iter().map(length).sum::<usize>() > self.seen
    }

    /// Expects nothing more.
    pub fn give_up(&mut self) {
        self.missed |= self.is_owed();
        (self.expected, self.seen, self.typed_ahead) = (VecDeque::new(), 0, false);
    }

    /// Which part of `text`, the next piece of a line, is echo.
    pub fn claim(&mut self, text: &str, ends_line: bool) -> Option<Range<usize>> {
        let line = match self.expected.front()? {
            Expected::UntilAccepted => return Some(0..text.len()),
            Expected::Line(line) => &line[self.seen..],
        };
        // An editor breaks its input only at the margin. With echo off, this is its answer.
        let breaks_early = |length: usize| {
            let is_short = self.prompt.width() + text.width() < self.columns * 3 / 4;
            ends_line && self.seen == 0 && (1..line.len()).contains(&length) && is_short
        };
        if let Some(length) = continues(text, line).filter(|&length| !breaks_early(length)) {
            let is_silent = length == 0 && self.seen == 0 && !line.is_empty();
            let is_whole = length == line.len();
            if is_silent && self.typed_ahead {
                return None;
            }
            self.seen += length;
            if ends_line && (is_whole || is_silent) {
                self.missed |= is_silent;
                self.next_line();
            }
            return Some(0..text.len());
        }
        if let Some(start) = self.after_prompt(text, line).filter(|_| self.seen == 0) {
            self.seen = line.len();
            if ends_line {
                self.next_line();
            }
            return Some(start..text.len());
        }
        if !self.typed_ahead && ends_line {
            self.missed |= !line.is_empty();
            self.next_line();
        }
        None
    }

    fn next_line(&mut self) {
        self.expected.pop_front();
        (self.seen, self.typed_ahead) = (0, !self.expected.is_empty());
    }

    /// Where the prompt starts, if `text` ends with a prompt and then `line`.
    fn after_prompt(&self, text: &str, line: &str) -> Option<usize> {
        let mut drawn = unspaced(text).rev();
        let mut start = text.len();
        for wanted in line.chars().rev() {
            start = drawn.next().filter(|&(_, c)| c == wanted)?.0;
        }
        let before = text[..start].trim_end();
        let prompt = self.prompt.trim_end();
        // A continuation prompt is as wide as the first one, or very short.
        let could_continue = (before.len() == prompt.len() || before.len() <= 2)
            && (looks_like_prompt(before) || before.ends_with("..."));
        let known = suffix_start(before, &shape(prompt)).filter(|_| !prompt.is_empty());
        known.or((could_continue && self.typed_ahead).then_some(0))
    }
}

/// How many bytes of `line` are in `text`, if `text` holds nothing else.
fn continues(text: &str, line: &str) -> Option<usize> {
    let mut wanted = line.chars();
    let mut end = 0;
    for (index, c) in unspaced(text) {
        match wanted.next() {
            Some(next) if next == c => end = index + c.len_utf8(),
            // A prompt at the right margin.
            None if !line.is_empty() && index - end >= 20 => break,
            _ => return None,
        }
    }
    Some(line.len() - wanted.as_str().len())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::drawn_back(&["1 + 1"], &["1 + 1", "2"], &["2"])]
    #[case::respaced(&["a\tb"], &["a       b"], &[])]
    #[case::output_equal_to_the_input(&["42"], &["42", "42"], &["42"])]
    #[case::broken_at_the_margin(&["0123456789abcdefgh"], &["0123456789abcdef", "gh"], &[])]
    #[case::never_drawn(&["42+0"], &["42"], &["42"])]
    #[case::redrawn_with_its_prompt(&["x"], &[">>> x", "7"], &["7"])]
    #[case::typed_ahead(&["a", "b"], &["a", "1", ">>> b", "2"], &["1", "2"])]
    #[case::beside_a_right_prompt(&["ls"], &["ls                        12:00"], &[])]
    fn echo_is_told_from_output(
        #[case] typed: &[&str],
        #[case] drawn: &[&str],
        #[case] expected: &[&str],
    ) {
        let mut echo = Echo { prompt: ">>> ".to_owned(), columns: 20, ..Echo::default() };
        for line in typed {
            echo.expect(Expected::Line((*line).to_owned()));
        }
        let mut output = drawn.to_vec();
        output.retain(|line| echo.claim(line, true).is_none());
        assert_eq!(output, expected);
    }
}
