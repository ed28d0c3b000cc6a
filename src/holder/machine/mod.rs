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
//! A call waits in `calls` until its goal is met or its time is up. It then waits in `answering`
//! for the transcript to be recorded, and is lent what the outbox holds. No turn begins meanwhile,
//! so a reply never holds the output of the next one.

mod pending;
mod phase;
#[cfg(test)]
mod tests;
mod waits;

use std::collections::BTreeMap;
use std::time::Duration;

use super::driver::{Concluded, KernelDriver, Turn};
use super::events::{
    Ask, ClientId, Delivery, Effect, Event, Extent, KernelAnswer, Keystrokes, Origin, Prompt,
    RawInput, Sender, Sight,
};
use super::outbox::{Claim, Outbox};
use crate::protocol::{Because, KernelOp, Moment, Notice};
use crate::store::Reason;
use crate::store::events::Logged;
use crate::store::transcript::Position;
use crate::terminal::screen::Expected;
use pending::{Goal, PendingCall};
pub use phase::Phase;
use phase::Wait;
use waits::{Clearance, Showing, Waits};

/// Long enough to tell a program that waits from one that works.
const GLANCE: Duration = Duration::from_millis(20);
/// After `wait_for` matches, a prompt or an exit often follows at once, and is worth reporting.
const AFTER_MATCH: Duration = Duration::from_millis(20);
/// Long enough for a program to redraw itself at a new size.
const REDRAW: Duration = Duration::from_millis(500);
/// A shell passes through the same state, briefly, whenever a job is suspended.
const STALL: Duration = Duration::from_millis(300);
/// Closing gives up on stubborn processes well before this.
const CLOSING: Duration = Duration::from_secs(10);

/// When the program was last given something to do.
struct LastInput {
    at: Moment,
    /// `None` for a person.
    sender: Option<Sender>,
}

pub struct Machine {
    now: Moment,
    phase: Phase,
    waits: Waits,
    /// In the order of arrival, which for those that take turns is the queue.
    calls: Vec<PendingCall>,
    answering: Vec<PendingCall>,
    turn: Option<Turn>,
    kernel: Option<KernelDriver>,
    outbox: Outbox,
    connected: BTreeMap<ClientId, Sender>,
    last_input: LastInput,
    untyped: usize,
    stalled_since: Option<Moment>,
    effects: Vec<Effect>,
}

impl Machine {
    pub fn new(now: Moment, kernel: Option<KernelDriver>) -> Self {
        Self {
            now,
            phase: Phase::Busy,
            waits: Waits::default(),
            calls: Vec::new(),
            answering: Vec::new(),
            turn: None,
            kernel,
            outbox: Outbox::default(),
            connected: BTreeMap::new(),
            last_input: LastInput { at: now, sender: None },
            untyped: 0,
            stalled_since: None,
            effects: Vec::new(),
        }
    }

    pub fn phase(&self) -> &Phase {
        &self.phase
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.is_empty() || self.turn.is_some()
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
        let earliest = self.calls.iter().map(|call| call.began).min();
        is_watching.then(|| earliest.unwrap_or(self.now).max(self.last_input.at))
    }

    /// When it next has something to do, if nothing else happens.
    pub fn due(&self) -> Option<Moment> {
        let calls = self.calls.iter().flat_map(|call| [Some(call.deadline), call.acknowledge_at]);
        calls.chain([self.save_due()]).flatten().min()
    }

