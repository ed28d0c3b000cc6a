//! What a step can be held to: a line of its output, and how it ended.

use std::sync::LazyLock;

use regex::Regex;

use super::stability::Cause;
use super::steps::SavedStep;
use super::{regex, secrets};
use crate::eval::play::ANY_ERROR;
use crate::protocol::{Exit, Status};

const EXPECTED_CHARS: usize = 80;
/// Of a line that is all one number.
const MOST_CHARS: usize = 1000;
/// A shorter text must be a whole line, since an error message could hold it too.
const TELLING_CHARS: usize = 4;

/// Output that is unlikely to be the same next time, whatever its input was.
static FLEETING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?xi)
        0x[0-9a-f]{4} | (process|pid|thread|lwp)\W*\d | [0-9a-f]{8}-[0-9a-f]{4}-  # Addresses and ids
        | \d:\d\d | \d{4}-\d\d- | \b1[6-9]\d{8}(\d{3})?\b | \d\ ?(ms|µs|us|ns|s|sec|secs|seconds)\b
        | ^run\ time:                                                            # SQLite's timer
        | /\S+/ | /tmp\b | ^[-dl][-rwxst]{9}                                     # Paths and listings
        | \{['"][^:{}]*,[^:{}]*(\}|$)                                            # A set of strings
        | ^\[\d+\][+-]?\ +(done|running|terminated|exit) | is\ up\ to\ date       # Jobs and make
        | \{\{                                                                   # Read as a value"#,
    )
});

/// Lines that a broken program would print too, or that say less than those before them.
static TRIVIAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(exit|logout|undefined|\[EOF\]|\(\d+ rows?\)|\^-+ error here|error here -+\^|\W*)$")
});

pub fn settle(step: &mut SavedStep, cause: Option<Cause>) {
    let may_fail = cause.as_ref().is_some_and(Cause::may_fail_a_step);
    let has_failed =
        step.error.is_some() || step.exit.as_ref().is_some_and(|it| *it != Exit::Code(0));
    if may_fail || has_failed && cause.is_some() {
        allow_any_ending(step);
    }
    if telling_lines(step).next().is_none() {
        return;
    }
    let line = steady_line(step);
    let secret = line.is_some_and(secrets::are_in).then_some(Cause::Secret);
    match (line.and_then(shortened), cause.or(secret)) {
        (Some(text), None) => step.expect = Some(expectation(text)),
        (_, cause) => step.dropped = cause.or(Some(Cause::Fleeting)),
    }
}

fn allow_any_ending(step: &mut SavedStep) {
    if step.exit.take().is_some() {
        step.key("status", Status::Completed.as_str());
        step.warnings.push("Any exit code passes, since a replay may end otherwise.");
    } else if step.is_cell() || step.error.is_some() {
        step.error = Some(ANY_ERROR.to_owned());
        step.warnings.push("Any exception passes, since a replay may end otherwise.");
    }
}

fn expectation(text: String) -> (&'static str, String) {
    // A number is only ever found whole, but a single digit is everywhere.
    let is_number = text.len() > 1 && text.parse::<i64>().is_ok();
    match is_number || text.chars().count() >= TELLING_CHARS {
        true => ("expect", text),
        false => ("matches", format!(r"^\s*{}\s*$", regex::escape(&text))),
    }
}

fn telling_lines(step: &SavedStep) -> impl DoubleEndedIterator<Item = &str> {
    let lines = step.output.lines().map(str::trim);
    lines.filter(|line| !TRIVIAL.is_match(line))
}

/// The last line that says something, and is likely to say it again.
fn steady_line(step: &SavedStep) -> Option<&str> {
    let is_steady = |line: &&str| !FLEETING.is_match(line);
    let mut lines = telling_lines(step);
    if step.is_running {
        // Its first line comes soonest; how far it got was a matter of time.
        return lines.next().filter(is_steady);
    }
    let keys: String = step.keys.iter().map(|(_, value)| value.to_string()).collect();
    if ["interrupt", "pause", "resume", "ctrl-c"].iter().any(|word| keys.contains(word)) {
        return lines.rfind(|line| line.contains("Interrupt") || line.contains("cancel"));
    }
    // An error message may end by quoting the input.
    let steady = lines.rev().take(5).filter(is_steady);
    steady.min_by_key(|line| *line == step.text.trim())
}

/// The start of a long line. It never ends within a number, since numbers are matched whole.
fn shortened(line: &str) -> Option<String> {
    let Some((cut, _)) = line.char_indices().nth(EXPECTED_CHARS) else { return Some(line.into()) };
    let is_in_number = |c: char| c.is_ascii_digit() || ".,_eE+-".contains(c);
    let start = line[..cut].trim_end_matches(is_in_number).trim_end();
    let text = if start.contains(char::is_alphanumeric) { start } else { line };
    (text.len() <= MOST_CHARS).then(|| text.to_owned())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::last("a\nb\n", Some("b"))]
    #[case::rows(" 42\n(1 row)\n", Some("42"))]
    #[case::timing("done\nin 0.31 s", Some("done"))]
    #[case::timer("9\nRun Time: real 0.000 user 0.000081 sys 0.000000", Some("9"))]
    #[case::listed_source("4  return s\n[EOF]", Some("4  return s"))]
    #[case::nothing_returned("undefined", None)]
    #[case::address("<object object at 0x7f3a2c>", None)]
    #[case::epoch("1798724699.25", None)]
    #[case::uuid("9b2f1c3e-aaaa-4bbb-8ccc-123456789abc", None)]
    #[case::listing("-rw-r--r-- 1 ann ann 3 Jan 1 2020 a", None)]
    #[case::set("{'b', 'a'}", None)]
    #[case::dictionary("{'b': 1, 'a': 2}", Some("{'b': 1, 'a': 2}"))]
    fn the_line_to_expect(#[case] output: &str, #[case] expected: Option<&str>) {
        let step = SavedStep { output: output.to_owned(), ..SavedStep::default() };
        assert_eq!(steady_line(&step), expected);
    }

    #[rstest]
    #[case::words(77, " abcdef", " ab")]
    #[case::number(77, " 123456", "")]
    #[case::before_the_point(77, " 12.5", "")]
    #[case::exponent(76, " 1e-10", "")]
    fn a_line_is_cut_outside_numbers(#[case] lead: usize, #[case] rest: &str, #[case] kept: &str) {
        let lead = "x".repeat(lead);
        assert_eq!(shortened(&format!("{lead}{rest}")), Some(format!("{lead}{kept}")));
    }

    #[test]
    fn one_long_number_is_expected_whole_or_not_at_all() {
        assert_eq!(shortened(&"7".repeat(300)), Some("7".repeat(300)));
        assert_eq!(shortened(&"7".repeat(3000)), None);
    }
}
