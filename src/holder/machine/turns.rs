//! Turns at the terminal and at the kernel: when one begins, goes on and ends.

use std::time::Duration;

use super::pending::{Goal, PendingCall};
use super::phase::Phase;
use super::phase::Wait;
use super::waits::Clearance;
use crate::holder::driver::{Concluded, KernelDriver};
use crate::holder::events::{Debuggee, Effect, KernelAnswer, Origin, Prompt, Sender, Sight};
use crate::protocol::{Because, Moment, Notice};
use crate::store::Reason;
use crate::store::events::Logged;
use crate::store::transcript::Position;
use crate::terminal::readiness::Evidence;

use super::Machine;

/// A shell passes through the same state, briefly, whenever a job is suspended.
const STALL: Duration = Duration::from_millis(300);

impl Machine {
    pub(super) fn on_looked(&mut self, sight: Sight) {
        let stalled_since = self.stalled_since.take().unwrap_or(self.now);
        self.phase = Phase::Busy;
        match sight {
            Sight::Ready { prompt, end } => self.on_ready(prompt, end),
            Sight::InputRead => {
                if let Some(submit) = self.terminal.on_input_read() {
                    self.continue_turn(submit);
                }
            }
            Sight::Stalled if self.now.since(stalled_since) >= STALL => {
                self.answer(|call| !call.is_queued());
            }
            Sight::Stalled => self.stalled_since = Some(stalled_since),
            Sight::Busy => {}
        }
    }

    fn continue_turn(&mut self, submit: Effect) {
        self.effects.push(submit);
        self.note_input(self.terminal.sender().cloned());
    }

    fn on_ready(&mut self, prompt: Box<Prompt>, end: Position) {
        self.news.post(&prompt, self.waits.last_sender(), &mut self.outbox);
        let debuggee = &prompt.aftermath.debugging.debuggee;
        if self.terminal.waits_for(debuggee) {
            return;
        }
        if let Some(submit) = self.terminal.on_ready(&prompt, end) {
            return self.continue_turn(submit);
        }
        // What it waits for may still come: from the background, or if the wait is misjudged.
        let is_running = matches!(debuggee, Debuggee::Runs { .. });
        let is_in_background = is_running || self.terminal.has_started_background_job();
        if let Some(call) = self.calls.at_terminal()
            && (is_in_background || prompt.is_weak_guess())
            && let Some(pattern) = call.conditions.wait_for.take()
        {
            call.goal = Goal::Read {
                wait_for: Some(pattern),
                was_known_to_wait: is_in_background && !is_running,
            };
            call.began = self.now;
        }
        self.effects.extend(self.terminal.end_turn());
        let number = self.waits.number(&prompt);
        if is_running {
            // The session stays busy, but its debugger answers commands all the same.
            self.answer(|call| matches!(call.goal, Goal::EndOfTurn | Goal::Summary { .. }));
        } else {
            self.phase = Phase::Waiting { number, kind: Wait::Input(prompt.clone()) };
            let (now, last_input) = (self.now, self.waits.last_input());
            self.answer(|call| call.is_met_by(&prompt, now, last_input));
        }
        if self.calls.answering().is_empty() {
            self.begin_next_turn(number, &prompt, end);
        }
    }

