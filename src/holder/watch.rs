//! Keeps the times and history that readiness is judged on, and says when to look again.

use std::time::{Duration, Instant};

use super::foreground::Job;
use crate::protocol::PromptType;
use crate::sys::process::{Pid, Process};
use crate::sys::pty::Modes;
use crate::terminal::profile::{self, Blocks, Profile, Trust};
use crate::terminal::prompts::{Likeness, PromptHistory, Reading};
use crate::terminal::readiness::{self, Company, Evidence, Listening, Observation};
use crate::terminal::screen::{Cursor, Screen, Tally};

const FIRST_BACKOFF: Duration = Duration::from_micros(5);
/// A program rarely stops without a prompt, so until one shows the next look can wait. A timer
/// that fires in the middle of a quick answer only delays it.
const LINE_START_BACKOFF: Duration = Duration::from_micros(1000);
const LAST_BACKOFF: Duration = Duration::from_millis(40);
const FRESH: Duration = Duration::from_micros(500);
/// The least time between looks during a flood.
const FLOOD_GAP: Duration = Duration::from_millis(2);

/// The program is waiting for input.
#[derive(Clone)]
pub struct Verdict {
    pub evidence: Evidence,
    pub cursor: Cursor,
    pub reading: Reading,
    pub modes: Modes,
    pub profile: &'static Profile,
    pub program: Option<Process>,
    /// Part of a line has been typed at the prompt.
    pub editing: bool,
}

impl Verdict {
    pub fn prompt(&self) -> &str {
        &self.cursor.text[self.reading.start..]
    }

    pub fn is_shell_prompt(&self) -> bool {
        matches!(self.profile.blocks, Blocks::Shell | Blocks::Zsh)
            && self.reading.likeness == Likeness::Familiar
    }

    pub fn is_password(&self) -> bool {
        self.reading.kind == Some(PromptType::Password)
    }
}

pub struct Watch {
    prompts: PromptHistory,
    /// A kernel's main thread reads the terminal only for `input()` and the like.
    kernel: Option<Pid>,
    /// The profile whose prompt a process last showed.
    prompted: Option<(Pid, &'static Profile)>,
    /// The last verdict and what had been drawn by then, if nothing was typed since.
    earlier: Option<(Verdict, Tally)>,
    at_input: Tally,
    entered: bool,
    editing: bool,
    writes: u64,
    last_input: Instant,
    last_io: Instant,
    last_work: Instant,
    cpu: Duration,
    listening_since: Option<Instant>,
    /// When the last look found the program waiting with no timeout.
    found: Option<Instant>,
    last_look: Instant,
    backoff: Duration,
    next_look: Instant,
}

impl Watch {
    pub fn new(kernel: Option<Pid>) -> Self {
        let now = Instant::now();
        Self {
            prompts: PromptHistory::default(),
            kernel,
            prompted: None,
            earlier: None,
            at_input: Tally::default(),
            entered: false,
            editing: false,
            writes: 0,
            last_input: now,
            last_io: now,
            last_work: now,
            cpu: Duration::ZERO,
            listening_since: None,
            found: None,
            last_look: now,
            backoff: LINE_START_BACKOFF,
            next_look: now,
        }
    }

    pub fn next_look(&self) -> Instant {
        self.next_look
    }

    pub fn last_input(&self) -> Instant {
        self.last_input
    }

    pub fn last_io(&self) -> Instant {
        self.last_io
    }

    /// The last verdict, if nothing has been typed since.
    pub fn earlier(&self) -> Option<&Verdict> {
        self.earlier.as_ref().map(|(verdict, _)| verdict)
    }

    /// A sure verdict so recent that another look would be no fresher by the time it was used.
    /// A script's next call arrives this soon.
    pub fn just_found(&self) -> Option<&Verdict> {
        let is_fresh =
            self.found.is_some_and(|found| found > self.last_io && found.elapsed() < FRESH);
        self.earlier().filter(|verdict| is_fresh && verdict.evidence.is_sure())
    }

    pub fn look_now(&mut self) {
        (self.next_look, self.backoff) = (Instant::now(), FIRST_BACKOFF);
    }

    /// A caller's `input` is about to be typed.
    pub fn note_input(&mut self, input: &str, tally: Tally) {
        self.entered = input.contains(['\r', '\n']);
        let is_edit = !self.entered && !input.contains(['\x03', '\x04', '\x1a', '\x1c']);
        self.editing = is_edit && (self.editing || self.earlier.is_some());
        (self.earlier, self.at_input, self.last_input) = (None, tally, Instant::now());
        self.note_write();
    }

    /// The program is given work by other means than the terminal.
    pub fn note_request(&mut self, tally: Tally) {
        (self.earlier, self.editing) = (None, false);
        self.note_input("", tally);
    }

    /// How often something has been typed.
    pub fn writes(&self) -> u64 {
        self.writes
    }

    pub fn note_write(&mut self) {
        self.writes += 1;
        (self.last_io, self.listening_since) = (Instant::now(), None);
        (self.next_look, self.backoff) = (self.last_io + LINE_START_BACKOFF, LINE_START_BACKOFF);
    }

    pub fn note_output(&mut self, screen: &Screen) {
        let now = Instant::now();
        (self.last_io, self.listening_since, self.backoff) = (now, None, FIRST_BACKOFF);
        let could_be_prompt = !screen.is_at_line_start() && self.has_responded(screen.tally());
        let soonest = self.last_look + ((now - self.last_input) / 64).min(FLOOD_GAP);
        self.next_look = soonest.max(if could_be_prompt { now } else { now + LINE_START_BACKOFF });
    }

