//! `kernel_exec` and `kernel_state`.

mod history;
mod loss;
mod saving;
mod target;

pub use target::{Owners, Target};

use super::call::{KernelExec, KernelState, StateAction};
use super::outcome::Outcome;
use crate::client::{Ticket, patience};
use crate::error::Result;
use crate::protocol::{KernelOp, Name};
use crate::wording::Audience;

/// If the kernel had died, its successor's first reply tells `audience` what was lost.
pub async fn exec(
    target: &Target<'_>,
    ticket: &Ticket,
    call: KernelExec,
    audience: Audience,
) -> Result<Outcome> {
    let budget = call.wait.budget();
    let mut may_retry = true;
    loop {
        let run = target.running(Some(audience)).await?;
        let op = KernelOp::Execute { code: call.code.clone(), cell: None };
        let error = match target.ask(run.clone(), op, budget, Some(ticket)).await {
            Ok(answer) => return Ok(answer.into()),
            Err(error) => error,
        };
        // If it died while this cell waited for its turn, the cell has not run.
        let has_died = !run.is_live() && !run.progress().is_closed();
        if !(may_retry && has_died && ticket.wait_again(patience(budget)).await) {
            return Err(error);
        }
        may_retry = false;
    }
}

pub async fn state(target: &Target<'_>, ticket: &Ticket, call: KernelState) -> Result<Outcome> {
    let budget = call.wait.budget();
    let name = || call.name.as_ref().map(|name| Name::parse("name", name)).transpose();
    match call.action {
        StateAction::Vars => {
            let op = KernelOp::Vars { variable: call.name };
            Ok(target.ask(target.live()?, op, budget, Some(ticket)).await?.into())
        }
        StateAction::History => history::list(target, budget).await,
        StateAction::Export => history::export(target, call.path.as_deref(), call.confirm).await,
        StateAction::Replay => history::replay(target, ticket, call.confirm, budget).await,
        StateAction::Checkpoint => saving::checkpoint(target, ticket, name()?, budget).await,
        StateAction::Checkpoints => Ok(saving::list(&target.client.workspace)),
        StateAction::Restore => saving::restore(target, ticket, name()?, budget).await,
        StateAction::Fork => saving::fork(target, ticket, name()?, budget).await,
        StateAction::Restart => Ok(target.restart(budget).await?.into()),
    }
}
