//! Ending a run's processes by their pids, for when its holder cannot or will not.

use super::retries::Retries;
use crate::store::Run;
use crate::sys::detach::HOLDER_ARGUMENTS;
use crate::sys::process::{self, Pid, Signal, State};
use crate::sys::termination::Termination;

/// The pid of the run's holder, if it is alive. The run's name ends in it, so this needs no file
/// that could be damaged.
pub fn holder_pid(run: &Run) -> Option<Pid> {
    let (_, digits) = run.name().rsplit_once('-')?;
    let pid = Pid::from_str_radix(digits, 16).ok()?;
    // The lock proves that the holder lives, but in a sandbox its pid may be another's to us.
    (run.is_held() && process::arguments(pid) == HOLDER_ARGUMENTS).then_some(pid)
}

/// A stopped holder will not answer, so a caller in a hurry need not wait for it.
pub fn is_holder_stopped(run: &Run) -> bool {
    let holder = holder_pid(run).and_then(process::describe);
    holder.is_some_and(|holder| matches!(holder.state, State::Stopped | State::Traced))
}

pub fn signal_holder(run: &Run, signal: Signal) {
    if let Some(pid) = holder_pid(run) {
        process::signal(pid, signal);
    }
}

/// Without their holder's word, only the variable that they inherited marks them as the run's.
fn processes(run: &Run) -> Vec<Pid> {
    let mut pids = process::carrying_variable(&format!("{}={}", Run::VARIABLE, run.name()));
    // The program may have cleared its environment, and then its children have none either.
    if let Some(holder) = holder_pid(run)
        && let Ok(meta) = run.meta()
        && let Some(program) = process::describe(meta.pid)
        && program.parent == holder
    {
        pids.extend(process::in_group(program.group));
        pids.sort_unstable();
        pids.dedup();
    }
    pids.retain(|&pid| pid as u32 != std::process::id());
    pids
}

/// Returns those that could not be ended.
pub async fn end_processes(run: &Run) -> Vec<Pid> {
    let mut left = processes(run);
    let mut termination = Termination::begin(left.iter().map(|&pid| (pid, Signal::TERM)));
    while !termination.advance(&left) {
        tokio::time::sleep(termination.pause()).await;
        left = processes(run);
    }
    left
}

/// Returns whether the holder has gone. It is not asked politely, as it has had its chance.
pub async fn end_holder(run: &Run) -> bool {
    signal_holder(run, Signal::KILL);
    has_departed(run).await
}

/// A holder's sockets close a moment before its lock is free.
pub async fn has_departed(run: &Run) -> bool {
    let mut retries = Retries::new();
    while run.is_held() {
        if !retries.pause().await {
            return false;
        }
    }
    true
}
