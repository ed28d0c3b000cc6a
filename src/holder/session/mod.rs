//! One program on one terminal, with everything that is kept about it.

mod ending;
mod traffic;

use std::fs::File;
use std::time::{Duration, Instant};

use super::closing::Closing;
use super::connections::Client;
use super::database::Database;
use super::delivery::Delivery;
use super::foreground::Foreground;
use super::kernel::Kernel;
use super::typist::Typist;
use super::watch::{Verdict, Watch};
use crate::protocol::Exit;
use crate::store::events::{Event, EventLog};
use crate::store::settings::Settings;
use crate::store::transcript::Writer;
use crate::store::{Ending, Meta, Progress, Reason, Run};
use crate::sys::Interest;
use crate::sys::process::Pid;
use crate::sys::pty::Pty;
use crate::terminal::readiness::{Evidence, Listening};
use crate::terminal::screen::{Screen, Size};

/// Wide enough for most tables, narrow enough that rules and padding cost few tokens.
pub const SIZE: Size = Size { columns: 120, rows: 40 };
const READ_BYTES: usize = 16 << 10;
/// Where orphans are not our children, no signal tells us that the last has gone.
const ORPHAN_CHECK: Duration = Duration::from_secs(60);

pub enum Life {
    Live,
    /// These are the processes that we stopped, parents first.
    Paused(Vec<Pid>),
    Closing(Closing),
    Ended(Ending),
}

/// What one look at the program found.
pub enum Look {
    Ready(Box<Verdict>),
    Busy,
    /// It waits for a process that the terminal has stopped.
    Stalled,
}

pub struct Session {
    pub run: Run,
    pub meta: Meta,
    pub settings: Settings,
    pub life: Life,
    pub pty: Pty,
    pub screen: Screen,
    pub typist: Typist,
    pub watch: Watch,
    pub foreground: Foreground,
    pub kernel: Option<Kernel>,
    pub database: Database,
    pub transcript: Writer,
    pub events: EventLog,
    pub delivery: Delivery,
    /// For the next reply.
    pub notes: Vec<String>,
    /// A caller has been told that it waits, and nothing was typed since.
    pub known_to_wait: bool,
    pub has_had_input: bool,
    /// The latest input was a person's.
    pub person_is_typing: bool,
    /// Notes in replies that are not confirmed yet.
    pub lent_notes: Vec<(Client, String)>,
    pub save_due: Option<Instant>,
    exit: Option<Exit>,
    /// Part of a password has been typed.
    is_mid_secret: bool,
    terminal_is_open: bool,
    buffer: Vec<u8>,
    progress_file: Option<File>,
    _lock: File,
}

impl Session {
    pub fn new(
        run: Run,
        lock: File,
        meta: Meta,
        settings: Settings,
        pty: Pty,
        foreground: Foreground,
    ) -> Self {
        let mut events = EventLog::new(&run, settings.max_transcript_bytes());
        events.append(&meta.caller, Event::Start);
        Self {
            watch: Watch::new(meta.kernel.as_ref().map(|_| meta.pid)),
            progress_file: run.open_progress().ok(),
            transcript: Writer::new(run.folder(), settings.max_transcript_bytes()),
            run,
            meta,
            settings,
            life: Life::Live,
            pty,
            screen: Screen::new(SIZE),
            typist: Typist::default(),
            foreground,
            kernel: None,
            database: Database::default(),
            events,
            delivery: Delivery::default(),
            notes: Vec::new(),
            known_to_wait: false,
            has_had_input: false,
            person_is_typing: false,
            lent_notes: Vec::new(),
            save_due: None,
            exit: None,
            is_mid_secret: false,
            terminal_is_open: true,
            buffer: vec![0; READ_BYTES],
            _lock: lock,
        }
    }

    pub fn is_live(&self) -> bool {
        matches!(self.life, Life::Live)
    }

    pub fn is_idle_kernel(&self) -> bool {
        self.is_live() && self.kernel.as_ref().is_some_and(Kernel::is_idle)
    }

    /// What was lent to the client has reached its reader.
    pub fn confirm(&mut self, client: Client) {
        self.delivery.confirm(client);
        self.lent_notes.retain(|(other, _)| *other != client);
        self.kernel.iter_mut().for_each(|kernel| kernel.results.confirm(client));
        self.save_progress();
    }

