//! Decides what is typed when, and who is told what. It has no descriptors and no clock: each
//! [`Event`] comes with the time, and gives back the [`Effect`]s that should follow.
//!
//! ```text
//!        input, a cell                  pause
//!   ┌──────────────────────┐    live ◀────────▶ Paused
//!   ▼                      │            resume
//!  Busy ─────────────▶ Waiting
//!        a look, the             any ── close ──▶ Closing ──▶ Ended
//!        kernel's answer         any ── the program exits ──▶ Ended
//! ```
//!
//! A call waits until its goal is met or its time is up. It then waits for the
//! transcript to be recorded, and is lent what the outbox holds. No turn begins meanwhile,
//! so a reply never holds the output of the next one.

mod answers;
mod calls;
mod held_writes;
mod news;
mod pending;
mod phase;
#[cfg(test)]
mod tests;
mod turns;
mod waits;

use std::collections::BTreeMap;
use std::time::Duration;

use regex::Regex;

use super::driver::{KernelDriver, TerminalDriver};
use super::events::{Ask, ClientId, Effect, Event, Keystrokes, Origin, RawInput, Sender};
use super::outbox::Outbox;
use crate::protocol::{Because, KernelOp, Moment, Notice};
use crate::store::Reason;
use crate::store::events::Logged;
use crate::store::transcript::Position;
use crate::terminal::typing::After;
use calls::Calls;
use held_writes::HeldWrites;
use news::News;
use pending::{Goal, PendingCall};
pub use phase::Phase;
use phase::Wait;
use waits::Waits;

/// Long enough to tell a program that waits from one that works.
const GLANCE: Duration = Duration::from_millis(20);
/// After `wait_for` matches, a prompt or an exit often follows at once, and is worth reporting.
const AFTER_MATCH: Duration = Duration::from_millis(20);
/// Long enough for a program to redraw itself at a new size.
const REDRAW: Duration = Duration::from_millis(500);
/// Closing gives up on stubborn processes well before this.
const CLOSING: Duration = Duration::from_secs(10);

pub struct Machine {
    now: Moment,
    phase: Phase,
    waits: Waits,
    calls: Calls,
    terminal: TerminalDriver,
    kernel: Option<KernelDriver>,
    /// Who made the kernel's latest request, for the event log.
    kernel_caller: String,
    held_writes: HeldWrites,
    outbox: Outbox,
    news: News,
    connected: BTreeMap<ClientId, Sender>,
    stalled_since: Option<Moment>,
    effects: Vec<Effect>,
}

impl Machine {
    /// `cwd` is the folder that the program starts in.
    pub fn new(now: Moment, kernel: Option<KernelDriver>, cwd: String) -> Self {
        Self {
            now,
            phase: Phase::Busy,
            waits: Waits::default(),
            calls: Calls::default(),
            terminal: TerminalDriver::default(),
            kernel,
            kernel_caller: String::new(),
            held_writes: HeldWrites::default(),
            outbox: Outbox::default(),
            news: News::new(cwd),
            connected: BTreeMap::new(),
            stalled_since: None,
            effects: Vec::new(),
        }
    }

    pub fn phase(&self) -> &Phase {
        &self.phase
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.waiting().is_empty() || self.terminal.sender().is_some()
    }

    /// What the next step of the plan that is being typed waits for, which a look must know.
    pub fn next_step(&self) -> Option<After> {
        self.terminal.next_step()
    }

    /// If the program were to end now.
    pub fn fate_of_held_writes(&self) -> Option<Notice> {
        self.held_writes.fate()
    }

    /// Whether a reply may still come back.
    pub fn has_loans(&self) -> bool {
        self.outbox.has_loans()
    }

