//! What a step can be held to: a line of its output, and how it ended.

use std::sync::LazyLock;

use regex::Regex;

use super::stability::Doubt;
use super::statements::SQL_WRITE;
use super::steps::SavedStep;
use super::{regex, secrets};
use crate::protocol::{Exit, Status};

const EXPECTED_CHARS: usize = 80;
/// Of a line that is all one number.
const MOST_CHARS: usize = 1000;

/// Output that is unlikely to be the same next time, whatever its input was.
static FLEETING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?xi)
        0x[0-9a-f]{4} | (process|pid|thread|lwp)\W*\d | [0-9a-f]{8}-[0-9a-f]{4}-  # Addresses and ids
        | \d:\d\d | \d{4}-\d\d- | \b1[6-9]\d{8}(\d{3})?\b | \d\ ?(ms|µs|us|ns|s|sec|secs|seconds)\b
        | /\S+/ | /tmp\b | ^[-dl][-rwxst]{9}                                     # Paths and listings
        | \{['"][^:{}]*,[^:{}]*(\}|$)                                            # A set of strings
        | ^\[\d+\][+-]?\ +(done|running|terminated|exit) | is\ up\ to\ date       # Jobs and make
        | \{\{                                                                   # Read as a value"#,
    )
});

pub fn settle(step: &mut SavedStep, doubt: Option<Doubt>, secrets: &[String]) {
    let line = steady_line(step).filter(|line| !secrets::are_shown(secrets, line));
    // Whether a set has a member does not depend on its order.
    let is_truth = matches!(line, Some("True" | "False"));
    let doubt = doubt.filter(|doubt| *doubt != Doubt::Order || !is_truth);
    match (line.and_then(shortened), doubt) {
        (None, _) => {}
        (text, None) => step.expect = text,
        (_, Some(doubt)) => step.notes.push(match doubt {
            Doubt::Order => "No expect: the order of its output may vary.",
            Doubt::Chance => "No expect: its output depends on chance, the clock or the machine.",
            Doubt::ChangedData => "No expect: its output depends on data that has changed.",
        }),
    }
    let has_failed = step.exit.as_ref().is_some_and(|exit| *exit != Exit::Code(0));
    if step.exit.is_some() && (doubt == Some(Doubt::ChangedData) || doubt.is_some() && has_failed) {
        // Without `exit_code`, this lets it end in any way.
        step.exit = None;
        step.key("status", Status::Completed.as_str());
    }
    let may_raise = step.error.is_some() || SQL_WRITE.is_match(&step.text);
    let is_python_cell = step.is_cell() && step.program == "python";
    if doubt == Some(Doubt::ChangedData) && may_raise && is_python_cell && !step.is_running {
        allow_exception(step);
    }
}

/// A step can name the exception that its cell raises, but cannot say that it may raise one.
fn allow_exception(step: &mut SavedStep) {
    let body: String = step.text.lines().map(|line| format!("    {line}\n")).collect();
    let is_python = !step.text.starts_with("%%") && step.error.as_deref() != Some("SyntaxError");
    if is_python {
        step.text = format!("try:\n{body}except Exception as raised:\n    print(repr(raised))");
        step.error = None;
        step.notes.push("It was put in `try`, since it may fail on the data as that is now.");
    }
}

/// The last line that says something, and is likely to say it again.
fn steady_line(step: &SavedStep) -> Option<&str> {
    let is_steady = |line: &&str| line.contains(char::is_alphanumeric) && !FLEETING.is_match(line);
    let mut lines = step.output.trim_start().lines().map(str::trim);
    if step.is_running {
        // Its first line comes soonest; how far it got was a matter of time.
        return lines.next().filter(is_steady);
    }
    if step.keys.iter().any(|(_, value)| is_interruption(&value.to_string())) {
        return lines.rfind(|line| line.contains("Interrupt") || line.contains("cancel"));
    }
    // A count of rows says less than the rows do.
    let is_count = |line: &&str| line.starts_with('(') && line.contains(" row");
    lines.rev().take(5).filter(|line| !is_count(line)).find(is_steady)
}

fn is_interruption(value: &str) -> bool {
    ["interrupt", "pause", "resume", "ctrl-c"].iter().any(|word| value.contains(word))
}

/// The start of a long line. It never ends within a number, since numbers are matched whole.
fn shortened(line: &str) -> Option<String> {
    let Some((cut, _)) = line.char_indices().nth(EXPECTED_CHARS) else { return Some(line.into()) };
    let is_in_number = |c: char| c.is_ascii_digit() || ".,_eE+-".contains(c);
    let mut start = &line[..cut];
    if line[cut..].starts_with(is_in_number) {
        start = start.trim_end_matches(is_in_number);
    }
    if !start.contains(char::is_alphanumeric) {
        let length = line[cut..].find(|c| !is_in_number(c)).map_or(line.len(), |more| cut + more);
        start = &line[..length];
    }
    Some(start.trim_end().to_owned()).filter(|start| start.len() <= MOST_CHARS)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::last("a\nb\n", Some("b"))]
    #[case::rows(" 42\n(1 row)\n", Some("42"))]
    #[case::timing("done\nin 0.31 s", Some("done"))]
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
    #[case::after_a_number(77, " 12 more", " 12")]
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
