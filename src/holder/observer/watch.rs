//! Keeps the times and history that readiness is judged on, and says when to look again.

use std::rc::Rc;
use std::time::Duration;

use super::declarations::Declarations;
use super::input_kind::InputKind;
use super::sample::{Candidate, Job, Sample};
use super::verdict::Verdict;
use crate::programs::{Profile, Programs, Trust};
use crate::protocol::{Moment, PromptType};
use crate::sys::process::Pid;
use crate::terminal::marks::{Mark, Step};
use crate::terminal::prompts::{Herald, InputMode, Likeness, PromptHistory, Reading};
use crate::terminal::questions::{asks_for_confirmation, asks_for_secret};
use crate::terminal::readiness::{self, Busiest, Evidence, Listening, Observation};
use crate::terminal::screen::{Counts, Cursor, PlacedMark, Screen};

const FIRST_BACKOFF: Duration = Duration::from_micros(5);
/// A program rarely stops without a prompt, so until one shows the next look can wait. A timer
/// that fires in the middle of a quick answer only delays it.
const LINE_START_BACKOFF: Duration = Duration::from_micros(1000);
/// The same for a kernel, which says by itself when a cell has ended.
const KERNEL_BACKOFF: Duration = Duration::from_millis(5);
const LAST_BACKOFF: Duration = Duration::from_millis(40);
/// The least time between looks during a flood.
const FLOOD_GAP: Duration = Duration::from_millis(2);

/// Which process shows the text before the cursor.
struct Identified {
    waiter: Option<Candidate>,
    profile: Rc<Profile>,
    trusted: bool,
}

pub struct Watch {
    programs: Rc<Programs>,
    prompts: PromptHistory,
    declarations: Declarations,
    /// A kernel's main thread reads the terminal only for `input()` and the like.
    kernel: Option<Pid>,
    /// The profile whose prompt a process last showed.
    prompted: Option<(Pid, Rc<Profile>)>,
    /// What the profiles were last searched for. A program mostly shows the same prompt again.
    searched: (Vec<Candidate>, String),
    /// The last verdict and what had been drawn by then, if nothing was typed since.
    earlier: Option<(Verdict, Counts)>,
    at_input: Counts,
    entered: bool,
    editing: bool,
    writes: u64,
    last_input: Moment,
    last_io: Moment,
    last_work: Moment,
    /// When a line was last ended, and how many that made.
    last_linefeed: (Moment, u64),
    cpu: Duration,
    listening_since: Option<Moment>,
    last_look: Moment,
    backoff: Duration,
    next_look: Moment,
}

impl Watch {
    pub(super) fn new(now: Moment, kernel: Option<Pid>, programs: Rc<Programs>) -> Self {
        Self {
            programs,
            prompts: PromptHistory::default(),
            declarations: Declarations::default(),
            kernel,
            prompted: None,
            searched: Default::default(),
            earlier: None,
            at_input: Counts::default(),
            entered: false,
            editing: false,
            writes: 0,
            last_input: now,
            last_io: now,
            last_work: now,
            last_linefeed: (now, 0),
            cpu: Duration::ZERO,
            listening_since: None,
            last_look: now,
            backoff: LINE_START_BACKOFF,
            next_look: now,
        }
    }

    pub fn next_look(&self) -> Moment {
        self.next_look
    }

    pub fn last_io(&self) -> Moment {
        self.last_io
    }

    /// How often something has been typed.
    pub fn writes(&self) -> u64 {
        self.writes
    }

    /// The process that last showed a profile's prompt.
    pub fn prompted(&self) -> Option<&(Pid, Rc<Profile>)> {
        self.prompted.as_ref()
    }

    /// How many prompts have been declared.
    pub fn declared(&self) -> u64 {
        self.declarations.count()
    }

    /// Whether a program has said since the last input that it failed.
    pub fn has_failed(&self) -> bool {
        self.declarations.has_failed()
    }

    /// The last verdict, if nothing has been typed since.
    pub fn earlier(&self) -> Option<&Verdict> {
        self.earlier.as_ref().map(|(verdict, _)| verdict)
    }

