//! An agent's final answer.

use std::sync::LazyLock;

use regex::Regex;

use crate::eval::brief;
use crate::eval::workflow::{Expectation, Likeness};

/// What markdown and a sentence put around a value.
const DRESSING: [char; 7] = ['*', '`', '"', '\'', '.', ' ', '\n'];

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^[\s>#*_`-]*(?i:(?:final )?answer)|\bANSWER)[*_`]*:").expect("it is valid")
});

/// Why the agent's last message fails, if it does.
pub fn faults(expectations: &[Expectation], message: &str) -> Vec<String> {
    let answer = labelled(message).unwrap_or(message).trim();
    if answer.is_empty() && !expectations.is_empty() {
        return vec!["the agent gave no answer".to_owned()];
    }
    let fault = |expectation: &Expectation| match expectation {
        Expectation::Equals(text) if is_same(text, answer) => None,
        _ => expectation.fault(answer, Likeness::Loose),
    };
    let faults = expectations.iter().filter_map(fault);
    faults.map(|how| format!("the answer, {}, {how}", brief(answer))).collect()
}

/// The line that follows the last `ANSWER:`.
fn labelled(message: &str) -> Option<&str> {
    let rest = &message[LABEL.find_iter(message).last()?.end()..];
    let mut lines = rest.lines().map(|line| line.trim().trim_matches(['*', '`', ' ']));
    Some(lines.find(|line| !line.is_empty()).unwrap_or_default())
}

fn is_same(expected: &str, answer: &str) -> bool {
    let bare = |text: &str| {
        text.trim_end_matches(DRESSING).trim_start_matches(&DRESSING[..4]).to_lowercase()
    };
    let (expected, answer) = (bare(expected), bare(answer));
    let places = Expectation::Contains(expected).places(&answer, Likeness::Loose);
    places.contains(&(0..answer.len()))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("post", "post", true)]
    #[case("post", "I looked.\n**Answer:** `Post`.\nThanks.", true)]
    #[case("post", "It is post. ANSWER: main", false)]
    #[case("post", "ANSWER: main\nNo, wait.\nANSWER:\n```\npost\n```", true)]
    #[case("post", "ANSWER: post or main", false)]
    #[case("1250", "ANSWER: 1,250.00", true)]
    #[case("5", "ANSWER: .5", false)]
    #[case("4", "ANSWER: 14", false)]
    #[case("4", "", false)]
    fn an_answer_equals(#[case] expected: &str, #[case] message: &str, #[case] passes: bool) {
        let faults = faults(&[Expectation::Equals(expected.to_owned())], message);
        assert_eq!(faults.is_empty(), passes, "{faults:?}");
    }
}
