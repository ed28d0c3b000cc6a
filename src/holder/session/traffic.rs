//! Bytes to and from a session's terminal.

use std::time::{Duration, Instant};

use super::{READ_BYTES, Session};
use crate::holder::watch::Verdict;
use crate::terminal::profile;
use crate::terminal::screen::Expected;

/// Less than this is an echo or a prompt, not the start of a flood.
const SIP_BYTES: usize = 32;
/// Reads in one go, so that a flood leaves time for callers. More than a terminal can hold.
const DRAIN_READS: usize = 8;
/// How long output may stay off the disk when no reply takes it there.
const SAVE_DELAY: Duration = Duration::from_millis(200);

impl Session {
    /// Starts typing a caller's input. `echo` is what a line editor would draw of it. Returns
    /// whether anything is set to show it at all.
    pub fn type_input(&mut self, input: &str, echo: Vec<Expected>, hidden: bool) -> bool {
        let modes = self.pty.modes();
        let secret = self.is_mid_secret || self.watch.earlier().is_some_and(Verdict::is_password);
        self.is_mid_secret = secret && !input.contains(['\r', '\n', '\x03']);
        let has_editor = !modes.echo && !modes.canonical;
        self.screen.expect_echo(if has_editor { echo } else { Vec::new() }, hidden || secret);
        self.watch.note_input(input, self.screen.tally());
        (self.known_to_wait, self.has_had_input, self.person_is_typing) = (false, true, false);
        if !secret {
            self.database.note_input(input);
        }
        if input.contains(['\r', '\n']) {
            self.screen.forget_tag();
        }
        self.typist.push(input.into(), hidden || secret);
        self.type_on();
        !secret && (modes.echo || has_editor)
    }

    pub(super) fn type_on(&mut self) {
        let Self { typist, pty, foreground, .. } = self;
        let is_running =
            || pty.foreground_group().is_some_and(|group| foreground.is_running(group));
        if typist.type_on(pty, is_running) {
            self.watch.note_write();
        }
    }

    /// Takes in the program's output. Finding that there is no more waits for a kernel thread.
    pub fn drain(&mut self) {
        self.read_until(0);
    }

    /// Takes in the output that is there now, and leaves the rest to the next wake-up.
    pub fn sip(&mut self) {
        self.read_until(SIP_BYTES);
    }

    /// Reads until a read gives no more than `few` bytes.
    fn read_until(&mut self, few: usize) {
        let mut buffer = std::mem::take(&mut self.buffer);
        for _ in 0..DRAIN_READS {
            let (mut length, mut is_dry) = (0, false);
            while length < READ_BYTES && !is_dry {
                let read = self.pty.read(&mut buffer[length..]);
                self.terminal_is_open &= read.is_ok();
                let count = read.unwrap_or(0);
                (length, is_dry) = (length + count, count == 0 || length + count <= few);
            }
            if length > 0 {
                self.take_in(&buffer[..length]);
            }
            if is_dry {
                break;
            }
        }
        self.buffer = buffer;
    }

    fn take_in(&mut self, output: &[u8]) {
        self.typist.show(output, &mut self.screen);
        self.typist.push_answer(self.screen.take_answers());
        self.watch.note_output(&self.screen);
        self.dismiss_pager(output);
        self.transcript.append(&self.screen.take_markup());
        self.save_due.get_or_insert_with(|| Instant::now() + SAVE_DELAY);
    }

    fn dismiss_pager(&mut self, output: &[u8]) {
        let mut pagers = profile::all().filter_map(|profile| profile.pager);
        let could_end = |(question, _): &(&str, &str)| question.as_bytes().last() == output.last();
        if let Some((question, answer)) = pagers.find(could_end)
            && let cursor = self.screen.cursor()
            && cursor.text.ends_with(question)
        {
            self.screen.settle_at_prompt(&cursor, 0, false);
            self.type_input(answer, vec![Expected::Line(answer.to_owned())], false);
        }
    }
}