    pub(super) fn look_soon(&mut self, now: Moment) {
        self.next_look = now;
        self.backoff = FIRST_BACKOFF;
    }

    pub(super) fn back_off(&mut self, now: Moment) {
        self.last_look = now;
        self.next_look = now + self.backoff;
        self.backoff = (self.backoff * 2).min(LAST_BACKOFF);
    }

    pub(super) fn note_input(&mut self, now: Moment, kind: InputKind, drawn: Counts) {
        let is_awaited = self.earlier.is_some() || self.editing;
        self.declarations.note_input(kind, is_awaited, drawn.linefeeds);
        self.entered = kind.has_enter();
        self.editing = kind == InputKind::Edit && (self.editing || self.earlier.is_some());
        self.earlier = None;
        self.at_input = drawn;
        self.last_input = now;
        self.note_write(now);
    }

    pub(super) fn note_mark(&mut self, now: Moment, mark: PlacedMark) {
        // Keys such as `q` may have ended a program, and the shell's line is then a fresh one.
        self.editing &= mark.mark.step != Step::BeforeHooks;
        self.declarations.note_mark(now, mark);
    }

    pub(super) fn note_write(&mut self, now: Moment) {
        self.writes += 1;
        self.last_io = now;
        self.listening_since = None;
        self.backoff = self.line_start_backoff();
        self.next_look = now + self.backoff;
    }

    fn line_start_backoff(&self) -> Duration {
        if self.kernel.is_some() { KERNEL_BACKOFF } else { LINE_START_BACKOFF }
    }

    pub(super) fn note_output(&mut self, now: Moment, screen: &Screen) {
        self.last_io = now;
        self.listening_since = None;
        self.backoff = FIRST_BACKOFF;
        let drawn = screen.counts();
        if drawn.linefeeds != self.last_linefeed.1 {
            self.last_linefeed = (now, drawn.linefeeds);
        }
        let could_be_prompt = self.declarations.is_on_its_line(drawn.linefeeds)
            || (!screen.is_at_line_start() && self.has_responded(drawn));
        let soonest = self.last_look + (now.since(self.last_input) / 64).min(FLOOD_GAP);
        let pause = if could_be_prompt { Duration::ZERO } else { self.line_start_backoff() };
        self.next_look = soonest.max(now + pause);
    }

    fn has_responded(&self, drawn: Counts) -> bool {
        drawn.bytes > self.at_input.bytes
            && (!self.entered || drawn.linefeeds > self.at_input.linefeeds)
    }

