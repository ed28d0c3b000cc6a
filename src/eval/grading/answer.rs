//! An agent's final answer.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::eval::brief;
use crate::eval::workflow::{Expectation, Likeness, numbers};
use crate::programs::passwords::regex;

/// What markdown and a sentence put around a value.
const DRESSING: [char; 6] = ['*', '`', '"', '\'', ' ', '\n'];

static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?mx) (?:^[\s>\#*_`-]*(?i:(?:final\ )?answer) | \bANSWER)[*_`]*:
        | ^\#+\ (?i:(?:final\ )?answer)\ *$",
    )
});
static BULLET: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*[-*•] "));
static THIN_SPACE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"([0-9])[\u{a0}\u{2009}\u{202f}]([0-9]{3})"));
static SIGNED_MONEY: LazyLock<Regex> = LazyLock::new(|| regex(r"-([$€£])"));
/// What explains a value, at its end.
static REMARK: LazyLock<Regex> = LazyLock::new(|| regex(r"(?: \([^)]*\)| [—-] .*)\.?$"));
static UNIT: LazyLock<Regex> = LazyLock::new(|| regex(r"^[$€£#]| ?[\p{L}%]+$"));
static ALTERNATIVES: LazyLock<Regex> =
    LazyLock::new(|| regex(r"[0-9][0-9.,]*(?: \(?or (?:maybe |perhaps )?\W?[0-9][0-9.,]*)+"));
/// Where one value is asked for, any list is a hedge.
static HEDGE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?:[`*]*,? \(?or\b|(?:, | ?/ ?| to | and )\W?[0-9][0-9.,]*(?:$|[ ,]*(?:or|and|[0-9])))",
    )
});

/// Why the agent's last message fails, if it does.
pub fn faults(expectations: &[Expectation], message: &str) -> Vec<String> {
    let answer = plain(labelled(message).as_deref().unwrap_or(message).trim());
    if answer.is_empty() && !expectations.is_empty() {
        return vec!["the agent gave no answer".to_owned()];
    }
    let wanted = expectations.iter().filter(|it| !matches!(it, Expectation::Lacks(_)));
    let is_one_value = is_labelled(message) && wanted.count() == 1;
    let faults = expectations.iter().filter_map(|it| fault(it, &answer, is_one_value));
    faults.map(|how| format!("the answer, {}, {how}", brief(&answer))).collect()
}

pub fn is_labelled(message: &str) -> bool {
    LABEL.is_match(message)
}

/// The line that follows the last `ANSWER:`, with the list or the line that it introduces.
fn labelled(message: &str) -> Option<String> {
    let rest = &message[LABEL.find_iter(message).last()?.end()..];
    let undressed = |line: &str| line.trim().trim_matches(['*', '`', ' ']).to_owned();
    let mut lines = rest.lines().filter(|line| !undressed(line).is_empty()).peekable();
    lines.next_if(|line| line.trim_end().ends_with(':'));
    let items = std::iter::from_fn(|| lines.next_if(|line| BULLET.is_match(line)));
    let items = Vec::from_iter(items.map(|item| undressed(&BULLET.replace(item, ""))));
    Some(if items.is_empty() {
        undressed(lines.next().unwrap_or_default())
    } else {
        items.join(", ")
    })
}

/// Without the typography that models like.
fn plain(answer: &str) -> String {
    let answer = answer.replace(['\u{2011}', '–', '−'], "-").replace(['“', '”'], "\"");
    let answer = THIN_SPACE.replace_all(&answer, "$1$2").replace(r"\_", "_");
    SIGNED_MONEY.replace_all(&answer, "$1-").into_owned()
}

fn fault(expectation: &Expectation, answer: &str, is_one_value: bool) -> Option<String> {
    let how = || expectation.fault(answer, Likeness::Loose);
    match expectation {
        Expectation::Equals(text) => how().filter(|_| !is_same(text, answer)),
        Expectation::Matches(_) => {
            how().filter(|_| expectation.fault(bare(answer), Likeness::Loose).is_some())
        }
        Expectation::Lacks(_) => how(),
        Expectation::Contains(text) if !expectation.is_number() => {
            text_fault(text, answer, is_one_value)
        }
        _ => how().or_else(|| {
            is_hedged(expectation, answer, is_one_value)
                .then(|| format!("has {expectation}, but not as the one answer"))
        }),
    }
}

