//! What decides whether a debugger of ours may attach to a process.

use super::process::{Pid, tracer};
use crate::protocol::AttachFacts;

pub fn facts(target: Option<Pid>) -> AttachFacts {
    let is_anothers = |pid: Pid| {
        let tested = rustix::process::Pid::from_raw(pid).map(rustix::process::test_kill_process);
        tested == Some(Err(rustix::io::Errno::PERM))
    };
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    AttachFacts {
        tracer: target.and_then(tracer),
        is_anothers: target.is_some_and(is_anothers),
        is_root: rustix::process::geteuid().is_root(),
        ptrace_scope: scope.trim().parse().unwrap_or(0),
        is_macos: cfg!(target_os = "macos"),
    }
}
