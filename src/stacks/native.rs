//! Attaching a debugger for as long as it takes to read the stacks.
//!
//! A debugger is never signalled: even SIGTERM makes gdb leave a process stopped, if it comes while
//! gdb attaches. It runs in a session of its own and writes to a file, and so finishes and detaches
//! whether or not anyone still waits for it.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;

use tokio::process::Child;
use tokio::time::{Instant, timeout_at};

use super::Stack;
use super::debuggers::Debugger;
use super::selection::Subject;
use crate::programs::stack_dumps;
use crate::sys::detach::without_terminal;
use crate::sys::process::{self, Pid};
use crate::sys::programs::on_path;
use crate::sys::threads::{self, AttachObstacle, ThreadWait};

/// They would give the debugger's own Python another's modules, or send it to the network.
const WITHHELD: [&str; 4] = ["PYTHONPATH", "PYTHONHOME", "DEBUGINFOD_URLS", stack_dumps::VARIABLE];

#[derive(Debug, thiserror::Error)]
pub enum NoStacks {
    #[error("native stacks need gdb or lldb, and neither is on the PATH. Install one")]
    NoDebugger,
    #[error(
        "the time ran out; a debugger that is still at work detaches by itself. Allow more time"
    )]
    TooLate,
    #[error("could not run the debugger: {0}")]
    Io(#[from] io::Error),
    #[error("{0}")]
    Failed(String),
}

pub fn already_traced(tracer: Pid) -> String {
    let name = process::describe(tracer).map_or("a debugger".to_owned(), |it| it.name);
    format!(
        "already traced by {name} (pid {tracer}). Interrupt it and ask there: \
         `thread apply all bt` in gdb, `bt all` in lldb"
    )
}

/// The debugger inherits the lock `turn`, so that the next call waits for it to leave.
pub async fn stacks(
    subject: &Subject,
    path: &[PathBuf],
    turn: &File,
    deadline: Instant,
) -> Result<Vec<Stack>, NoStacks> {
    if Instant::now() >= deadline {
        return Err(NoStacks::TooLate);
    }
    let find = |debugger: Debugger| Some((debugger, on_path(debugger.name(), path)?));
    let (debugger, program) =
        Debugger::BY_PREFERENCE.into_iter().find_map(find).ok_or(NoStacks::NoDebugger)?;
    let pid = subject.process.pid;
    let waits = threads::threads(pid);

    let mut output = tempfile::tempfile()?;
    let mut child = start(debugger, &program, pid, turn, &output)?;
    timeout_at(deadline, child.wait()).await.map_err(|_| NoStacks::TooLate)??;
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);

    let mut stacks = debugger.parse(&text);
    if stacks.is_empty() {
        let said = Debugger::complaint(&text);
        return Err(NoStacks::Failed(refusal(debugger, said, threads::attach_obstacle(pid))));
    }
    for stack in stacks.iter_mut().filter(|stack| waits_for_mutex(stack)) {
        let thread = waits.iter().find(|thread| thread.id.to_string() == stack.id);
        if let Some(ThreadWait::Lock { owner }) = thread.map(|thread| thread.wait) {
            stack.blocker = Some(owner);
        }
    }
    Ok(stacks)
}

/// Other locks use a futex in the same way, but keep no owner beside it.
fn waits_for_mutex(stack: &Stack) -> bool {
    stack.frames.iter().take(5).any(|frame| frame.function.contains("pthread_mutex_lock"))
}

fn refusal(debugger: Debugger, said: &str, obstacle: AttachObstacle) -> String {
    let name = debugger.name();
    let advice = match obstacle {
        AttachObstacle::OtherUser => format!("It is another user's: run `sudo {name} -p PID`"),
        AttachObstacle::Hidden => format!(
            "It is undumpable, or was started in an earlier server's sandbox. Start it again \
             under {name}"
        ),
        AttachObstacle::Yama { scope: 1 } => format!(
            "kernel.yama.ptrace_scope is 1, so only an ancestor may. Start it again under {name}, \
             or have the user run `sudo sysctl kernel.yama.ptrace_scope=0`"
        ),
        AttachObstacle::Yama { scope } => format!(
            "kernel.yama.ptrace_scope is {scope}, which forbids debugging. `kill -ABRT` ends it \
             with a core file, if `ulimit -c` allows one"
        ),
        AttachObstacle::Unknown if cfg!(target_os = "macos") => {
            "Have the user run `sudo DevToolsSecurity -enable`; the system's own programs can \
             never be attached to"
                .to_owned()
        }
        AttachObstacle::Unknown => {
            format!("A container may need `--cap-add SYS_PTRACE`. Or start it again under {name}")
        }
    };
    format!("{name} could not attach ({said}). {advice}")
}

fn start(
    debugger: Debugger,
    program: &Path,
    pid: Pid,
    turn: &File,
    output: &File,
) -> io::Result<Child> {
    let mut command = Command::new(program);
    command.args(debugger.arguments(pid)).current_dir("/").env("LC_MESSAGES", "C");
    for name in WITHHELD {
        command.env_remove(name);
    }
    command.stdin(turn.try_clone()?).stdout(output.try_clone()?).stderr(output.try_clone()?);
    without_terminal(&mut command);
    tokio::process::Command::from(command).spawn()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(AttachObstacle::OtherUser, "`sudo gdb -p PID`")]
    #[case(AttachObstacle::Yama { scope: 1 }, "ptrace_scope=0")]
    #[case(AttachObstacle::Yama { scope: 3 }, "ptrace_scope is 3")]
    fn a_refusal_says_what_to_do(#[case] obstacle: AttachObstacle, #[case] advice: &str) {
        let text = refusal(Debugger::Gdb, "ptrace: Operation not permitted", obstacle);
        assert!(text.starts_with("gdb could not attach (ptrace: ") && text.contains(advice));
    }
}
