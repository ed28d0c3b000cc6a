//! What a kernel has been asked to do, and when it should save itself.

use std::time::Duration;

use crate::holder::events::{Effect, KernelAnswer, Sender};
use crate::kernel::Task;
use crate::protocol::{KernelOp, Moment};

/// An agent's next cell usually takes longer than this to arrive; a script's does not.
const SAVE_AFTER: Duration = Duration::from_secs(1);

enum Work {
    Starting,
    Nothing,
    Request {
        sender: Sender,
        cell: Option<u64>,
    },
    /// An automatic checkpoint, which no caller waits for.
    Saving {
        before_expiry: bool,
    },
    /// Its channel has closed.
    Gone,
}

/// What an answer was to.
pub enum Concluded {
    Start,
    Request(Sender),
    /// With `may_expire`, it was the last save of a kernel that nobody has touched since.
    Save {
        may_expire: bool,
    },
}

pub struct KernelDriver {
    work: Work,
    last_request: u64,
    last_cell: u64,
    saves_itself: bool,
    save_due: Option<Moment>,
}

impl KernelDriver {
    pub fn new(saves_itself: bool) -> Self {
        Self { work: Work::Starting, last_request: 0, last_cell: 0, saves_itself, save_due: None }
    }

    /// It is between cells, as callers see it.
    pub fn is_idle(&self) -> bool {
        matches!(self.work, Work::Nothing | Work::Saving { .. })
    }

    pub fn is_free(&self) -> bool {
        matches!(self.work, Work::Nothing)
    }

    pub fn running_cell(&self) -> Option<u64> {
        match self.work {
            Work::Request { cell, .. } => cell,
            Work::Starting | Work::Nothing | Work::Saving { .. } | Work::Gone => None,
        }
    }

    pub fn save_due(&self) -> Option<Moment> {
        self.save_due.filter(|_| self.is_free())
    }

    /// Starts `op` on a kernel that is free. There is nothing to do for one that we do not know.
    pub fn begin(&mut self, op: KernelOp, sender: Sender, max_chars: usize) -> Option<Effect> {
        let mut cell = None;
        let task = match op {
            KernelOp::Execute { code, cell: given } => {
                self.last_cell = given.unwrap_or(self.last_cell + 1);
                cell = Some(self.last_cell);
                Task::Cell { number: self.last_cell, code }
            }
            KernelOp::Vars { variable } => Task::Vars { variable, max_chars },
            KernelOp::Checkpoint { path } => Task::Checkpoint(path),
            KernelOp::Restore { path } => Task::Restore(path),
            KernelOp::Unknown => return None,
        };
        Some(self.ask(task, Work::Request { sender, cell }))
    }

    /// Starts the automatic checkpoint, unless it is turned off.
    pub fn save(&mut self, before_expiry: bool) -> Option<Effect> {
        self.save_due = None;
        let task = Task::Save { in_background: !before_expiry };
        self.saves_itself.then(|| self.ask(task, Work::Saving { before_expiry }))
    }

    fn ask(&mut self, task: Task, work: Work) -> Effect {
        self.work = work;
        self.last_request += 1;
        Effect::AskKernel { id: self.last_request, task }
    }

    /// Somebody still wants it.
    pub fn cancel_expiry(&mut self) {
        if let Work::Saving { before_expiry } = &mut self.work {
            *before_expiry = false;
        }
    }

    /// `None` if it is not the answer that is awaited.
    pub fn conclude(&mut self, answer: &KernelAnswer, now: Moment) -> Option<Concluded> {
        if answer.id != self.last_request {
            return None;
        }
        let concluded = match &self.work {
            Work::Nothing | Work::Gone => return None,
            Work::Starting => Concluded::Start,
            Work::Request { sender, .. } => Concluded::Request(sender.clone()),
            Work::Saving { before_expiry } => {
                Concluded::Save { may_expire: *before_expiry && answer.result.is_ok() }
            }
        };
        if self.running_cell().is_some() || answer.restored_cell.is_some() {
            self.save_due = Some(now + SAVE_AFTER);
        }
        self.last_cell = self.last_cell.max(answer.restored_cell.unwrap_or(0));
        self.work = Work::Nothing;
        Some(concluded)
    }

    /// A cell that it was running stays the one that replies name.
    pub fn lose_channel(&mut self) {
        if self.is_idle() {
            self.work = Work::Gone;
        }
    }
}
