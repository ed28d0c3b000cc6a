//! redis-cli's transaction, from `(TX)` in its prompt and the reply to `EXEC`.

use super::exchange::{ClientExchange, Fate, is_inside};
use crate::protocol::Transaction;

pub fn state(prompt: &str) -> Option<Transaction> {
    if prompt.starts_with("not connected") {
        return None;
    }
    Some(if prompt.contains("(TX)") { Transaction::Open } else { Transaction::None })
}

pub fn fate(exchange: &ClientExchange) -> Fate {
    if !is_inside(exchange.before) || is_inside(exchange.after) {
        return Fate::NothingLost;
    }
    let reply = exchange.output.trim_start();
    let is_exec = exchange.input.trim().eq_ignore_ascii_case("exec");
    if !is_exec || reply.starts_with("(nil)") || reply.contains("(error) EXECABORT") {
        Fate::RolledBack
    } else if reply.starts_with("Error:") {
        Fate::CutOff
    } else {
        Fate::NothingLost
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("EXEC", "1) OK", Fate::NothingLost)]
    #[case("discard", "OK", Fate::RolledBack)]
    #[case::a_watched_key_changed("exec", "(nil)", Fate::RolledBack)]
    #[case("exec", "Error: Server closed the connection", Fate::CutOff)]
    fn a_transaction_ends(#[case] input: &str, #[case] output: &str, #[case] expected: Fate) {
        let (before, after) = (state("db:6379(TX)> "), state("db:6379> "));
        assert_eq!(fate(&ClientExchange { before, input, output, after }), expected);
    }
}
