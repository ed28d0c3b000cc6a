//! The writes that a kernel's `replhold.db` holds, as the kernel last told of them.

use crate::holder::outbox::Outbox;
use crate::kernel::TransactionNews;
use crate::protocol::{Notice, Report, Transaction};

#[derive(Default)]
pub struct HeldWrites {
    since_ms: Option<u64>,
    is_committing: bool,
}

impl HeldWrites {
    /// A loss is news for whoever calls next: anyone's cell may have made the write.
    pub fn hear(&mut self, news: TransactionNews, outbox: &mut Outbox) {
        self.since_ms = news.since_ms;
        self.is_committing = news.is_committing;
        if news.was_rolled_back {
            outbox.add_rollback();
        }
        if let Some(reason) = news.note {
            outbox.add_note(Notice::FromKernel { reason }, None);
        }
    }

    /// What became of them if the kernel has ended now.
    pub fn fate(&self) -> Option<Notice> {
        if self.is_committing {
            Some(Notice::CommitCutOff)
        } else {
            self.since_ms.map(|_| Notice::RolledBackAtEnd)
        }
    }

    pub fn end(&mut self, outbox: &mut Outbox) {
        if let Some(note) = std::mem::take(self).fate() {
            if note == Notice::RolledBackAtEnd {
                outbox.add_rollback();
            }
            outbox.add_note(note, None);
        }
    }

    pub fn describe(&self, report: &mut Report, was_rolled_back: bool) {
        report.transaction_since_ms = self.since_ms;
        report.transaction = match self.since_ms {
            Some(_) => Some(Transaction::Open),
            None => was_rolled_back.then_some(Transaction::RolledBack),
        };
    }
}
