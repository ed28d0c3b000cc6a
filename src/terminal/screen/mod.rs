//! The screen of a session: bytes go in; transcript markup, marks and answers to queries come out.
//!
//! ```text
//! bytes ─▶ filter ─▶ parser ─▶ tap ─▶ emulator
//!                               └──▶ backlog (which rows) ─▶ recorder (output or echo) ─▶ markup
//! ```

mod asides;
mod backlog;
mod echo;
mod filter;
mod highlights;
mod paint;
mod plain_lines;
mod prompt_rows;
mod recorder;
mod rows;
mod tap;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::time::Duration;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::{Handler, NamedPrivateMode, Processor, Timeout};

use super::marks::{self, Mark, MarkReader};
use asides::Asides;
pub use asides::Told;
use backlog::{Backlog, Marker};
pub use echo::Expected;
use filter::{Filter, Piece};
use prompt_rows::PromptRows;
use recorder::Then;
pub use tap::Size;
use tap::{Answers, Tap};

/// A private operating system command, which terminals ignore. Our shims put it in prompts.
const TAG_COMMAND: &str = "7787;";
/// Another, with which a statement of ours says that it has begun to run.
const WRAPPER_COMMAND: &str = "7789";

/// Applies synchronized updates as they come: nobody is watching for flicker.
#[derive(Default)]
struct NeverHoldBack;

impl Timeout for NeverHoldBack {
    fn set_timeout(&mut self, _: Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}

/// Where the cursor stands.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cursor {
    /// The text before it, or its whole line if that is blank.
    pub text: String,
    /// Where in `text` a line editor said that its prompt starts.
    pub marked_start: Option<usize>,
    /// What our own start-up file has hidden in the prompt.
    pub tag: Option<String>,
    /// It was only the tag that marked the start.
    pub is_marked_by_tag: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PlacedMark {
    pub mark: Mark,
    /// How many lines had been ended when it came.
    pub linefeeds: u64,
}

impl Cursor {
    /// For a program whose prompts we do not tag: a tag is then output, or another's leftover.
    pub fn ignore_tag(&mut self) {
        self.tag = None;
        if self.is_marked_by_tag {
            self.marked_start = None;
        }
    }
}

/// Counts of things that the program has done, to tell what it did since some input.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Counts {
    pub bytes: u64,
    pub linefeeds: u64,
    pub announcements: u64,
}

pub struct Screen {
    filter: Filter,
    parser: Processor<NeverHoldBack>,
    tap: Tap,
    marks: MarkReader,
    prompt_rows: PromptRows,
    asides: Asides,
    answers: Answers,
    size: Size,
    bytes: u64,
    /// The input that what is being typed stands for, after its prompt.
    stood_for: Option<String>,
}

