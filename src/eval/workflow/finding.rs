//! Finding an expected text or number in some output, where a number counts only whole.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The first release's `save` cut an expected line at this length, wherever that fell.
const CUT_CHARS: usize = 80;
/// With this many more digits, a fraction is one that nobody rounded: 3.14159 for 3.14.
const UNROUNDED_DIGITS: usize = 3;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let whole = "[0-9]{1,3}(?:,[0-9]{3})+\\b|[0-9]+";
    Regex::new(&format!(r"(?:{whole})(?:\.[0-9]+)*(?:[eE][-+]?[0-9]+\b)?")).expect("it is valid")
});

/// How far the output may depart from the expected text.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    /// For a program under test, whose format matters.
    Literal,
    /// For an agent's work: a number may be written another way, and spaced otherwise.
    Loose,
}

pub fn places(expected: &str, output: &str, likeness: Likeness) -> Vec<Range<usize>> {
    let literal = output.match_indices(expected).map(|(at, text)| at..at + text.len());
    let mut places: Vec<_> = literal.collect();
    if likeness == Likeness::Loose
        && let Ok(pattern) = Regex::new(&loose_pattern(expected))
    {
        places.extend(pattern.find_iter(output).map(|found| found.range()));
    }
    places.retain(|place| {
        let (before, found, after) =
            (&output[..place.start], &output[place.clone()], &output[place.end..]);
        begins_whole(before, found) && ends_whole(found, after)
    });
    places
}

fn loose_pattern(expected: &str) -> String {
    let (mut pattern, mut done) = (String::new(), 0);
    for number in NUMBER.find_iter(expected) {
        let Some(spellings) = spellings(number.as_str()) else { continue };
        pattern += &loosely_spaced(&expected[done..number.start()]);
        pattern += &spellings;
        done = number.end();
    }
    pattern + &loosely_spaced(&expected[done..])
}

/// Debuggers write `x = 1` or `x=1`, and database clients pad their columns or do not.
fn loosely_spaced(text: &str) -> String {
    let pieces: Vec<&str> = text.split_inclusive(['=', '|']).collect();
    let mut pattern = String::new();
    for (index, piece) in pieces.into_iter().enumerate() {
        let piece = if index > 0 { piece.trim_start_matches(' ') } else { piece };
        match piece.strip_suffix(['=', '|']) {
            Some(words) => {
                let sign = regex::escape(&piece[words.len()..]);
                pattern += &format!("{} *{sign} *", regex::escape(words.trim_end_matches(' ')));
            }
            None => pattern += &regex::escape(piece),
        }
    }
    pattern
}

/// A pattern for a plain number with or without commas and final zeros.
fn spellings(number: &str) -> Option<String> {
    let plain = number.replace(',', "");
    let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
    let is_padded = whole.len() > 1 && whole.starts_with('0');
    if is_padded || !whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let groups = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    let whole = groups.collect::<Vec<_>>().join(",?");
    Some(match fraction.trim_end_matches('0') {
        "" => format!(r"{whole}(?:\.0+)?"),
        fraction => format!(r"{whole}\.{fraction}0*"),
    })
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

fn leading_digits(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches(is_digit).len()]
}

/// Whether what follows `before` is negative. In `2024-01` and `--4` the dash is no sign.
fn ends_in_sign(before: &str) -> bool {
    let is_no_sign = |rest: &str| rest.ends_with(|c: char| c.is_alphanumeric() || c == '-');
    before.strip_suffix(['-', '−']).is_some_and(|rest| !is_no_sign(rest))
}

fn begins_whole(before: &str, found: &str) -> bool {
    let goes_on = before.strip_suffix('.').unwrap_or(before).ends_with(is_digit);
    !found.starts_with(is_digit) || !goes_on && !ends_in_sign(before)
}