    pub fn take_back(&mut self, client: Client) {
        self.delivery.take_back(client);
        self.notes.extend(
            self.lent_notes.extract_if(.., |(other, _)| *other == client).map(|(_, note)| note),
        );
        self.kernel.iter_mut().for_each(|kernel| kernel.results.take_back(client));
    }

    pub fn interest(&self) -> Option<Interest> {
        self.terminal_is_open.then(|| Interest::new(&self.pty, self.typist.needs_room()))
    }

    pub fn due(&self) -> Option<Instant> {
        let life = match &self.life {
            Life::Closing(closing) => Some(closing.due()),
            Life::Ended(_) => Some(Instant::now() + ORPHAN_CHECK),
            Life::Live => self.kernel.as_ref().and_then(Kernel::due),
            Life::Paused(_) => None,
        };
        [life, self.typist.due(), self.save_due].into_iter().flatten().min()
    }

    /// Does whatever has become due.
    pub fn advance(&mut self) {
        self.type_on();
        if self.save_due.is_some_and(|due| due <= Instant::now()) {
            self.save();
        }
        if let (Life::Live, Some(kernel)) = (&self.life, &mut self.kernel)
            && kernel.due().is_some_and(|due| due <= Instant::now())
        {
            kernel.save(&self.run, &self.settings, true);
        }
        if let Life::Closing(closing) = &mut self.life
            && let Some(survivors) = closing.advance(&mut self.foreground.tree)
        {
            let reason = closing.reason;
            self.notes.extend(survivors);
            let was_alive = closing.was_alive && reason == Reason::Closed;
            self.kernel.iter().filter(|_| was_alive).for_each(Kernel::discard_automatic);
            self.reap();
            self.end(reason);
        }
    }

    /// Looks at whether the program waits. The order matters: input that is gone before the
    /// probe was read before the wait that the probe sees, and output that is drained after it
    /// is all that came before that wait.
    pub fn look(&mut self, watched: Duration) -> Look {
        if let Some(verdict) = self.watch.just_found().filter(|_| !self.screen.is_full_screen()) {
            return Look::Ready(verdict.clone().into());
        }
        let unread_input = !self.typist.is_idle() || self.pty.has_unread_input();
        let modes = self.pty.modes();
        let job = self.foreground.look(
            self.pty.foreground_group().unwrap_or_default(),
            modes,
            self.screen.is_full_screen(),
        );
        let typed = self.watch.writes();
        self.drain();
        let unread_input = unread_input || !self.typist.is_idle() || self.watch.writes() != typed;
        let may_guess = self.foreground.interactive || job.listening != Listening::Unknown;
        match self.watch.judge(&job, &self.screen, modes, unread_input, watched) {
            // A full-screen program has died without giving the screen back to its shell.
            Some(verdict) if self.screen.is_full_screen() && verdict.is_shell_prompt() => {
                self.screen.leave_full_screen();
                Look::Busy
            }
            Some(verdict) if verdict.evidence != Evidence::Silence || may_guess => {
                Look::Ready(verdict.into())
            }
            _ if job.is_stalled => Look::Stalled,
            _ => Look::Busy,
        }
    }

    /// Records the screen, now that we know which part of it is a prompt.
    pub fn settle_at(&mut self, verdict: &Verdict) {
        let Verdict { cursor, reading, profile, .. } = verdict;
        let is_marked = profile.marks_prompt && cursor.marked_start.is_some();
        self.screen.settle_at_prompt(cursor, reading.start, is_marked);
        if !verdict.editing {
            self.is_mid_secret &= verdict.is_password();
            self.screen.set_prompt(verdict.prompt());
        }
        self.transcript.append(&self.screen.take_markup());
        self.database.observe(verdict, &self.transcript);
        if verdict.evidence.is_sure() {
            self.typist.forget_echo();
        }
    }

    /// Brings the disk up to date without settling the screen.
    pub fn save(&mut self) {
        self.transcript.append(&self.screen.take_markup());
        self.transcript.save_unsettled(self.screen.unsettled_markup());
        self.save_due = None;
    }

    pub fn save_progress(&self) {
        let ending = if let Life::Ended(ending) = &self.life { Some(ending.clone()) } else { None };
        let progress = Progress { delivered: self.delivery.delivered(), ending };
        let _ = self.progress_file.as_ref().map(|file| progress.write_to(file));
    }
}
