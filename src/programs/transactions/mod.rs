//! What a database client's prompt and output reveal of its transaction. We never ask it.

mod exchange;
mod psql;
mod redis;

use serde::Deserialize;

pub use exchange::{ClientExchange, Fate, Finding, Parting, Standing, is_inside};

use crate::protocol::Transaction;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    Psql,
    Redis,
}

impl Dialect {
    /// `tag` is what our shim hid in the prompt.
    pub fn standing(self, prompt: &str, tag: Option<&str>) -> Standing {
        let state = match self {
            Self::Psql => psql::state(prompt, tag),
            Self::Redis => redis::state(prompt),
        };
        Standing { state, tag: tag.map(str::to_owned) }
    }

    /// `after`, less a transaction that only the prompt still believes in.
    pub fn believed(
        self,
        before: &Standing,
        input: &str,
        output: &str,
        after: Standing,
    ) -> Standing {
        let is_stale = self == Self::Redis
            && is_inside(after.state)
            && redis::is_prompt_stale(before.state, input, output);
        Standing { state: after.state.filter(|_| !is_stale), ..after }
    }

    /// Whether what is typed at this prompt is data for a statement that is running.
    pub fn takes_data(self, prompt: &str, tag: Option<&str>) -> bool {
        self == Self::Psql && psql::takes_data(prompt, tag)
    }

    /// Whether a line that leaves the client asking for more may also have run something.
    pub fn may_run(self, line: &str) -> bool {
        self != Self::Psql || line.contains([';', '\\', '\x03'])
    }

    pub fn judge(self, exchange: &ClientExchange) -> Finding {
        match self {
            Self::Psql => psql::judge(exchange),
            Self::Redis => redis::judge(exchange),
        }
    }

    /// The transaction that `input` is running in, if it must be in one however far it has got.
    pub fn state_during(self, before: Option<Transaction>, input: &str) -> Option<Transaction> {
        match self {
            Self::Psql => psql::state_during(before, input),
            Self::Redis => None,
        }
    }

    /// Whether a client started with these arguments may have a prompt that leaves the state out.
    pub fn arguments_hide_state(self, arguments: &[String]) -> bool {
        self == Self::Psql && arguments.iter().any(|argument| psql::changes_prompt(argument))
    }

    /// Whether after this exchange its prompt may leave the state out.
    pub fn prompt_hides_state(self, exchange: &ClientExchange) -> bool {
        self == Self::Psql && psql::prompt_hides_state(exchange)
    }

    /// Whether the prompt says that the user has told the client to stop at an error.
    pub fn stops_at_error(self, tag: Option<&str>) -> Option<bool> {
        tag.filter(|_| self == Self::Psql).and_then(psql::stops_at_error)
    }
}