    /// The rule that decided, and the verdict if the program waits.
    pub(super) fn judge(
        &mut self,
        now: Moment,
        sample: &Sample,
        screen: &Screen,
    ) -> (&'static str, Option<Verdict>) {
        let Sample { job, mode, .. } = sample;
        self.back_off(now);
        if job.cpu != self.cpu || job.threads.max(job.processes) == Busiest::Running {
            self.cpu = job.cpu;
            self.last_work = now;
        }
        // The commonest look needs nothing from the screen.
        if job.listening == Listening::No && !job.is_napping {
            self.listening_since = None;
            return (readiness::NOT_LISTENING, None);
        }
        let listened = now.since(*self.listening_since.get_or_insert(now));

        let mut cursor = screen.cursor();
        let drawn = screen.counts();
        if self.is_prompt_overtaken(job.group, &cursor, *mode) {
            self.declarations.withdraw();
        }
        let (word, mark) = self.declarations.judge(now, sample, drawn.linefeeds);
        let mark = mark.cloned();
        let declared = mark.as_ref().and_then(|mark| self.identify_declarer(mark, job));
        let is_declared = declared.is_some();
        let Identified { waiter, profile, trusted } =
            declared.unwrap_or_else(|| self.identify(&job.candidates, &cursor.text));
        if profile.first_prompt_tags.is_none() {
            cursor.ignore_tag();
        }
        let editing = self.editing && drawn.linefeeds == self.at_input.linefeeds;
        self.prompts.forget_marks(job.group, |pid| job.members.iter().all(|it| it.pid != pid));
        let reading = match mark.as_ref().filter(|_| is_declared) {
            Some(mark) => self.read_declared(mark, job.group, &cursor, &profile, drawn),
            None if sample.is_mid_statement && cursor.text.is_empty() => Reading {
                start: 0,
                likeness: Likeness::Familiar,
                kind: Some(PromptType::Continuation),
            },
            None if profile.is_shell()
                && is_running_commands(job, waiter.as_ref())
                && self.prompts.is_declared_elsewhere(&cursor.text, *mode) =>
            {
                Reading { start: 0, likeness: Likeness::Impostor, kind: None }
            }
            None => self.prompts.read(job.group, &cursor, *mode, &*profile),
        };
        // A script that has shown an interpreter's prompt may only be passing it on.
        let could_relay = profile.trust == Trust::OnceItPrompts
            && matches!(job.listening, Listening::Yes { terminal_only: false, .. });
        let announced = drawn.announcements > self.at_input.announcements;
        let (rule, evidence) = readiness::judge(&Observation {
            word,
            listening: job.listening,
            // Work that polls for something else mostly says what it waits for, and a colon.
            may_poll: job.is_napping && (!mode.canonical || !cursor.text.trim_end().ends_with(':')),
            threads: job.threads,
            processes: job.processes,
            trusted: trusted && (!could_relay || reading.likeness == Likeness::Familiar),
            always_prompts: self.always_prompts(&profile, job),
            prompts_early: profile.prompts_early,
            unread_input: sample.unread_input,
            canonical: mode.canonical,
            full_screen: screen.is_full_screen(),
            prompt: reading.likeness,
            has_prompts: self.prompts.has_any(job.group),
            responded: self.has_responded(drawn)
                || (screen.is_full_screen() && drawn.bytes > self.at_input.bytes),
            announcement_due: self.entered && !announced && self.prompts.announces(job.group),
            editing,
            earlier: self.earlier().map(|verdict| verdict.evidence),
            output_since_earlier: self.earlier.as_ref().is_some_and(|(_, then)| *then != drawn),
            quiet: now.since(self.last_io),
            idle: now.since(self.last_io.max(self.last_work)),
            on_one_line: now.since(self.last_linefeed.0.max(self.last_input)),
            listened,
            watched: sample.watched,
        });
        let verdict = evidence.map(|evidence| {
            let mode = *mode;
            let verdict =
                Verdict { evidence, cursor, reading, mode, profile, waiter, editing, mark };
            self.remember(verdict, job.group, screen, announced)
        });
        (rule, verdict)
    }

    /// Whether something in the background has put a question after a declared prompt.
    fn is_prompt_overtaken(&self, job: Pid, cursor: &Cursor, mode: InputMode) -> bool {
        let text = &cursor.text;
        !self.editing
            && self.declarations.is_at_own_prompt()
            && (asks_for_secret(text, mode.echo) || asks_for_confirmation(text))
            && self.prompts.has_any(job)
            && self.prompts.find_known(job, text).is_none()
    }

    fn read_declared(
        &self,
        mark: &Mark,
        job: Pid,
        cursor: &Cursor,
        profile: &Profile,
        drawn: Counts,
    ) -> Reading {
        let kind = (mark.step == Step::Continuation).then_some(PromptType::Continuation);
        if self.declarations.is_on_its_line(drawn.linefeeds) {
            return self.prompts.read_declared(job, cursor, profile, kind, self.editing);
        }
        // Background output has come between. The prompt may have been drawn again below it.
        if let Some(start) = self.prompts.find_known(job, &cursor.text).filter(|_| kind.is_none()) {
            return Reading { start, likeness: Likeness::Familiar, kind };
        }
        // Or an editor has gone on to a further line.
        let start = if kind.is_some() { 0 } else { cursor.text.len() };
        Reading { start, likeness: Likeness::Blank, kind }
    }

