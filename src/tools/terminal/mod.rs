//! The tools that start a program on a terminal, and those that act on any session.

mod exec;
pub mod listing;
mod lookup;
mod race;
mod stacks;

pub use exec::exec;
pub use stacks::stacks;

use super::call::{Names, SessionChoice, SessionRead, ShellSend, ShellSendRaw};
use super::endings::Endings;
use super::outcome::Outcome;
use super::sessions;
use crate::advise;
use crate::client::{Answer, Client, Ticket};
use crate::error::Result;
use crate::protocol::{Budget, Op, Terms};
use crate::store::Run;
use crate::terminal::keys;
use crate::wording::Wording;
use lookup::Query;

/// The first version of the protocol that has [`Terms`].
const KEEPS_TERMS: u32 = 3;

/// Makes a call's one request.
pub async fn ask(
    client: &Client,
    ticket: &Ticket,
    run: Run,
    op: Op,
    budget: Budget,
) -> Result<Outcome> {
    Ok(client.call_with(run, op, budget, Some(ticket)).await?.into())
}

pub async fn send(client: &Client, ticket: &Ticket, call: ShellSend) -> Result<Outcome> {
    require_text(&call.input)?;
    let run = sessions::resolve(client, ticket, &call.session)?;
    let terms = Terms::from(call.until);
    if terms != Terms::default() && run.is_live() && run.meta()?.protocol < KEEPS_TERMS {
        advise!(
            |to| "Nothing was sent: this session was started by an older replhold, which would \
                  ignore {} and {}. Leave them out, or start it again.",
            to.argument("wait_for"),
            to.argument("stop_on_error")
        );
    }
    ask(client, ticket, run, Op::Send { input: call.input, terms }, call.wait.budget()).await
}

/// The terminal would act on these keys in the middle of the line, and run what follows.
fn require_text(input: &str) -> Result<()> {
    if input.trim().len() > 1 && input.contains(['\x03', '\x04', '\x1a', '\x1c']) {
        advise!(
            |to| "Nothing was sent: input holds a Ctrl-C, Ctrl-D, Ctrl-Z or Ctrl-\\ character. \
                  Spell it as an escape in the program's language, or press it with {}.",
            to.call("shell_send_raw keys", "send --keys")
        );
    }
    Ok(())
}

pub async fn send_raw(client: &Client, ticket: &Ticket, call: ShellSendRaw) -> Result<Outcome> {
    let needs_hint = call.keys.is_empty() && keys::looks_like_mistaken_escape(&call.input);
    let run = sessions::resolve(client, ticket, &call.session)?;
    let op = Op::Raw { input: call.input, keys: call.keys };
    let mut answer = client.call_with(run, op, call.wait.budget(), Some(ticket)).await?;
    if needs_hint {
        let hint = Wording::new(|to| {
            let how = to.choose(
                r#"keys, such as ["enter"] or ["ctrl-c"]"#,
                "--keys, such as --keys enter or --keys ctrl-c",
            );
            format!("input was typed literally. To press a key, use {how}")
        });
        answer.report.notes.push(hint.into());
    }
    Ok(answer.into())
}

pub async fn read(
    client: &Client,
    endings: &Endings,
    ticket: &Ticket,
    call: SessionRead,
) -> Result<Outcome> {
    let query = Query::of(&call)?;
    if query.is_some() && (call.wait_for.is_some() || call.screen) {
        advise!(
            |to| "{}, {} and {} look up the transcript as it is, so they do not go with {} or {}. \
                  Make two calls.",
            to.argument("grep"),
            to.argument("from_line"),
            to.argument("max_lines"),
            to.argument("wait_for"),
            to.argument("screen")
        );
    }
    let Names(mut ids) = call.session_id.unwrap_or(Names(Vec::new()));
    if ids.len() > 1 {
        if query.is_some() || call.screen {
            advise!(
                |to| "Several sessions can only be waited for. Name one for {}, {} or {}.",
                to.argument("grep"),
                to.argument("from_line"),
                to.argument("screen")
            );
        }
        return race::first_of(client, endings, ticket, &ids, call.wait_for, call.wait.budget())
            .await;
    }
    let run = sessions::resolve(client, ticket, &SessionChoice { session_id: ids.pop() })?;
    match query {
        Some(query) => query.run(client, ticket, run).await,
        None => {
            let op = Op::Read { wait_for: call.wait_for, screen: call.screen };
            ask(client, ticket, run, op, call.wait.budget()).await
        }
    }
}

/// Closes a run, and whatever earlier runs with its id have left behind.
pub async fn close(client: &Client, run: Run, budget: Budget) -> Result<Answer> {
    let mut failures = Vec::new();
    for other in client.workspace.runs() {
        let is_earlier = other.id() == run.id() && other.name() < run.name();
        if is_earlier
            && (other.is_held() || other.progress().ending.is_none())
            && let Err(error) = client.call(other, Op::Close, budget).await
        {
            failures.push(error.wording());
        }
    }
    // Whatever is wrong with an earlier run must not keep this one open.
    let mut answer = client.call(run, Op::Close, budget).await?;
    for why in failures {
        let note = |to| format!("an earlier session with this id was not closed. {}", why.to(to));
        answer.report.notes.push(Wording::new(note).into());
    }
    Ok(answer)
}

/// Closes every run of the workspace that has not been closed.
pub async fn close_all(client: &Client) -> Vec<Result<Answer>> {
    let mut runs = match client.workspace.try_runs() {
        Ok(runs) => runs,
        Err(error) => return vec![Err(error)],
    };
    runs.retain(|run| {
        // One that has neither has not started yet, or never did.
        let has_started = run.meta().is_ok() || run.socket().exists();
        (run.is_live() || !run.progress().is_closed()) && has_started
    });
    listing::for_each(runs, |run| client.call(run, Op::Close, Budget::default())).await
}