    /// Each effect must be carried out, and any event that it leads to stepped, before the next.
    pub fn step(&mut self, now: Moment, event: Event) -> Vec<Effect> {
        self.now = now;
        let is_recording = !self.answering.is_empty() && !matches!(event, Event::Recorded { .. });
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
        if is_up_to_date {
            self.keep_time();
        }
        if !self.answering.is_empty() && !is_recording {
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
                for call in self.remove(|call| call.origin.client == client) {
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
            Event::Untyped(bytes) => self.untyped = bytes,
            Event::Matched(client) => {
                if let Some(call) = self.calls.iter_mut().find(|call| call.origin.client == client)
                {
                    call.goal = Goal::Ready;
                    call.answer_by(self.now + AFTER_MATCH);
                }
            }
            Event::Recorded { end, is_full_screen } => self.on_recorded(end, is_full_screen),
            Event::KernelAnswered { answer, end } => self.on_kernel_answered(answer, end),
            Event::KernelGone => {
                if let Some(kernel) = &mut self.kernel {
                    kernel.lose_channel();
                }
                self.forget_wait();
            }
            Event::Paused(_, Ok(())) => self.phase = Phase::Paused,
            Event::Paused(client, Err(refusal)) => {
                self.remove(|call| call.origin.client == client);
                self.effects.push(Effect::Refuse(client, refusal));
            }
            Event::Expired => self.expire(),
            Event::Orphaned => self.close(Reason::Closed),
            Event::Ended { ending, survivors } => {
                self.phase = Phase::Ended(ending);
                self.abort_turn(Because::ProgramEnded);
                for note in survivors {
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
            && !matches!(ask, Ask::Describe)
        {
            kernel.cancel_expiry();
        }
        let mut call = PendingCall::new(origin, self.now, self.outbox.end());
        match self.start(&mut call, ask) {
            Ok(()) => self.calls.push(call),
            Err(refusal) => self.effects.push(Effect::Refuse(client, refusal)),
        }
    }

    fn start(&mut self, call: &mut PendingCall, ask: Ask) -> Result<(), Notice> {
        match ask {
            Ask::Start => self.last_input.sender = Some(call.origin.sender.clone()),
            Ask::Send(input) => self.enqueue(call, Goal::Input(input)),
            Ask::Kernel(op) if self.kernel.is_none() || op == KernelOp::Unknown => {
                return Err(Notice::Unsupported);
            }
            Ask::Kernel(op) => self.enqueue(call, Goal::Kernel(op)),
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
                let was_known_to_wait = self.was_known_to_wait(call.origin.written);
                call.goal = Goal::Read { wait_for, was_known_to_wait };
                call.screen = screen;
                call.acknowledge_at = Some(self.now);
            }
            Ask::Describe => {
                call.goal = Goal::Summary;
                call.deadline = self.now + GLANCE;
            }
            Ask::Interrupt => {
                if !matches!(self.phase, Phase::Ended(_)) {
                    self.require_live()?;
                    self.abort_turn(Because::Interrupted);
                    self.effects.push(Effect::Interrupt);
                    self.note_input_from(&call.origin);
                }
                call.goal = Goal::Interrupted;
                self.log_control(call, "interrupt");
            }
            Ask::Pause => {
                if !matches!(self.phase, Phase::Paused) {
                    self.require_live()?;
                    self.effects.push(Effect::Pause(call.origin.client));
                }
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
                self.effects.push(Effect::Resize(size));
                call.answer_by(self.now + REDRAW);
                self.log_control(call, "resize");
            }
            Ask::Close => {
                call.goal = Goal::Closed;
                call.deadline = self.now + CLOSING;
                // Its sender's next call may want the id.
                call.acknowledge_at = None;
                self.log_control(call, "close");
                self.close(Reason::Closed);
            }
        }
        Ok(())
    }

    fn enqueue(&self, call: &mut PendingCall, goal: Goal) {
        call.goal = goal;
        let is_slow_and_ahead = |other: &PendingCall| {
            (other.is_queued() || other.has_turn())
                && other.acknowledge_at.is_none()
                && other.origin.sender == call.origin.sender
        };
        if self.calls.iter().any(is_slow_and_ahead) {
            call.acknowledge_at = Some(self.now);
        }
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
        let lines = input.text.split_terminator(['\r', '\n']);
        let echo = lines.map(|line| Expected::Line(line.to_owned())).collect();
        let keys = input.keys.clone();
        let keystrokes = Keystrokes { keys, echo, begins_input: true, ..Keystrokes::default() };
        self.effects.push(Effect::Type(keystrokes));
        self.note_input_from(&call.origin);
        call.goal = Goal::Raw(input);
        Ok(())
    }

    fn note_input_from(&mut self, origin: &Origin) {
        self.waits.note_typed(origin.sender.clone(), origin.written);
        self.note_input(Some(origin.sender.clone()));
    }

    fn note_input(&mut self, sender: Option<Sender>) {
        self.last_input = LastInput { at: self.now, sender };
        self.waits.leave();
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

    fn was_known_to_wait(&self, at: Moment) -> bool {
        self.waits.was_told_of_wait(self.last_input.at, at)
    }

    /// The call is over, but some of its input may not have been typed.
    fn stop_typing_for(&mut self, call: &PendingCall, because: Because) {
        match (&call.goal, &mut self.turn) {
            (Goal::EndOfTurn, Some(turn)) if turn.is_mid_plan(self.untyped) => {
                turn.leave_rest(because);
                for note in turn.take_notes() {
                    self.outbox.add_note(note, Some(turn.sender().clone()));
                }
            }
            (Goal::EndOfTurn, _) => self.abort_turn(because),
            (Goal::Raw(input), _) => {
                let is_shared =
                    self.turn.is_some() || self.calls.iter().any(PendingCall::is_typing);
                if self.untyped > 0 && !is_shared {
                    let total = input.keys.len();
                    let bytes = total.saturating_sub(std::mem::take(&mut self.untyped));
                    let note = Notice::PartlySent { bytes, total, line: None, because };
                    self.outbox.add_note(note, Some(call.origin.sender.clone()));
                    self.effects.push(Effect::StopTyping);
                }
                self.effects.push(Effect::LogInput {
                    caller: call.origin.caller.clone(),
                    text: input.text.clone(),
                    raw_keys: Some(input.key_names.clone()),
                });
            }
            _ => {}
        }
    }

    fn abort_turn(&mut self, because: Because) {
        if let Some(turn) = &mut self.turn {
            turn.stop(because, std::mem::take(&mut self.untyped));
            self.effects.push(Effect::StopTyping);
            self.end_turn();
        }
    }

    fn end_turn(&mut self) {
        if let Some(mut turn) = self.turn.take() {
            for note in turn.take_notes() {
                self.outbox.add_note(note, Some(turn.sender().clone()));
            }
            self.effects.extend(turn.finish());
        }
    }

    // Looks, and turns at the terminal.

    fn on_looked(&mut self, sight: Sight) {
        let stalled_since = self.stalled_since.take().unwrap_or(self.now);
        self.phase = Phase::Busy;
        match sight {
            Sight::Ready { prompt, end } => self.on_ready(prompt, end),
            Sight::InputRead => {
                self.continue_turn(Turn::on_input_read);
            }
            Sight::Stalled if self.now.since(stalled_since) >= STALL => {
                self.answer(|call| !call.is_queued());
            }
            Sight::Stalled => self.stalled_since = Some(stalled_since),
            Sight::Busy => {}
        }
    }

    /// Returns whether there is a turn, and it had more to type.
    fn continue_turn(&mut self, next: impl FnOnce(&mut Turn) -> Option<Keystrokes>) -> bool {
        let Some(turn) = &mut self.turn else { return false };
        let Some(keystrokes) = next(turn) else { return false };
        let sender = turn.sender().clone();
        self.effects.push(Effect::Submit(keystrokes));
        self.note_input(Some(sender));
        true
    }

    fn on_ready(&mut self, prompt: Box<Prompt>, end: Position) {
        if self.continue_turn(|turn| turn.on_ready(&prompt)) {
            return;
        }
        self.end_turn();
        let number = self.waits.number(&prompt);
        self.phase = Phase::Waiting { number, kind: Wait::Input(prompt.clone()) };
        let (now, last_input) = (self.now, self.last_input.at);
        self.answer(|call| call.is_met_by(&prompt, now, last_input));
        if self.answering.is_empty() {
            self.begin_next_turn(number, &prompt, end);
        }
    }

    fn first_queued_input(&self) -> Option<usize> {
        self.calls.iter().position(|call| matches!(call.goal, Goal::Input(_)))
    }

    fn begin_next_turn(&mut self, number: u64, prompt: &Prompt, end: Position) {
        while let Some(index) = self.first_queued_input() {
            let origin = self.calls[index].origin.clone();
            let is_question = prompt.question.is_some();
            let is_persons_line = self.last_input.sender.is_none()
                && prompt.editing
                && !prompt.is_full_screen
                && !prompt.is_familiar;
            let refusal =
                match self.waits.clear(&origin.sender, origin.written, number, is_question) {
                    _ if is_persons_line => Notice::PersonIsTyping,
                    Clearance::Undecided => return,
                    Clearance::UnseenQuestion => {
                        self.note_shown(&origin.sender, None);
                        Notice::UnseenQuestion {
                            question: prompt.question.clone().unwrap_or_default(),
                        }
                    }
                    Clearance::QuestionHasGone => {
                        self.note_shown(&origin.sender, None);
                        Notice::QuestionHasGone { prompt: prompt.text.clone() }
                    }
                    Clearance::Clear => match self.begin_turn(index, prompt, end) {
                        Ok(()) => return,
                        Err(refusal) => refusal,
                    },
                };
            self.calls.remove(index);
            self.effects.push(Effect::Refuse(origin.client, refusal));
        }
    }

    fn begin_turn(&mut self, index: usize, prompt: &Prompt, end: Position) -> Result<(), Notice> {
        let PendingCall { origin, goal: Goal::Input(input), .. } = &self.calls[index] else {
            return Ok(());
        };
        let (turn, keystrokes) =
            Turn::begin(origin.caller.clone(), origin.sender.clone(), input, prompt)?;
        self.turn = Some(turn);
        self.add_output(end);
        self.give_turn(index, Goal::EndOfTurn);
        self.effects.extend(keystrokes.map(Effect::Submit));
        Ok(())
    }

    fn give_turn(&mut self, index: usize, goal: Goal) {
        let call = &mut self.calls[index];
        call.goal = goal;
        call.began = self.now;
        call.since = self.outbox.end();
        let origin = call.origin.clone();
        self.note_input_from(&origin);
    }

    // Turns at the kernel.

    fn between_cells(&mut self) {
        self.abort_turn(Because::CellEnded);
        let is_for_kernel = |call: &PendingCall| matches!(call.goal, Goal::Kernel(_));
        // Input that was written after a cell may be for that cell to read.
        let next_cell = self.calls.iter().find(|call| is_for_kernel(call)).map(|call| call.began);
        self.answer(|call| match &call.goal {
            Goal::Kernel(_) | Goal::Closed => false,
            Goal::Input(_) => next_cell.is_none_or(|arrival| call.began < arrival),
            Goal::Read { wait_for: Some(_), was_known_to_wait } => !was_known_to_wait,
            _ => true,
        });
        if self.answering.is_empty()
            && let Some(kernel) = self.kernel.as_mut().filter(|kernel| kernel.is_free())
            && let Some(index) = self.calls.iter().position(is_for_kernel)
            && let PendingCall { origin, goal: Goal::Kernel(op), .. } = &mut self.calls[index]
        {
            let op = std::mem::replace(op, KernelOp::Unknown);
            self.effects.extend(kernel.begin(op, origin.sender.clone(), origin.budget.max_chars));
            if let Some(number) = kernel.running_cell() {
                let event = Logged::Cell { number };
                self.effects.push(Effect::Log { caller: origin.caller.clone(), event });
            }
            self.give_turn(index, Goal::KernelAnswer);
        }
    }

    fn on_kernel_answered(&mut self, answer: KernelAnswer, end: Position) {
        let now = self.now;
        let owner = match self.kernel.as_mut().and_then(|kernel| kernel.conclude(&answer, now)) {
            Some(Concluded::Start) => None,
            Some(Concluded::Request(sender)) => Some(sender),
            Some(Concluded::Save { may_expire: true }) => return self.close(Reason::Expired),
            Some(Concluded::Save { may_expire: false }) | None => return,
        };
        self.add_output(end);
        self.forget_wait();
        match answer.result {
            Ok(report) => self.outbox.add_result(report, now, owner),
            Err(reason) => {
                let refusal = Notice::FromKernel { reason };
                match self.remove(|call| matches!(call.goal, Goal::KernelAnswer)).pop() {
                    Some(call) => self.effects.push(Effect::Refuse(call.origin.client, refusal)),
                    None => self.outbox.add_note(refusal, owner),
                }
            }
        }
    }

    fn save_due(&self) -> Option<Moment> {
        self.kernel.as_ref().filter(|_| self.phase.is_live())?.save_due()
    }

    // Answers.

    fn keep_time(&mut self) {
        let now = self.now;
        self.answer(|call| call.deadline <= now);
        for call in &mut self.calls {
            if call.acknowledge_at.take_if(|due| *due <= now).is_some() {
                self.effects.push(Effect::Acknowledge(call.origin.client));
            }
        }
        if self.save_due().is_some_and(|due| due <= now) {
            self.effects.extend(self.kernel.as_mut().and_then(|kernel| kernel.save(false)));
        }
    }

    fn remove(&mut self, chosen: impl Fn(&PendingCall) -> bool) -> Vec<PendingCall> {
        self.calls.extract_if(.., |call| chosen(call)).collect()
    }

    fn answer(&mut self, chosen: impl Fn(&PendingCall) -> bool) {
        for call in self.remove(chosen) {
            self.stop_typing_for(&call, self.phase.reason_to_stop());
            let (client, waited) = (call.origin.client, self.now.since(call.began));
            match call.goal {
                Goal::Kernel(_) if self.phase.is_live() => {
                    let refusal = Notice::KernelBusy {
                        waited_ms: waited.as_millis() as u64,
                        cell: self.kernel.as_ref().and_then(KernelDriver::running_cell),
                        wants_input: self.phase.prompt().is_some(),
                    };
                    self.effects.push(Effect::Refuse(client, refusal));
                }
                Goal::Input(_) | Goal::Kernel(_) => {
                    self.effects.push(Effect::Refuse(client, self.phase.refusal(waited)));
                }
                Goal::Summary => {
                    self.effects.push(Effect::Summarize(client, self.phase.state().into()));
                }
                _ => self.answering.push(call),
            }
        }
    }

    fn extent(&self) -> Extent {
        if matches!(self.phase, Phase::Ended(_)) {
            Extent::Everything
        } else if self.phase.prompt().is_some() || self.answering.iter().all(|call| call.screen) {
            Extent::Recorded
        } else {
            Extent::ToCursor
        }
    }

    /// Until somebody has been told that it waits again, output answers the last input.
    fn add_output(&mut self, end: Position) {
        let owner = self.last_input.sender.clone().filter(|_| !self.was_known_to_wait(self.now));
        self.outbox.add_output(end, self.now, owner);
    }

    fn on_recorded(&mut self, end: Position, is_full_screen: bool) {
        self.add_output(end);
        let mut calls = std::mem::take(&mut self.answering);
        // What was not sent is news for whoever sent it, and notes go with the first reply.
        calls.sort_by_key(|call| !call.is_typing());
        for call in calls {
            self.deliver(call, is_full_screen);
        }
        if self.phase.prompt().is_some() && self.first_queued_input().is_some() {
            self.effects.push(Effect::Look);
        }
    }

    fn deliver(&mut self, call: PendingCall, is_full_screen: bool) {
        let Origin { client, caller, sender, budget, .. } = call.origin.clone();
        let mut state = self.phase.state();
        state.screen = call.screen || is_full_screen;
        // A send or a cell gets its own output. Any other call gets all that there is.
        let others = self.connected.values().filter(|other| call.has_turn() && **other != sender);
        let claim = Claim {
            client,
            since: call.since,
            began: call.began,
            takes_output: !state.screen,
            leaves_to: &others.cloned().collect::<Vec<_>>(),
        };
        let running_cell = self.kernel.as_ref().and_then(KernelDriver::running_cell);
        let mut loan = self.outbox.lend(&claim, running_cell);
        state.kernel = self.kernel.is_some().then_some(loan.results);
        if matches!((&call.goal, &self.phase), (Goal::Interrupted, Phase::Busy)) {
            loan.notes.push(Notice::InterruptIgnored);
        }
        self.note_shown(&sender, Some(client));
        let prompt = self.phase.prompt();
        self.effects.push(Effect::Deliver(Box::new(Delivery {
            client,
            caller,
            state,
            evidence: prompt.map(|prompt| prompt.evidence),
            pid: prompt.and_then(|prompt| prompt.spot.pid),
            max_chars: budget.max_chars,
            spans: loan.spans,
            notes: loan.notes,
        })));
    }

    /// The sender is told of the present phase, in a reply that `unconfirmed` has yet to confirm.
    fn note_shown(&mut self, sender: &Sender, unconfirmed: Option<ClientId>) {
        self.waits.note_shown(Showing {
            sender: sender.clone(),
            at: self.now,
            wait: self.phase.wait_number(),
            is_question: self.phase.prompt().is_some_and(|prompt| prompt.question.is_some()),
            unconfirmed,
        });
    }
}
