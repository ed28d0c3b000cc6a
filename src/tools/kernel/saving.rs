//! Checkpoints: taking, listing, restoring, deleting and forking.

use std::path::{Path, PathBuf};

use super::abilities::runtime_of;
use super::loss;
use super::target::Target;
use crate::client::{Answer, Ticket};
use crate::error::{Doing, Result};
use crate::kernel::checkpoints::{self, Checkpoint};
use crate::protocol::{Budget, KernelOp, Name, Op, Status};
use crate::store::{Run, Workspace};
use crate::tools::fields::Fields;
use crate::tools::outcome::Outcome;
use crate::tools::text::{age, name_some};
use crate::{advise, refuse};

const LISTED: usize = 50;

pub async fn checkpoint(
    target: &Target<'_>,
    ticket: &Ticket,
    name: Option<Name>,
    budget: Budget,
) -> Result<Outcome> {
    let name = name.unwrap_or_else(|| target.id.clone());
    if let Some(other) = checkpoints::namesake(&target.client.workspace, &name) {
        refuse!(
            "Nothing was saved: this disk takes \"{name}\" for the checkpoint \"{other}\". Choose another name."
        );
    }
    let op = KernelOp::Checkpoint { path: target.client.workspace.checkpoint_path(&name) };
    let answer = target.ask(target.live()?, op, budget, Some(ticket)).await?;
    Ok(naming(&name, answer))
}

fn naming(checkpoint: &Name, answer: Answer) -> Outcome {
    let mut outcome = Outcome::from(answer);
    outcome.fields.add("checkpoint", checkpoint.as_str());
    outcome
}

pub fn list(workspace: &Workspace) -> Outcome {
    let all = checkpoints::list(workspace);
    let (shown, older) = all.split_at(all.len().min(LISTED));
    let fields = Fields::default().with("checkpoints", all.len());
    let mut outcome = Outcome::listing(fields, shown.iter().map(row).collect());
    if !older.is_empty() {
        outcome.mark_cut(format!("older: {}", name_some(older.iter().map(|older| &older.name))));
    }
    outcome
}

fn row(Checkpoint { name, bytes, header }: &Checkpoint) -> Fields {
    let size = format!("{}kB", bytes.div_ceil(1000));
    let row = Fields::default().with("name", name.as_str()).with("size", size);
    let Some(header) = header else { return row.with("damaged", true) };
    row.with("age", age((header.created * 1e3) as u64))
        .with("python", header.python.as_str())
        .with("cell", header.cell)
        .quoted("variables", &name_some(&header.variables))
}

pub async fn restore(
    target: &Target<'_>,
    ticket: &Ticket,
    name: Option<Name>,
    variables: Option<Vec<String>>,
    budget: Budget,
) -> Result<Outcome> {
    let workspace = &target.client.workspace;
    let all = checkpoints::list(workspace);
    let meant = name.as_ref().or_else(|| implied(workspace, &target.id, &all));
    let Some(Checkpoint { name, .. }) = all.iter().find(|one| Some(&one.name) == meant) else {
        let missing = match name {
            Some(name) => format!("No checkpoint \"{name}\""),
            None => "restore needs a name".to_owned(),
        };
        let others = loss::offer_any(target.id.as_str(), &all);
        advise!(|to| "{missing}. {}.", others.to(to));
    };
    let path = workspace.checkpoint_path(name);
    let op = match variables.filter(|names| !names.is_empty()) {
        Some(variables) => KernelOp::RestoreSome { path, variables },
        None => KernelOp::Restore { path },
    };
    let (run, _) = target.running(None).await?;
    Ok(naming(name, target.ask(run, op, budget, Some(ticket)).await?))
}

