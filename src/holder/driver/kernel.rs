//! What a kernel has been asked to do, and when it should save itself.

use std::collections::VecDeque;
use std::time::Duration;

use crate::holder::events::{Effect, KernelAnswer, Origin, Sender};
use crate::kernel::Task;
use crate::protocol::{CellSource, Image, KernelOp, Moment};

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

/// What is left of a request for several cells.
#[derive(Default)]
struct Batch {
    waiting: VecDeque<CellSource>,
    max_chars: usize,
    was_queued: bool,
    /// These two are the running cell's.
    may_fail: bool,
    stop_note: Option<String>,
    /// These two are the earlier cells', and come with the last one's answer.
    images: Vec<Image>,
    reloaded: Vec<String>,
}

/// What an answer was to.
pub enum Concluded {
    Start,
    Request(Sender),
    /// A cell that is not its request's last. The effect starts the next.
    Part(Sender, Effect),
    /// With `may_expire`, it was the last save of a kernel that nobody has touched since.
    Save {
        may_expire: bool,
    },
}

pub struct KernelDriver {
    work: Work,
    batch: Batch,
    last_request: u64,
    last_cell: u64,
    last_cell_ended: Moment,
    saves_itself: bool,
    save_due: Option<Moment>,
    /// Another of its threads takes the signal, so a request can overtake an interrupt.
    pub hears_interrupts_late: bool,
}

impl KernelDriver {
    pub fn new(saves_itself: bool) -> Self {
        Self {
            work: Work::Starting,
            batch: Batch::default(),
            last_request: 0,
            last_cell: 0,
            last_cell_ended: Moment::default(),
            saves_itself,
            save_due: None,
            hears_interrupts_late: false,
        }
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
    pub fn begin(&mut self, op: KernelOp, origin: &Origin) -> Option<Effect> {
        let (sender, max_chars) = (origin.sender.clone(), origin.budget.max_chars);
        let task = match op {
            KernelOp::Execute { code, cell } => {
                let cells = vec![CellSource { code, ..CellSource::default() }];
                return self.begin(KernelOp::ExecuteAll { cells, first: cell }, origin);
            }
            KernelOp::ExecuteAll { cells, first } => {
                let was_queued = origin.written < self.last_cell_ended;
                self.batch =
                    Batch { waiting: cells.into(), max_chars, was_queued, ..Batch::default() };
                return self.begin_cell(first.unwrap_or(self.last_cell + 1), sender, false);
            }
            KernelOp::Vars { variable } => Task::Vars { variable, max_chars },
            KernelOp::Checkpoint { path } => Task::Checkpoint(path, None),
            KernelOp::CheckpointSome { path, variables } => Task::Checkpoint(path, Some(variables)),
            KernelOp::Restore { path } => Task::Restore(path, None),
            KernelOp::RestoreSome { path, variables } => Task::Restore(path, Some(variables)),
            KernelOp::Undo => Task::Undo,
            KernelOp::Unknown => return None,
        };
        Some(self.ask(task, Work::Request { sender, cell: None }))
    }

    fn begin_cell(&mut self, number: u64, sender: Sender, continues: bool) -> Option<Effect> {
        let mut source = self.batch.waiting.pop_front()?;
        self.batch.may_fail = source.may_fail;
        self.batch.stop_note = source.stop_note.take();
        self.last_cell = number;
        let was_queued = continues || self.batch.was_queued;
        let task =
            Task::Cell { number, source, continues, was_queued, max_chars: self.batch.max_chars };
        Some(self.ask(task, Work::Request { sender, cell: Some(number) }))
    }

    /// After one of a request's cells: starts the next, or else completes `answer` for them all.
    fn go_on(&mut self, answer: &mut KernelAnswer, sender: &Sender) -> Option<Effect> {
        let mut batch = std::mem::take(&mut self.batch);
        let report = answer.result.as_mut().ok()?;
        batch.images.append(&mut report.images);
        batch.reloaded.append(&mut report.reloaded);
        let has_failed =
            report.error.as_ref().is_some_and(|it| !batch.may_fail || it == "KeyboardInterrupt");
        if has_failed || batch.waiting.is_empty() {
            (report.images, report.reloaded) = (batch.images, batch.reloaded);
            answer.notes.extend(batch.stop_note);
            return None;
        }
        self.batch = batch;
        self.begin_cell(self.last_cell + 1, sender.clone(), true)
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
    pub fn conclude(&mut self, answer: &mut KernelAnswer, now: Moment) -> Option<Concluded> {
        if answer.id != self.last_request {
            return None;
        }
        if let Work::Request { sender, cell: Some(_) } = &self.work {
            let sender = sender.clone();
            if let Some(next) = self.go_on(answer, &sender) {
                return Some(Concluded::Part(sender, next));
            }
        }
        let concluded = match &self.work {
            Work::Nothing | Work::Gone => return None,
            Work::Starting => Concluded::Start,
            Work::Request { sender, .. } => Concluded::Request(sender.clone()),
            Work::Saving { before_expiry } => {
                Concluded::Save { may_expire: *before_expiry && answer.result.is_ok() }
            }
        };
        if self.running_cell().is_some() {
            self.last_cell_ended = now;
        }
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
