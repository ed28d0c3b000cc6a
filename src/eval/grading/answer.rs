//! An agent's final answer.

use std::sync::LazyLock;

use regex::Regex;

use crate::eval::brief;
use crate::eval::workflow::{Expectation, Likeness, numbers};

/// What markdown and a sentence put around a value.
const DRESSING: [char; 7] = ['*', '`', '"', '\'', '.', ' ', '\n'];

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^[\s>#*_`-]*(?i:(?:final )?answer)|\bANSWER)[*_`]*:").expect("it is valid")
});

static ASIDE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r" \([^)]*\)").expect("it is valid"));
static ALTERNATIVES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[0-9][0-9.,]*(?:,? or (?:maybe |perhaps )?\W?[0-9][0-9.,]*)+")
        .expect("it is valid")
});

/// Why the agent's last message fails, if it does.
pub fn faults(expectations: &[Expectation], message: &str) -> Vec<String> {
    let answer = labelled(message).unwrap_or(message).trim();
    if answer.is_empty() && !expectations.is_empty() {
        return vec!["the agent gave no answer".to_owned()];
    }
    // Where several things are asked for, the line rightly has several numbers.
    let is_one_value = is_labelled(message) && expectations.len() == 1;
    let fault = |expectation: &Expectation| match expectation {
        Expectation::Equals(text) if is_same(text, answer) => None,
        _ => expectation
            .fault(answer, Likeness::Loose)
            .or_else(|| doubt(expectation, answer, is_one_value)),
    };
    let faults = expectations.iter().filter_map(fault);
    faults.map(|how| format!("the answer, {}, {how}", brief(answer))).collect()
}

pub fn is_labelled(message: &str) -> bool {
    LABEL.is_match(message)
}

/// What is wrong with an answer that does have what is expected somewhere.
fn doubt(expectation: &Expectation, answer: &str, is_one_value: bool) -> Option<String> {
    let places = expectation.places(answer, Likeness::Loose);
    if !expectation.is_number() {
        let is_letter = |c: char| c.is_lowercase() || c.is_uppercase();
        let joins =
            |at: usize| answer[..at].ends_with(is_letter) && answer[at..].starts_with(is_letter);
        let is_in_word = places.iter().all(|place| joins(place.start) || joins(place.end));
        return (matches!(expectation, Expectation::Contains(_)) && is_in_word)
            .then(|| format!("has {expectation} only as part of another word"));
    }
    let is_among_others = |text: &str| {
        let is_right = |number: &String| !expectation.places(number, Likeness::Loose).is_empty();
        numbers(text).iter().any(|(number, _)| !is_right(number))
    };
    let is_hedged = match is_one_value {
        true => is_among_others(&ASIDE.replace_all(answer, "")),
        false => places.iter().all(|place| {
            let mut lists = ALTERNATIVES.find_iter(answer);
            lists.any(|it| it.range().contains(&(place.end - 1)) && is_among_others(it.as_str()))
        }),
    };
    is_hedged.then(|| format!("has {expectation}, but another number too"))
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

    #[rstest]
    #[case("42", "ANSWER: 42 rows (of 100)", true)]
    #[case("42", "Of 100 rows in 3 tables, 42 match.", true)]
    #[case("42", "ANSWER: 42, 43", false)]
    #[case("42", "ANSWER: 41 (not 42)", false)]
    #[case("42", "It is 41 or 42.", false)]
    #[case("42", "It was 41 or 42 at first sight. It is 42.", true)]
    #[case("valid", "ANSWER: invalid", false)]
    #[case("valid", "It is valid.", true)]
    fn an_answer_is_not_hedged(#[case] text: &str, #[case] message: &str, #[case] passes: bool) {
        let mut forms = vec![Expectation::Contains(text.to_owned())];
        if forms[0].is_number() {
            forms.push(Expectation::Number(text.to_owned(), Default::default()));
        }
        for expectation in forms {
            let faults = faults(&[expectation], message);
            assert_eq!(faults.is_empty(), passes, "{faults:?}");
        }
    }
}