impl Screen {
    /// Only marks that carry `token` count.
    pub fn new(size: Size, token: &str) -> Self {
        let answers = Answers::default();
        let tap = Tap::new(size, answers.clone());
        let (filter, marks) = (Filter::default(), MarkReader::new(token.to_owned()));
        Self {
            filter,
            parser: Processor::new(),
            tap,
            marks,
            answers,
            size,
            bytes: 0,
            stood_for: None,
            prompt_rows: PromptRows::default(),
            asides: Asides::default(),
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Vec<PlacedMark> {
        self.bytes += bytes.len() as u64;
        let Self { filter, parser, tap, marks, prompt_rows, asides, stood_for, .. } = self;
        let mut placed = Vec::new();
        filter.feed(bytes, &mut |piece| match piece {
            Piece::Command(payload, _) if let Some(mark) = payload.strip_prefix(marks::COMMAND) => {
                let Some(mark) = marks.read(mark) else { return };
                if let Some(text) = asides.follow(&mark) {
                    apply(Piece::Text(text), parser, tap);
                } else {
                    placed.push(PlacedMark { mark: mark.clone(), linefeeds: tap.linefeeds });
                    prompt_rows.follow(&mark, tap);
                }
            }
            Piece::Command(WRAPPER_COMMAND, _) if !tap.is_full_screen() => {
                if let Some(input) = stood_for.take() {
                    tap.erase_input();
                    draw_unrecorded(&input, parser, tap);
                }
            }
            Piece::Text(text) if asides.is_hiding() => {
                apply(Piece::Text(&asides.absorb(text)), parser, tap);
            }
            piece => apply(piece, parser, tap),
        });
        placed
    }

    /// What a debugger's hook has told us since the last time.
    pub fn take_told(&mut self) -> Told {
        self.asides.take()
    }

    /// Draws any text that a hook began to hide, and never ended.
    pub fn reveal(&mut self) {
        if self.asides.is_hiding() {
            apply(Piece::Text(&self.asides.give_up()), &mut self.parser, &mut self.tap);
        }
    }

    /// Whether any output so far was not UTF-8.
    pub fn has_had_stray_bytes(&self) -> bool {
        self.tap.has_had_stray_bytes
    }

    /// Shows what the kernel echoed of our input.
    pub fn feed_kernel_echo(&mut self, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        self.tap.with_backlog(Backlog::record_so_far);
        self.tap.backlog.recorder.all_echo = true;
        // Past the filter, which may be holding half a character of the program's.
        self.parser.advance(&mut self.tap, bytes);
        self.bytes += bytes.len() as u64;
        self.tap.with_backlog(Backlog::record_so_far);
        self.tap.backlog.recorder.all_echo = false;
    }

    /// Input is about to be typed. A line editor will draw back `expected`; if `hidden`, that
    /// stays out of the transcript.
    pub fn expect_echo(&mut self, expected: Vec<Expected>, hidden: bool) {
        let is_full_screen = self.is_full_screen();
        let recorder = &mut self.tap.backlog.recorder;
        recorder.hides_echo = hidden;
        recorder.echo.columns = self.size.columns.into();
        if is_full_screen {
            recorder.echo.missed |= !expected.is_empty();
        } else {
            expected.into_iter().for_each(|expected| recorder.echo.expect(expected));
        }
    }

    /// Records `input` in place of the hidden echo of what is typed for it.
    pub fn record_input(&mut self, input: &str) {
        self.tap.backlog.recorder.record_input(input);
        self.tap.backlog.input_row = self.tap.rows().line_at(self.tap.rows().cursor_row()).start;
        self.stood_for = Some([&self.tap.backlog.recorder.echo.prompt, input].concat());
    }

    /// Records a kernel's cell, and draws it for those who watch.
    pub fn show_cell(&mut self, cell: &str) {
        self.tap.backlog.recorder.record_input(cell);
        if !self.is_full_screen() {
            draw_unrecorded(cell, &mut self.parser, &mut self.tap);
            self.bytes += 1;
        }
    }

    pub fn record_unshown(&mut self, text: &str) {
        self.tap.backlog.recorder.record_input(text);
    }

    /// Whether the line editor showed all the input since this was last asked.
    pub fn take_all_was_shown(&mut self) -> bool {
        let mut preview = self.tap.backlog.clone();
        if !preview.recorder.echo.is_idle() && !self.tap.has(TermMode::ALT_SCREEN) {
            preview.record_so_far(self.tap.rows());
        }
        self.tap.backlog.recorder.echo.missed = false;
        !preview.recorder.echo.missed && !preview.recorder.echo.is_owed()
    }

    /// Records what is on the screen while the program is still at work.
    pub fn settle(&mut self) {
        if !self.is_full_screen() {
            self.tap.with_backlog(Backlog::record_so_far);
        }
    }

    /// Records what is on the screen, where the text of `cursor` from byte `start` on is a
    /// prompt. With `from_mark`, so are the lines above it since the mark.
    pub fn settle_at_prompt(&mut self, cursor: &Cursor, start: usize, from_mark: bool) {
        if self.is_full_screen() {
            return;
        }
        self.restore_wrapping();
        self.tap.with_backlog(|backlog, rows| {
            if from_mark {
                backlog.record_finished(rows, true);
            }
            backlog.record_finished(rows, false);
            backlog.recorder.record_prompt(&cursor.text, start, Then::Stays);
            backlog.recorder.echo.give_up();
        });
    }

    /// Left off by a program that was cut short, it would lose the end of every long line.
    fn restore_wrapping(&mut self) {
        self.tap.set_private_mode(NamedPrivateMode::LineWrap.into());
    }

    /// The prompt that the next input is typed at, which an editor may draw again.
    pub fn set_prompt(&mut self, prompt: &str) {
        prompt.clone_into(&mut self.tap.backlog.recorder.echo.prompt);
    }

    /// The input that was hidden is over, and prompts are recorded again.
    pub fn stop_hiding(&mut self) {
        self.tap.stop_hiding();
        self.stood_for = None;
    }

    /// Records the screen and moves to a fresh line, for a program that draws no prompt itself.
    pub fn start_line(&mut self) {
        self.restore_wrapping();
        self.stop_hiding();
        self.settle();
        if !self.cursor().text.is_empty() {
            self.feed_kernel_echo(b"\r\n");
        }
    }

    pub fn leave_full_screen(&mut self) {
        self.tap.leave_full_screen();
    }

    /// Records everything: the program, or a kernel's cell, has ended.
    pub fn finish(&mut self) {
        self.reveal();
        let Self { filter, parser, tap, .. } = self;
        filter.finish(&mut |piece| apply(piece, parser, tap));
        tap.leave_full_screen();
        tap.with_backlog(Backlog::record_all);
    }

    /// The markup recorded since the last time.
    pub fn take_markup(&mut self) -> String {
        std::mem::take(&mut self.tap.backlog.recorder.markup)
    }

    /// The markup that recording everything now would add.
    pub fn unsettled_markup(&self) -> String {
        let mut backlog = self.tap.backlog.clone();
        if !self.is_full_screen() {
            backlog.record_all(self.tap.rows());
        }
        backlog.recorder.markup
    }

    /// What to type in answer to the program's queries.
    pub fn take_answers(&mut self) -> Vec<u8> {
        self.answers.take()
    }

    pub fn cursor(&self) -> Cursor {
        let rows = self.tap.rows();
        let mut text = rows.before_cursor();
        if text.trim().is_empty() {
            text = rows.cursor_line();
        }
        let marked_start = self.tap.backlog.marked_start(rows, &text).filter(|_| !text.is_empty());
        let is_marked_by_tag = self.tap.backlog.marker() == Some(Marker::Tag);
        Cursor { text, marked_start, tag: self.tap.tag.clone(), is_marked_by_tag }
    }

    /// Up to `count` of the lines above the cursor's, the nearest first.
    pub fn lines_above(&self, count: usize) -> Vec<String> {
        let rows = self.tap.rows();
        let above = |line: &Range<usize>| Some(rows.line_at(line.start.checked_sub(1)?));
        let lines = std::iter::successors(Some(rows.line_at(rows.cursor_row())), above);
        lines.skip(1).take(count).map(|line| rows.text(line).trim_end().to_owned()).collect()
    }

    /// Something is typed at the prompt. If that includes Enter, the prompt has been answered.
    pub fn leave_prompt(&mut self, is_answered: bool) {
        self.tap.backlog.forget_mark();
        self.tap.note_input();
        if is_answered {
            self.tap.stop_line_drawing();
            self.tap.tag = None;
        }
    }

    pub fn is_at_line_start(&self) -> bool {
        self.tap.rows().cursor_column() == 0
    }

    pub fn below_cursor(&self) -> String {
        // What a program keeps out of the scrolling, as lldb and apt do, is its status line.
        self.tap.backlog.below_cursor(self.tap.rows(), self.tap.region.end)
    }

    pub fn picture(&self) -> String {
        self.tap.rows().picture(0..self.size.rows.into())
    }

    /// The texts that stand out as selected, on the whole screen or in a menu at the cursor.
    pub fn highlights(&self, is_whole_screen: bool) -> Vec<String> {
        let is_cursor_shown = self.tap.has(TermMode::SHOW_CURSOR);
        match is_whole_screen {
            true => highlights::on_screen(self.tap.rows(), is_cursor_shown),
            false => highlights::at_cursor(self.tap.rows(), is_cursor_shown),
        }
    }

    /// Row and column, from 1.
    pub fn cursor_position(&self) -> (usize, usize) {
        let rows = self.tap.rows();
        (rows.cursor_row() + 1, (rows.cursor_column() + 1).min(self.size.columns.into()))
    }

    pub fn paint(&self) -> crate::protocol::Picture {
        paint::paint(&self.tap)
    }

    pub fn is_full_screen(&self) -> bool {
        self.tap.is_full_screen()
    }

    pub fn accepts_paste(&self) -> bool {
        self.tap.has(TermMode::BRACKETED_PASTE)
    }

    pub fn uses_application_keys(&self) -> bool {
        self.tap.has(TermMode::APP_CURSOR)
    }

    pub fn counts(&self) -> Counts {
        let Tap { linefeeds, announcements, .. } = self.tap;
        Counts { bytes: self.bytes, linefeeds, announcements }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        self.tap.resize(size);
    }
}

/// Draws the end of `text`, which the transcript has already, from the start of a line.
fn draw_unrecorded(text: &str, parser: &mut Processor<NeverHoldBack>, tap: &mut Tap) {
    let recorder = &mut tap.backlog.recorder;
    let was_hidden = std::mem::replace(&mut recorder.hides_echo, true);
    recorder.all_echo = true;
    let mut lines: Vec<&str> = text.lines().rev().take(tap.rows().count()).collect();
    lines.reverse();
    for line in lines {
        let shown = line.chars().filter(|c| !c.is_control() || *c == '\t').take(tap.term.columns());
        parser.advance(tap, shown.chain(['\r', '\n']).collect::<String>().as_bytes());
    }
    tap.with_backlog(|backlog, rows| backlog.record_finished(rows, false));
    (tap.backlog.recorder.all_echo, tap.backlog.recorder.hides_echo) = (false, was_hidden);
}

fn apply(piece: Piece, parser: &mut Processor<NeverHoldBack>, tap: &mut Tap) {
    match piece {
        Piece::Text(text) => {
            tap.allowance = text.len() + *crate::limits::COLUMNS.end() as usize;
            plain_lines::advance(text, parser, tap);
            tap.allowance = usize::MAX;
        }
        Piece::StrayBytes => tap.note_stray_bytes(),
        Piece::Command(payload, _) if payload.starts_with("133;A") => tap.announce_prompt(),
        Piece::Command(payload, _) if let Some(tag) = payload.strip_prefix(TAG_COMMAND) => {
            tap.tag_prompt(tag);
        }
        // Of the other commands only colour queries matter; titles and links would just pile up.
        Piece::Command(payload, terminator) if payload.ends_with(";?") && payload.len() < 256 => {
            parser.advance(tap, format!("\x1b]{payload}{terminator}").as_bytes());
        }
        Piece::Command(..) => {}
    }
}
