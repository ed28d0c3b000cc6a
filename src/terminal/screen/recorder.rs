//! Turns the lines of the screen into transcript markup.

use super::echo::Echo;
use crate::store::markup::{self, REDRAW};

/// What becomes of the text that is being recorded.
#[derive(Clone, Copy, PartialEq)]
pub enum Then {
    /// The line is finished.
    LineEnds,
    /// These rows leave the screen, and the line goes on.
    ScrollsOff,
    /// The line stays on the screen, and will be recorded again from its start.
    Stays,
}

#[derive(Default, Clone)]
pub struct Recorder {
    pub markup: String,
    pub echo: Echo,
    /// Everything is echo: the kernel's, which is known byte for byte.
    pub all_echo: bool,
    /// Echo is left out of the transcript.
    pub hides_echo: bool,
    /// What has been recorded of the unfinished line's rows that are still on the screen.
    written: String,
    /// The unfinished line began in rows that have left the screen.
    head_is_gone: bool,
    line_is_started: bool,
}

impl Recorder {
    pub fn record(&mut self, text: &str, then: Then) {
        if then == Then::ScrollsOff && self.written.starts_with(text) {
            self.written.drain(..text.len());
            self.head_is_gone = true;
            return;
        }
        let text = if then == Then::LineEnds { text.trim_end_matches(' ') } else { text };
        let new = self.unwritten(text);
        let is_hidden = self.emit(new, then == Then::LineEnds);
        match then {
            Then::Stays => return self.written.push_str(new),
            Then::ScrollsOff => self.head_is_gone = true,
            Then::LineEnds if is_hidden && !self.line_is_started => self.head_is_gone = false,
            Then::LineEnds => self.end_line(),
        }
        self.written.clear();
    }

    /// Records a line, or the start of one, whose text from byte `start` on is a prompt.
    pub fn record_prompt(&mut self, text: &str, start: usize, then: Then) {
        let new = self.unwritten(text);
        let (output, prompt) = new.split_at(start.saturating_sub(text.len() - new.len()));
        self.emit(output, false);
        self.echo.claim(prompt, false);
        if !prompt.is_empty() || (then == Then::LineEnds && output.is_empty()) {
            self.push_echo(prompt);
        }
        self.written.push_str(new);
        if then == Then::LineEnds {
            self.end_line();
            self.written.clear();
        }
    }

    /// Records input as its sender wrote it, in place of the echo of what we really type.
    pub fn record_input(&mut self, input: &str) {
        for line in input.split('\n') {
            let line = line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}");
            markup::push_echo(&mut self.markup, &line);
            self.end_line();
        }
    }

    /// The screen was cleared or rearranged: what comes next is a new line.
    pub fn start_over(&mut self) {
        if self.line_is_started {
            self.end_line();
        }
        self.written.clear();
    }

    /// A resize has left `visible` on the screen of the unfinished line, which is all recorded.
    pub fn keep_only(&mut self, visible: &str) {
        self.head_is_gone |= visible.len() < self.written.len();
        visible.clone_into(&mut self.written);
    }

    /// The part of `text` that is not recorded yet; all of it, if the line has been redrawn.
    fn unwritten<'a>(&mut self, text: &'a str) -> &'a str {
        // Comparing with a string that has no buffer yet is very slow where memcmp uses AVX-512.
        if self.written.is_empty() {
            return text;
        }
        if let Some(new) = text.strip_prefix(&self.written) {
            return new;
        }
        // An editor that draws its prompt again wipes out the echo of an interrupt before it.
        if let Some((output, prompt)) = self.written.rsplit_once("^C")
            && prompt == self.echo.prompt
            && let Some(new) = text.strip_prefix(output).and_then(|rest| rest.strip_prefix(prompt))
            && !prompt.is_empty()
        {
            self.written = [output, prompt].concat();
            return new;
        }
        if self.written.strip_prefix(text).is_some_and(|blanks| blanks.trim().is_empty()) {
            return "";
        }
        if self.head_is_gone {
            self.end_line();
        } else if self.line_is_started {
            self.markup.push(REDRAW.into());
        }
        self.written.clear();
        text
    }

    /// Returns whether `text` was hidden echo.
    fn emit(&mut self, text: &str, ends_line: bool) -> bool {
        let echo =
            if self.all_echo { Some(0..text.len()) } else { self.echo.claim(text, ends_line) };
        let output = echo.as_ref().map_or(text, |echo| &text[..echo.start]);
        self.markup.push_str(output);
        self.line_is_started |= !output.is_empty();
        let Some(echo) = echo else { return false };
        if ends_line || !echo.is_empty() {
            self.push_echo(&text[echo]);
        }
        self.hides_echo
    }

    fn push_echo(&mut self, text: &str) {
        if !self.hides_echo {
            markup::push_echo(&mut self.markup, text);
            self.line_is_started = true;
        }
    }

    fn end_line(&mut self) {
        self.markup.push('\n');
        (self.head_is_gone, self.line_is_started) = (false, false);
    }
}
