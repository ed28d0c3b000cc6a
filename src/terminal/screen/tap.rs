//! Stands between the parser and the emulator, to record rows before they are lost.
//!
//! The emulator keeps no scrollback, which would cost megabytes a session, so the backlog must
//! hear of each scroll and wipe just before it happens.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use alacritty_terminal::event::{Event, EventListener, WindowSize};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::ansi::{
    Attr, CharsetIndex, ClearMode, Handler, LineClearMode, Mode, NamedColor, NamedPrivateMode,
    PrivateMode, Rgb, StandardCharset, TabulationClearMode,
};
use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthChar;

use super::backlog::{Backlog, Marker};
use super::rows::Rows;

/// A program that asks without ever reading must not make us keep every answer.
const ANSWER_BYTES: usize = 4096;
/// Combining characters on one cell.
const MARKS_PER_CELL: u8 = 32;
const TAG_CHARS: usize = 80;

/// Answers to the program's queries, on their way to its input.
#[derive(Clone, Default)]
pub struct Answers(Rc<RefCell<Vec<u8>>>);

impl Answers {
    pub fn take(&self) -> Vec<u8> {
        self.0.take()
    }
}

impl EventListener for Answers {
    fn send_event(&self, event: Event) {
        let answer = match event {
            Event::PtyWrite(answer) => answer,
            Event::ColorRequest(index, format) => {
                let level = if index == NamedColor::Background as usize { 0 } else { 0xe5 };
                format(Rgb { r: level, g: level, b: level })
            }
            Event::TextAreaSizeRequest(format) => {
                format(WindowSize { num_lines: 0, num_cols: 0, cell_width: 0, cell_height: 0 })
            }
            _ => return,
        };
        if self.0.borrow().len() < ANSWER_BYTES {
            self.0.borrow_mut().extend_from_slice(answer.as_bytes());
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

impl Dimensions for Size {
    fn total_lines(&self) -> usize {
        self.rows.into()
    }

    fn screen_lines(&self) -> usize {
        self.rows.into()
    }

    fn columns(&self) -> usize {
        self.columns.into()
    }
}

pub struct Tap {
    pub term: Term<Answers>,
    pub backlog: Backlog,
    pub linefeeds: u64,
    /// How often a line editor has said that it is starting a prompt.
    pub announcements: u64,
    pub tag: Option<String>,
    /// Characters that the current piece may still draw. A few bytes can ask for 65,535 repeats.
    pub allowance: usize,
    /// The emulator does not reveal its scrolling region.
    pub region: Range<usize>,
    /// The cursor went to the top left while hidden, as when `top` repaints the main screen.
    paints: bool,
    /// It has set a scrolling region since it last ended a line, as curses does when it starts.
    has_set_region: bool,
    /// Curses has the main screen, as under `dialog`, until it gives the cursor keys back.
    is_under_curses: bool,
    /// Something has been typed at that screen.
    was_operated: bool,
    is_at_home: bool,
    marks_on_cell: u8,
    pub has_had_stray_bytes: bool,
    /// The bytes that are being drawn are binary, so a switch to line drawing is chance.
    is_in_binary: bool,
}

impl Tap {
    pub fn new(size: Size, answers: Answers) -> Self {
        Self {
            term: Term::new(Config { scrolling_history: 0, ..Config::default() }, &size, answers),
            backlog: Backlog::new(size.rows.into()),
            linefeeds: 0,
            announcements: 0,
            tag: None,
            allowance: usize::MAX,
            region: 0..size.rows.into(),
            paints: false,
            has_set_region: false,
            is_under_curses: false,
            was_operated: false,
            is_at_home: false,
            marks_on_cell: 0,
            has_had_stray_bytes: false,
            is_in_binary: false,
        }
    }

    pub fn rows(&self) -> Rows<'_> {
        Rows(self.term.grid())
    }

    pub fn has(&self, mode: TermMode) -> bool {
        self.term.mode().contains(mode)
    }

    pub fn is_full_screen(&self) -> bool {
        self.has(TermMode::ALT_SCREEN) || self.paints || self.is_under_curses
    }

    /// Runs `update` unless the alternate screen is up, which has no place in the transcript.
    pub fn with_backlog(&mut self, update: impl FnOnce(&mut Backlog, Rows)) {
        if !self.has(TermMode::ALT_SCREEN) {
            update(&mut self.backlog, Rows(self.term.grid()));
        }
    }

    pub fn announce_prompt(&mut self) {
        self.announcements += 1;
        self.with_backlog(|backlog, rows| backlog.set_mark(rows, Marker::LineEditor));
    }

    pub fn tag_prompt(&mut self, tag: &str) {
        self.announcements += 1;
        self.tag = Some(tag.chars().take(TAG_CHARS).collect());
        self.with_backlog(|backlog, rows| backlog.set_mark(rows, Marker::Tag));
    }

    /// The input that was hidden is over, and prompts are recorded again.
    pub fn stop_hiding(&mut self) {
        if !self.is_full_screen() && self.backlog.recorder.hides_echo {
            self.with_backlog(|backlog, rows| {
                if !backlog.recorder.echo.is_idle() {
                    backlog.record_finished(rows, false);
                }
            });
        }
        self.backlog.recorder.hides_echo = false;
    }

    pub fn note_input(&mut self) {
        self.was_operated = self.is_under_curses;
    }

    /// Takes the hidden echo of the latest input off the screen, and goes back to where it began.
    pub fn erase_input(&mut self) {
        self.with_backlog(|backlog, rows| backlog.record_finished(rows, false));
        self.term.goto(self.backlog.input_row as i32, 0);
        self.clear_screen(ClearMode::Below);
    }

    pub fn note_stray_bytes(&mut self) {
        self.has_had_stray_bytes = true;
        self.stop_line_drawing();
        self.is_in_binary = true;
    }

    /// Left on by chance or by a program that was cut short, it would garble all later text.
    pub fn stop_line_drawing(&mut self) {
        self.is_in_binary = false;
        if !self.is_full_screen() {
            self.term.configure_charset(CharsetIndex::G0, StandardCharset::Ascii);
            self.term.set_active_charset(CharsetIndex::G0);
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.with_backlog(Backlog::record_so_far);
        let lifted = self.lift_unfinished_line();
        self.term.resize(size);
        self.region = 0..size.rows.into();
        self.backlog.rearranged(Rows(self.term.grid()));
        match lifted {
            Some(line) => line.chars().for_each(|c| self.input(c)),
            None => {
                self.with_backlog(|backlog, rows| backlog.recorder.keep_only(&rows.cursor_line()))
            }
        }
    }

    /// Takes the line that the cursor ends off the screen, to be drawn again. Reflowing it could
    /// drop its first rows or misplace the cursor.
    fn lift_unfinished_line(&mut self) -> Option<String> {
        let rows = self.rows();
        let (text, line) = (rows.before_cursor(), rows.line_at(rows.cursor_row()));
        if self.is_full_screen() || text != rows.cursor_line() || text.contains('\t') {
            return None;
        }
        let (start, grid) = (Line(line.start as i32), self.term.grid_mut());
        grid.reset_region(start..Line(line.end as i32));
        (grid.cursor.point, grid.cursor.input_needs_wrap) = (Point::new(start, Column(0)), false);
        Some(text)
    }

    /// The program is gone, and its last picture may hold its last words.
    pub fn leave_full_screen(&mut self) {
        if self.has(TermMode::ALT_SCREEN) {
            let (mut picture, last) =
                (self.rows().picture(0..self.rows().count()), self.rows().before_cursor());
            if !last.trim().is_empty() && picture.ends_with(last.trim_end()) {
                picture.push_str(&last[last.trim_end().len()..]);
            }
            self.unset_private_mode(NamedPrivateMode::SwapScreenAndSetRestoreCursor.into());
            for c in picture.chars() {
                match c {
                    '\n' => self.next_line(),
                    c => self.input(c),
                }
            }
        }
        (self.paints, self.is_under_curses) = (false, false);
    }

    pub fn next_line(&mut self) {
        self.carriage_return();
        self.linefeed();
    }

    #[inline]
    fn touch_cursor_row(&mut self) {
        self.with_backlog(|backlog, rows| backlog.touch(rows.cursor_row()));
    }

    fn before_scroll(&mut self) {
        let region = self.region.clone();
        self.with_backlog(|backlog, rows| backlog.scroll(rows, region));
    }

    fn before_next_row(&mut self) {
        if self.rows().cursor_row() + 1 == self.region.end {
            self.before_scroll();
        }
    }
}

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {
        $(fn $method(&mut self, $($argument: $type),*) {
            self.term.$method($($argument),*);
        })*
    };
}

impl Handler for Tap {
    fn input(&mut self, c: char) {
        let width = if matches!(c, ' '..='~') { 1 } else { c.width().unwrap_or(0) };
        self.marks_on_cell = if width == 0 { self.marks_on_cell.saturating_add(1) } else { 0 };
        if self.marks_on_cell > MARKS_PER_CELL || self.allowance == 0 {
            return;
        }
        self.allowance -= 1;
        if self.rows().cursor_column() + width > self.term.columns()
            && self.has(TermMode::LINE_WRAP)
        {
            self.before_next_row();
        }
        self.term.input(c);
        self.is_at_home = false;
        self.touch_cursor_row();
    }

    fn put_tab(&mut self, count: u16) {
        // At the right margin a terminal loses the tab, which would glue two fields together.
        if self.rows().cursor_column() == self.term.columns() && self.has(TermMode::LINE_WRAP) {
            self.before_next_row();
            self.term.put_tab(1);
        }
        let is_last_column = self.rows().cursor_column() + 1 == self.term.columns();
        self.term.put_tab(count);
        self.term.grid_mut().cursor.input_needs_wrap |= is_last_column;
    }

    fn linefeed(&mut self) {
        self.before_next_row();
        self.linefeeds += 1;
        (self.is_at_home, self.has_set_region) = (false, false);
        self.term.linefeed();
    }

    fn newline(&mut self) {
        self.next_line();
    }

    fn scroll_up(&mut self, count: usize) {
        for _ in 0..count.min(self.region.len()) {
            self.before_scroll();
            self.term.scroll_up(1);
        }
    }

    fn goto(&mut self, line: i32, column: usize) {
        self.is_at_home = (line, column) == (0, 0);
        self.paints |= self.is_at_home && !self.has(TermMode::SHOW_CURSOR);
        self.term.goto(line, column);
    }

    fn clear_line(&mut self, mode: LineClearMode) {
        self.touch_cursor_row();
        self.term.clear_line(mode);
    }

    fn clear_screen(&mut self, mode: ClearMode) {
        match mode {
            ClearMode::All | ClearMode::Below if self.paints || self.is_under_curses => {}
            ClearMode::All => self.with_backlog(Backlog::clear),
            ClearMode::Below if self.is_at_home => self.with_backlog(Backlog::clear),
            ClearMode::Below => self.with_backlog(|backlog, rows| {
                (rows.cursor_row()..rows.count()).for_each(|row| backlog.touch(row));
            }),
            ClearMode::Above | ClearMode::Saved => {}
        }
        self.term.clear_screen(mode);
    }

    fn reset_state(&mut self) {
        self.with_backlog(Backlog::clear);
        self.term.reset_state();
        self.backlog.rearranged(Rows(self.term.grid()));
        self.region = 0..self.term.screen_lines();
        (self.paints, self.is_under_curses) = (false, false);
    }

    fn set_scrolling_region(&mut self, top: usize, bottom: Option<usize>) {
        let rows = self.term.screen_lines();
        let bottom = bottom.unwrap_or(rows).min(rows);
        if (1..bottom).contains(&top) {
            self.region = top - 1..bottom;
            self.has_set_region = true;
            self.term.set_scrolling_region(top, Some(bottom));
        }
    }

    fn set_private_mode(&mut self, mode: PrivateMode) {
        match understood(mode) {
            Some(NamedPrivateMode::SwapScreenAndSetRestoreCursor) => {
                self.with_backlog(Backlog::record_so_far);
                self.backlog.recorder.echo.give_up();
            }
            Some(NamedPrivateMode::BracketedPaste) => self.announce_prompt(),
            Some(NamedPrivateMode::CursorKeys) if !self.has(TermMode::ALT_SCREEN) => {
                self.is_under_curses |= self.has_set_region && self.is_at_home;
            }
            Some(NamedPrivateMode::ShowCursor) => self.paints = false,
            _ => {}
        }
        understood(mode).into_iter().for_each(|mode| self.term.set_private_mode(mode.into()));
    }

    fn unset_private_mode(&mut self, mode: PrivateMode) {
        match understood(mode) {
            Some(NamedPrivateMode::SwapScreenAndSetRestoreCursor) => self.paints = false,
            Some(NamedPrivateMode::CursorKeys) => {
                // One that has been operated has been seen. Any other may hold a message.
                if std::mem::take(&mut self.is_under_curses) && self.was_operated {
                    self.backlog.pass_over();
                }
                self.was_operated = false;
            }
            Some(NamedPrivateMode::BracketedPaste) => {
                if self.backlog.recorder.echo.awaits_acceptance() {
                    self.with_backlog(Backlog::record_so_far);
                    self.backlog.recorder.echo.give_up();
                }
                self.backlog.forget_mark();
            }
            _ => {}
        }
        understood(mode).into_iter().for_each(|mode| self.term.unset_private_mode(mode.into()));
    }

    fn configure_charset(&mut self, index: CharsetIndex, charset: StandardCharset) {
        if self.is_full_screen() || !self.is_in_binary {
            self.term.configure_charset(index, charset);
        }
    }

    forward! {
        goto_line(line: i32);
        goto_col(column: usize);
        move_up(rows: usize);
        move_down(rows: usize);
        move_forward(columns: usize);
        move_backward(columns: usize);
        move_down_and_cr(rows: usize);
        move_up_and_cr(rows: usize);
        move_backward_tabs(count: u16);
        move_forward_tabs(count: u16);
        backspace();
        carriage_return();
        reverse_index();
        save_cursor_position();
        restore_cursor_position();
        insert_blank(count: usize);
        insert_blank_lines(count: usize);
        delete_lines(count: usize);
        erase_chars(count: usize);
        delete_chars(count: usize);
        scroll_down(count: usize);
        set_horizontal_tabstop();
        clear_tabs(mode: TabulationClearMode);
        terminal_attribute(attribute: Attr);
        set_mode(mode: Mode);
        unset_mode(mode: Mode);
        set_keypad_application_mode();
        unset_keypad_application_mode();
        set_active_charset(index: CharsetIndex);
        identify_terminal(intermediate: Option<char>);
        device_status(which: usize);
        report_mode(mode: Mode);
        report_private_mode(mode: PrivateMode);
        dynamic_color_sequence(prefix: String, index: usize, terminator: &str);
        text_area_size_pixels();
        text_area_size_chars();
    }
}

fn understood(mode: PrivateMode) -> Option<NamedPrivateMode> {
    match mode {
        // It would wipe the screen behind the backlog's back.
        PrivateMode::Named(NamedPrivateMode::ColumnMode) => None,
        PrivateMode::Named(mode) => Some(mode),
        // Older ways to ask for the alternate screen.
        PrivateMode::Unknown(47 | 1047) => Some(NamedPrivateMode::SwapScreenAndSetRestoreCursor),
        PrivateMode::Unknown(_) => None,
    }
}
