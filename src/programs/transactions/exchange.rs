//! One exchange with a database client, and what it did to a transaction.

use crate::protocol::Transaction;

/// How a transaction that some input ended came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fate {
    /// None ended, or it was committed.
    NothingLost,
    RolledBack,
    /// The connection dropped during a commit, which may have reached the server.
    CutOff,
    Unknown,
    /// Statements that we cannot see ran in silence, and may have held a whole transaction.
    Unseen,
}

/// What one of the client's prompts says.
#[derive(Debug, Clone, Default)]
pub struct Standing {
    /// `None` if it has no connection or has exited.
    pub state: Option<Transaction>,
    /// What our shim hid in it.
    pub tag: Option<String>,
}

/// How the client left an exchange.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Parting {
    #[default]
    AtFirstPrompt,
    AtContinuation,
    Exited,
    /// We ended it, wherever it had got to.
    Closed,
    /// The same, after the server had answered our cancel with an error.
    Cancelled,
}

impl Parting {
    pub fn has_gone(self) -> bool {
        !matches!(self, Self::AtFirstPrompt | Self::AtContinuation)
    }
}

/// One exchange with the client, from a prompt to the next or to its exit.
#[derive(Default)]
pub struct ClientExchange<'a> {
    pub before: Standing,
    pub input: &'a str,
    pub output: &'a str,
    /// Some output is missing: it was too long, or an interrupt kept it from being printed.
    pub is_partial: bool,
    /// How many lines of all the output look like errors.
    pub error_lines: usize,
    pub after: Standing,
    pub parting: Parting,
    /// Those that the client was started with.
    pub arguments: &'a [String],
}

/// What an exchange comes to.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub fate: Fate,
    /// Whether some of it failed, where more is known of that than how its output looks.
    pub failed: Option<bool>,
    /// The connection was lost, and with it any transaction, or the statement that was to open one.
    pub is_reset: bool,
    /// A transaction that is open afterwards may be another than before.
    pub may_have_ended: bool,
    /// The input that the client has not run yet.
    pub unfinished: String,
}

pub fn is_inside(state: Option<Transaction>) -> bool {
    matches!(state, Some(Transaction::Open | Transaction::Failed))
}
