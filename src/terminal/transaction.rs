//! What a database client's prompt and output reveal of its transaction. We never ask it.

use super::sql::{self, Verb};
use crate::protocol::Transaction;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Psql,
    Redis,
}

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
pub struct Exchange<'a> {
    pub before: Option<Transaction>,
    pub input: &'a str,
    pub output: &'a str,
    /// `None` if it has no connection or has exited.
    pub after: Option<Transaction>,
}

impl Exchange<'_> {
    /// Whether the connection was lost in the middle of a transaction.
    pub fn is_reset(&self) -> bool {
        is_inside(self.before) && is_dropped(self.output)
    }
}

fn is_dropped(output: &str) -> bool {
    output.contains("Attempting reset:") || output.contains("connection to server was lost")
}

fn is_inside(state: Option<Transaction>) -> bool {
    matches!(state, Some(Transaction::Open | Transaction::Failed))
}

impl Dialect {
    /// The state at a prompt, if the client is connected. `tag` is what our psqlrc hid in it.
    pub fn state(self, prompt: &str, tag: Option<&str>) -> Option<Transaction> {
        let shown = match self {
            Self::Redis if prompt.starts_with("not connected") => return None,
            Self::Redis if prompt.contains("(TX)") => return Some(Transaction::Open),
            Self::Redis => return Some(Transaction::None),
            Self::Psql => tag.unwrap_or_else(|| prompt.trim_end().trim_end_matches(['#', '>'])),
        };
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

    pub fn fate(self, exchange: &Exchange) -> Fate {
        match self {
            Self::Psql => psql_fate(exchange),
            Self::Redis if !is_inside(exchange.before) || is_inside(exchange.after) => {
                Fate::NothingLost
            }
            Self::Redis => {
                let first = exchange.output.trim_start();
                let is_exec = exchange.input.trim().eq_ignore_ascii_case("exec");
                match first {
                    _ if !is_exec
                        || first.starts_with("(nil)")
                        || first.contains("(error) EXECABORT") =>
                    {
                        Fate::RolledBack
                    }
                    _ if first.starts_with("Error:") => Fate::CutOff,
                    _ => Fate::NothingLost,
                }
            }
        }
    }

    /// Whether this exchange proves that the prompt leaves the state out, as psql's did before 13.
    pub fn prompt_hides_state(self, exchange: &Exchange) -> bool {
        let last_tag =
            exchange.output.lines().rfind(|line| ["BEGIN", "COMMIT", "ROLLBACK"].contains(line));
        let has_begun =
            last_tag == Some("BEGIN") && sql::verbs(exchange.input).contains(&Verb::Begin);
        let is_hidden = has_begun
            && exchange.after == Some(Transaction::None)
            && !exchange.output.contains("onnection");
        self == Self::Psql && (is_hidden || exchange.input.contains("PROMPT1"))
    }
}

fn psql_fate(&Exchange { before, input, output, after }: &Exchange) -> Fate {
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
