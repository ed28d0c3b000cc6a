//! One exchange with a database client, and what it did to a transaction.

use crate::protocol::Transaction;

/// How a transaction that some input ended came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// None ended, or it was committed.
    NothingLost,
    RolledBack,
    /// The connection dropped during a commit, which may have reached the server.
    CutOff,
    Unknown,
}

/// One exchange with the client, from a prompt to the next or to its exit.
pub struct ClientExchange<'a> {
    pub before: Option<Transaction>,
    pub input: &'a str,
    pub output: &'a str,
    /// `None` if it has no connection or has exited.
    pub after: Option<Transaction>,
}

pub fn is_inside(state: Option<Transaction>) -> bool {
    matches!(state, Some(Transaction::Open | Transaction::Failed))
}
