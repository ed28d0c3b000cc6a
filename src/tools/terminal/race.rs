//! `session_read` of several sessions.

use futures_util::future::select_all;

use crate::client::{Client, Ticket};
use crate::error::Result;
use crate::protocol::{Budget, Name, Op};
use crate::store::Run;
use crate::tools::endings::Endings;
use crate::tools::outcome::Outcome;
use crate::tools::sessions;

/// The reply of the first to wait, end or match. The others keep their output.
pub async fn first_of(
    client: &Client,
    endings: &Endings,
    ticket: &Ticket,
    ids: &[Name],
    wait_for: Option<String>,
    budget: Budget,
) -> Result<Outcome> {
    let runs: Vec<Run> = ids.iter().map(|id| sessions::named(client, id)).collect::<Result<_>>()?;
    // The same list can then be read again and again, until all have ended.
    let (old, mut runs): (Vec<Run>, Vec<Run>) =
        runs.into_iter().partition(|run| endings.was_read(run));
    if runs.is_empty() {
        runs = old;
    }
    let read = |run| {
        let op = Op::Read { wait_for: wait_for.clone(), screen: false };
        Box::pin(client.call_with(run, op, budget, Some(ticket)))
    };
    let (first, ..) = select_all(runs.into_iter().map(read)).await;
    Ok(first?.into())
}
