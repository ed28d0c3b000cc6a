//! Finding an expected text or number in some output, where a number counts only whole.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::programs::Programs;
use crate::programs::passwords::regex;

/// The first release's `save` cut an expected line at this length, wherever that fell.
const CUT_CHARS: usize = 80;
/// With this many more digits, a fraction is one that nobody rounded: 3.14159 for 3.14.
const UNROUNDED_DIGITS: usize = 3;

/// Words that begin a line with a capital, as a program's name does, but stand before an amount.
const MEASURES: &str = "total sum count mean average median min max price cost balance amount value result answer score";

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let whole = "[0-9]{1,3}(?:,[0-9]{3})+\\b|[0-9]+";
    regex(&format!(r"(?:{whole})(?:\.[0-9]+)*(?:[eE][-+]?[0-9]+\b)?"))
});

static EXPONENT: LazyLock<Regex> = LazyLock::new(|| regex(r"^[eE][-+][0-9]"));
static PROGRAM_NAMES: LazyLock<Vec<String>> =
    LazyLock::new(|| Programs::built_in().all().flat_map(|it| it.names.clone()).collect());

/// How far the output may depart from the expected text.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Likeness {
    /// For a program under test, whose format matters. A text may be the beginning of anything,
    /// unless it is only a number.
    Literal,
    /// For a check: numbers count only whole, and may be written another way.
    Numeric,
    /// For an agent's sessions and answer: spacing may differ too.
    Loose,
}

pub fn places(expected: &str, output: &str, likeness: Likeness) -> Vec<Range<usize>> {
    let literal = output.match_indices(expected).map(|(at, text)| at..at + text.len());
    let mut places: Vec<_> = literal.collect();
    if likeness == Likeness::Literal && !is_number(expected) {
        return places;
    }
    if likeness != Likeness::Literal
        && let Ok(pattern) = Regex::new(&pattern(expected, likeness))
    {
        places.extend(pattern.find_iter(output).map(|found| found.range()));
    }
    places.retain(|place| {
        let (before, found, after) =
            (&output[..place.start], &output[place.clone()], &output[place.end..]);
        let is_group = likeness != Likeness::Literal && is_thousands_group(output, place);
        !is_group && begins_whole(before, found) && ends_whole(before, found, after)
    });
    places
}

pub fn is_number(text: &str) -> bool {
    let text = text.trim().trim_start_matches('-');
    NUMBER.find(text).is_some_and(|found| found.len() == text.len())
}

