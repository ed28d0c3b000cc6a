//! Writes input to the terminal as fast as it is taken, and takes the kernel's echo back out.

use std::collections::VecDeque;
use std::time::Duration;

use crate::holder::observer::Observer;
use crate::protocol::Moment;
use crate::sys::clock;
use crate::sys::pty::Pty;
use crate::terminal::line_discipline::{self, Line, Stroke};

/// An echo that takes longer is not coming: the program changed modes under us.
const ECHO_PATIENCE: Duration = Duration::from_millis(250);
/// How long a busy program is given to answer one piece before the next is typed.
const ANSWER_PATIENCE: Duration = Duration::from_millis(10);
const RECHECK: Duration = Duration::from_micros(100);
/// Pieces written before the loop gets to read output again.
const BURST: usize = 16;

const QUEUED_ANSWERS: usize = 16;

struct Text {
    bytes: Vec<u8>,
    typed: usize,
    /// Its echo is not to be shown.
    secret: bool,
}

#[derive(Default)]
pub struct Typist {
    queue: VecDeque<Text>,
    line: Line,
    awaited_echo: Vec<u8>,
    echo_is_secret: bool,
    /// Whether the program has answered part of a line that was handed over in pieces.
    mid_line: Option<bool>,
    /// When the last piece was written, if the kernel echoes it.
    echoed_piece: Option<Moment>,
    /// When to go on, if the wait is not for the terminal to have room.
    due: Option<Moment>,
}

impl Typist {
    pub fn push(&mut self, bytes: Vec<u8>, secret: bool) {
        if !bytes.is_empty() {
            self.queue.push_back(Text { bytes, typed: 0, secret });
        }
    }

    /// A program that asks and asks without reading must not make us keep every answer.
    pub fn push_answer(&mut self, bytes: Vec<u8>) {
        if self.queue.len() < QUEUED_ANSWERS {
            self.push(bytes, true);
        }
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn untyped(&self) -> usize {
        self.queue.iter().map(|text| text.bytes.len() - text.typed).sum()
    }

    pub fn due(&self) -> Option<Moment> {
        self.due.filter(|_| !self.is_idle())
    }

    pub fn needs_room(&self) -> bool {
        !self.is_idle() && self.due.is_none()
    }

    /// Drops what has not been typed, and says how many bytes that was.
    pub fn give_up(&mut self) -> usize {
        self.echoed_piece = None;
        let untyped = self.untyped();
        self.queue.clear();
        untyped
    }

    /// The program has read everything, so any echo that was coming has come.
    pub fn forget_echo(&mut self) {
        self.awaited_echo = Vec::new();
        self.echoed_piece = None;
    }

    /// Types what it can, and says whether it typed anything.
    pub fn type_on(&mut self, pty: &Pty, mut is_running: impl FnMut() -> bool) -> bool {
        for burst in 0..BURST {
            self.due = self.queue.front().and_then(|_| self.pause(pty, &mut is_running));
            let Some(text) = self.queue.front_mut().filter(|_| self.due.is_none()) else {
                return burst > 0;
            };
            let modes = pty.modes();
            let (rest, hand_over) = (&text.bytes[text.typed..], [modes.end_of_file_key]);
            let stroke = self.line.next(rest, modes);
            let piece = match stroke {
                Stroke::Bytes(count) => &rest[..count],
                Stroke::HandOver => &hand_over,
            };
            let written = &piece[..pty.write(piece)];
            if written.is_empty() {
                return burst > 0;
            }
            self.line.wrote(written, modes);
            if stroke == Stroke::HandOver {
                self.mid_line.get_or_insert(false);
            }
            self.awaited_echo = line_discipline::echo_of(written, modes);
            self.echo_is_secret = text.secret;
            self.echoed_piece = modes.echo.then(clock::now);
            if stroke != Stroke::HandOver {
                text.typed += written.len();
            }
            self.queue.pop_front_if(|text| text.typed == text.bytes.len());
        }
        true
    }

    /// Echo and output share one stream. To tell them apart, each piece waits until the one
    /// before has been echoed and answered.
    fn pause(&self, pty: &Pty, is_running: &mut impl FnMut() -> bool) -> Option<Moment> {
        let waited = clock::now().since(self.echoed_piece?);
        let is_unread = pty.has_unread_input();
        let must_wait = match self.awaited_echo.is_empty() {
            false => waited < ECHO_PATIENCE || is_unread,
            true => waited < ANSWER_PATIENCE && is_running(),
        };
        must_wait.then(|| clock::now() + (waited / 4).clamp(RECHECK, ECHO_PATIENCE))
    }

    /// Gives `output` to the screen, with the kernel's echo told apart.
    pub fn show(&mut self, now: Moment, output: &[u8], observer: &mut Observer) {
        let find = || line_discipline::find_echo(output, &self.awaited_echo);
        let echo = (!self.awaited_echo.is_empty())
            .then(find)
            .flatten()
            .unwrap_or(output.len()..output.len());
        let (before, mut echoed, after) =
            (&output[..echo.start], &output[echo.clone()], &output[echo.end..]);
        self.awaited_echo.drain(..echo.len());
        self.feed(now, before, observer);
        // The echo of its Enter would cut that answer in two.
        if echoed.ends_with(b"\n")
            && self.mid_line.take() == Some(true)
            && !observer.screen().is_at_line_start()
        {
            echoed = echoed.trim_ascii_end();
        }
        if !echoed.is_empty() {
            observer.on_echo(now, echoed, self.echo_is_secret);
        }
        self.feed(now, after, observer);
    }

    fn feed(&mut self, now: Moment, output: &[u8], observer: &mut Observer) {
        if !output.is_empty() {
            self.mid_line = self.mid_line.map(|_| true);
            observer.on_output(now, output);
        }
    }
}
