//! Which session a call means.

use super::call::SessionChoice;
use super::text::shorten;
use crate::advise;
use crate::client::{Client, SessionClaim, Ticket};
use crate::error::Result;
use crate::programs::passwords;
use crate::protocol::Name;
use crate::store::Run;
use crate::wording::Wording;

const NAMED_IN_ERRORS: usize = 20;

/// The run that `session_id` names, or that it means by being absent.
pub fn resolve(client: &Client, ticket: &Ticket, choice: &SessionChoice) -> Result<Run> {
    if let Some(id) = &choice.session_id {
        return named(client, id);
    }
    let run = implied(client)?;
    ticket.claim(SessionClaim::session(Name::try_from(run.id().to_owned())?));
    Ok(run)
}

/// The run of an id that a person gave.
pub fn find(client: &Client, id: &str) -> Result<Run> {
    named(client, &Name::parse("The id", id)?)
}

pub fn named(client: &Client, id: &Name) -> Result<Run> {
    if let Some(run) = client.workspace.run(id) {
        return Ok(run);
    }
    let live = live_sessions(client);
    advise!(|to| "No session \"{id}\". {} Start one with {}.", live.to(to), to.exec())
}

/// The only live run that this client started, or else its latest.
fn implied(client: &Client) -> Result<Run> {
    let mut started = client.started();
    let Some(latest) = started.pop() else {
        let live = live_sessions(client);
        advise!(
            |to| "{} {} Pass session_id, or start one with {}.",
            to.choose("This server has started no session.", "No session was named."),
            live.to(to),
            to.exec()
        );
    };
    started.retain(Run::is_live);
    let meant = match &started[..] {
        [] => Some(latest.clone()),
        [only] if !latest.is_live() => Some(only.clone()),
        _ => None,
    };
    started.push(latest);
    if let Some(run) = meant {
        return Ok(run);
    }
    let live = live_sessions(client);
    advise!(|to| "Pass session_id: you have several sessions. {}", live.to(to))
}

pub fn live_sessions(client: &Client) -> Wording {
    let mut live = client.workspace.sessions();
    live.retain(|(_, run)| run.is_live());
    let describe = |(id, run): &(Name, Run)| match run.meta() {
        Ok(meta) => format!("{id} ({})", shorten(&passwords::masked(&meta.command), 30)),
        Err(_) => format!("{id} (?)"),
    };
    let named = live.iter().take(NAMED_IN_ERRORS).map(describe).collect::<Vec<_>>().join(", ");
    Wording::new(|to| match live.len() {
        0 => "No session is live.".to_owned(),
        1..=NAMED_IN_ERRORS => format!("Live sessions: {named}."),
        _ => format!("Live sessions: {named}, and more in {}.", to.list()),
    })
}
