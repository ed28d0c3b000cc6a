//! A Python's stacks, which it writes itself on a signal. That takes no debugger.
//!
//! *Asking* runs a handler in its main thread, which reports on all threads. *Forcing* makes one
//! thread write its own stack from C. That works wherever the thread is stuck, but can crash one
//! that is running Python, so it is kept for threads that have been seen to stand still.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::selection::Subject;
use super::{Stack, python_dumps};
use crate::programs::stack_dumps::{self, ASKING, DESCRIPTOR, FORCING};
use crate::store::{Run, files};
use crate::sys::process::{Pid, State};
use crate::sys::threads::{self, Thread, ThreadWait};

/// A main thread that has not run the handler by then is in C.
const PATIENCE: Duration = Duration::from_millis(500);
/// A thread that sleeps this long is not one that waits for the interpreter's lock, or polls.
const STILLNESS: Duration = Duration::from_millis(20);
const POLL: Duration = Duration::from_millis(1);

pub struct Dump {
    pub stacks: Vec<Stack>,
    pub is_whole: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum NoDump {
    #[error("it lacks our hook (-I, -E, -S, Python 2, a new PYTHONPATH or an older session)")]
    NoHook,
    #[error("it is stopped; resume it to get them")]
    Stopped,
    #[error("a signal would end its pause() or C sleep()")]
    Fragile,
    #[error("it did not answer")]
    Silent,
    #[error("the time ran out")]
    TooLate,
}

pub async fn stacks(run: &Run, subject: &Subject, deadline: Instant) -> Result<Dump, NoDump> {
    let pid = subject.process.pid;
    let lacks_hook = threads::signal_state(pid, pid, FORCING).is_some_and(|it| !it.is_caught);
    // A debugger or an editor that embeds Python has the hook too, but its work is native.
    if !subject.is_python || lacks_hook {
        return Err(NoDump::NoHook);
    }
    if subject.process.state == State::Stopped {
        return Err(NoDump::Stopped);
    }
    let python = Python { pid, file: stack_dumps::file(run.folder()), deadline };
    let threads = threads::threads(pid);
    // Forcing is the gentler of the two: it runs no Python, and the system resumes a `read`.
    if threads.len() == 1
        && let [only] = python.standing_still().await[..]
        && let Some(stack) = python.force(only).await
    {
        return Ok(Dump { stacks: vec![stack], is_whole: true });
    }
    let is_fragile = threads.first().is_some_and(|it| it.wait == ThreadWait::EndedBySignal);
    if !is_fragile && let Some(stacks) = python.ask().await {
        return Ok(Dump { stacks, is_whole: true });
    }

    let dump = python.force_all(!is_fragile).await;
    if !dump.stacks.is_empty() {
        Ok(dump)
    } else if python.is_late() {
        Err(NoDump::TooLate)
    } else {
        Err(if is_fragile { NoDump::Fragile } else { NoDump::Silent })
    }
}

struct Python {
    pid: Pid,
    file: PathBuf,
    deadline: Instant,
}

impl Python {
    async fn ask(&self) -> Option<Vec<Stack>> {
        self.signal(self.pid, ASKING)?;
        self.poll(|| python_dumps::parse_report(&self.written(), self.pid)).await
    }

    async fn force_all(&self, was_asked: bool) -> Dump {
        // Having taken the signal and not run the handler, it has run no Python since.
        let is_main_in_c = was_asked
            && threads::signal_state(self.pid, self.pid, ASKING)
                .is_some_and(|it| it.is_caught && !it.is_pending);
        let still = self.standing_still().await;
        let mut dump = Dump { stacks: Vec::new(), is_whole: true };
        for thread in threads::threads(self.pid) {
            let is_safe = if thread.id == self.pid && is_main_in_c {
                python_dumps::parse_report(&self.written(), self.pid).is_none()
            } else {
                still.iter().any(|it| it.id == thread.id)
            };
            let stack = if is_safe { self.force(thread).await } else { None };
            dump.is_whole &= stack.is_some();
            // A library's own threads have no Python frames.
            dump.stacks.extend(stack.filter(|stack| !stack.frames.is_empty()));
        }
        dump
    }

    async fn standing_still(&self) -> Vec<Thread> {
        let sleeps = |thread: &Thread| threads::sleeps(self.pid, thread.id);
        let before: Vec<_> =
            threads::threads(self.pid).iter().map(|it| (it.id, sleeps(it))).collect();
        sleep(STILLNESS).await;
        let mut still = threads::threads(self.pid);
        still.retain(|it| sleeps(it).is_some_and(|count| before.contains(&(it.id, Some(count)))));
        still
    }

    async fn force(&self, thread: Thread) -> Option<Stack> {
        let state = || threads::signal_state(self.pid, thread.id, FORCING);
        let is_ready = state().is_some_and(|it| it.is_caught && !it.is_blocked);
        // A program that has closed our descriptor may have a file of its own under that number.
        let has_lost_file = threads::has_open(self.pid, DESCRIPTOR, &self.file) == Some(false);
        if !is_ready || has_lost_file || thread.wait == ThreadWait::EndedBySignal {
            return None;
        }
        self.signal(thread.id, FORCING)?;
        // The signal is blocked for as long as its handler runs.
        let has_returned = || state().filter(|it| !it.is_pending && !it.is_blocked);
        self.poll(has_returned).await?;
        // For a moment before the handler starts, it is neither pending nor blocked.
        self.poll(has_returned).await?;
        let name = (thread.id == self.pid).then(|| "main".to_owned());
        Some(Stack {
            id: thread.id.to_string(),
            name,
            ..python_dumps::parse_forced(&self.written())
        })
    }

    fn signal(&self, thread: Pid, signal: i32) -> Option<()> {
        if self.is_late() {
            return None;
        }
        files::open_for_overwriting(&self.file).and_then(|file| file.set_len(0)).ok()?;
        threads::signal_thread(self.pid, thread, signal).then_some(())
    }

    async fn poll<T>(&self, answer: impl Fn() -> Option<T>) -> Option<T> {
        let deadline = self.deadline.min(Instant::now() + PATIENCE);
        while Instant::now() < deadline {
            sleep(POLL).await;
            if let Some(answer) = answer() {
                return Some(answer);
            }
        }
        None
    }

    fn written(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.file).unwrap_or_default()).into_owned()
    }

    fn is_late(&self) -> bool {
        Instant::now() >= self.deadline
    }
}
