//! Runs a call: in its place in the caller's order, on the tool that it is for, and with the notices
//! that its reply should carry.

use std::time::Duration;

use super::allowance::Allowance;
use super::call::ControlAction::{Close, Interrupt};
use super::call::{
    Call, ControlAction, KernelChoice, KernelExec, KernelState, Names, SessionControl, SessionRead,
    StateAction,
};
use super::caller::{Caller, CallerKind};
use super::kernel::{self, Target};
use super::outcome::Outcome;
use super::terminal::{self, listing};
use super::{family, notices, paths, playbook, sessions, unused};
use crate::advise;
use crate::client::{SessionClaim, Stage, Ticket, patience};
use crate::error::Result;
use crate::kernel::runtimes;
use crate::protocol::{Name, Op};
use crate::sys::clock;

/// How long `interrupt` and `close` wait for an earlier call. They are the way out of one that is
/// stuck, so after that they go ahead of it.
const WAY_OUT_PATIENCE: Duration = Duration::from_secs(3);

/// `ticket` is the one that was taken when the call arrived.
pub async fn run(caller: &Caller, call: Call, ticket: &Ticket) -> Result<Outcome> {
    run_within(Allowance::default(), caller, call, ticket).await
}

/// The same for a host that limits its calls.
pub async fn run_within(
    allowance: Allowance,
    caller: &Caller,
    mut call: Call,
    ticket: &Ticket,
) -> Result<Outcome> {
    let named = call.session_id().cloned();
    let is_cell = matches!(call, Call::KernelExec(_));
    let is_for_kernel = is_cell || matches!(call, Call::KernelState(_));
    let unused = unused::note(&call);

    await_turn(caller, &call, ticket).await?;
    let is_shortened = allowance.apply_to_call(&mut call, clock::now().since(ticket.arrived));
    let mut outcome = run_tool(caller, call, ticket).await?;
    ticket.release();

    if is_shortened {
        allowance.explain_short_wait(&mut outcome);
    }
    outcome.notes.extend(unused.map(Into::into));
    notices::add_endings(caller, &mut outcome);
    if caller.kind != CallerKind::Library {
        if is_cell {
            notices::add_review(caller, &mut outcome).await;
        }
        if is_for_kernel {
            notices::add_introduction(caller, &mut outcome);
        }
        notices::add_mail(caller, named.as_ref(), is_for_kernel, &mut outcome);
    }
    Ok(outcome)
}

async fn await_turn(caller: &Caller, call: &Call, ticket: &Ticket) -> Result<()> {
    ticket.claim(claim(caller, call)?);
    let patience = patience(call.budget());
    let timeout = Duration::from_millis(call.budget().timeout_ms);
    let may_go = match call {
        Call::SessionControl(SessionControl { action: Interrupt | Close, .. }) => {
            if ticket.wait(WAY_OUT_PATIENCE).await {
                ticket.wait_for_batch(Stage::Underway, WAY_OUT_PATIENCE).await;
            }
            true
        }
        _ if !ticket.wait(patience).await => false,
        Call::ShellSendRaw(_) => ticket.wait_for_batch(Stage::Underway, patience).await,
        // These do no harm by going ahead in the end, and may be what the others are waiting for.
        Call::SessionControl(_) => go_after(ticket, Stage::Underway, WAY_OUT_PATIENCE).await,
        Call::SessionRead(_) => go_after(ticket, Stage::Underway, timeout).await,
        Call::KernelState(KernelState { action: StateAction::Restart, .. }) => {
            go_after(ticket, Stage::Ended, WAY_OUT_PATIENCE).await
        }
        Call::KernelState(_) => go_after(ticket, Stage::Ended, timeout).await,
        Call::ShellExec(_)
        | Call::ShellSend(_)
        | Call::KernelExec(_)
        | Call::SessionList(_)
        | Call::Playbook(_) => true,
    };
    if !may_go {
        advise!(
            |to| "Nothing was done: this call comes after one of yours that its session has not \
                  taken in {} s. Try again once that one has returned, or see {}.",
            patience.as_secs(),
            to.list()
        );
    }
    Ok(())
}

async fn go_after(ticket: &Ticket, stage: Stage, at_most: Duration) -> bool {
    ticket.wait_for_batch(stage, at_most).await;
    true
}

