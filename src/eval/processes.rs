//! The processes of a trial: waiting for one, noticing Ctrl-C, and ending whatever is left.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::error::{Doing, Result};
use crate::protocol::Exit;
use crate::sys::process::{self, Newcomers, Pid, Process, Tree};
use crate::sys::signals::{Caught, Signal};
use crate::sys::termination::Termination;

const POLL: Duration = Duration::from_millis(2);

/// Trials run one at a time, so every new descendant of this process belongs to the current one.
pub struct Processes {
    /// The signal that has come and has not been acted on.
    pending: Caught,
    /// The signal that is ending the evaluation, or 0.
    stopping: AtomicUsize,
    /// What runs now is a tear-down, which the first signal lets finish.
    patient: AtomicBool,
    /// Children of the shell that `exec`ed us, such as a `tee`. They are not ours to end.
    inherited: Vec<Process>,
}

pub enum Ended {
    Itself(Exit),
    TimedOut,
    Interrupted,
}

fn descendants() -> Tree {
    // No process is in a session of that number, so only parentage counts.
    let mut tree = Tree::new(Pid::MAX, Newcomers::from_now());
    tree.rescan();
    tree
}

impl Processes {
    pub fn take_charge() -> Result<Self> {
        // A daemon that a set-up starts then stays our descendant, whatever else it sheds.
        let _ = process::adopt_orphans();
        let pending =
            Caught::among(&[Signal::INT, Signal::TERM, Signal::HUP]).doing("handle signals")?;
        let inherited = descendants().members().cloned().collect();
        Ok(Self {
            pending,
            stopping: AtomicUsize::new(0),
            patient: AtomicBool::new(false),
            inherited,
        })
    }

    /// The signal that asked the evaluation to stop, if one has.
    pub fn stopped_by(&self) -> Option<u8> {
        let signal = self.stopping.load(Ordering::Relaxed).max(self.pending.peek());
        (signal > 0).then_some(signal as u8)
    }

    /// Whether a signal has come that cuts the present wait short.
    fn take_signal(&self) -> bool {
        let signal = self.pending.take();
        let is_first = self.stopping.fetch_max(signal, Ordering::Relaxed) == 0;
        signal > 0 && !(is_first && self.patient.load(Ordering::Relaxed))
    }

    /// Does `work` so that it takes a second signal to stop it.
    pub async fn patiently<T>(&self, work: impl Future<Output = T>) -> T {
        self.patient.store(true, Ordering::Relaxed);
        let outcome = work.await;
        self.patient.store(false, Ordering::Relaxed);
        outcome
    }

    /// Returns once a signal comes. Meanwhile it collects orphans, which would look alive.
    pub async fn interruption(&self) {
        while !self.take_signal() {
            while process::reap().is_some() {}
            tokio::time::sleep(POLL * 10).await;
        }
    }

    /// Runs a command in a process group of its own, which is ended if the wait is cut short.
    pub async fn run(&self, command: &mut Command, limit: Duration) -> std::io::Result<Ended> {
        let began = Instant::now();
        let pid = command.process_group(0).spawn()?.id() as Pid;
        let cut_short = loop {
            while let Some((ended, exit)) = process::reap() {
                if ended == pid {
                    return Ok(Ended::Itself(exit));
                }
            }
            if self.take_signal() {
                break Ended::Interrupted;
            }
            if began.elapsed() >= limit {
                break Ended::TimedOut;
            }
            tokio::time::sleep((began.elapsed() / 50).clamp(POLL, POLL * 10)).await;
        };
        Termination::complete(|| process::in_group(pid)).await;
        Ok(cut_short)
    }

    /// Ends our descendants, and the processes that carry `mark` in their environment: holders,
    /// and orphans on a system that does not hand them to us. Returns those that would not end.
    pub async fn sweep(&self, mark: &str) -> Vec<Pid> {
        Termination::complete(|| self.left(mark)).await
    }

    fn left(&self, mark: &str) -> Vec<Pid> {
        let tree = descendants();
        let is_inherited = |process: &Process| {
            self.inherited.iter().any(|it| it.pid == process.pid && it.started == process.started)
        };
        let ours = tree.members().filter(|member| !tree.lineage(member).any(is_inherited));
        let mut left: Vec<Pid> = ours.map(|member| member.pid).collect();
        left.extend(process::carrying_variable(mark));
        left.sort_unstable();
        left.dedup();
        while process::reap().is_some() {}
        left
    }
}