    /// Since when a call has been waiting to hear what the program is doing, if one is. For as long
    /// as that lasts, the program must be looked at, at the latest when the machine is [`Self::due`].
    pub fn watching_since(&self) -> Option<Moment> {
        let is_watching =
            self.has_calls() && self.phase.is_live() && !self.phase.is_between_cells();
        let earliest = self.calls.waiting().iter().map(|call| call.began).min();
        is_watching.then(|| earliest.unwrap_or(self.now).max(self.waits.last_input()))
    }

    /// When it next has something to do, if nothing else happens.
    pub fn due(&self) -> Option<Moment> {
        self.calls.due().into_iter().chain(self.save_due()).min()
    }

    /// Each effect must be carried out, and any event that it leads to stepped, before the next.
    pub fn step(&mut self, now: Moment, event: Event) -> Vec<Effect> {
        self.now = now;
        let is_recording =
            !self.calls.answering().is_empty() && !matches!(event, Event::Recorded { .. });
        // A call's time is up only once its reply can say what the program is doing now.
        let is_up_to_date = match event {
            Event::Looked(_) => true,
            Event::Tick => self.watching_since().is_none(),
            _ => false,
        };
        self.take_in(event);
        match self.phase {
            Phase::Waiting { kind: Wait::Cell, .. } => self.between_cells(),
            Phase::Paused | Phase::Ended(_) => self.answer(|_| true),
            Phase::Busy | Phase::Waiting { .. } | Phase::Closing => {}
        }
        if self.terminal.has_typed_all()
            && let Some(call) =
                self.calls.at_terminal().filter(|it| it.conditions.returns_once_typed)
        {
            call.answer_by(now + AFTER_MATCH);
        }
        if is_up_to_date {
            self.keep_time();
        }
        for (note, sender) in self.terminal.take_notes() {
            self.outbox.add_note(note, Some(sender));
        }
        if !self.calls.answering().is_empty() && !is_recording {
            self.effects.push(Effect::Record(self.extent()));
        }
        std::mem::take(&mut self.effects)
    }

    fn take_in(&mut self, event: Event) {
        match event {
            Event::Asked(origin, ask) => self.on_asked(origin, ask),
            Event::Delivered { client, with_output } => {
                self.outbox.confirm(client, with_output);
                self.waits.confirm(client);
                self.effects.push(Effect::SaveProgress(self.outbox.delivered()));
            }
            Event::HungUp(client) => {
                self.connected.remove(&client);
                self.outbox.take_back(client);
                self.waits.take_back(client);
                for call in self.calls.take(client) {
                    self.stop_typing_for(&call, Because::Cancelled);
                }
            }
            Event::PersonTyped(keys) if self.phase.is_live() => {
                self.effects.push(Effect::Type(Keystrokes { keys, ..Keystrokes::default() }));
                self.note_input(None);
                self.outbox.add_note(Notice::PersonTyped, None);
            }
            Event::Looked(sight) if self.watching_since().is_some() => self.on_looked(sight),
            Event::PersonTyped(_) | Event::Looked(_) | Event::Tick => {}
            Event::Untyped(bytes) => self.terminal.set_untyped(bytes),
            Event::Matched(client) => match self.calls.of(client) {
                Some(call) if call.has_turn() => {
                    call.conditions.wait_for = None;
                    call.conditions.returns_once_typed = true;
                }
                Some(call) => {
                    call.goal = Goal::Ready;
                    call.answer_by(self.now + AFTER_MATCH);
                }
                None => {}
            },
            Event::Recorded { end, is_full_screen } => self.on_recorded(end, is_full_screen),
            Event::KernelAnswered { answer, end } => self.on_kernel_answered(answer, end),
            Event::KernelTransaction(news) => self.held_writes.hear(news, &mut self.outbox),
            Event::KernelGone => {
                if let Some(kernel) = &mut self.kernel {
                    kernel.lose_channel();
                }
                self.forget_wait();
            }
            Event::Paused => self.phase = Phase::Paused,
            Event::Failed(client, refusal) => self.refuse(client, refusal),
            Event::Expired => self.expire(),
            Event::Orphaned => self.close(Reason::Closed),
            Event::Ended { ending, notes } => {
                self.phase = Phase::Ended(ending);
                self.abort_turn(Because::ProgramEnded);
                self.held_writes.end(&mut self.outbox);
                for note in notes {
                    self.outbox.add_note(note, None);
                }
            }
        }
    }

