//! Saying that a report has reached its reader. A receipt that is dropped instead gives the
//! report's output back, to come with the next one.

use std::sync::Arc;

use super::connection::{Connection, Pool};
use crate::protocol::{Budget, Op, Request, VERSION};
use crate::store::transcript::Position;
use crate::store::{Progress, Run};

#[derive(Default)]
pub struct Receipt(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Receipt {
    pub(super) fn for_holder(run: Run, connection: Connection, pool: Option<Arc<Pool>>) -> Self {
        Self(Some(Box::new(move || {
            let (caller, budget) = (String::new(), Budget::default());
            let is_sent = connection.send_now(&Request {
                version: VERSION,
                caller,
                budget,
                op: Op::Delivered,
            });
            if let Some(pool) = pool.filter(|_| is_sent) {
                pool.put(run, connection);
            }
        })))
    }

    pub(super) fn for_files(run: Run, end: Position) -> Self {
        Self(Some(Box::new(move || {
            let progress = run.progress();
            if progress.delivered < end {
                let _ = run.save_progress(&Progress { delivered: end, ..progress });
            }
        })))
    }

    pub fn confirm(self) {
        self.0.into_iter().for_each(|confirm| confirm());
    }
}
