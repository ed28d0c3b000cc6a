//! The session's terminal: typing at it, reading it into the screen and the transcript, and
//! looking at whether its program waits. It decides nothing about calls.
//!
//! ```text
//! keystrokes ─▶ typist ─▶ PTY ─▶ observer's screen ─▶ transcript
//!                          └── foreground ──▶ observer ─▶ verdict ─▶ sight
//! ```

mod aftermath;
mod client;
mod database;
mod debugger;
mod foreground;
mod noise;
mod prompt_reader;
mod repl;
mod secrecy;
mod typist;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

pub use foreground::Foreground;

use super::events::{Debugging, Extent, Keystrokes, Sight};
use super::observer::{InputKind, Observer, Sample, Verdict};
use crate::programs::transactions::Parting;
use crate::programs::{Programs, program_name};
use crate::protocol::Notice;
use crate::protocol::{Moment, Occupation, PromptType, Report, Transaction};
use crate::store::transcript::{Position, Writer};
use crate::sys::process::Process;
use crate::sys::pty::Pty;
use crate::sys::{Interest, clock, process};
use crate::terminal::prompts::{InputMode, PromptStyle};
use crate::terminal::screen::{Expected, Screen, Size};
use crate::terminal::typing::{After, ENTER};
use aftermath::{AftermathReader, ClientWord};
use client::PromptedClient;
use database::Database;
use debugger::DebuggerReader;
use prompt_reader::PromptReader;
use secrecy::Secrecy;
use typist::Typist;

const READ_BYTES: usize = 16 << 10;
/// Less than this is an echo or a prompt, not the start of a flood.
const FEW_BYTES: usize = 32;
/// Reads in one go, for all that has been written. More than a terminal can hold.
const DRAIN_READS: usize = 8;
/// Reads at a wake-up, so that a flood leaves time for callers.
const WAKE_UP_READS: usize = 1;
/// How long output may stay off the disk when no reply takes it there.
const SAVE_DELAY: Duration = Duration::from_millis(200);
/// A pager waits as soon as it has asked. After this long, its question was only output.
const PAGER_PATIENCE: Duration = Duration::from_secs(2);

pub struct Console {
    pty: Pty,
    is_open: bool,
    buffer: Vec<u8>,
    typist: Typist,
    observer: Observer,
    foreground: Foreground,
    programs: Rc<Programs>,
    transcript: Writer,
    save_due: Option<Moment>,
    database: Database,
    client: Option<PromptedClient>,
    secrecy: Secrecy,
    prompts: PromptReader,
    aftermath: AftermathReader,
    debugger: DebuggerReader,
    /// When the output came to end like a pager's question.
    pager_asked: Option<Moment>,
    /// What is still to be typed of an interrupt that takes several steps.
    interrupt_steps: VecDeque<String>,
}

impl Console {
    pub fn new(
        pty: Pty,
        observer: Observer,
        foreground: Foreground,
        programs: Rc<Programs>,
        transcript: Writer,
        folder: PathBuf,
    ) -> Self {
        Self {
            pty,
            is_open: true,
            buffer: vec![0; READ_BYTES],
            typist: Typist::default(),
            observer,
            foreground,
            programs,
            transcript,
            save_due: None,
            database: Database::default(),
            client: None,
            secrecy: Secrecy::default(),
            prompts: PromptReader::default(),
            aftermath: AftermathReader::default(),
            debugger: DebuggerReader::new(folder),
            pager_asked: None,
            interrupt_steps: VecDeque::new(),
        }
    }

    pub fn screen(&self) -> &Screen {
        self.observer.screen()
    }

    pub fn transcript(&self) -> &Writer {
        &self.transcript
    }

    pub fn foreground(&mut self) -> &mut Foreground {
        &mut self.foreground
    }

    pub fn programs(&self) -> &Programs {
        &self.programs
    }

    pub fn shared_programs(&self) -> Rc<Programs> {
        self.programs.clone()
    }

    pub fn last_io(&self) -> Moment {
        self.observer.watch().last_io()
    }

    pub fn untyped(&self) -> usize {
        self.typist.untyped()
    }

    pub fn interest(&self) -> Option<Interest> {
        self.is_open.then(|| Interest::new(&self.pty, self.typist.needs_room()))
    }

    /// When it next has something to do. `is_watched` if somebody waits for a look.
    pub fn due(&self, is_watched: bool) -> Option<Moment> {
        let look = (is_watched || self.has_pager()).then(|| self.observer.watch().next_look());
        [look, self.typist.due(), self.save_due].into_iter().flatten().min()
    }

