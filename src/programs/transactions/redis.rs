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

/// It reconnects after a loss with `(TX)` still in its prompt, though the server has no
/// transaction and runs each command at once.
pub fn is_prompt_stale(before: Option<Transaction>, input: &str, output: &str) -> bool {
    let has_begun = input.trim().eq_ignore_ascii_case("multi") && output.contains("OK");
    before.is_none() && !has_begun && output.trim().trim_matches('"') != "QUEUED"
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum ReplyFormat {
    Standard,
    Raw,
    Csv,
    Json,
}

fn reply_format(arguments: &[String]) -> ReplyFormat {
    let named = |option: &String| match option.as_str() {
        "--no-raw" => Some(ReplyFormat::Standard),
        "--raw" => Some(ReplyFormat::Raw),
        "--csv" => Some(ReplyFormat::Csv),
        "--json" | "--quoted-json" => Some(ReplyFormat::Json),
        _ => None,
    };
    arguments.iter().rev().find_map(named).unwrap_or(ReplyFormat::Standard)
}

pub fn judge(exchange: &ClientExchange) -> Finding {
    let format = reply_format(exchange.arguments);
    Finding {
        fate: fate(exchange, format),
        failed: (format == ReplyFormat::Raw).then(|| shows_raw_error(exchange)),
        is_reset: has_dropped(exchange),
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

fn has_dropped(exchange: &ClientExchange) -> bool {
    let ClientExchange { before, input, output, after, .. } = exchange;
    let is_command = |name: &&str| input.trim().eq_ignore_ascii_case(name);
    let is_cut_off = after.state.is_none()
        && (output.trim_start().starts_with("Error: ") || is_command(&"multi"));
    // Some versions reconnect in silence, and only the prompt changes.
    let has_left_transaction = is_inside(before.state)
        && !is_inside(after.state)
        && !["exec", "discard", "reset"].iter().any(is_command);
    is_cut_off || has_left_transaction
}

fn fate(exchange: &ClientExchange, format: ReplyFormat) -> Fate {
    if !is_inside(exchange.before.state) || is_inside(exchange.after.state) {
        return Fate::NothingLost;
    }
    let reply = exchange.output.trim();
    let is_exec = exchange.input.trim().eq_ignore_ascii_case("exec");
    let (refusal, is_nil) = match format {
        ReplyFormat::Standard => ("(error) EXECABORT ", reply.starts_with("(nil)")),
        ReplyFormat::Raw => ("EXECABORT ", false),
        ReplyFormat::Csv => ("ERROR,\"EXECABORT ", false),
        ReplyFormat::Json => ("error:\"EXECABORT ", reply == "null"),
    };
    if !is_exec || is_nil || reply.starts_with(refusal) {
        Fate::RolledBack
    } else if reply.starts_with("Error:") {
        Fate::CutOff
    } else if reply.is_empty() || (format == ReplyFormat::Csv && reply == "NULL") {
        // It never came, or the format shows nil just as it shows a list that holds only nil.
        Fate::Unknown
    } else {
        Fate::NothingLost
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::ReplyFormat::*;
    use super::*;
    use crate::programs::transactions::Dialect;

    fn exchange<'a>(input: &'a str, output: &'a str) -> ClientExchange<'a> {
        let at = |prompt| Dialect::Redis.standing(prompt, None);
        let (before, after) = (at("db:6379(TX)> "), at("db:6379> "));
        ClientExchange { before, input, output, after, ..ClientExchange::default() }
    }

    #[rstest]
    #[case(Standard, "EXEC", "1) OK", Fate::NothingLost)]
    #[case(Standard, "discard", "OK", Fate::RolledBack)]
    #[case::a_watched_key_changed(Standard, "exec", "(nil)", Fate::RolledBack)]
    #[case::a_value(Standard, "exec", "1) \"(error) EXECABORT \"", Fate::NothingLost)]
    #[case(Standard, "exec", "Error: Server closed the connection", Fate::CutOff)]
    #[case(Raw, "exec", "EXECABORT Transaction discarded\n\n", Fate::RolledBack)]
    #[case(Raw, "exec", "\n", Fate::Unknown)]
    #[case(Raw, "exec", "null", Fate::NothingLost)]
    #[case(Csv, "exec", "NULL", Fate::Unknown)]
    #[case(Csv, "exec", "NULL,1", Fate::NothingLost)]
    #[case(Json, "exec", "null", Fate::RolledBack)]
    #[case(Json, "exec", "[null]", Fate::NothingLost)]
    fn a_transaction_ends(
        #[case] format: ReplyFormat,
        #[case] input: &str,
        #[case] output: &str,
        #[case] expected: Fate,
    ) {
        assert_eq!(fate(&exchange(input, output), format), expected);
    }

    #[rstest]
    #[case("set a 1", true)]
    #[case("EXEC\n", false)]
    #[case("discard", false)]
    fn a_transaction_that_ends_unasked_was_dropped(#[case] input: &str, #[case] expected: bool) {
        assert_eq!(has_dropped(&exchange(input, "OK")), expected);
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
