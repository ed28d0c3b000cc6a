//! `kernel_exec` and `kernel_state`.

mod abilities;
mod history;
mod loss;
mod notebooks;
mod placement;
mod saving;
mod target;
mod variables;

pub use saving::copy_variable;
pub use target::{Owners, Target};

use super::call::{KernelExec, KernelState, StateAction};
use super::outcome::Outcome;
use crate::client::{Ticket, patience};
use crate::error::Result;
use crate::protocol::{CellSource, KernelOp, Name};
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
        let (run, is_new) = target.running(Some(audience)).await?;
        let code = call.code.clone();
        let op = match if is_new { None } else { target.move_for(&run)? } {
            None => KernelOp::Execute { code, cell: None },
            cwd => {
                let cells = vec![CellSource { code, cwd, ..CellSource::default() }];
                KernelOp::ExecuteAll { cells, first: None }
            }
        };
        let error = match target.ask(run.clone(), op, budget, Some(ticket)).await {
            Ok(answer) => {
                let mut outcome = Outcome::from(answer);
                if !is_new {
                    outcome.notes.extend(target.note_on_other_python(&run).await);
                }
                return Ok(outcome);
            }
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

pub async fn state(
    target: &Target<'_>,
    ticket: &Ticket,
    call: KernelState,
    audience: Audience,
) -> Result<Outcome> {
    let budget = call.wait.budget();
    let name = || call.name.as_ref().map(|name| Name::parse("name", name)).transpose();
    abilities::check(target, call.action)?;
    match call.action {
        StateAction::Undo => {
            Ok(target.ask(target.live()?, KernelOp::Undo, budget, Some(ticket)).await?.into())
        }
        StateAction::Vars => variables::describe(target, ticket, call.name, call.wait).await,
        StateAction::History => history::list(target, budget).await,
        StateAction::Export => notebooks::export(target, &call).await,
        StateAction::Import => notebooks::import(target, ticket, &call, audience).await,
        StateAction::Replay => history::replay(target, ticket, call.confirm, budget).await,
        StateAction::Checkpoint => saving::checkpoint(target, ticket, name()?, budget).await,
        StateAction::Checkpoints => Ok(saving::list(&target.client.workspace)),
        StateAction::Restore => {
            saving::restore(target, ticket, name()?, call.variables, budget).await
        }
        StateAction::Delete => saving::delete(target, name()?),
        StateAction::Fork => saving::fork(target, ticket, name()?, budget).await,
        StateAction::Restart => Ok(target.restart(budget).await?.into()),
    }
}