    /// Does whatever has become due, apart from looking.
    pub fn advance(&mut self, now: Moment) {
        self.type_on();
        self.pager_asked.take_if(|asked| now.since(*asked) > PAGER_PATIENCE);
        if self.save_due.is_some_and(|due| due <= now) {
            self.save();
        }
    }

    // Input.

    pub fn type_keys(&mut self, keystrokes: Keystrokes) {
        let Keystrokes { keys, echo, disguised, stands_for, begins_input } = keystrokes;
        let modes = self.pty.modes();
        let has_editor = !modes.echo && !modes.canonical;
        let is_at_password = self.observer.watch().earlier().is_some_and(Verdict::is_password);
        let secret = self.secrecy.is_secret(&keys, is_at_password);
        if !secret {
            self.note_client_input(&keys);
        }
        self.aftermath.note_input(&keys, self.observer.watch().earlier(), &self.transcript);
        self.debugger.note_input(&keys, &self.transcript);

        let screen = self.observer.screen_mut();
        self.prompts.note_input((!secret).then_some(&keys), screen);
        let can_show = !secret && (modes.echo || has_editor);
        self.secrecy.note_keys(screen, begins_input, disguised, can_show);
        if let Some(input) = stands_for {
            screen.record_input(&input);
        }
        screen.expect_echo(if has_editor { echo } else { Vec::new() }, disguised || secret);
        self.observer.on_input(clock::now(), InputKind::of(&keys), secret && has_editor);
        self.typist.push(keys.into(), disguised || secret);
        self.type_on();
    }

    /// A client that is suspended or has ended does not get what is typed at its shell.
    fn note_client_input(&mut self, keys: &str) {
        let waiter = self.observer.watch().earlier().and_then(Verdict::pid);
        let is_its = |client: &&mut PromptedClient| waiter.is_none_or(|pid| pid == client.pid);
        if self.client.is_none() {
            self.database.note_input(keys);
        } else if let Some(client) = self.client.as_mut().filter(is_its) {
            client.note_input(keys);
            self.database.note_input(keys);
        } else {
            self.database.forget_exchange();
        }
    }

    /// The same for a line, whose Enter must be a key that ends one in the terminal's present mode.
    pub fn submit(&mut self, mut keystrokes: Keystrokes) {
        let modes = self.pty.modes();
        if modes.canonical && !modes.return_is_newline {
            keystrokes.keys = keystrokes.keys.replace('\r', "\n");
        }
        self.type_keys(keystrokes);
    }

    pub fn stop_typing(&mut self) {
        if self.typist.give_up() > 0 {
            self.secrecy.doubt();
        }
    }

    /// Presses Ctrl-C, which a program in raw mode may handle in its own way.
    pub fn interrupt(&mut self) {
        // Otherwise the key would queue behind input that the program is not reading.
        self.stop_typing();
        self.discard_input();
        if let Some(command) = self.pause_command() {
            let (keys, echo) = ([&command, ENTER].concat(), vec![Expected::Line(command)]);
            return self.submit(Keystrokes { keys, echo, ..Keystrokes::default() });
        }
        self.interrupt_steps = self.own_interrupt().unwrap_or_default();
        if !self.type_interrupt_step() {
            self.press_interrupt_key();
        }
    }

    /// Drops what was typed ahead.
    pub fn discard_input(&mut self) {
        self.pty.discard_unread_input();
    }

    /// Whether the terminal turns Ctrl-C into a signal.
    pub fn sends_signals(&self) -> bool {
        self.pty.modes().signals
    }

    pub fn press_interrupt_key(&mut self) {
        let key = char::from(self.pty.modes().interrupt_key);
        let key = if key.is_ascii_control() && key != '\0' { key } else { '\x03' };
        let echo = vec![Expected::Line("^C".to_owned())];
        self.type_keys(Keystrokes { keys: key.to_string(), echo, ..Keystrokes::default() });
    }

    /// The keys that interrupt the program whose prompt was last seen, if it still has the terminal.
    fn own_interrupt(&self) -> Option<VecDeque<String>> {
        let (pid, profile) =
            self.observer.watch().prompted().filter(|(_, it)| !it.interrupt.is_empty())?;
        let is_in_front = Some(process::describe(*pid)?.group) == self.pty.foreground_group();
        (is_in_front && !self.pty.modes().canonical).then(|| profile.interrupt.clone().into())
    }

