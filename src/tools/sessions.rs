//! Which session a call means, and closing by id.

use super::arguments::Arguments;
use super::reply::{name_some, shorten};
use crate::agents::closing::close_dependants;
use crate::client::{Answer, Client};
use crate::error::Result;
use crate::protocol::{Budget, Name, Op};
use crate::refuse;
use crate::store::Run;

const NAMED_IN_ERRORS: usize = 20;

/// The run that `session_id` names, or that it means by being absent.
pub fn resolve(client: &Client, arguments: &Arguments) -> Result<Run> {
    if let Some(id) = arguments.name("session_id")? {
        return named(client, &id);
    }
    let mut started = client.started();
    let Some(latest) = started.pop() else {
        refuse!(
            "This server has started no session. {} Pass session_id, or start one with shell_exec.",
            live_sessions(client)
        );
    };
    started.retain(Run::is_live);
    let meant = match &started[..] {
        [] => Some(latest.clone()),
        [only] if !latest.is_live() => Some(only.clone()),
        _ => None,
    };
    started.push(latest);
    match meant {
        Some(run) => Ok(run),
        None => refuse!("Pass session_id: you have several sessions. {}", live_sessions(client)),
    }
}

fn named(client: &Client, id: &Name) -> Result<Run> {
    match client.workspace.run(id) {
        Some(run) => Ok(run),
        None => {
            refuse!("No session \"{id}\". {} Start one with shell_exec.", live_sessions(client))
        }
    }
}

pub fn live_sessions(client: &Client) -> String {
    let live: Vec<_> =
        client.workspace.sessions().into_iter().filter(|(_, run)| run.is_live()).collect();
    let describe = |(id, run): &(_, Run)| {
        format!(
            "{id} ({})",
            run.meta().map_or_else(|_| "?".into(), |meta| shorten(&meta.command, 30))
        )
    };
    let named = live.iter().take(NAMED_IN_ERRORS).map(describe).collect::<Vec<_>>().join(", ");
    match live.len() {
        0 => "No session is live.".to_owned(),
        1..=NAMED_IN_ERRORS => format!("Live sessions: {named}."),
        _ => format!("Live sessions: {named}, and more in session_list."),
    }
}

/// Closes a run, its sub-agents, and whatever earlier runs with its id have left behind.
pub async fn close(client: &Client, run: Run, budget: Budget) -> Result<Answer> {
    let is_earlier = |other: &Run| other.id() == run.id() && other.name() < run.name();
    for earlier in client.workspace.runs().into_iter().filter(is_earlier) {
        if earlier.is_held() || earlier.progress().ending.is_none() {
            client.call(earlier, Op::Close, budget).await?;
        }
    }
    // Together, in case this process is in one of them; and again, for a child started meanwhile.
    let (mut ended, answer) =
        tokio::join!(close_dependants(client, &run), client.call(run.clone(), Op::Close, budget));
    ended.extend(close_dependants(client, &run).await);
    let mut answer = answer?;
    if !ended.is_empty() {
        answer.report.notes.push(format!("closed with it: {}", name_some(ended)).into());
    }
    Ok(answer)
}

/// The run of an id that a person gave.
pub fn find(client: &Client, id: &str) -> Result<Run> {
    named(client, &Name::parse("The id", id)?)
}

pub async fn close_id(client: &Client, id: &str) -> Result<Answer> {
    close(client, find(client, id)?, Budget::default()).await
}

/// Closes every run of the workspace that has not been closed.
pub async fn close_all(client: &Client) -> Vec<Result<Answer>> {
    crate::agents::closing::clear_all(&client.workspace);
    let mut runs = client.workspace.runs();
    runs.retain(|run| (run.is_live() || !run.progress().is_closed()) && run.meta().is_ok());
    super::listing::for_each(runs, |run| client.call(run, Op::Close, Budget::default())).await
}
