//! Stopping and continuing a process tree without its shells and debuggers noticing.

use std::time::{Duration, Instant};

use super::console::Foreground;
use crate::protocol::Notice;
use crate::sys::process::{self, Pid, Process, Signal, State};

/// A process in the middle of `vfork` or slow I/O stops only afterwards.
const STOP_PATIENCE: Duration = Duration::from_millis(200);

/// Stops every process, and returns those that it stopped.
///
/// Parents stop first: a shell that saw its job stop would take the terminal from it.
pub fn pause(foreground: &mut Foreground) -> Result<Vec<Pid>, Notice> {
    foreground.tree().rescan();
    foreground.all_activities();
    let is_active = |process: &&Process| matches!(process.state, State::Running | State::Sleeping);
    let is_debugged =
        |process: &&Process| is_active(process) && process::tracer(process.pid).is_some();
    if let Some(Process { pid, name, .. }) = foreground.tree().members().find(is_debugged) {
        return Err(Notice::RunsUnderDebugger { pid: *pid, name: name.clone() });
    }
    let mut stopped = Vec::new();
    // One of them may fork before it stops.
    loop {
        let members = foreground.tree().parents_first();
        let rest: Vec<_> =
            members.into_iter().filter(is_active).filter(|p| !stopped.contains(&p.pid)).collect();
        if rest.is_empty() {
            return Ok(stopped);
        }
        for Process { pid, name, .. } in rest {
            if !process::signal(*pid, Signal::STOP) && process::describe(*pid).is_some() {
                resume(&stopped);
                return Err(Notice::OwnedByAnother { pid: *pid, name: name.clone() });
            }
            stopped.push(*pid);
            await_stop(*pid);
        }
        foreground.tree().refresh();
    }
}

/// Children go on first, so that no parent wakes to find them stopped.
pub fn resume(stopped: &[Pid]) {
    for &pid in stopped.iter().rev() {
        process::signal(pid, Signal::CONT);
    }
}

fn await_stop(pid: Pid) {
    let began = Instant::now();
    let is_active = |process: Process| matches!(process.state, State::Running | State::Sleeping);
    while process::describe(pid).is_some_and(is_active) && began.elapsed() < STOP_PATIENCE {
        std::thread::sleep((began.elapsed() / 2).max(Duration::from_micros(50)));
    }
}
