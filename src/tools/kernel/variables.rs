//! `vars`, which answers also while a cell runs.

use super::target::Target;
use crate::client::Ticket;
use crate::error::Result;
use crate::kernel::snapshot;
use crate::protocol::{Budget, KernelOp, Status};
use crate::tools::call::CallLimits;
use crate::tools::fields::Fields;
use crate::tools::outcome::Outcome;

/// Unless the caller says how long, a running cell gets this much time to end.
const PATIENCE_MS: u64 = 2_000;

pub async fn describe(
    target: &Target<'_>,
    ticket: &Ticket,
    variable: Option<String>,
    limits: CallLimits,
) -> Result<Outcome> {
    let (run, budget) = (target.live()?, limits.budget());
    let op = KernelOp::Vars { variable: variable.clone() };
    let ask = async |budget| target.ask(run.clone(), op.clone(), budget, Some(ticket)).await;
    let busy = async || {
        let report = target.client.describe(&run).await.ok()?.report;
        matches!(report.status, Status::Running | Status::AwaitingInput).then_some(report)
    };
    if busy().await.is_none() {
        return Ok(ask(budget).await?.into());
    }
    let timeout_ms = if limits.has_timeout() { budget.timeout_ms } else { PATIENCE_MS };
    let refusal = match ask(Budget { timeout_ms, ..budget }).await {
        Ok(answer) => return Ok(answer.into()),
        Err(refusal) => refusal,
    };
    let Some(report) = busy().await else { return Err(refusal) };
    match snapshot::variables(&run, variable.as_deref(), budget.max_chars).await {
        Some(listing) => {
            let mut outcome = Outcome::new(Fields::of_kernel(run.id(), &report), listing.text);
            outcome.note(format!("a cell is running, so this is as of cell {}", listing.cell));
            Ok(outcome)
        }
        None if limits.has_timeout() => Err(refusal),
        None => Ok(ask(budget).await?.into()),
    }
}