    fn has_responded(&self, now: Tally) -> bool {
        now.bytes > self.at_input.bytes
            && (!self.entered || now.linefeeds > self.at_input.linefeeds)
    }

    /// Judges what was seen of `job`, and after that on the screen.
    pub fn judge(
        &mut self,
        job: &Job,
        screen: &Screen,
        modes: Modes,
        unread_input: bool,
        watched: Duration,
    ) -> Option<Verdict> {
        let now = Instant::now();
        (self.last_look, self.next_look) = (now, now + self.backoff);
        self.found = None;
        self.backoff = (self.backoff * 2).min(LAST_BACKOFF);
        if job.cpu != self.cpu || job.threads.max(job.processes) == Company::Running {
            (self.cpu, self.last_work) = (job.cpu, now);
        }
        if job.listening == Listening::No {
            self.listening_since = None;
            return None;
        }
        let listened = now - *self.listening_since.get_or_insert(now);

        let (cursor, tally) = (screen.cursor(), screen.tally());
        let (program, profile, trusted) = self.identify(&job.candidates, &cursor.text);
        let reading = self.prompts.read(job.group, &cursor, modes, profile);
        // A script that has shown an interpreter's prompt may only be passing it on.
        let could_relay = profile.trust == Trust::OnceItPrompts
            && matches!(job.listening, Listening::Yes { terminal_only: false, .. });
        let trusted = trusted && (!could_relay || reading.likeness == Likeness::Familiar);
        let editing = self.editing && tally.linefeeds == self.at_input.linefeeds;
        // A shell has `read`, and of an unknown program that we cannot see into we know nothing.
        let always_prompts = match profile.blocks {
            Blocks::Shell | Blocks::Zsh => false,
            _ if job.listening != Listening::Unknown || !profile.programs.is_empty() => true,
            _ => job.candidates.iter().any(|p| profile::is_relay(&profile::program_name(&p.name))),
        };
        let announced = tally.announcements > self.at_input.announcements;
        let evidence = readiness::judge(&Observation {
            listening: job.listening,
            threads: job.threads,
            processes: job.processes,
            trusted,
            always_prompts,
            prompts_early: profile.prompts_early,
            unread_input,
            canonical: modes.canonical,
            full_screen: screen.is_full_screen(),
            prompt: reading.likeness,
            has_prompts: self.prompts.has_any(job.group),
            responded: self.has_responded(tally)
                || (screen.is_full_screen() && tally.bytes > self.at_input.bytes),
            announcement_due: self.entered && !announced && self.prompts.announces(job.group),
            editing,
            earlier: self.earlier().map(|verdict| verdict.evidence),
            output_since_earlier: self.earlier.as_ref().is_some_and(|(_, then)| *then != tally),
            quiet: now - self.last_io,
            idle: now - self.last_io.max(self.last_work),
            listened,
            watched,
        })?;

        let mut verdict = Verdict { evidence, cursor, reading, modes, profile, program, editing };
        if evidence == Evidence::Silence && verdict.reading.likeness < Likeness::Plausible {
            // What a job printed before it fell silent is more likely progress than a prompt.
            verdict.reading.start = verdict.cursor.text.len();
        }
        let is_new_prompt = self.earlier.is_none() && !editing && !screen.is_full_screen();
        if let Some(earlier) =
            self.earlier().filter(|earlier| earlier.cursor.text == verdict.cursor.text)
        {
            verdict.reading = earlier.reading.clone();
        } else if is_new_prompt
            && verdict.reading.likeness != Likeness::Blank
            && !verdict.is_password()
            && evidence != Evidence::Silence
        {
            self.prompts.learn(
                job.group,
                verdict.prompt(),
                modes,
                announced && screen.accepts_paste(),
            );
        }
        self.editing = editing;
        self.found = matches!(job.listening, Listening::Yes { timeout: None, .. }).then_some(now);
        self.earlier = Some((verdict.clone(), tally));
        Some(verdict)
    }

    /// Which of the candidates shows `text`, its profile, and whether that can be trusted.
    fn identify(
        &mut self,
        candidates: &[Process],
        text: &str,
    ) -> (Option<Process>, &'static Profile, bool) {
        let name = |process: &Process| profile::program_name(&process.name);
        let by_prompt = |process| Some((process, profile::of_prompt(&name(process), text)?));
        let as_before = |(pid, profile)| Some((candidates.iter().find(|p| p.pid == pid)?, profile));
        if let Some((process, profile)) = candidates.iter().find_map(by_prompt) {
            self.prompted = Some((process.pid, profile));
        }
        let (process, profile, has_prompted) = match (self.prompted.and_then(as_before), candidates)
        {
            (Some((process, profile)), _) => (process, profile, true),
            (None, [innermost, ..]) => (innermost, profile::of_program(&name(innermost)), false),
            (None, []) => return (None, &profile::UNKNOWN, false),
        };
        let trusted = match profile.trust {
            _ if profile::is_relay(&name(process)) => false,
            _ if self.kernel == Some(process.pid) => true,
            Trust::Always => profile.is_for(&name(process)),
            Trust::OnceItPrompts => has_prompted,
            Trust::Never => false,
        };
        (Some(process.clone()), profile, trusted)
    }
}
