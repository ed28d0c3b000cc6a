//! What a reply says beyond its own call: sessions that have ended, a review that is due, what a
//! newcomer should know, and unread mail.

use super::caller::Caller;
use super::outcome::Outcome;
use super::playbook;
use super::text::name_some;
use crate::agents::mail;
use crate::playbook::Playbook;
use crate::protocol::Name;

pub fn add_endings(caller: &Caller, outcome: &mut Outcome) {
    if let Some(state) = &outcome.state {
        caller.endings.note(&state.run, state.status.is_live());
    }
    let ended = caller.endings.take(outcome.state.as_ref().map(|state| state.run.id()));
    if !ended.is_empty() {
        outcome.fields.add("ended", ended.join(","));
    }
}

/// For the outcome of a cell.
pub async fn add_review(caller: &Caller, outcome: &mut Outcome) {
    let Some(cell) = outcome.state.as_ref().and_then(|state| state.cell) else { return };
    if !cell.is_multiple_of(caller.review_interval.cells(&caller.client.workspace.home))
        || caller.roster.current().is_some_and(|agent| agent.is_reviewer())
    {
        return;
    }
    outcome.fields.add("review", "due");
    Box::pin(playbook::add_reviewer(&caller.client, &caller.roster, outcome)).await;
}

/// A model's first reply from a kernel says who it is, and what the playbook has.
pub fn add_introduction(caller: &Caller, outcome: &mut Outcome) {
    if !caller.take_introduction() {
        return;
    }
    if let Some(agent) = caller.roster.current() {
        outcome.fields.add("agent", agent.record.name.as_str());
        if let Some(parent) = &agent.record.parent {
            outcome.fields.add("parent_kernel", parent.kernel.as_str());
        }
        if !agent.record.shared.is_empty() {
            outcome.fields.add("shared", name_some(&agent.record.shared));
        }
    }
    outcome.notes.extend(playbook::index(&Playbook::of(&caller.client.workspace)));
}

/// `named` is the `session_id` that the call was given.
pub fn add_mail(caller: &Caller, named: Option<&Name>, is_for_kernel: bool, outcome: &mut Outcome) {
    let workspace = &caller.client.workspace;
    if !mail::is_used(workspace) {
        return;
    }
    let Ok(actor) = caller.roster.actor() else { return };
    // Whoever is not a sub-agent has a mailbox for each kernel.
    let named = named.filter(|_| actor.agent.is_none());
    let unread = match named.map(|id| mail::count(workspace, id)) {
        Some(count) if count > 0 || is_for_kernel => count,
        _ => mail::count(workspace, actor.address()),
    };
    if unread > 0 {
        outcome.fields.add("messages", unread);
    }
}