    /// Refuses the queue's inputs until it comes to one that may be typed at this wait.
    fn begin_next_turn(&mut self, number: u64, prompt: &Prompt, end: Position) {
        let is_persons_line = self.waits.last_sender().is_none()
            && prompt.editing
            && !prompt.is_full_screen
            && !prompt.is_familiar;
        while let Some(PendingCall {
            origin, goal: Goal::Input(input), conditions, is_start, ..
        }) = self.calls.next_input()
        {
            let (origin, conditions, is_start) = (origin.clone(), conditions.clone(), *is_start);
            let refusal = match self.waits.clear(&origin, number, prompt.question.is_some()) {
                // It may yet ask for something else, and its sender has seen nothing of it.
                _ if is_start && prompt.evidence == Evidence::Silence => {
                    Notice::InputNotSent { because: Because::OnlySilent }
                }
                _ if is_persons_line => Notice::PersonIsTyping,
                Clearance::Undecided => return,
                Clearance::UnseenQuestion => {
                    self.note_shown(&origin.sender, None);
                    Notice::UnseenQuestion { question: prompt.question.clone().unwrap_or_default() }
                }
                Clearance::QuestionHasGone => {
                    self.note_shown(&origin.sender, None);
                    Notice::QuestionHasGone { prompt: prompt.text.clone() }
                }
                Clearance::Clear => match self.terminal.begin_turn(
                    &origin,
                    input,
                    conditions.stop_on_error,
                    prompt,
                    end,
                ) {
                    Ok(submit) => {
                        self.effects.extend(submit);
                        self.add_output(end);
                        if let Some(pattern) = &conditions.wait_for {
                            self.search(origin.client, pattern, end);
                        }
                        return self.give_turn(&origin, Goal::EndOfTurn);
                    }
                    Err(refusal) => refusal,
                },
            };
            if is_start {
                self.outbox.add_note(refusal, Some(origin.sender));
                let calls = self.calls.take(origin.client);
                return calls.into_iter().for_each(|call| self.calls.begin_answering(call));
            }
            self.refuse(origin.client, refusal);
        }
    }

    fn give_turn(&mut self, origin: &Origin, goal: Goal) {
        self.calls.give_turn(origin.client, goal, self.now, self.outbox.end());
        self.note_input_from(origin);
    }

    pub(super) fn between_cells(&mut self) {
        self.abort_turn(Because::CellEnded);
        let next_cell = self.calls.next_for_kernel().map(|call| call.origin.arrived);
        self.answer(|call| call.is_met_between_cells(next_cell));
        if self.calls.answering().is_empty()
            && let Some(kernel) = self.kernel.as_mut().filter(|kernel| kernel.is_free())
            && let Some(PendingCall { origin, goal: Goal::Kernel(op), .. }) =
                self.calls.next_for_kernel()
        {
            let origin = origin.clone();
            self.effects.extend(kernel.begin(op.clone(), &origin));
            self.kernel_caller.clone_from(&origin.caller);
            self.log_cell();
            self.give_turn(&origin, Goal::KernelAnswer);
        }
    }

    pub(super) fn on_kernel_answered(&mut self, mut answer: KernelAnswer, end: Position) {
        let now = self.now;
        let owner = match self.kernel.as_mut().and_then(|kernel| kernel.conclude(&mut answer, now))
        {
            Some(Concluded::Start) => None,
            Some(Concluded::Request(sender)) => Some(sender),
            Some(Concluded::Part(sender, next)) => {
                self.add_kernel_notes(answer.notes, Some(&sender));
                self.effects.push(next);
                self.log_cell();
                return self.forget_wait();
            }
            Some(Concluded::Save { may_expire: true }) => return self.close(Reason::Expired),
            Some(Concluded::Save { may_expire: false }) | None => return,
        };
        self.add_output(end);
        self.forget_wait();
        self.add_kernel_notes(answer.notes, owner.as_ref());
        match answer.result {
            Ok(report) => self.outbox.add_result(report, now, owner),
            Err(reason) => {
                let refusal = Notice::FromKernel { reason };
                match self.calls.take_waiting(|call| matches!(call.goal, Goal::KernelAnswer)).pop()
                {
                    Some(call) => self.effects.push(Effect::Refuse(call.origin.client, refusal)),
                    None => self.outbox.add_note(refusal, owner),
                }
            }
        }
    }

    fn log_cell(&mut self) {
        if let Some(number) = self.kernel.as_ref().and_then(KernelDriver::running_cell) {
            let event = Logged::Cell { number };
            self.effects.push(Effect::Log { caller: self.kernel_caller.clone(), event });
        }
    }

    fn add_kernel_notes(&mut self, notes: Vec<String>, owner: Option<&Sender>) {
        for reason in notes {
            self.outbox.add_note(Notice::FromKernel { reason }, owner.cloned());
        }
    }

    pub(super) fn save_due(&self) -> Option<Moment> {
        self.kernel.as_ref().filter(|_| self.phase.is_live())?.save_due()
    }
}