    /// For a debugger that keeps its prompt while the debuggee runs, where Ctrl-C would end it.
    fn pause_command(&self) -> Option<String> {
        let (pid, command) = self.debugger.pause_command()?;
        let is_in_front = Some(process::describe(pid)?.group) == self.pty.foreground_group();
        is_in_front.then(|| command.to_owned())
    }

    fn type_interrupt_step(&mut self) -> bool {
        let Some(keys) = self.interrupt_steps.pop_front() else { return false };
        let echo = vec![Expected::Line(keys.clone())];
        self.type_keys(Keystrokes { keys, echo, ..Keystrokes::default() });
        true
    }

    /// Ends an input, and returns its text if that may be logged.
    pub fn loggable(&mut self, text: String, is_raw: bool) -> Option<String> {
        // Lines typed ahead may meet a password prompt that we never see.
        if is_raw && text.trim_end().contains(['\r', '\n']) {
            self.secrecy.doubt();
        }
        let screen = self.observer.screen_mut();
        let is_on_screen =
            is_raw && screen.is_full_screen() && screen.picture().contains(text.trim());
        let was_shown = self.secrecy.end_input(screen, is_on_screen);
        (was_shown || (is_raw && text.trim().is_empty())).then_some(text)
    }

    /// A kernel is about to be given work. `cell` is how the transcript shows that, if it is a cell.
    pub fn begin_request(&mut self, cell: Option<&str>) {
        // Left over from an earlier cell's `input()`, it would answer this one's.
        self.pty.discard_unread_input();
        self.observer.on_request(clock::now(), cell.is_some());
        if let Some(cell) = cell {
            self.observer.screen_mut().show_cell(cell);
            self.append();
        }
        self.prompts.note_input(None, self.observer.screen());
    }

    /// Adds text to the transcript that look-ups find, but that no reply and no viewer is given.
    pub fn record_unshown(&mut self, text: &str) {
        self.observer.screen_mut().record_unshown(text);
        self.append();
    }

    pub fn resize(&mut self, size: Size) -> std::io::Result<()> {
        self.drain();
        self.observer.on_resize(clock::now(), size);
        self.pty.resize(size.columns, size.rows)
    }

    fn type_on(&mut self) {
        let Self { typist, pty, foreground, .. } = self;
        let is_running =
            || pty.foreground_group().is_some_and(|group| foreground.is_running(group));
        if typist.type_on(pty, is_running) {
            self.observer.on_write(clock::now());
        }
    }

    // Output.

    /// Takes in the program's output. Finding that there is no more waits for a kernel thread.
    pub fn drain(&mut self) {
        self.read_until(0, DRAIN_READS);
    }

    /// Takes in the output that is there now, and leaves the rest to the next wake-up.
    pub fn read_available(&mut self) {
        self.read_until(FEW_BYTES, WAKE_UP_READS);
    }

