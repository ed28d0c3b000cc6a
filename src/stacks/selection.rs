//! Which of a session's processes are worth a stack.

use std::fmt;
use std::path::PathBuf;

use crate::programs::{Programs, program_name};
use crate::store::Meta;
use crate::sys::process::{self, Pid, Process, Tree};
use crate::sys::threads::{self, Thread, ThreadWait};

/// How `import replhold` starts the servers that make its calls.
const HELPER_ARGUMENTS: [&str; 3] = ["serve", "--tools", "library"];

#[derive(Clone)]
pub struct Subject {
    pub process: Process,
    pub executable: Option<PathBuf>,
    pub is_python: bool,
    /// It does nothing but wait for a child.
    pub only_waits: bool,
}

impl fmt::Display for Subject {
    fn fmt(&self, text: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(text, "{} {}", self.process.name, self.process.pid)
    }
}

pub fn subjects(meta: &Meta) -> Vec<Subject> {
    let tree = Tree::of_holder(meta.holder_pid, meta.pid);
    let ours: Vec<Pid> = tree.members().filter(|it| is_ours(it, meta)).map(|it| it.pid).collect();
    let mut members: Vec<&Process> = tree.members().collect();
    members.retain(|member| !tree.lineage(member).any(|it| ours.contains(&it.pid)));

    let programs = Programs::built_in();
    let debuggers = debuggers(&members);
    let mut subjects = Vec::new();
    for &member in &members {
        let has_child = members.iter().any(|other| other.parent == member.pid);
        let is_shell = programs.named(&program_name(&member.name)).is_shell();
        let is_bridge =
            meta.kernel.is_some() && member.pid == meta.pid && member.name == "replhold";
        if is_bridge || (is_shell && has_child) || debuggers.contains(&member.pid) {
            continue;
        }
        let threads = threads::threads(member.pid);
        let executable = threads::executable(member.pid).ok();
        subjects.push(Subject {
            process: member.clone(),
            is_python: is_python(member, executable.as_ref()),
            only_waits: has_child && only_waits(member, &threads),
            executable,
        });
    }
    subjects
}

/// This very process, a kernel's helper, or one of its frozen copies.
fn is_ours(member: &Process, meta: &Meta) -> bool {
    let arguments = process::arguments(member.pid);
    let is_helper = arguments.get(1..4).is_some_and(|words| words == HELPER_ARGUMENTS);
    // A copy is an orphan, in a session whose leader has left.
    let is_copy = meta.kernel.is_some()
        && ![meta.pid, member.pid].contains(&member.session)
        && member.parent != meta.pid
        && arguments == process::arguments(meta.pid);
    is_helper || is_copy || member.pid == std::process::id() as Pid
}

/// Those that trace a member. lldb does so through a server, which is its child.
fn debuggers(members: &[&Process]) -> Vec<Pid> {
    let mut pids: Vec<Pid> = members.iter().filter_map(|it| process::tracer(it.pid)).collect();
    let is_server = |it: &&&Process| it.name.starts_with("lldb-server") || it.name == "debugserver";
    pids.extend(members.iter().filter(is_server).map(|server| server.parent));
    pids
}

fn only_waits(parent: &Process, threads: &[Thread]) -> bool {
    match threads {
        // `timeout` waits for SIGCHLD.
        [only] if only.wait == ThreadWait::EndedBySignal => parent.name == "timeout",
        [only] => only.wait == ThreadWait::Child,
        _ => false,
    }
}

/// A script's process bears the script's name, but its first argument is the interpreter.
fn is_python(member: &Process, executable: Option<&PathBuf>) -> bool {
    let first = process::arguments(member.pid).into_iter().next();
    let path = executable.map(|path| path.to_string_lossy().into_owned());
    path.or(first).is_some_and(|path| matches!(program_name(&path).as_str(), "python" | "pypy"))
}
