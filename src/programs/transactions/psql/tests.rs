use rstest::rstest;

use super::*;
use crate::programs::transactions::Dialect;
use crate::protocol::Transaction::{Failed, Open};

const IDLE: Option<Transaction> = Some(Transaction::None);
const LOST: &str = "connection to server was lost";

/// A prompt's text, or its tag if that has semicolons. An empty one stands for the client's exit.
fn exchange<'a>(before: &str, input: &'a str, output: &'a str, after: &str) -> ClientExchange<'a> {
    let at = |text: &str| Dialect::Psql.standing(text, text.contains(';').then_some(text));
    ClientExchange {
        before: at(before),
        input,
        output,
        error_lines: output.matches("ERROR:  ").count(),
        after: at(after),
        parting: if after.is_empty() { Parting::Exited } else { Parting::AtFirstPrompt },
        ..ClientExchange::default()
    }
}

#[rstest]
#[case("db=# ", None, IDLE)]
#[case("db=*> ", None, Some(Open))]
#[case("db-!# ", None, Some(Failed))]
#[case::inside_a_comment("db*# ", None, IDLE)]
#[case::disconnected("!?> ", None, None)]
#[case::the_tag_wins("mine> ", Some("=*;false;00000"), Some(Open))]
fn a_prompt_shows_the_state(
    #[case] prompt: &str,
    #[case] tag: Option<&str>,
    #[case] expected: Option<Transaction>,
) {
    assert_eq!(state(prompt, tag), expected);
}

#[rstest]
#[case::committed("=*", "commit;", "COMMIT", "=", Fate::NothingLost)]
#[case::rolled_back("=*", "abort;", "ROLLBACK", "=", Fate::RolledBack)]
#[case::commit_of_a_failed_one("=!", "commit;", "ROLLBACK", "=", Fate::RolledBack)]
#[case::commit_refused("=*", "commit;", "ERROR:  deferred", "=", Fate::RolledBack)]
#[case::chained("=*", "rollback and chain;", "ROLLBACK", "=*", Fate::RolledBack)]
#[case::savepoint("=!", "rollback to a;", "ROLLBACK", "=*", Fate::NothingLost)]
#[case::in_a_string("=*", "select ';abort;';", "", "=*", Fate::NothingLost)]
#[case::a_row("=*", "table t; commit;", "ROLLBACK\nCOMMIT", "=", Fate::NothingLost)]
#[case::error_after("=*", "commit; table x;", "COMMIT\nERROR:  x", "=", Fate::NothingLost)]
#[case::error_before("=*", "drop x; commit;", "ERROR:  x\nROLLBACK", "=", Fate::RolledBack)]
#[case::error_in_silence("=*", "commit; drop x;", "ERROR:  x", "=", Fate::Unknown)]
#[case::quit("=*", "\\q", "", "", Fate::RolledBack)]
#[case::quit_after_a_commit("=*", "commit; \\q", "", "", Fate::NothingLost)]
#[case::killed_in_the_commit("=", "begin; commit;", "BEGIN", "", Fate::CutOff)]
#[case::dropped_in_the_commit("=*", "commit;", LOST, "!?", Fate::CutOff)]
#[case::no_reset_yet("=*", "drop x;", "server closed the connection", "=?", Fate::RolledBack)]
#[case::a_quiet_file("=*", "\\i end.sql", "", "=", Fate::Unknown)]
#[case::a_file("=", "\\i all.sql", "BEGIN\nROLLBACK", "=", Fate::RolledBack)]
#[case::a_files_savepoint("=*", "\\i end.sql", "ROLLBACK\nCOMMIT", "=", Fate::Unknown)]
fn a_transaction_ends(
    #[case] before: &str,
    #[case] input: &str,
    #[case] output: &str,
    #[case] after: &str,
    #[case] expected: Fate,
) {
    assert_eq!(judge(&exchange(before, input, output, after)).fate, expected);
}

#[rstest]
#[case::a_row("false;22012", "table t;", "false;22012", Some(false))]
#[case::the_same_error("true;22012", "table t;", "true;22012", Some(true))]
#[case::an_earlier_statement("false;00000", "table x; table t;", "false;42P01", Some(true))]
#[case::never_an_error("false;00000", "table t; table t;", "false;00000", Some(false))]
#[case::perhaps_the_same("true;42P01", "table x; table t;", "false;42P01", None)]
#[case::left_from_before("true;42P01", "\\echo", "true;42P01", None)]
#[case::a_copy("false;00000", "copy t from stdin;", "false;00000", None)]
fn the_variables_tell_of_errors(
    #[case] before: &str,
    #[case] input: &str,
    #[case] after: &str,
    #[case] expected: Option<bool>,
) {
    let tag = |errors| format!("=;{errors};off;off;on;off;7");
    assert_eq!(judge(&exchange(&tag(before), input, "", &tag(after))).failed, expected);
}
