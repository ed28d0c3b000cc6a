//! psql's transaction, from its prompt, the statements typed and the server's command tags.

use super::exchange::{ClientExchange, Fate, is_inside};
use super::sql::{self, Verb};
use crate::protocol::Transaction;

const PROMPT_VARIABLE: &str = "PROMPT1";

/// `tag` is what our psqlrc hid in the prompt.
pub fn state(prompt: &str, tag: Option<&str>) -> Option<Transaction> {
    let shown = tag.unwrap_or_else(|| prompt.trim_end().trim_end_matches(['#', '>']));
    // `%R%x`: how far the statement has got, then the transaction's state. A lone `*` is
    // the former, inside a comment.
    let mut marks = shown.chars().rev();
    match (marks.next()?, marks.next()) {
        ('?', _) | ('!', None) => None,
        ('*', Some('=' | '^' | '@' | '-' | '(' | '\'' | '"' | '$' | '*')) => {
            Some(Transaction::Open)
        }
        ('!', _) => Some(Transaction::Failed),
        _ => Some(Transaction::None),
    }
}

pub fn is_dropped(output: &str) -> bool {
    output.contains("Attempting reset:") || output.contains("connection to server was lost")
}

pub fn changes_prompt(text: &str) -> bool {
    text.contains(PROMPT_VARIABLE)
}

/// Whether this exchange proves that the prompt leaves the state out, as psql's did before 13.
pub fn prompt_hides_state(exchange: &ClientExchange) -> bool {
    let last_tag =
        exchange.output.lines().rfind(|line| ["BEGIN", "COMMIT", "ROLLBACK"].contains(line));
    let has_begun = last_tag == Some("BEGIN") && sql::verbs(exchange.input).contains(&Verb::Begin);
    let is_hidden = has_begun
        && exchange.after == Some(Transaction::None)
        && !exchange.output.contains("onnection");
    is_hidden || changes_prompt(exchange.input)
}

pub fn fate(&ClientExchange { before, input, output, after }: &ClientExchange) -> Fate {
    let verbs = sql::verbs(input);
    let count = |wanted: &str| output.lines().filter(|line| *line == wanted).count();
    let is_dropped = is_dropped(output);
    let has_error = is_dropped || output.lines().any(is_error);

    // What the statements would do if all went well.
    let (mut inside, mut failed) = (is_inside(before), before == Some(Transaction::Failed));
    let (mut commits, mut rollbacks, mut savepoint_rollbacks) = (0, 0, 0);
    for verb in &verbs {
        match verb {
            Verb::Begin => inside = true,
            Verb::RollbackToSavepoint => {
                (failed, savepoint_rollbacks) = (false, savepoint_rollbacks + 1)
            }
            Verb::Commit | Verb::Rollback if inside => {
                let is_commit = *verb == Verb::Commit && !failed;
                (commits, rollbacks) =
                    (commits + usize::from(is_commit), rollbacks + usize::from(!is_commit));
                (inside, failed) = (false, false);
            }
            _ => {}
        }
    }

    // What the server said that they did. `\set QUIET` silences this.
    let idle_rollbacks = output.matches("there is no transaction in progress").count();
    let could_roll_back =
        verbs.iter().any(|verb| matches!(verb, Verb::Commit | Verb::Rollback | Verb::Include));
    let said_rollback = could_roll_back && count("ROLLBACK") > savepoint_rollbacks + idle_rollbacks;
    let said_commits = count("COMMIT") + count("PREPARE TRANSACTION");
    let has_ended = inside && !is_inside(after);
    match () {
        _ if rollbacks > 0 || said_rollback => Fate::RolledBack,
        _ if has_ended && verbs.contains(&Verb::Include) && !is_dropped => match said_commits {
            0 => Fate::Unknown,
            _ => Fate::NothingLost,
        },
        _ if has_ended && (is_inside(before) || is_dropped || after.is_none()) => Fate::RolledBack,
        _ if has_error
            && said_commits == 0
            && verbs.contains(&Verb::Include)
            && !is_inside(after) =>
        {
            Fate::Unknown
        }
        _ if said_commits >= commits || !has_error => Fate::NothingLost,
        _ if is_dropped && !output.contains("FATAL:") => Fate::CutOff,
        // The commit itself failed, as on a deferred constraint.
        _ if is_dropped || verbs.len() == 1 || count("BEGIN") > 0 || said_commits > 0 => {
            Fate::RolledBack
        }
        _ => Fate::Unknown,
    }
}

/// A message from the server, in any language, other than the harmless kinds.
fn is_error(line: &str) -> bool {
    const HARMLESS: [&str; 8] =
        ["NOTICE", "WARNING", "INFO", "LOG", "DEBUG", "DETAIL", "HINT", "CONTEXT"];
    line.split_once(":  ").is_some_and(|(level, _)| {
        let level = level.rsplit(' ').next().unwrap_or(level);
        !level.is_empty()
            && level.chars().all(|c| c.is_alphabetic() && !c.is_lowercase())
            && !HARMLESS.contains(&level)
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::protocol::Transaction::{Failed, Open};

    const IDLE: Option<Transaction> = Some(Transaction::None);
    const LOST: &str = "connection to server was lost";

    #[rstest]
    #[case("db=# ", None, IDLE)]
    #[case("db=*> ", None, Some(Open))]
    #[case("db-!# ", None, Some(Failed))]
    #[case::inside_a_comment("db*# ", None, IDLE)]
    #[case::disconnected("!?> ", None, None)]
    #[case::the_tag_wins("mine> ", Some("=*"), Some(Open))]
    fn a_prompt_shows_the_state(
        #[case] prompt: &str,
        #[case] tag: Option<&str>,
        #[case] expected: Option<Transaction>,
    ) {
        assert_eq!(state(prompt, tag), expected);
    }

    #[rstest]
    #[case::committed(Some(Open), "commit;", "COMMIT", IDLE, Fate::NothingLost)]
    #[case::rolled_back(Some(Open), "abort;", "ROLLBACK", IDLE, Fate::RolledBack)]
    #[case::commit_of_a_failed_one(Some(Failed), "commit;", "ROLLBACK", IDLE, Fate::RolledBack)]
    #[case::commit_refused(Some(Open), "commit;", "FEHLER:  deferred", IDLE, Fate::RolledBack)]
    #[case::savepoint(Some(Failed), "rollback to a;", "ROLLBACK", Some(Open), Fate::NothingLost)]
    #[case::in_a_string(Some(Open), "select ';abort;';", "", Some(Open), Fate::NothingLost)]
    #[case::quit(Some(Open), "\\q", "", None, Fate::RolledBack)]
    #[case::dropped_in_the_commit(Some(Open), "commit;", LOST, None, Fate::CutOff)]
    #[case::a_quiet_file(Some(Open), "\\i end.sql", "", IDLE, Fate::Unknown)]
    fn a_transaction_ends(
        #[case] before: Option<Transaction>,
        #[case] input: &str,
        #[case] output: &str,
        #[case] after: Option<Transaction>,
        #[case] expected: Fate,
    ) {
        assert_eq!(fate(&ClientExchange { before, input, output, after }), expected);
    }
}
