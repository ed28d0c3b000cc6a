//! Saying that a report has reached its reader. A receipt that is dropped instead gives the
//! report's output back, to come with the next one.

use std::sync::Arc;

use super::connection::{Connection, Pool};
use crate::protocol::{Budget, Op, Report, Request, VERSION};
use crate::store::transcript::Position;
use crate::store::{Progress, Run};

/// A report, and the means to say that it has reached its reader.
pub struct Answer {
    pub run: Run,
    pub report: Report,
    pub receipt: Receipt,
}

#[derive(Default)]
pub struct Receipt(Option<(Run, Issuer)>);

enum Issuer {
    /// The connection goes back to the pool, if there is one.
    Holder(Connection, Option<Arc<Pool>>),
    /// The report reached this far into the transcript of a run that has no holder.
    Files(Position),
}

impl Receipt {
    pub(super) fn for_holder(run: Run, connection: Connection, pool: Option<Arc<Pool>>) -> Self {
        Self(Some((run, Issuer::Holder(connection, pool))))
    }

    pub(super) fn for_files(run: Run, end: Position) -> Self {
        Self(Some((run, Issuer::Files(end))))
    }

    pub fn confirm(self) {
        self.settle(Op::Delivered);
    }

    /// For a report whose output was not passed on, though what the kernel said in it was.
    pub fn confirm_results_only(self) {
        self.settle(Op::ResultsDelivered);
    }

    fn settle(self, op: Op) {
        match self.0 {
            Some((run, Issuer::Holder(connection, pool))) => {
                let request = Request {
                    version: VERSION,
                    caller: String::new(),
                    sender: None,
                    written: None,
                    reads_notices: true,
                    budget: Budget::default(),
                    op,
                };
                if connection.send_now(&request)
                    && let Some(pool) = pool
                {
                    pool.put(run, connection);
                }
            }
            Some((run, Issuer::Files(end))) if op == Op::Delivered => {
                let progress = run.progress();
                if progress.delivered < end {
                    let _ = run.save_progress(&Progress { delivered: end, ..progress });
                }
            }
            _ => {}
        }
    }
}
