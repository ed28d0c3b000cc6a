//! The processes of a trial: waiting for one, noticing Ctrl-C, and ending whatever is left.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::error::{Doing, Result};
use crate::protocol::Exit;
use crate::sys::process::{self, Newcomers, Pid, Tree};
use crate::sys::signals::{Caught, Signal};
use crate::sys::termination::Termination;

const POLL: Duration = Duration::from_millis(2);
pub const STOP_SIGNALS: [Signal; 3] = [Signal::INT, Signal::TERM, Signal::HUP];

/// Each trial has a worker process to itself, so every descendant of this process is the trial's.
pub struct Processes {
    caught: Caught,
    /// The signals that have come.
    signals: RefCell<Vec<u8>>,
    /// How many of them do not cut a wait short.
    tolerated: Cell<usize>,
    /// The children that are waited for, each with its exit once it has been collected.
    children: RefCell<HashMap<Pid, Option<Exit>>>,
}

pub enum Ended {
    Itself(Exit),
    TimedOut,
    Interrupted,
}

impl Processes {
    pub fn take_charge() -> Result<Self> {
        // A daemon that a set-up starts then stays our descendant, whatever else it sheds.
        let _ = process::adopt_orphans();
        Ok(Self {
            caught: Caught::among(&STOP_SIGNALS).doing("handle signals")?,
            signals: RefCell::default(),
            tolerated: Cell::new(0),
            children: RefCell::default(),
        })
    }

    /// The signal that asked the trial to stop, if one has.
    pub fn stopped_by(&self) -> Option<u8> {
        self.count_signals();
        self.signals.borrow().first().copied()
    }

    fn count_signals(&self) -> usize {
        let mut signals = self.signals.borrow_mut();
        signals.extend(Some(self.caught.take() as u8).filter(|&signal| signal > 0));
        signals.len()
    }

    fn is_cut_short(&self) -> bool {
        self.count_signals() > self.tolerated.get()
    }

    /// From now on, for a tear-down, the first signal is let pass and it takes another to stop.
    pub fn be_patient(&self) {
        self.tolerated.set(self.count_signals().max(1));
    }

    /// Also collects orphans, which would look alive.
    fn collect(&self) {
        while let Some((pid, exit)) = process::reap() {
            self.children.borrow_mut().entry(pid).and_modify(|known| *known = Some(exit));
        }
    }

    /// Returns once a signal comes.
    pub async fn interruption(&self) {
        while !self.is_cut_short() {
            self.collect();
            tokio::time::sleep(POLL * 10).await;
        }
    }

    /// Starts a command in a process group of its own.
    pub fn start(&self, command: &mut Command) -> std::io::Result<Pid> {
        let pid = command.process_group(0).spawn()?.id() as Pid;
        self.children.borrow_mut().insert(pid, None);
        Ok(pid)
    }

    /// If the wait is cut short, the process's group is ended.
    pub async fn wait(&self, pid: Pid, limit: Duration) -> Ended {
        let began = Instant::now();
        let cut_short = loop {
            self.collect();
            if let Some(exit) = self.children.borrow().get(&pid).cloned().flatten() {
                return Ended::Itself(exit);
            }
            if self.is_cut_short() {
                break Ended::Interrupted;
            }
            if began.elapsed() >= limit {
                break Ended::TimedOut;
            }
            tokio::time::sleep((began.elapsed() / 50).clamp(POLL, POLL * 10)).await;
        };
        Termination::complete(|| process::in_group(pid)).await;
        cut_short
    }

    /// Ends our descendants, and the processes that carry `mark` in their environment: holders,
    /// and orphans on a system that does not hand them to us. Returns those that would not end.
    pub async fn sweep(&self, mark: &str) -> Vec<Pid> {
        Termination::complete(|| self.left(mark)).await
    }

    fn left(&self, mark: &str) -> Vec<Pid> {
        // No process is in a session of that number, so only parentage counts.
        let mut descendants = Tree::new(Pid::MAX, Newcomers::from_now());
        descendants.rescan();
        let mut left: Vec<Pid> = descendants.members().map(|member| member.pid).collect();
        left.extend(process::carrying_variable(mark));
        left.sort_unstable();
        left.dedup();
        self.collect();
        left
    }
}