fn text_fault(text: &str, answer: &str, is_one_value: bool) -> Option<String> {
    let (answer, quoted) = (answer.to_lowercase(), brief(text));
    let is_in_word = |c: char| c.is_lowercase() || c.is_ascii_digit() || c == '_';
    let joins =
        |at: usize| answer[..at].ends_with(is_in_word) && answer[at..].starts_with(is_in_word);
    let mut places = Expectation::Contains(text.to_lowercase()).places(&answer, Likeness::Loose);
    if places.is_empty() {
        return Some(format!("lacks {quoted}"));
    }
    places.retain(|place| !joins(place.start) && !joins(place.end));
    if places.is_empty() {
        return Some(format!("has {quoted} only as part of another word"));
    }
    let is_alternative = |place: &Range<usize>| {
        let before = answer[..place.start].trim_end_matches(DRESSING);
        before.ends_with(" or") || HEDGE.is_match(&answer[place.end..])
    };
    (is_one_value && places.iter().all(is_alternative))
        .then(|| format!("has {quoted}, but not as the one answer"))
}

fn is_hedged(expectation: &Expectation, answer: &str, is_one_value: bool) -> bool {
    let is_right = |number: &str| !expectation.places(number, Likeness::Loose).is_empty();
    if is_one_value {
        let first = numbers(answer).into_iter().next();
        return first.is_some_and(|(it, at)| !is_right(&it) || HEDGE.is_match(&answer[at.end..]));
    }
    let is_alternative = |place: &Range<usize>| {
        ALTERNATIVES.find_iter(answer).any(|list| {
            list.range().contains(&(place.end - 1))
                && numbers(list.as_str()).iter().any(|(number, _)| !is_right(number))
        })
    };
    expectation.places(answer, Likeness::Loose).iter().all(is_alternative)
}

fn bare(text: &str) -> &str {
    let text = text.trim_end_matches(|c| c == '.' || DRESSING.contains(&c));
    text.trim_start_matches(DRESSING).trim_end_matches("()")
}

fn is_same(expected: &str, answer: &str) -> bool {
    let expected = Expectation::Contains(bare(&plain(expected)).to_lowercase());
    let remark = REMARK.find(answer).filter(|it| !HEDGE.is_match(it.as_str()));
    let values = [answer, &answer[..remark.map_or(answer.len(), |it| it.start())]];
    values.into_iter().any(|value| {
        let mut value = bare(value).to_lowercase();
        if expected.is_number() {
            value = UNIT.replace_all(&value, "").into_owned();
        }
        expected.places(&value, Likeness::Loose).contains(&(0..value.len()))
    })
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
    #[case("post", "ANSWER: post (or main)", false)]
    #[case("post", "ANSWER: “post()”", true)]
    #[case("load_all", r"ANSWER: load\_all", true)]
    #[case("worker-3", "ANSWER: worker\u{2011}3 (pid 4121)", true)]
    #[case("1250", "ANSWER: $1,250.00", true)]
    #[case("42", "ANSWER: 42 rows", true)]
    #[case("5", "ANSWER: .5", false)]
    #[case("4", "ANSWER: 14", false)]
    #[case("4", "", false)]
    fn an_answer_equals(#[case] expected: &str, #[case] message: &str, #[case] passes: bool) {
        let faults = faults(&[Expectation::Equals(expected.to_owned())], message);
        assert_eq!(faults.is_empty(), passes, "{faults:?}");
    }

    #[rstest]
    #[case("42", "ANSWER: 42 out of 100 rows", true)]
    #[case("42", "ANSWER: 42, and 58 were fine", true)]
    #[case("42", "Answer: the query returned this:\n\n42", true)]
    #[case("42", "Of 100 rows in 3 tables, 42 match.", true)]
    #[case("42", "ANSWER: 42, 43", false)]
    #[case("42", "ANSWER: 42 (or 43)", false)]
    #[case("42", "ANSWER: 41 (not 42)", false)]
    #[case("42", "## Answer\n41\n\nI first counted 42.", false)]
    #[case("42", "It is 41 or 42.", false)]
    #[case("42", "It was 41 or 42 at first sight. It is 42.", true)]
    #[case("250", "ANSWER: 1,250", false)]
    #[case("1250", "ANSWER: 1\u{202f}250", true)]
    #[case("12.5", "ANSWER: -$12.50", false)]
    #[case("-12.5", "ANSWER: –$12.50", true)]
    #[case("valid", "ANSWER: invalid", false)]
    #[case("user1", "ANSWER: user12", false)]
    #[case("ada", "ANSWER: ada or bo", false)]
    #[case("bo", "ANSWER:\n- ada\n- bo", true)]
    #[case("yes", "Yes, it is.", true)]
    fn an_answer_has(#[case] text: &str, #[case] message: &str, #[case] passes: bool) {
        let mut forms = vec![Expectation::Contains(text.to_owned())];
        if forms[0].is_number() {
            forms.push(Expectation::Number(text.to_owned(), Default::default()));
        }
        for expectation in forms {
            let faults = faults(&[expectation, Expectation::Lacks("?".to_owned())], message);
            assert_eq!(faults.is_empty(), passes, "{faults:?}");
        }
    }
}
