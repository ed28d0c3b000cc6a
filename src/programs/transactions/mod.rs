//! What a database client's prompt and output reveal of its transaction. We never ask it.

mod exchange;
mod psql;
mod redis;
mod sql;

use serde::Deserialize;

pub use exchange::{ClientExchange, Fate};

use crate::protocol::Transaction;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    Psql,
    Redis,
}

impl Dialect {
    /// The state at a prompt, if the client is connected. `tag` is what our shim hid in it.
    pub fn state(self, prompt: &str, tag: Option<&str>) -> Option<Transaction> {
        match self {
            Self::Psql => psql::state(prompt, tag),
            Self::Redis => redis::state(prompt),
        }
    }

    pub fn fate(self, exchange: &ClientExchange) -> Fate {
        match self {
            Self::Psql => psql::fate(exchange),
            Self::Redis => redis::fate(exchange),
        }
    }

    /// Whether the connection was lost in the middle of a transaction.
    pub fn is_reset(self, exchange: &ClientExchange) -> bool {
        self == Self::Psql
            && exchange::is_inside(exchange.before)
            && psql::is_dropped(exchange.output)
    }

    /// Whether a client started with these arguments may have a prompt that leaves the state out.
    pub fn arguments_hide_state(self, arguments: &[String]) -> bool {
        self == Self::Psql && arguments.iter().any(|argument| psql::changes_prompt(argument))
    }

    /// Whether after this exchange its prompt may leave the state out.
    pub fn prompt_hides_state(self, exchange: &ClientExchange) -> bool {
        self == Self::Psql && psql::prompt_hides_state(exchange)
    }
}
