//! Checkpoints: taking, listing, restoring and forking.

use super::{Target, ask, start};
use crate::client::Client;
use crate::error::Result;
use crate::kernel::checkpoints::{self, Checkpoint};
use crate::protocol::{Budget, KernelOp, Name, Op, Status};
use crate::refuse;
use crate::store::Run;
use crate::tools::Reply;
use crate::tools::reply::{Header, age, name_some};

const LISTED: usize = 50;

pub async fn checkpoint(
    client: &Client,
    target: &Target,
    name: Option<Name>,
    budget: Budget,
) -> Result<Reply> {
    let name = name.unwrap_or_else(|| target.id.clone());
    let path = checkpoints::path(&client.workspace, &name);
    let answer = ask(client, target.live(client)?, KernelOp::Checkpoint { path }, budget).await?;
    Ok(Reply::with_fields(answer, |header| header.field("checkpoint", name)))
}

pub fn list(client: &Client) -> Reply {
    let all = checkpoints::list(&client.workspace);
    let line = |Checkpoint { name, bytes, header }: &Checkpoint| {
        let line = Header::default()
            .field("name", name)
            .field("size", format!("{}kB", bytes.div_ceil(1000)));
        match header {
            Some(header) => line
                .field("age", age((header.created * 1e3) as u64))
                .field("python", &header.python)
                .field("cell", header.cell)
                .quoted("variables", &name_some(&header.variables)),
            None => line.field("damaged", true),
        }
        .into_line()
    };
    let lines: Vec<_> = all.iter().take(LISTED).map(line).collect();
    let older = all.get(LISTED..).filter(|older| !older.is_empty());
    let note =
        older.map(|older| format!("older: {}", name_some(older.iter().map(|older| &older.name))));
    Reply::new(
        Header::default().field("checkpoints", all.len()),
        &lines.join("\n"),
        note.as_slice(),
    )
}

pub async fn restore(
    client: &Client,
    target: &Target,
    name: Option<Name>,
    budget: Budget,
) -> Result<Reply> {
    let all = checkpoints::list(&client.workspace);
    let meant = name.as_ref().or_else(|| implied(client, &target.id, &all));
    let Some(Checkpoint { name, .. }) = all.iter().find(|one| Some(&one.name) == meant) else {
        let missing = name.as_ref().map_or_else(
            || "restore needs a name".to_owned(),
            |name| format!("No checkpoint \"{name}\""),
        );
        refuse!("{missing}. {}.", others(&all));
    };
    let path = checkpoints::path(&client.workspace, name);
    let answer =
        ask(client, target.running(client, false).await?, KernelOp::Restore { path }, budget)
            .await?;
    Ok(Reply::with_fields(answer, |header| header.field("checkpoint", name)))
}

/// What a restore with no name means: the newest checkpoint, and only if it is this session's own.
/// What its live kernel has saved of itself does not count, but outdates an earlier kernel's.
fn implied<'a>(client: &Client, id: &Name, all: &'a [Checkpoint]) -> Option<&'a Name> {
    let live = client.workspace.run(id).filter(Run::is_live).and_then(|run| automatic_of(&run));
    let is_live_kernels = |one: &Checkpoint| Some(&one.name) == live.as_ref();
    let newest = &all.iter().find(|one| !is_live_kernels(one))?.name;
    let is_left_behind = checkpoints::automatic_number(newest, id.as_str()).is_some()
        && !all.iter().any(is_live_kernels);
    (newest == id || is_left_behind).then_some(newest)
}

pub async fn fork(
    client: &Client,
    target: &Target,
    name: Option<Name>,
    budget: Budget,
) -> Result<Reply> {
    let Some(name) = name else { refuse!("fork needs name: the id of the new session.") };
    let parent = target.live(client)?;
    if client.workspace.run(&name).is_some_and(|run| run.is_live()) {
        refuse!(
            "Session \"{name}\" is already live. Fork into another name, or close that one first."
        );
    }
    let python = target.interpreter(client, Some(&parent)).await?;
    // In the parent's folder, which is cleared in time even if this call is cut off.
    let path = parent.folder().join(format!("fork-{name}.ckpt"));
    let copy = async {
        let saved =
            ask(client, parent.clone(), KernelOp::Checkpoint { path: path.clone() }, budget)
                .await?;
        if saved.report.status != Status::Idle {
            refuse!(
                "Nothing was forked: kernel \"{}\" did not finish saving. See session_read, and try a longer timeout_ms.",
                target.id
            );
        }
        saved.receipt.confirm_results_only();
        let child = start(client, (name, false), python, None).await?.run;
        match ask(client, child.clone(), KernelOp::Restore { path: path.clone() }, budget).await {
            Err(error) => client.call(child, Op::Close, budget).await.and(Err(error)),
            restored => restored,
        }
    };
    let copied = copy.await;
    // A child that is still restoring may not have opened the file yet.
    if !copied.as_ref().is_ok_and(|answer| answer.report.status == Status::Running) {
        let _ = std::fs::remove_file(path);
    }
    copied.map(Reply::from)
}

fn automatic_of(run: &Run) -> Option<Name> {
    run.meta().ok()?.kernel.map(|kernel| kernel.automatic_checkpoint)
}

/// What can be restored of a kernel that has ended.
pub fn offer(client: &Client, run: &Run) -> String {
    let automatic = automatic_of(run).and_then(|name| checkpoints::find(&client.workspace, &name));
    match automatic {
        Some(Checkpoint { name, header: Some(header), .. }) => format!(
            "kernel_state restore name={name} brings back its state after cell {} ({})",
            header.cell,
            name_some(&header.variables)
        ),
        _ => others(&checkpoints::list(&client.workspace)),
    }
}

fn others(all: &[Checkpoint]) -> String {
    match all {
        [] => "There is no checkpoint to restore".to_owned(),
        _ => format!(
            "Checkpoints for kernel_state restore: {}",
            name_some(all.iter().map(|one| &one.name))
        ),
    }
}
