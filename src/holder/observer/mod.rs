//! Follows the terminal and comes to verdicts, from nothing but what it is told.
//!
//! All that it is told can be logged, so a wrong verdict can be replayed without the program.

mod declarations;
mod input_kind;
#[cfg(test)]
mod replay;
mod sample;
pub mod trace;
mod verdict;
mod watch;

use std::rc::Rc;
use std::time::Duration;

pub use input_kind::InputKind;
pub use sample::{Candidate, Job, Member, Sample};
pub use verdict::Verdict;
pub use watch::Watch;

use crate::programs::Programs;
use crate::protocol::Moment;
use crate::sys::process::Pid;
use crate::terminal::readiness::{Evidence, Listening};
use crate::terminal::screen::{Screen, Size};
use trace::{Bytes, Traced, TracedVerdict};

/// A hook that has been silent this long has broken off, and may be hiding a prompt.
const HOOK_PATIENCE: Duration = Duration::from_millis(2500);

pub struct Observer {
    screen: Screen,
    watch: Watch,
    /// A line editor may be drawing a secret, which must stay out of the trace.
    is_secret_line: bool,
}

impl Observer {
    /// `kernel` is the session's own process, if that is a kernel. `token` is that of its marks.
    pub fn new(
        now: Moment,
        size: Size,
        kernel: Option<Pid>,
        token: &str,
        programs: Rc<Programs>,
    ) -> Self {
        trace::log(now, || Traced::Start { size, kernel, token: token.to_owned() });
        let watch = Watch::new(now, kernel, programs);
        Self { screen: Screen::new(size, token), watch, is_secret_line: false }
    }

    pub fn screen(&self) -> &Screen {
        &self.screen
    }

    /// For deciding what goes into the transcript. Whatever draws must go through this observer.
    pub fn screen_mut(&mut self) -> &mut Screen {
        &mut self.screen
    }

    pub fn watch(&self) -> &Watch {
        &self.watch
    }

    pub fn look_soon(&mut self, now: Moment) {
        self.watch.look_soon(now);
    }

    /// Puts the next look off, as one that found nothing would.
    pub fn skip_look(&mut self, now: Moment) {
        self.watch.back_off(now);
    }

    pub fn on_output(&mut self, now: Moment, bytes: &[u8]) {
        trace::log(now, || Traced::Output { bytes: Bytes::of(bytes, self.is_secret_line) });
        self.is_secret_line = self.is_secret_line && !bytes.contains(&b'\n');
        for mark in self.screen.feed(bytes) {
            self.watch.note_mark(now, mark);
        }
        self.watch.note_output(now, &self.screen);
    }

    /// The terminal itself has echoed our input. Of `secret` input only the newlines show.
    pub fn on_echo(&mut self, now: Moment, bytes: &[u8], secret: bool) {
        let newlines = b"\r\n".repeat(memchr::memchr_iter(b'\n', bytes).count());
        let bytes = if secret { &newlines } else { bytes };
        trace::log(now, || Traced::Echo { bytes: Bytes::of(bytes, false) });
        self.screen.feed_kernel_echo(bytes);
        self.watch.note_output(now, &self.screen);
    }

    /// A caller's or a person's input is about to be typed.
    pub fn on_input(&mut self, now: Moment, kind: InputKind, may_draw_secret: bool) {
        trace::log(now, || Traced::Input { kind });
        self.is_secret_line |= may_draw_secret;
        self.screen.leave_prompt(kind.has_enter());
        self.watch.note_input(now, kind, self.screen.counts());
    }

    /// Some bytes have gone to the terminal.
    pub fn on_write(&mut self, now: Moment) {
        trace::log(now, || Traced::Write);
        self.watch.note_write(now);
    }

    /// A kernel is given work over its channel. A cell's output starts on a line of its own.
    pub fn on_request(&mut self, now: Moment, is_cell: bool) {
        trace::log(now, || Traced::Request { is_cell });
        self.watch.note_input(now, InputKind::Signal, self.screen.counts());
        if is_cell {
            self.screen.start_line();
        }
    }

    pub fn on_resize(&mut self, now: Moment, size: Size) {
        trace::log(now, || Traced::Resize { size });
        self.screen.resize(size);
        self.watch.note_write(now);
    }

    /// The program, or a kernel's cell, has ended.
    pub fn on_finish(&mut self, now: Moment) {
        trace::log(now, || Traced::Finish);
        self.screen.finish();
    }

    /// Judges `sample`, which was taken before the latest output was read.
    pub fn look(&mut self, now: Moment, sample: &Sample) -> Option<Verdict> {
        if now.since(self.watch.last_io()) > HOOK_PATIENCE {
            self.screen.reveal();
        }
        let (rule, verdict) = self.watch.judge(now, sample, &self.screen);
        let may_guess = sample.heeds_silence || sample.job.listening != Listening::Unknown;
        let mut verdict = verdict.filter(|it| it.evidence != Evidence::Silence || may_guess);
        // A full-screen program has died without giving the screen back to its shell.
        if verdict.take_if(|it| self.screen.is_full_screen() && it.is_shell_prompt()).is_some() {
            self.screen.leave_full_screen();
        }
        trace::log(now, || Traced::Look {
            sample: sample.clone(),
            rule: rule.to_owned(),
            verdict: verdict.as_ref().map(|it| TracedVerdict::of(it, self.is_secret_line)),
        });
        verdict
    }
}
