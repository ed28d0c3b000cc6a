//! psql's transaction and errors, from its prompt, the statements typed and the server's tags.

mod courses;
mod sql;
#[cfg(test)]
mod tests;
mod variables;

use super::exchange::{ClientExchange, Fate, Finding, Parting, Standing, is_inside};
use crate::protocol::Transaction;
use courses::{Evidence, State, Tag};
use sql::{Script, Verb};
use variables::Variables;

const PROMPT_VARIABLE: &str = "PROMPT1";

/// `tag` is what our psqlrc hid in the prompt.
pub fn state(prompt: &str, tag: Option<&str>) -> Option<Transaction> {
    let shown = match tag {
        Some(tag) => tag.split(';').next().unwrap_or_default(),
        None => prompt.trim_end().trim_end_matches(['#', '>']),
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

pub fn takes_data(prompt: &str, tag: Option<&str>) -> bool {
    tag.map_or(prompt == ">> ", |tag| tag == "?")
}

pub fn stops_at_error(tag: &str) -> Option<bool> {
    Some(Variables::read(tag)?.stops)
}

pub fn changes_prompt(text: &str) -> bool {
    text.contains(PROMPT_VARIABLE)
}

/// Whether this exchange proves that the prompt leaves the state out, as psql's did before 13.
pub fn prompt_hides_state(exchange: &ClientExchange) -> bool {
    let has_begun = exchange.output.lines().rev().find_map(Tag::of_line) == Some(Tag::Begin)
        && sql::read(exchange.input).verbs.contains(&Verb::Begin);
    let is_hidden = has_begun
        && exchange.after.state == Some(Transaction::None)
        && !exchange.output.contains("onnection");
    is_hidden || changes_prompt(exchange.input)
}

pub fn state_during(before: Option<Transaction>, input: &str) -> Option<Transaction> {
    let verbs = sql::read(input).verbs;
    if verbs.iter().any(|verb| verb.may_end_transaction()) {
        None
    } else if is_inside(before) && !verbs.contains(&Verb::RollbackToSavepoint) {
        before
    } else {
        (is_inside(before) || verbs.first() == Some(&Verb::Begin)).then_some(Transaction::Open)
    }
}

pub fn judge(exchange: &ClientExchange) -> Finding {
    let Script { mut verbs, mut unfinished } = sql::read(exchange.input);
    // In a branch of `\if` that is not taken, nothing runs.
    let is_skipping = exchange.before.tag.as_ref().is_some_and(|tag| tag.starts_with('@'));
    let is_misread = match exchange.parting {
        // `quit` and `help` need no semicolon, and a bad command drops the rest of its line.
        Parting::AtFirstPrompt => !std::mem::take(&mut unfinished).is_empty(),
        Parting::AtContinuation => unfinished.is_empty(),
        Parting::Exited | Parting::Closed | Parting::Cancelled => false,
    };
    if is_skipping || (is_misread && !verbs.is_empty()) {
        verbs.push(Verb::Unseen);
    }
    let has_dropped = has_dropped(exchange, &verbs);
    // The variables miss a drop that meets psql's own `SAVEPOINT` or `BEGIN`.
    let failed = has_failed(exchange, &verbs).map(|failed| failed || has_dropped);
    Finding {
        fate: fate(exchange, &verbs, failed, has_dropped),
        failed,
        is_reset: has_dropped,
        may_have_ended: has_dropped || verbs.iter().any(|verb| verb.may_end_transaction()),
        unfinished,
    }
}

fn variables(standing: &Standing) -> Option<Variables<'_>> {
    Variables::read(standing.tag.as_deref()?)
}

/// By psql's variables. They tell of the last statement and the last error, so of a line's earlier
/// statements only if their error was a new one.
fn has_failed(exchange: &ClientExchange, verbs: &[Verb]) -> Option<bool> {
    let (before, after) = (variables(&exchange.before)?, variables(&exchange.after)?);
    let is_new_error = after.last_error != before.last_error && !after.has_never_failed();
    if is_new_error {
        return Some(true);
    }
    let is_recorded = !verbs.is_empty() && verbs.iter().all(|verb| verb.is_recorded());
    let tells_of_all = verbs.len() == 1 || after.stops || after.has_never_failed();
    (is_recorded && (after.has_failed || tells_of_all)).then_some(after.has_failed)
}

fn is_same_connection(exchange: &ClientExchange) -> Option<bool> {
    let (before, after) = (variables(&exchange.before)?, variables(&exchange.after)?);
    Some(before.backend == after.backend)
}

fn has_dropped(exchange: &ClientExchange, verbs: &[Verb]) -> bool {
    let says = |words| exchange.output.contains(words);
    // It may show a prompt with no connection, and try a reset only at the next statement.
    let is_said = says("Attempting reset:")
        || says("connection to server was lost")
        || (exchange.after.state.is_none() && says("server closed the connection"));
    let may_be_meant = verbs.contains(&Verb::Connect) || verbs.contains(&Verb::Unseen);
    match is_same_connection(exchange) {
        Some(is_same) => !is_same && (is_said || !may_be_meant),
        None => is_said,
    }
}

/// Whether the output may hold rows with nothing before them, as in the unaligned format.
fn may_have_bare_rows(output: &str, verbs: &[Verb]) -> bool {
    let lines = || output.lines();
    let is_rule = |line: &str| line.len() > 2 && line.chars().all(|c| "-+─┼".contains(c));
    let is_aligned =
        lines().zip(lines().skip(1)).any(|(head, line)| head.starts_with(' ') && is_rule(line));
    verbs.iter().any(|verb| matches!(verb, Verb::Command | Verb::Copy))
        || (verbs.contains(&Verb::Query) && !is_aligned)
}

fn fate(
    exchange: &ClientExchange,
    verbs: &[Verb],
    failed: Option<bool>,
    has_dropped: bool,
) -> Fate {
    let ClientExchange { before, output, after, error_lines, parting, .. } = exchange;
    let state = |standing: &Standing| match standing.state? {
        Transaction::Open => Some(State::Open),
        Transaction::Failed => Some(State::Failed),
        Transaction::None | Transaction::RolledBack => Some(State::Idle),
    };
    let settings = variables(after).or(variables(before)).unwrap_or_default();
    let is_quiet = settings.is_quiet || variables(before).is_some_and(|it| it.is_quiet);
    let mut tags: Vec<Tag> = output.lines().filter_map(Tag::of_line).collect();
    if is_quiet || exchange.is_partial {
        tags.clear();
    }
    let are_tags_real = !may_have_bare_rows(output, verbs);
    let is_recorded = verbs.iter().all(|verb| verb.is_recorded());
    let starts_with_tag = output.lines().next().and_then(Tag::of_line).is_some();
    let has_tag =
        |verb: &Verb| matches!(verb, Verb::Begin | Verb::Commit { .. } | Verb::Rollback { .. });
    let evidence = Evidence {
        before: state(before).unwrap_or(State::Idle),
        after: state(after),
        variables: settings,
        tags: &tags,
        are_tags_real,
        has_first_succeeded: starts_with_tag && !is_quiet && verbs.first().is_some_and(has_tag),
        has_surely_failed: (*parting == Parting::Cancelled && !verbs.is_empty())
            || failed.unwrap_or(are_tags_real && *error_lines > 0),
        most_failures: match failed {
            Some(false) => 0,
            _ if has_dropped => usize::MAX,
            _ => (*error_lines).max(usize::from(failed.is_some())),
        },
        has_last_failed: variables(after)
            .filter(|_| is_recorded && !verbs.is_empty() && !has_dropped)
            .map(|it| it.has_failed),
        is_same_connection: is_same_connection(exchange).or(has_dropped.then_some(false)),
        has_dropped,
        has_farewell: output.lines().any(|line| line.starts_with("FATAL:")),
        was_killed: parting.has_gone()
            && (*parting != Parting::Exited || !verbs.contains(&Verb::Quit)),
    };
    let followed = (!verbs.contains(&Verb::Unseen)).then(|| courses::fate(verbs, &evidence));
    followed.flatten().unwrap_or_else(|| by_tags(&evidence, is_quiet || exchange.is_partial))
}

/// For statements that we could not follow. `is_silent` if their tags were not all printed.
fn by_tags(evidence: &Evidence, is_silent: bool) -> Fate {
    let was_inside = evidence.before != State::Idle;
    let is_inside = evidence.after.is_some_and(|state| state != State::Idle);
    let is_open_after = |tags: &[Tag]| tags.last().map_or(was_inside, |last| *last == Tag::Begin);
    let has_broken = evidence.after.is_none() || evidence.is_same_connection == Some(false);
    match evidence.tags {
        [earlier @ .., Tag::Rollback] if !is_inside && is_open_after(earlier) => Fate::RolledBack,
        tags if tags.contains(&Tag::Rollback) => Fate::Unknown,
        tags if is_open_after(tags) && (!is_inside || has_broken) => Fate::Unknown,
        // A commit that fails prints no tag.
        tags if tags.windows(2).any(|pair| pair == [Tag::Begin; 2]) => Fate::Unknown,
        [Tag::Begin, ..] if was_inside => Fate::Unknown,
        _ if (is_silent || evidence.variables.begins_itself) && !is_inside => Fate::Unseen,
        _ => Fate::NothingLost,
    }
}