    /// Reads until a read gives no more than `few` bytes, or the buffer has been filled `reads` times.
    fn read_until(&mut self, few: usize, reads: usize) {
        let mut buffer = std::mem::take(&mut self.buffer);
        for _ in 0..reads {
            let mut length = 0;
            let mut is_dry = false;
            while length < READ_BYTES && !is_dry {
                let read = self.pty.read(&mut buffer[length..]);
                self.is_open &= read.is_ok();
                let count = read.unwrap_or(0);
                length += count;
                is_dry = count == 0 || length <= few;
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
        let now = clock::now();
        self.typist.show(now, output, &mut self.observer);
        if let Some(client) = &mut self.client {
            client.note_output(output);
        }
        self.typist.push_answer(self.observer.screen_mut().take_answers());
        self.pager_asked = self.ends_like_pager(output).then_some(now);
        self.append();
        self.save_due.get_or_insert(now + SAVE_DELAY);
    }

    fn ends_like_pager(&self, output: &[u8]) -> bool {
        self.programs.all().filter_map(|profile| profile.pager.as_ref()).any(|pager| {
            pager.question.as_bytes().last() == output.last()
                && self.screen().cursor().text.ends_with(&pager.question)
        })
    }

    fn append(&mut self) {
        let markup = self.observer.screen_mut().take_markup();
        self.transcript.append(&noise::set_aside(markup, &self.programs, &mut self.foreground));
    }

    /// Moves this much of the screen into the transcript.
    pub fn record(&mut self, extent: Extent) {
        match extent {
            Extent::Recorded => {}
            Extent::ToCursor => self.observer.screen_mut().settle(),
            Extent::Everything => self.observer.on_finish(clock::now()),
        }
        self.append();
    }

    /// Puts the transcript on disk, for a reply that has taken all that is above the cursor.
    pub fn flush(&mut self, is_all: bool) {
        self.transcript.flush();
        if is_all {
            self.save_due = None;
        }
    }

    /// Brings the disk up to date without settling the screen.
    pub fn save(&mut self) {
        self.append();
        self.transcript.save_unsettled(self.observer.screen().unsettled_markup());
        self.save_due = None;
    }

    /// The last line of output that is not blank, on the screen or before it.
    pub fn last_line(&self) -> String {
        self.transcript.last_line(&self.screen().unsettled_markup())
    }

    /// The program has ended, and any transaction with it.
    pub fn finish(&mut self) {
        self.drain();
        self.record(Extent::Everything);
        self.save();
        self.database.end(&self.transcript);
    }

    // Database clients.

    pub fn begin_closing(&mut self) {
        self.stop_typing();
        self.database.note_closing(Parting::Closed);
    }

    pub fn note_cancelled(&mut self) {
        self.database.note_closing(Parting::Cancelled);
    }

    pub fn prompted_client(&self) -> Option<&PromptedClient> {
        self.client.as_ref()
    }

    /// Whether that client's prompt is before the cursor, even if no look has found it yet.
    pub fn shows_client_prompt(&self) -> bool {
        let cursor = self.screen().cursor();
        let is_its = |it: &PromptedClient| it.profile.find_prompt(&cursor.text).is_some();
        cursor.tag.is_some() || self.client.as_ref().is_some_and(is_its)
    }

    /// Whether `process` has the terminal, and shows a prompt on it.
    pub fn waits_at_prompt(&self, process: &Process) -> bool {
        // A guess may rest on output that only looks like a prompt.
        let is_its = |it: &Verdict| {
            it.pid() == Some(process.pid) && !it.prompt().is_empty() && it.evidence.is_sure()
        };
        let (cursor, profile) =
            (self.screen().cursor(), self.programs.named(&program_name(&process.name)));
        let is_shown = cursor.tag.is_some() || profile.find_prompt(&cursor.text).is_some();
        self.observer.watch().earlier().is_some_and(is_its)
            || (is_shown && self.pty.foreground_group() == Some(process.group))
    }

    /// The transaction that a client is in, also while a statement runs, and when it began.
    pub fn held_transaction(&self) -> Option<(Transaction, u64)> {
        self.database.held()
    }

    pub fn is_at_database_client(&self) -> bool {
        self.client.is_some()
    }

    /// Adds the transaction to a report on the output after `from`.
    pub fn describe_transaction(&self, report: &mut Report, from: Position) -> Option<Notice> {
        self.database.describe(report, from).or_else(|| self.client.as_ref()?.connection_note(from))
    }

    // Looks.

    /// A pager may be asking, which needs a look even if no call waits.
    pub fn has_pager(&self) -> bool {
        self.pager_asked.is_some()
    }

    pub fn look_soon(&mut self) {
        self.observer.look_soon(clock::now());
    }

    pub fn is_look_due(&self, now: Moment, next_step: Option<After>) -> bool {
        next_step == Some(After::Read) || self.observer.watch().next_look() <= now
    }

    pub fn stalled_process(&self) -> Option<Notice> {
        self.foreground.stalled(self.pty.foreground_group().unwrap_or_default())
    }

    /// Whether the latest wait could be at a menu that is drawn among the lines of output.
    pub fn may_show_menu(&self) -> bool {
        let is_at_keys = |it: &Verdict| {
            !it.mode.canonical
                && !it.is_declared()
                && it.profile.find_prompt(it.prompt()).is_none()
                && !it.is_shell_prompt()
        };
        self.observer.watch().earlier().is_some_and(is_at_keys)
    }

    pub fn doing(&mut self) -> Option<Occupation> {
        self.foreground.doing(self.pty.foreground_group()?)
    }

    /// Looks at whether the program waits. `watched` is how long a call has wanted to know.
    pub fn look(&mut self, watched: Duration, next_step: Option<After>) -> Sight {
        // The order matters. Input that is gone before the probe was read before the wait that the
        // probe sees, and output that is drained after it is all that came before that wait.
        let unread_input = !self.typist.is_idle() || self.pty.has_unread_input();
        if next_step == Some(After::Read) {
            self.observer.skip_look(clock::now());
            return if unread_input { Sight::Busy } else { Sight::InputRead };
        }
        let modes = self.pty.modes();
        let group = self.pty.foreground_group().unwrap_or_default();
        let job = self.foreground.look(group, modes, self.observer.screen().is_full_screen());
        let (writes, declared) = (self.observer.watch().writes(), self.observer.watch().declared());
        self.drain();
        // What the system said may be from before this prompt, or the modes from before this wait.
        if self.observer.watch().declared() != declared || self.pty.modes() != modes {
            self.look_soon();
            return Sight::Busy;
        }
        let has_typed = !self.typist.is_idle() || self.observer.watch().writes() != writes;
        let sample = Sample {
            job,
            mode: InputMode { canonical: modes.canonical, echo: modes.echo },
            unread_input: unread_input || has_typed,
            heeds_silence: self.foreground.heeds_silence(),
            is_mid_statement: self.prompts.is_mid_statement(),
            watched,
        };
        let Some(verdict) = self.observer.look(clock::now(), &sample) else {
            return if sample.job.is_stalled { Sight::Stalled } else { Sight::Busy };
        };
        if self.answer_pager(&verdict) {
            return Sight::Busy;
        }
        self.settle_at(&verdict, next_step);
        if verdict.reading.kind == Some(PromptType::Continuation) && self.type_interrupt_step() {
            return Sight::Busy;
        }
        self.interrupt_steps.clear();
        let debugging = self.follow_debugger(&verdict);
        let screen = self.observer.screen();
        let mut prompt = self.prompts.read(&verdict, screen, &self.foreground, &self.programs);
        let client = self.client.as_ref().filter(|client| Some(client.pid) == verdict.pid());
        let word = ClientWord { client, failed: self.database.failed() };
        prompt.aftermath =
            self.aftermath.read(&verdict, self.observer.watch(), word, debugging, &self.transcript);
        prompt.connection_was_reset =
            self.database.was_reset() || client.is_some_and(PromptedClient::has_dropped);
        Sight::Ready { prompt: prompt.into(), end: self.transcript.end() }
    }

    fn follow_debugger(&mut self, verdict: &Verdict) -> Debugging {
        if !self.debugger.is_debuggers(verdict) {
            return self.debugger.read_other(verdict);
        }
        let told = self.observer.screen_mut().take_told();
        self.debugger.read(verdict, told, &self.programs, &self.transcript)
    }

    /// Turns paging off, if it is the program's own pager that waits.
    fn answer_pager(&mut self, verdict: &Verdict) -> bool {
        self.pager_asked = None;
        let Verdict { profile, cursor, waiter: Some(waiter), .. } = verdict else { return false };
        let Some(pager) = &profile.pager else { return false };
        let is_its_own =
            profile.is_for(&waiter.program) || self.programs.named(&waiter.program).relay;
        if !is_its_own || !cursor.text.ends_with(&pager.question) {
            return false;
        }
        self.observer.screen_mut().settle_at_prompt(cursor, 0, false);
        let echo = vec![Expected::Line(pager.answer.clone())];
        let keys = [&pager.answer, ENTER].concat();
        self.type_keys(Keystrokes { keys, echo, ..Keystrokes::default() });
        true
    }

    /// Records the screen, now that we know which part of it is a prompt.
    fn settle_at(&mut self, verdict: &Verdict, next_step: Option<After>) {
        let Verdict { cursor, reading, profile, .. } = verdict;
        let screen = self.observer.screen_mut();
        let continuing = reading.kind == Some(PromptType::Continuation);
        if !next_step.is_some_and(|after| after.is_needed(continuing)) {
            screen.stop_hiding();
        }
        let is_marked =
            (profile.marks_prompt || verdict.is_declared()) && cursor.marked_start.is_some();
        screen.settle_at_prompt(cursor, reading.start, is_marked);
        if !verdict.editing {
            self.secrecy.note_new_prompt(verdict.is_password());
            screen.set_prompt(verdict.prompt());
        }
        self.append();
        self.database.observe(verdict, &self.transcript);
        client::observe(&mut self.client, verdict, &self.programs, &self.transcript);
        if verdict.evidence.is_sure() {
            self.typist.forget_echo();
        }
    }
}