fn ends_whole(found: &str, after: &str) -> bool {
    let lead = found.trim_end_matches(is_digit);
    let is_in_word = lead.ends_with(char::is_alphabetic);
    if lead == found || is_in_word || found.chars().count() == CUT_CHARS {
        return true;
    }
    let is_zeros = |digits: &str| digits.bytes().all(|digit| digit == b'0');
    let more = leading_digits(after);
    if lead.strip_suffix('.').is_some_and(|whole| whole.ends_with(is_digit)) {
        return is_zeros(more) || more.len() >= UNROUNDED_DIGITS;
    }
    let Some(rest) = after.strip_prefix('.') else { return more.is_empty() };
    let fraction = leading_digits(rest);
    let has_third_part = rest[fraction.len()..].strip_prefix('.').map(leading_digits) > Some("");
    let name = lead.strip_suffix(' ').and_then(|words| words.split(' ').next_back());
    let follows_name = name.is_some_and(|name| {
        name.starts_with(char::is_uppercase) && name.ends_with(char::is_alphabetic)
    });
    is_zeros(fraction) || !lead.is_empty() && (has_third_part || follows_name)
}

/// Each number that is not the end of a word, without its commas, and where it is.
pub fn numbers(text: &str) -> Vec<(String, Range<usize>)> {
    let mut numbers = Vec::new();
    for found in NUMBER.find_iter(text) {
        let before = &text[..found.start()];
        if before.ends_with(char::is_alphabetic) || found.as_str().matches('.').count() > 1 {
            continue;
        }
        let sign = if ends_in_sign(before) { "-" } else { "" };
        numbers.push((format!("{sign}{}", found.as_str().replace(',', "")), found.range()));
    }
    numbers
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Likeness::{Literal, Loose};
    use super::*;

    #[rstest]
    #[case("4", "4", true, true)]
    #[case("4", "it is 4.", true, true)]
    #[case("4", "14", false, false)]
    #[case("4", "41", false, false)]
    #[case("4", "4.5", false, false)]
    #[case("4", "1.4", false, false)]
    #[case("4", "-4", false, false)]
    #[case("4", "14 and 4", true, true)]
    #[case("4", "4.0", true, true)]
    #[case("4", "4.1.2", false, false)]
    #[case("total: 4", "total: 4.5", false, false)]
    #[case("UPDATE 1", "UPDATE 12", false, false)]
    #[case("01", "2024-01-02", true, true)]
    #[case("32.5", "32.50", true, true)]
    #[case("32.5", "32.57", false, false)]
    #[case("32.5", "132.5", false, false)]
    #[case("32.50", "32.5", false, true)]
    #[case("2.0", "2", false, true)]
    #[case("2.0", "2.5", false, false)]
    #[case("1250", "1,250.00", false, true)]
    #[case("1,250", "1250", false, true)]
    #[case("ada|32.5|x", " ada | 32.50 | x", false, true)]
    #[case("= 1337", "balance=1337", false, true)]
    #[case("= 2", "index=20", false, false)]
    #[case("007", "7", false, false)]
    #[case::beginning_of_a_fraction("3.14", "3.14159", true, true)]
    #[case::beginning_of_a_version("PostgreSQL 15", "PostgreSQL 15.4", true, true)]
    #[case::beginning_of_a_version("git version 2", "git version 2.39.5", true, true)]
    #[case::beginning_of_a_version("3.11", "3.11.2", true, true)]
    #[case::beginning_of_an_address("0x55", "0x5555", true, true)]
    #[case::beginning_of_a_word("PASS", "PASSED", true, true)]
    fn a_text_is_found(
        #[case] expected: &str,
        #[case] output: &str,
        #[case] literally: bool,
        #[case] loosely: bool,
    ) {
        let is_found = |likeness| !places(expected, output, likeness).is_empty();
        assert_eq!((is_found(Literal), is_found(Loose)), (literally, loosely));
    }

    #[test]
    fn a_line_that_the_first_release_cut_within_a_number_is_found() {
        let line = format!("{} 1234567", "x".repeat(CUT_CHARS - 3));
        assert_eq!(places(&line[..CUT_CHARS], &line, Literal).len(), 1);
        assert_eq!(places(&line[..CUT_CHARS - 1], &line, Literal).len(), 0);
    }

    #[rstest]
    #[case("It is $1,250.50, or -3 at 1e3.", &["1250.50", "-3", "1e3"])]
    #[case("file2 of 3.11.2 in 5ms", &["5"])]
    #[case("7,25 2024-01", &["7", "25", "2024", "01"])]
    #[case("1,2345", &["1", "2345"])]
    fn numbers_are_read(#[case] text: &str, #[case] expected: &[&str]) {
        let found: Vec<String> = numbers(text).into_iter().map(|(number, _)| number).collect();
        assert_eq!(found, expected);
    }
}