    // Requests.

    fn on_asked(&mut self, origin: Origin, ask: Ask) {
        let client = origin.client;
        self.connected.insert(client, origin.sender.clone());
        if let Some(kernel) = &mut self.kernel
            && !matches!(ask, Ask::Describe { .. })
        {
            kernel.cancel_expiry();
        }
        let mut call = PendingCall::new(origin, self.now, self.outbox.end());
        match self.start(&mut call, ask) {
            Ok(()) => self.calls.add(call),
            Err(refusal) => self.effects.push(Effect::Refuse(client, refusal)),
        }
    }

    fn start(&mut self, call: &mut PendingCall, ask: Ask) -> Result<(), Notice> {
        match ask {
            Ask::Start(input, conditions) => {
                self.note_input(Some(call.origin.sender.clone()));
                call.is_start = true;
                if let Some(input) = input {
                    (call.goal, call.conditions) = (Goal::Input(input), conditions);
                } else if let Some(pattern) = conditions.wait_for {
                    self.search(call.origin.client, &pattern, call.since);
                    call.goal = Goal::Read { wait_for: Some(pattern), was_known_to_wait: false };
                }
            }
            Ask::Send(input, conditions) => {
                (call.goal, call.conditions) = (Goal::Input(input), conditions);
            }
            Ask::Kernel(op) if self.kernel.is_none() || op == KernelOp::Unknown => {
                return Err(Notice::Unsupported);
            }
            Ask::Kernel(op) => call.goal = Goal::Kernel(op),
            Ask::Raw(input) if input.keys.is_empty() => {}
            Ask::Raw(input) => self.type_raw(call, input)?,
            Ask::Read { wait_for, screen } => {
                // It may have had to wait for a send, whose reply then took what it is looking for.
                call.since = self.outbox.end_as_of(call.origin.written);
                if let Some(pattern) = wait_for.clone() {
                    let (client, spans) = (call.origin.client, self.outbox.unclaimed(call.since));
                    self.effects.push(Effect::Search { client, pattern, spans });
                } else if screen {
                    call.answer_by(self.now + GLANCE);
                }
                let was_known_to_wait = self.waits.is_known_to_wait();
                call.goal = Goal::Read { wait_for, was_known_to_wait };
                call.screen = screen;
            }
            Ask::Describe { shows_prompt } => {
                call.goal = Goal::Summary { shows_prompt };
                call.deadline = self.now + GLANCE;
            }
            Ask::Interrupt => {
                if !matches!(self.phase, Phase::Ended(_)) {
                    self.require_live()?;
                    self.abort_turn(Because::Interrupted);
                    self.effects.push(Effect::Interrupt);
                    self.note_input_from(&call.origin);
                }
                let is_late = self.kernel.as_ref().is_some_and(|it| it.hears_interrupts_late);
                let heard_by = if is_late { self.now + GLANCE } else { self.now };
                call.goal = Goal::Interrupted { heard_by };
                // An idle kernel says nothing of an interrupt, and a cell that followed the reply
                // at once could overtake the signal and be ended by it.
                if is_late && self.phase.is_between_cells() {
                    call.goal = Goal::Deadline;
                    call.answer_by(heard_by);
                }
                self.log_control(call, "interrupt");
            }
            Ask::Pause => {
                if !matches!(self.phase, Phase::Paused) {
                    self.require_live()?;
                    self.effects.push(Effect::Pause(call.origin.client));
                }
                call.goal = Goal::Paused;
                self.log_control(call, "pause");
            }
            Ask::Resume => {
                if matches!(self.phase, Phase::Paused) {
                    self.effects.push(Effect::Resume);
                    self.phase = Phase::Busy;
                    self.forget_wait();
                }
                self.log_control(call, "resume");
            }
            Ask::Resize(size) => {
                self.require_live()?;
                self.effects.push(Effect::Resize(call.origin.client, size));
                call.answer_by(self.now + REDRAW);
                self.log_control(call, "resize");
            }
            Ask::Close => {
                call.goal = Goal::Closed;
                call.deadline = self.now + CLOSING;
                self.log_control(call, "close");
                self.close(Reason::Closed);
            }
        }
        Ok(())
    }

