//! Where a statement of Lisp or Tcl ends.

/// How many of `lines` it takes to close the brackets that the first one opens, if they ever do.
/// A wrong count only means that a line waits for a prompt, or does not.
pub fn lines_until_closed(lines: &[String]) -> Option<usize> {
    let mut depth = 0;
    let mut is_in_string = false;
    for (index, line) in lines.iter().enumerate() {
        let mut characters = line.chars();
        let is_comment = |rest: &str| rest.starts_with(';') || rest.starts_with("# ");
        if !is_in_string && is_comment(line.trim_start()) && index > 0 {
            continue;
        }
        while let Some(character) = characters.next() {
            match character {
                '\\' => drop(characters.next()),
                '"' => is_in_string = !is_in_string,
                '(' | '[' | '{' if !is_in_string => depth += 1,
                ')' | ']' | '}' if !is_in_string => depth -= 1,
                _ => {}
            }
        }
        if depth <= 0 && !is_in_string && !line.ends_with('\\') {
            return Some(index + 1);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::programs::blocks::lines_of;

    #[rstest]
    #[case::whole("(f 1)\n(f 2)", 1)]
    #[case::blank_line("(define (f)\n\n  1)\n(f)", 3)]
    #[case::in_a_string("(display \")\n\")\n(f)", 2)]
    #[case::escaped("(list #\\)\n  1)\n(f)", 2)]
    #[case::comment("proc f {} {\n  # }\n}\nf", 3)]
    #[case::never("(f\n  1", 0)]
    fn a_statement_ends_with_its_brackets(#[case] block: &str, #[case] expected: usize) {
        assert_eq!(lines_until_closed(&lines_of(block)).unwrap_or(0), expected);
    }
}
