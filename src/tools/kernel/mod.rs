//! `kernel_exec` and `kernel_state`.

mod history;
mod saving;
mod starting;

pub use starting::{Target, start};

use super::arguments::Arguments;
use super::{Menu, Reply, playbook};
use crate::client::{Answer, Client};
use crate::error::Result;
use crate::protocol::{Budget, KernelOp, Op};
use crate::store::Run;

pub async fn exec(client: &Client, menu: Menu, arguments: &Arguments) -> Result<Reply> {
    let target = Target::of(client, arguments)?;
    let code = arguments.text("code").unwrap_or_default();
    let mut may_retry = true;
    loop {
        let run = target.running(client, true).await?;
        let op = KernelOp::Execute { code: code.to_owned(), cell: None };
        match ask(client, run.clone(), op, arguments.budget()).await {
            // It died while this cell waited for its turn, so the cell has not run.
            Err(_)
                if !run.is_live()
                    && !run.progress().is_closed()
                    && std::mem::take(&mut may_retry) => {}
            Err(error) => return Err(error),
            Ok(answer) => {
                let cell = answer.report.kernel.as_ref().and_then(|kernel| kernel.cell);
                let mut reply = Reply::from(answer);
                if let Some(cell) = cell.filter(|_| menu != Menu::Library) {
                    playbook::when_due(client, cell, &mut reply).await;
                }
                return Ok(reply);
            }
        }
    }
}

pub async fn state(client: &Client, arguments: &Arguments) -> Result<Reply> {
    let (target, budget) = (Target::of(client, arguments)?, arguments.budget());
    let confirmed = arguments.flag("confirm") == Some(true);
    match arguments.text("action").unwrap_or_default() {
        "vars" => {
            let variable = arguments.text("name").map(str::to_owned);
            Ok(ask(client, target.live(client)?, KernelOp::Vars { variable }, budget).await?.into())
        }
        "history" => history::list(client, target.existing(client)?, budget).await,
        "export" => {
            history::export(client, target.existing(client)?, arguments.text("path"), confirmed)
                .await
        }
        "replay" => history::replay(client, target.existing(client)?, confirmed, budget).await,
        "checkpoint" => saving::checkpoint(client, &target, arguments.name("name")?, budget).await,
        "checkpoints" => Ok(saving::list(client)),
        "restore" => saving::restore(client, &target, arguments.name("name")?, budget).await,
        "fork" => saving::fork(client, &target, arguments.name("name")?, budget).await,
        _ => Ok(target.restart(client, budget).await?.into()),
    }
}

/// Runs `op` in its turn. If the kernel dies of it, the answer says what can be restored.
pub async fn ask(client: &Client, run: Run, op: KernelOp, budget: Budget) -> Result<Answer> {
    let mut answer = client.call(run, Op::Kernel(op), budget).await?;
    if !answer.report.status.is_live() && !answer.run.progress().is_closed() {
        let offer = saving::offer(client, &answer.run);
        answer
            .report
            .notes
            .push(format!("the kernel died; the next cell starts a new one. {offer}").into());
    }
    Ok(answer)
}
