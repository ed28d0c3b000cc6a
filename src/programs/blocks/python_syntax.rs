//! The little that we must know of Python's syntax.

#[derive(Debug, PartialEq)]
pub enum SourceEnd {
    Complete,
    InString,
    /// In brackets, after a backslash, or before the body of a compound statement.
    Unfinished,
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

pub fn is_compound(statement: &str) -> bool {
    let keywords = ["if", "for", "while", "with", "def", "class", "async", "try"];
    let has_body = statement.contains("\n ") || statement.contains("\n\t");
    let is_definition = |line: &str| ["def", "class", "async"].contains(&first_word(line));
    // `match` is also an ordinary name.
    keywords.contains(&first_word(statement))
        || (has_body && first_word(statement) == "match")
        || (statement.starts_with('@') && statement.lines().any(is_definition))
}

/// Whether `line` belongs to the compound statement above it.
pub fn continues_statement(line: &str) -> bool {
    line.starts_with(char::is_whitespace)
        || ["else", "elif", "except", "finally"].contains(&first_word(line))
}

pub fn ends_in_python_string(source: &str) -> bool {
    ending_of(source) == SourceEnd::InString
}

pub fn ending_of(source: &str) -> SourceEnd {
    let mut depth = 0;
    let mut last = ' ';
    let mut rest = source;
    while let Some(c) = rest.chars().next() {
        rest = match c {
            '#' => {
                rest = rest.split_once('\n').map_or("", |(_, after)| after);
                continue;
            }
            '"' | '\'' => match after_string(rest) {
                Some(rest) => rest,
                None => return SourceEnd::InString,
            },
            _ => &rest[c.len_utf8()..],
        };
        match c {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        if !c.is_whitespace() {
            last = c;
        }
    }
    if depth == 0 && !matches!(last, ':' | '\\') {
        SourceEnd::Complete
    } else {
        SourceEnd::Unfinished
    }
}

/// What follows the string literal at the start of `text`, if it is closed.
fn after_string(text: &str) -> Option<&str> {
    let is_triple = text.starts_with("'''") || text.starts_with("\"\"\"");
    let (quote, mut rest) = text.split_at(if is_triple { 3 } else { 1 });
    while !rest.starts_with(quote) {
        let mut chars = rest.chars();
        if chars.next()? == '\\' {
            chars.next();
        }
        rest = chars.as_str();
    }
    Some(&rest[quote.len()..])
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("while True: pass", SourceEnd::Complete)]
    #[case("if x:  # it's true", SourceEnd::Unfinished)]
    #[case("f(1,  # one)\n  2)", SourceEnd::Complete)]
    #[case("x = ')' + (", SourceEnd::Unfinished)]
    #[case("x = 1 + \\", SourceEnd::Unfinished)]
    #[case("s = '''a\n\\''''", SourceEnd::Complete)]
    #[case("s = '''a\n'", SourceEnd::InString)]
    fn source_ends(#[case] source: &str, #[case] expected: SourceEnd) {
        assert_eq!(ending_of(source), expected);
    }
}
