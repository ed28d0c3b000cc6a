//! redis-cli's transaction, from `(TX)` in its prompt and the reply to `EXEC`.

use super::exchange::{ClientExchange, Fate, Finding, is_inside};
use crate::protocol::Transaction;

/// How the client itself starts a complaint, whatever the format of replies.
const COMPLAINTS: [&str; 3] = ["Error: ", "Could not connect to ", "Invalid argument(s)"];

pub fn state(prompt: &str) -> Option<Transaction> {
    if prompt.starts_with("not connected") {
        return None;
    }
    Some(if prompt.contains("(TX)") { Transaction::Open } else { Transaction::None })
}

pub fn judge(exchange: &ClientExchange) -> Finding {
    let format = exchange.arguments.iter().rfind(|it| ["--raw", "--no-raw"].contains(&it.as_str()));
    let is_raw = format.is_some_and(|option| option == "--raw");
    Finding {
        fate: fate(exchange),
        failed: is_raw.then(|| shows_raw_error(exchange)),
        is_reset: false,
        may_have_ended: false,
        unfinished: String::new(),
    }
}

/// With `--raw` an error is its code and its text, and unlike a value has a blank line after it.
fn shows_raw_error(exchange: &ClientExchange) -> bool {
    let lines: Vec<&str> = exchange.output.lines().collect();
    let has_code = |line: &str| {
        let code = line.split(' ').next().unwrap_or_default();
        code.len() > 2 && code.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    let is_complaint = |line: &&str| {
        COMPLAINTS.iter().any(|start| line.starts_with(start))
            && (exchange.after.state.is_none() || lines.len() == 1 && !line.starts_with("Error"))
    };
    lines.windows(2).any(|pair| has_code(pair[0]) && pair[1].is_empty())
        || lines.iter().any(is_complaint)
}

fn fate(exchange: &ClientExchange) -> Fate {
    if !is_inside(exchange.before.state) || is_inside(exchange.after.state) {
        return Fate::NothingLost;
    }
    let reply = exchange.output.trim();
    let is_exec = exchange.input.trim().eq_ignore_ascii_case("exec");
    let is_refused = reply.trim_start_matches("(error) ").starts_with("EXECABORT ");
    if !is_exec || reply.starts_with("(nil)") || is_refused {
        Fate::RolledBack
    } else if reply.starts_with("Error:") {
        Fate::CutOff
    } else if reply.is_empty() {
        // It never came, or with `--raw` it is nil or a list of nothing but those.
        Fate::Unknown
    } else {
        Fate::NothingLost
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::programs::transactions::Dialect;

    fn exchange<'a>(input: &'a str, output: &'a str) -> ClientExchange<'a> {
        let at = |prompt| Dialect::Redis.standing(prompt, None);
        let (before, after) = (at("db:6379(TX)> "), at("db:6379> "));
        ClientExchange { before, input, output, after, ..ClientExchange::default() }
    }

    #[rstest]
    #[case("EXEC", "1) OK", Fate::NothingLost)]
    #[case("discard", "OK", Fate::RolledBack)]
    #[case::a_watched_key_changed("exec", "(nil)", Fate::RolledBack)]
    #[case::a_value("exec", "1) \"(error) EXECABORT \"", Fate::NothingLost)]
    #[case::raw_refusal("exec", "EXECABORT Transaction discarded\n\n", Fate::RolledBack)]
    #[case::raw_nil("exec", "\n", Fate::Unknown)]
    #[case("exec", "Error: Server closed the connection", Fate::CutOff)]
    fn a_transaction_ends(#[case] input: &str, #[case] output: &str, #[case] expected: Fate) {
        assert_eq!(fate(&exchange(input, output)), expected);
    }

    #[rstest]
    #[case("WRONGTYPE Operation against a key\n\n", true)]
    #[case("Invalid argument(s)\n", true)]
    #[case("ERR is a value\n", false)]
    #[case("(error) is a value\n", false)]
    #[case("Error: a value\n", false)]
    #[case("OK\n\n", false)]
    fn a_raw_error_is_told_from_a_value(#[case] output: &str, #[case] expected: bool) {
        assert_eq!(shows_raw_error(&exchange("", output)), expected);
    }
}