fn pattern(expected: &str, likeness: Likeness) -> String {
    let words = if likeness == Likeness::Loose { loosely_spaced } else { regex::escape };
    let (mut pattern, mut done) = (String::new(), 0);
    for number in NUMBER.find_iter(expected) {
        // Version 3.10 is not version 3.1.
        let is_version = names_version(&expected[..number.start()]);
        let Some(spellings) = spellings(number.as_str()).filter(|_| !is_version) else { continue };
        pattern += &words(&expected[done..number.start()]);
        pattern += &spellings;
        done = number.end();
    }
    pattern + &words(&expected[done..])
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

/// Whether a version comes next: after `v`, `==`, `version`, or a name such as `gdb` or `Linux`.
fn names_version(before: &str) -> bool {
    let words = before.trim_end_matches([' ', ':', '=', '"']);
    let word = words.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let lower = word.to_lowercase();
    let is_name = word.starts_with(char::is_uppercase)
        && !MEASURES.split(' ').any(|it| it == lower)
        || PROGRAM_NAMES.contains(&lower);
    let follows = |text: &str| before.strip_suffix(text).is_some_and(|rest| rest.ends_with(word));
    lower == "version" || word == "v" && follows("") || follows("==") || is_name && follows(" ")
}

/// Whether the text begins or ends within `4,096` or `$1,250`. A bare `1,250` may be a row of CSV.
fn is_thousands_group(output: &str, place: &Range<usize>) -> bool {
    let is_part = |c: char| is_digit(c) || c == ',';
    let reach = |chars: &mut dyn Iterator<Item = char>| {
        chars.take(CUT_CHARS).take_while(|&c| is_part(c)).count()
    };
    let start = place.start - reach(&mut output[..place.start].chars().rev());
    let end = place.end + reach(&mut output[place.end..].chars());
    let whole = output[start..end].trim_end_matches(',');
    let is_cut = output[..place.start].ends_with(',') || output[place.end..].starts_with(',');
    is_cut
        && whole.len() > place.len()
        && is_number(whole)
        && (whole.contains(",0") || output[..start].ends_with(['$', '€', '£']))
}

fn begins_whole(before: &str, found: &str) -> bool {
    if !found.starts_with(is_digit) {
        return true;
    }
    let Some(whole) = before.strip_suffix('.') else {
        return !before.ends_with(is_digit) && !ends_in_sign(before);
    };
    // Each part of 127.0.0.1.5432 is a number, but the 5 of 1.5 or .5 is not.
    let is_third_part = whole.trim_end_matches(is_digit).strip_suffix('.');
    let is_third_part = is_third_part.is_some_and(|rest| rest.ends_with(is_digit));
    is_third_part || !whole.ends_with(is_digit) && !is_bare_point(before)
}

/// Whether the text ends in the point of `.5`, and not in that of `file.5` or `...5`.
fn is_bare_point(before: &str) -> bool {
    let ends_word = |rest: &str| rest.ends_with(|c: char| c.is_alphanumeric() || c == '.');
    before.strip_suffix('.').is_some_and(|rest| !ends_word(rest))
}

fn ends_whole(before: &str, found: &str, after: &str) -> bool {
    let lead = found.trim_end_matches(is_digit);
    let is_in_word = lead.ends_with(char::is_alphabetic);
    if lead == found || is_in_word || found.chars().count() == CUT_CHARS {
        return true;
    }
    if EXPONENT.is_match(after) {
        return false;
    }
    let is_zeros = |digits: &str| digits.bytes().all(|digit| digit == b'0');
    let more = leading_digits(after);
    if lead.strip_suffix('.').is_some_and(|whole| whole.ends_with(is_digit)) {
        return is_zeros(more) || begins_fraction(found.len() - lead.len(), more);
    }
    let Some(rest) = after.strip_prefix('.') else { return more.is_empty() };
    let fraction = leading_digits(rest);
    let has_third_part = rest[fraction.len()..].strip_prefix('.').map(leading_digits) > Some("");
    is_zeros(fraction)
        || has_third_part
        || names_version(if lead.is_empty() { before } else { lead })
}

/// Whether so many decimals were meant as the beginning of a fraction that has `more` of them.
fn begins_fraction(decimals: usize, more: &str) -> bool {
    let is_unrounded = more.len() >= UNROUNDED_DIGITS;
    decimals >= UNROUNDED_DIGITS || is_unrounded && (decimals > 1 || more < "5")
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
        let point = if is_bare_point(before) { "0." } else { "" };
        numbers.push((format!("{sign}{point}{}", found.as_str().replace(',', "")), found.range()));
    }
    numbers
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Likeness::{Literal, Loose, Numeric};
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
    #[case("4", "4e-07", false, false)]
    #[case("5", "about .5", false, false)]
    #[case("5", "file.5", true, true)]
    #[case("4", "4,096", true, false)]
    #[case("250", "$1,250", true, false)]
    #[case("250", "101,250", true, true)]
    #[case("pkg==1.10", "pkg==1.1", false, false)]
    #[case::beginning_of_a_version("Linux 6", "Linux 6.1", true, true)]
    #[case("1250", "1,250,000", false, false)]
    #[case("Total 4", "Total 4.5", true, false)]
    #[case("UPDATE 1", "UPDATE 12", true, false)]
    #[case("32.5", "32.5714285", false, false)]
    #[case("Python 3.10", "Python 3.1", false, false)]
    #[case::part_of_an_address("5432", "127.0.0.1.5432", true, true)]
    #[case::beginning_of_a_version("20", "v20.11.1", true, true)]
    #[case::beginning_of_a_version("gdb 13", "gdb 13.1", true, true)]
    #[case::beginning_of_a_fraction("3.141", "3.1416", true, true)]
    #[case::beginning_of_a_fraction("0.3", "0.30000000000000004", true, true)]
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
    #[case("x=2", "x=20", true, false)]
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
    fn a_check_keeps_to_the_spacing_of_a_file() {
        assert_eq!(places("PORT=80", "PORT = 80", Numeric).len(), 0);
        assert_eq!(places("PORT=80.0", "PORT=80", Numeric).len(), 1);
    }

    #[test]
    fn a_line_that_the_first_release_cut_within_a_number_is_found() {
        let line = "1234567890".repeat(9);
        assert_eq!(places(&line[..CUT_CHARS], &line, Literal).len(), 1);
        assert_eq!(places(&line[..CUT_CHARS - 1], &line, Literal).len(), 0);
    }

    #[rstest]
    #[case("It is $1,250.50, or -3 at 1e3.", &["1250.50", "-3", "1e3"])]
    #[case("file2 of 3.11.2 in 5ms", &["5"])]
    #[case("7,25 2024-01", &["7", "25", "2024", "01"])]
    #[case("about .4", &["0.4"])]
    #[case("1,2345", &["1", "2345"])]
    fn numbers_are_read(#[case] text: &str, #[case] expected: &[&str]) {
        let found: Vec<String> = numbers(text).into_iter().map(|(number, _)| number).collect();
        assert_eq!(found, expected);
    }
}
