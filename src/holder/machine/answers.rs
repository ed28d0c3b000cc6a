//! Answering calls: when their time is up, and with what.

use super::pending::{Goal, PendingCall};
use super::phase::Phase;
use super::waits::Showing;
use crate::holder::driver::KernelDriver;
use crate::holder::events::{ClientId, Delivery, Effect, Extent, Origin, Sender};
use crate::holder::outbox::Claim;
use crate::protocol::{Notice, Summary};
use crate::store::transcript::Position;

use super::Machine;

impl Machine {
    pub(super) fn keep_time(&mut self) {
        let now = self.now;
        self.answer(|call| call.deadline <= now);
        self.effects.extend(self.calls.acknowledge(now));
        if self.save_due().is_some_and(|due| due <= now) {
            self.effects.extend(self.kernel.as_mut().and_then(|kernel| kernel.save(false)));
        }
    }

    pub(super) fn refuse(&mut self, client: ClientId, refusal: Notice) {
        self.calls.take(client);
        self.effects.push(Effect::Refuse(client, refusal));
    }

    pub(super) fn answer(&mut self, chosen: impl Fn(&PendingCall) -> bool) {
        for call in self.calls.take_waiting(chosen) {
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
                Goal::Input(_) if call.is_start => {
                    let note = Notice::InputNotSent { because: self.phase.reason_to_stop() };
                    self.outbox.add_note(note, Some(call.origin.sender.clone()));
                    self.calls.begin_answering(call);
                }
                Goal::Input(_) | Goal::Kernel(_) => {
                    self.effects.push(Effect::Refuse(client, self.phase.refusal(waited)));
                }
                Goal::Summary { shows_prompt } => {
                    if shows_prompt && self.phase.is_at_question() {
                        self.note_shown(&call.origin.sender, None);
                    }
                    let mut state = self.phase.state();
                    self.held_writes.describe(&mut state, false);
                    let prompt = self.phase.prompt();
                    let summary = Summary {
                        report: state,
                        stopped_at: prompt
                            .and_then(|it| it.aftermath.debugging.stop.as_ref()?.at()),
                        has_typed_text: prompt.is_some_and(|it| it.editing),
                        ..Summary::default()
                    };
                    self.effects.push(Effect::Summarize(client, summary.into()));
                }
                Goal::EndOfTurn
                | Goal::KernelAnswer
                | Goal::Raw(_)
                | Goal::Ready
                | Goal::Read { .. }
                | Goal::Interrupted { .. }
                | Goal::Deadline
                | Goal::Paused
                | Goal::Closed => self.calls.begin_answering(call),
            }
        }
    }

    pub(super) fn extent(&self) -> Extent {
        if matches!(self.phase, Phase::Ended(_)) {
            Extent::Everything
        } else if self.phase.prompt().is_some()
            || self.calls.answering().iter().all(|call| call.screen)
        {
            Extent::Recorded
        } else {
            Extent::ToCursor
        }
    }

    /// Output is taken to come of the last input, however late it is.
    pub(super) fn add_output(&mut self, end: Position) {
        self.outbox.add_output(end, self.now, self.waits.last_sender().cloned());
    }

    pub(super) fn on_recorded(&mut self, end: Position, is_full_screen: bool) {
        self.add_output(end);
        for call in self.calls.take_answering() {
            self.deliver(call, is_full_screen);
        }
        if self.phase.prompt().is_some() && self.calls.next_input().is_some() {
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
            stop: self.phase.prompt().and_then(|prompt| prompt.aftermath.debugging.stop.as_ref()),
        };
        let running_cell = self.kernel.as_ref().and_then(KernelDriver::running_cell);
        let mut loan = self.outbox.lend(&claim, running_cell);
        (state.failed, state.cwd) = (loan.failed, loan.cwd);
        if let Some(stop) = loan.stop {
            (state.at, state.function) = (stop.at(), stop.function());
            loan.notes.extend(stop.has_remark().then(|| Notice::Stopped { stop: stop.into() }));
        }
        self.held_writes.describe(&mut state, loan.rolled_back);
        state.kernel = self.kernel.is_some().then_some(loan.results);
        if matches!((&call.goal, &self.phase), (Goal::Interrupted { .. }, Phase::Busy)) {
            loan.notes.push(Notice::InterruptIgnored);
        }
        self.note_shown(&sender, Some(client));
        let prompt = self.phase.prompt();
        loan.notes.extend(prompt.is_some_and(|prompt| prompt.is_pager).then_some(Notice::AtPager));
        let has_block = matches!(call.goal, Goal::EndOfTurn);
        self.effects.push(Effect::Deliver(Box::new(Delivery {
            client,
            caller,
            state,
            evidence: prompt.map(|prompt| prompt.evidence),
            pid: prompt.and_then(|prompt| prompt.spot.pid),
            max_chars: budget.max_chars,
            spans: loan.spans,
            statements: if has_block { self.terminal.statements() } else { Vec::new() },
            notes: loan.notes,
        })));
    }

    /// The sender is told of the present phase, in a reply that `unconfirmed` has yet to confirm.
    pub(super) fn note_shown(&mut self, sender: &Sender, unconfirmed: Option<ClientId>) {
        self.waits.note_shown(Showing {
            sender: sender.clone(),
            at: self.now,
            wait: self.phase.wait_number(),
            is_question: self.phase.is_at_question(),
            unconfirmed,
        });
    }
}