pub fn delete(target: &Target<'_>, name: Option<Name>) -> Result<Outcome> {
    let workspace = &target.client.workspace;
    let Some(name) = name else { refuse!("delete needs name: the checkpoint's.") };
    let all = checkpoints::list(workspace);
    if !all.iter().any(|one| one.name == name) {
        let others = loss::offer_any(target.id.as_str(), &all);
        advise!(|to| "No checkpoint \"{name}\". {}.", others.to(to));
    }
    std::fs::remove_file(workspace.checkpoint_path(&name))
        .doing(format_args!("delete \"{name}\""))?;
    let fields = Fields::default().with("checkpoint", name.as_str()).with("deleted", true);
    Ok(Outcome::new(fields, String::new()))
}

/// Has the kernel write one variable to `path`, for another kernel to load.
pub async fn copy_variable(
    target: &Target<'_>,
    variable: String,
    path: PathBuf,
    budget: Budget,
) -> Result<()> {
    if !runtime_of(&target.live()?).is_python() {
        refuse!("Only our Python kernel's variables can be copied. Print it with run().");
    }
    let op = KernelOp::CheckpointSome { path, variables: vec![variable] };
    let saved = target.ask(target.live()?, op, budget, None).await?;
    if saved.report.status != Status::Idle {
        refuse!("Kernel \"{}\" did not finish copying it. Try a longer timeout_ms.", target.id);
    }
    saved.receipt.confirm_results_only();
    Ok(())
}

/// What a restore with no name means: the newest checkpoint, and only if it is this session's own.
/// What its live kernel has saved of itself does not count, but outdates an earlier kernel's.
fn implied<'a>(workspace: &Workspace, id: &Name, all: &'a [Checkpoint]) -> Option<&'a Name> {
    let live = workspace.run(id).filter(Run::is_live);
    let automatic = live.as_ref().and_then(loss::automatic_checkpoint);
    let is_live_kernels = |one: &Checkpoint| Some(&one.name) == automatic.as_ref();
    let newest = &all.iter().find(|one| !is_live_kernels(one))?.name;
    let is_left_behind = checkpoints::automatic_number(newest, id.as_str()).is_some()
        && !all.iter().any(is_live_kernels);
    (newest == id || is_left_behind).then_some(newest)
}

pub async fn fork(
    target: &Target<'_>,
    ticket: &Ticket,
    name: Option<Name>,
    budget: Budget,
) -> Result<Outcome> {
    let Some(name) = name else { refuse!("fork needs name: the id of the new session.") };
    let parent = target.live()?;
    if target.client.workspace.run(&name).is_some_and(|run| run.is_live()) {
        refuse!(
            "Session \"{name}\" is already live. Fork into another name, or close that one first."
        );
    }
    // In the parent's folder, which is cleared in time even if this call is cut off.
    let path = parent.folder().join(format!("fork-{name}.ckpt"));
    let copied = copy(target, ticket, &parent, name, &path, budget).await;
    // A child that is still restoring may not have opened the file yet.
    if !copied.as_ref().is_ok_and(|answer| answer.report.status == Status::Running) {
        let _ = std::fs::remove_file(path);
    }
    copied.map(Outcome::from)
}

/// Copies `parent` into a new kernel, by way of a checkpoint at `path`.
async fn copy(
    target: &Target<'_>,
    ticket: &Ticket,
    parent: &Run,
    name: Name,
    path: &Path,
    budget: Budget,
) -> Result<Answer> {
    let placement = target.placement_after(Some(parent)).await?;
    let save = KernelOp::Checkpoint { path: path.to_owned() };
    let saved = target.ask(parent.clone(), save, budget, None).await?;
    if saved.report.status != Status::Idle {
        advise!(
            |to| "Nothing was forked: kernel \"{}\" did not finish saving. See {}, and try a \
                  longer {}.",
            target.id,
            to.read(parent.id()),
            to.argument("timeout_ms")
        );
    }
    saved.receipt.confirm_results_only();
    let child = target.start_another(name, placement).await?;
    let restore = KernelOp::Restore { path: path.to_owned() };
    let restored = target.ask(child.clone(), restore, budget, Some(ticket)).await;
    if restored.is_err() {
        target.client.call(child, Op::Close, budget).await?;
    }
    restored
}