fn claim(caller: &Caller, call: &Call) -> Result<SessionClaim> {
    let named = call.session_id().cloned().map(SessionClaim::session);
    Ok(match call {
        Call::SessionRead(SessionRead { session_id: Some(Names(ids)), .. }) => {
            SessionClaim::Sessions(ids.clone())
        }
        Call::ShellExec(_) => named.unwrap_or(SessionClaim::NewSession),
        Call::ShellSend(_)
        | Call::ShellSendRaw(_)
        | Call::SessionRead(_)
        | Call::SessionControl(_) => named.unwrap_or(SessionClaim::Unknown),
        Call::KernelExec(exec) => SessionClaim::session(cells_kernel(caller, exec)?),
        Call::KernelState(state) => {
            let mut ids = vec![kernel_id(caller, &state.kernel)?];
            if state.action == StateAction::Fork
                && let Some(copy) = &state.name
            {
                ids.push(Name::parse("name", copy)?);
            }
            SessionClaim::Sessions(ids)
        }
        Call::SessionList(_) | Call::Playbook(_) => SessionClaim::NoSession,
    })
}

fn kernel_id(caller: &Caller, choice: &KernelChoice) -> Result<Name> {
    match &choice.session_id {
        Some(id) => Ok(id.clone()),
        None => Ok(caller.roster.actor()?.kernel),
    }
}

/// Without an id, each kind of kernel has a session of its own, and each sub-agent its own set.
fn cells_kernel(caller: &Caller, exec: &KernelExec) -> Result<Name> {
    let id = kernel_id(caller, &exec.kernel)?;
    match exec.runtime.as_deref().and_then(runtimes::default_id) {
        Some(own) if exec.kernel.session_id.is_none() => match caller.roster.current() {
            Some(_) => Name::parse("kernel", &format!("{id}-{own}")),
            None => Name::parse("kernel", &own),
        },
        _ => Ok(id),
    }
}

/// The rarer tools are boxed, so that a send or a cell does not carry their state about.
async fn run_tool(caller: &Caller, call: Call, ticket: &Ticket) -> Result<Outcome> {
    let client = &caller.client;
    let target = |id, python| Target { python, ..Target::new(client, &caller.roster, id) };
    match call {
        Call::ShellExec(exec) => Box::pin(terminal::exec(client, ticket, exec)).await,
        Call::ShellSend(send) => terminal::send(client, ticket, send).await,
        Call::ShellSendRaw(raw) => terminal::send_raw(client, ticket, raw).await,
        Call::SessionRead(read) => {
            Box::pin(terminal::read(client, &caller.endings, ticket, read)).await
        }
        Call::SessionControl(call) => Box::pin(control(caller, ticket, call)).await,
        Call::SessionList(_) => {
            let rows = Box::pin(family::session_tree(client, &caller.roster, false)).await?;
            Ok(listing::outcome(&rows))
        }
        Call::KernelExec(mut exec) => {
            let cwd = exec
                .cwd
                .as_deref()
                .map(|cwd| paths::starting_folder(client, Some(cwd)))
                .transpose()?;
            let target = target(cells_kernel(caller, &exec)?, exec.interpreter.python.take());
            let target = Target { cwd, runtime: exec.runtime.take(), ..target };
            kernel::exec(&target, ticket, exec, caller.audience()).await
        }
        Call::KernelState(mut state) => {
            let target = target(kernel_id(caller, &state.kernel)?, state.interpreter.python.take());
            Box::pin(kernel::state(&target, ticket, state, caller.audience())).await
        }
        Call::Playbook(call) => Box::pin(playbook::call(&caller.editor()?, call)).await,
    }
}

async fn control(caller: &Caller, ticket: &Ticket, call: SessionControl) -> Result<Outcome> {
    let SessionControl { action, session, columns, rows, wait } = call;
    if action == ControlAction::Resize && columns.is_none() && rows.is_none() {
        advise!(|to| "resize needs {}, {} or both.", to.argument("columns"), to.argument("rows"));
    }
    let client = &caller.client;
    let run = sessions::resolve(client, ticket, &session)?;
    let op = match action {
        ControlAction::Interrupt => Op::Interrupt,
        ControlAction::Pause => Op::Pause,
        ControlAction::Resume => Op::Resume,
        ControlAction::Resize => Op::Resize { columns, rows },
        ControlAction::Stacks => return terminal::stacks(client, ticket, run, wait.budget()).await,
        ControlAction::Close => {
            return Ok(family::close(client, &caller.roster, run, wait.budget()).await?.into());
        }
    };
    terminal::ask(client, ticket, run, op, wait.budget()).await
}