    /// Watches the output from `since` on.
    fn search(&mut self, client: ClientId, pattern: &Regex, since: Position) {
        let spans = vec![(since, self.outbox.end())];
        self.effects.push(Effect::Search { client, pattern: pattern.clone(), spans });
    }

    fn require_live(&self) -> Result<(), Notice> {
        if self.phase.is_live() { Ok(()) } else { Err(self.phase.refusal(Duration::ZERO)) }
    }

    fn log_control(&mut self, call: &PendingCall, action: &str) {
        let event = Logged::Control { action: action.to_owned() };
        self.effects.push(Effect::Log { caller: call.origin.caller.clone(), event });
    }

    fn close(&mut self, reason: Reason) {
        if !matches!(self.phase, Phase::Closing) {
            self.abort_turn(Because::Closed);
            let is_idle_kernel = self.phase.is_between_cells();
            self.effects.push(Effect::Close { reason, is_idle_kernel });
            self.phase = Phase::Closing;
        }
    }

    /// A kernel saves its variables first, and is closed when it has.
    fn expire(&mut self) {
        if self.kernel.as_ref().is_some_and(|kernel| !kernel.is_free()) {
            return;
        }
        match self.kernel.as_mut().and_then(|kernel| kernel.save(true)) {
            Some(last_save) => self.effects.push(last_save),
            None => self.close(Reason::Expired),
        }
    }

    // Typing.

    fn type_raw(&mut self, call: &mut PendingCall, input: RawInput) -> Result<(), Notice> {
        self.require_live()?;
        if self.phase.is_between_cells() {
            return Err(Notice::BetweenCells);
        }
        self.effects.push(self.terminal.begin_raw(&input));
        self.note_input_from(&call.origin);
        call.goal = Goal::Raw(input);
        Ok(())
    }

    fn note_input_from(&mut self, origin: &Origin) {
        self.waits.note_typed(origin);
        self.note_input(Some(origin.sender.clone()));
    }

    fn note_input(&mut self, sender: Option<Sender>) {
        self.waits.note_input(self.now, sender);
        self.news.note_input();
        self.forget_wait();
    }

    /// A live program counts as busy until the next look. Only a kernel says so itself.
    fn forget_wait(&mut self) {
        if !self.phase.is_live() {
            return;
        }
        if !self.kernel.as_ref().is_some_and(KernelDriver::is_idle) {
            self.phase = Phase::Busy;
        } else if !self.phase.is_between_cells() {
            self.phase = Phase::Waiting { number: self.waits.begin(), kind: Wait::Cell };
        }
    }

    /// The call is over, but some of its input may not have been typed.
    fn stop_typing_for(&mut self, call: &PendingCall, because: Because) {
        if matches!(call.goal, Goal::EndOfTurn) {
            self.effects.extend(self.terminal.cut_turn_short(because));
        } else if let Goal::Raw(input) = &call.goal {
            let has_other = self.calls.waiting().iter().any(|it| matches!(it.goal, Goal::Raw(_)));
            self.effects.extend(self.terminal.end_raw(&call.origin, input, has_other, because));
        }
    }

    fn abort_turn(&mut self, because: Because) {
        self.effects.extend(self.terminal.abort_turn(because));
    }
}