    /// A shell has `read`, and of an unknown program that we cannot see into we know nothing.
    fn always_prompts(&self, profile: &Rc<Profile>, job: &Job) -> bool {
        let is_known = !Rc::ptr_eq(profile, self.programs.unknown());
        let is_relay = |candidate: &Candidate| self.programs.named(&candidate.program).relay;
        !profile.is_shell()
            && (is_known
                || job.listening != Listening::Unknown
                || job.candidates.iter().any(is_relay))
    }

    /// Learns the prompt, and makes the verdict agree with an earlier one on the same text.
    fn remember(
        &mut self,
        mut verdict: Verdict,
        job: Pid,
        screen: &Screen,
        announced: bool,
    ) -> Verdict {
        let is_silence = verdict.evidence == Evidence::Silence;
        if is_silence && verdict.reading.likeness < Likeness::Plausible {
            // What a job printed before it fell silent is more likely progress than a prompt.
            verdict.reading.start = verdict.cursor.text.len();
        }
        let is_new_prompt = self.earlier.is_none() && !verdict.editing && !screen.is_full_screen();
        let is_the_same = |earlier: &&Verdict| {
            earlier.cursor.text == verdict.cursor.text && earlier.mode == verdict.mode
        };
        if let Some(earlier) = self.earlier().filter(is_the_same) {
            verdict.reading = earlier.reading.clone();
        } else if is_new_prompt
            && verdict.reading.likeness != Likeness::Blank
            && !verdict.prompt().is_empty()
            && !verdict.is_password()
            && !is_silence
        {
            let herald = match verdict.pid() {
                Some(pid) if verdict.is_declared() => {
                    Herald::Mark { pid, is_shell: verdict.profile.is_shell() }
                }
                _ if announced && screen.accepts_paste() => Herald::Announcement,
                _ => Herald::Nothing,
            };
            self.prompts.learn(job, verdict.prompt(), verdict.mode, herald);
        }
        self.editing = verdict.editing;
        self.earlier = Some((verdict.clone(), screen.counts()));
        verdict
    }

    /// `None` for a mark that names no program.
    fn identify_declarer(&mut self, mark: &Mark, job: &Job) -> Option<Identified> {
        let program = mark.facts.program.as_ref()?;
        let profile = self.programs.named(program).clone();
        let pid = mark.pid.or(job.candidates.first().map(|innermost| innermost.pid))?;
        let known = job.candidates.iter().find(|candidate| candidate.pid == pid).cloned();
        let waiter = known.unwrap_or_else(|| Candidate { pid, program: program.clone() });
        self.prompted = Some((pid, profile.clone()));
        Some(Identified { waiter: Some(waiter), trusted: profile.trust != Trust::Never, profile })
    }

    fn identify(&mut self, candidates: &[Candidate], text: &str) -> Identified {
        let programs = &self.programs;
        let by_prompt = |candidate: &Candidate| {
            Some((candidate.pid, programs.prompting(&candidate.program, text)?.clone()))
        };
        if self.searched.0 != candidates || self.searched.1 != text {
            self.searched = (candidates.to_vec(), text.to_owned());
            self.prompted = candidates.iter().find_map(by_prompt).or(self.prompted.take());
        }
        let as_before = self.prompted.as_ref().and_then(|(pid, profile)| {
            Some((candidates.iter().find(|candidate| candidate.pid == *pid)?, profile))
        });
        let innermost = candidates.first().map(|it| (it, programs.named(&it.program)));
        let Some((waiter, profile)) = as_before.or(innermost) else {
            return Identified {
                waiter: None,
                profile: programs.unknown().clone(),
                trusted: false,
            };
        };
        let trusted = match profile.trust {
            _ if programs.named(&waiter.program).relay => false,
            _ if self.kernel == Some(waiter.pid) => true,
            Trust::Always => profile.is_for(&waiter.program),
            Trust::OnceItPrompts => as_before.is_some(),
            Trust::Never => false,
        };
        Identified { waiter: Some(waiter.clone()), profile: profile.clone(), trusted }
    }
}

/// Whether a shell has company in its job, as a subshell or a script has. One that prompts has not.
fn is_running_commands(job: &Job, shell: Option<&Candidate>) -> bool {
    job.processes > Busiest::Blocked || shell != job.candidates.first()
}
