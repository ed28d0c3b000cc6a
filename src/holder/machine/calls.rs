//! The calls that have not been answered. Those that take turns form the queue, in their order here.

use std::time::Duration;

use super::pending::{Goal, PendingCall};
use crate::holder::events::{ClientId, Effect};
use crate::protocol::Moment;
use crate::store::transcript::Position;

/// Calls that are written together should run one after the other, yet a later one must be able
/// to answer or interrupt an earlier one that takes long. So a call is acknowledged, which lets
/// its sender's next one through, only when it has gone this long without an answer.
const HEAD_START: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Calls {
    /// For their goal, in the order of arrival.
    waiting: Vec<PendingCall>,
    /// For the transcript to be recorded, and nothing else.
    answering: Vec<PendingCall>,
}

impl Calls {
    pub fn waiting(&self) -> &[PendingCall] {
        &self.waiting
    }

    pub fn answering(&self) -> &[PendingCall] {
        &self.answering
    }

    pub fn due(&self) -> Option<Moment> {
        let times = self.waiting.iter().flat_map(|call| [Some(call.deadline), call.acknowledge_at]);
        times.flatten().min()
    }

    pub fn add(&mut self, mut call: PendingCall) {
        let is_slow_and_ahead = |other: &PendingCall| {
            (other.is_queued() || other.has_turn())
                && other.acknowledge_at.is_none()
                && other.origin.sender == call.origin.sender
        };
        call.acknowledge_at = match call.goal {
            // Its sender's next call may want the id.
            Goal::Closed => None,
            Goal::Read { .. } => Some(call.began),
            _ if call.is_queued() && self.waiting.iter().any(is_slow_and_ahead) => Some(call.began),
            _ => Some(call.began + HEAD_START),
        };
        self.waiting.push(call);
    }

    pub fn of(&mut self, client: ClientId) -> Option<&mut PendingCall> {
        self.waiting.iter_mut().find(|call| call.origin.client == client)
    }

    /// The call whose turn it is at the terminal, unless it has been answered.
    pub fn at_terminal(&mut self) -> Option<&mut PendingCall> {
        self.waiting.iter_mut().find(|call| matches!(call.goal, Goal::EndOfTurn))
    }

    pub fn next_input(&self) -> Option<&PendingCall> {
        self.waiting.iter().find(|call| matches!(call.goal, Goal::Input(_)))
    }

    pub fn next_for_kernel(&self) -> Option<&PendingCall> {
        self.waiting.iter().find(|call| matches!(call.goal, Goal::Kernel(_)))
    }

    /// Output from `since` on is then the call's own.
    pub fn give_turn(&mut self, client: ClientId, goal: Goal, now: Moment, since: Position) {
        if let Some(call) = self.of(client) {
            call.goal = goal;
            call.began = now;
            call.since = since;
            call.acknowledge_at = Some(now + HEAD_START);
        }
    }

    pub fn acknowledge(&mut self, now: Moment) -> Vec<Effect> {
        let mut effects = Vec::new();
        for call in &mut self.waiting {
            if call.acknowledge_at.take_if(|due| *due <= now).is_some() {
                let (client, is_queued) = (call.origin.client, call.is_queued());
                effects.push(Effect::Acknowledge { client, is_queued });
            }
        }
        effects
    }

    pub fn take_waiting(&mut self, chosen: impl Fn(&PendingCall) -> bool) -> Vec<PendingCall> {
        self.waiting.extract_if(.., |call| chosen(call)).collect()
    }

    /// Takes the client's call, however far it has come.
    pub fn take(&mut self, client: ClientId) -> Vec<PendingCall> {
        self.answering.retain(|call| call.origin.client != client);
        self.take_waiting(|call| call.origin.client == client)
    }

    pub fn begin_answering(&mut self, call: PendingCall) {
        self.answering.push(call);
    }

    pub fn take_answering(&mut self) -> Vec<PendingCall> {
        let mut calls = std::mem::take(&mut self.answering);
        // What was not sent is news for whoever sent it, and notes go with the first reply.
        calls.sort_by_key(|call| !matches!(call.goal, Goal::EndOfTurn | Goal::Raw(_)));
        calls
    }
}
