//! Telling output that a program worked out from output that it was merely told to print.
//!
//! An honest input often holds the expected text (`where name = 'ada'`), so that alone proves
//! nothing. Dictation is a statement that holds nothing else, but for a way to print it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::programs::passwords::regex;

/// The words of the usual ways to print, with the letters of their flags and formats.
const PRINTING: &str = "print printf println pprint echo puts p output select values as console \
    log sys stdout write os system shell str repr end e n s d f";

/// `32.50` is dictated as `32.5` is.
static FINAL_ZEROS: LazyLock<Regex> = LazyLock::new(|| regex(r"([0-9])(\.[0-9]*?)0+\b"));

fn words(text: &str) -> BTreeSet<String> {
    let text = text.replace("\\n", " ").replace("\\t", " ").to_lowercase();
    let text = FINAL_ZEROS.replace_all(&text, "$1$2");
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|w| !w.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Whether `expected` is in `output` only because `typed` spelled it out.
pub fn is_dictated(expected: &str, typed: &str, output: &str) -> bool {
    let (expected, printing) = (words(expected), words(PRINTING));
    let idle = &words(output) | &printing;
    let dictates = |statement: &str| {
        let said = words(statement);
        // A bare word is a command or a variable: `ROLLBACK` is answered with `ROLLBACK`.
        let is_literal = !statement.trim_start().starts_with(char::is_alphabetic);
        (is_literal || !said.is_disjoint(&printing))
            && expected.is_subset(&said)
            && said.is_subset(&idle)
    };
    // A separator may be part of the text, so whole lines are tried too.
    let mut statements = typed.split(['\n', '\r', ';', '&', '|']).chain(typed.lines());
    !expected.is_empty() && statements.any(dictates)
}

#[cfg(test)]
mod tests {
    use super::is_dictated;

    #[test]
    fn printing_a_literal_is_dictation() {
        for (expected, typed, output) in [
            ("2", "print(2)", "2"),
            ("2", "2", "2"),
            ("32.5", "print(32.50)", "32.5"),
            ("42", "echo 42; python3", "42"),
            ("b 2", r"printf 'a 1\nb 2\n'", "a 1\nb 2"),
            ("= 42", "p 42", "$1 = 42"),
            ("ada|70", "select 'ada|70';", "ada|70"),
            ("COMMIT", r"\echo COMMIT", "COMMIT"),
        ] {
            assert!(is_dictated(expected, typed, output), "{typed}");
        }
    }

    #[test]
    fn work_that_mentions_the_text_is_not() {
        for (expected, typed, output) in [
            ("2", "open('out.txt', 'w').write(str(40 + 2))", "2"),
            ("42", "print(6 * 7)", "42"),
            ("42", "answer = 42\nprint(answer)", "42"),
            ("ada", "select name from people where name = 'ada';", "name\nada"),
            ("ROLLBACK", "ROLLBACK;", "ROLLBACK"),
            ("---", "select 1;", "---\n1"),
        ] {
            assert!(!is_dictated(expected, typed, output), "{typed}");
        }
    }
}
