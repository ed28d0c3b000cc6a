//! Finding the statements that begin and end transactions in what was typed at psql.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Begin,
    Commit,
    Rollback,
    RollbackToSavepoint,
    /// Runs statements that we cannot see.
    Include,
    Other,
}

pub fn verbs(input: &str) -> Vec<Verb> {
    let code = without_literals(input).to_ascii_lowercase().replace('\\', ";\\");
    let verb = |statement: &str| {
        let words: Vec<&str> = statement.split_whitespace().take(3).collect();
        Some(match words[..] {
            [] => return None,
            ["commit" | "rollback", "prepared", ..] => Verb::Other,
            ["begin", ..] | ["start", "transaction", ..] => Verb::Begin,
            ["commit" | "end", ..] | ["prepare", "transaction", ..] => Verb::Commit,
            ["rollback", ..] if words.contains(&"to") => Verb::RollbackToSavepoint,
            ["rollback" | "abort", ..] => Verb::Rollback,
            ["\\i" | "\\ir" | "\\include" | "\\include_relative" | "\\gexec" | "\\e", ..] => {
                Verb::Include
            }
            [variable, ..] if variable.starts_with(':') => Verb::Include,
            _ => Verb::Other,
        })
    };
    code.split(';').filter_map(verb).collect()
}

/// The text with each string, quoted name and comment as a space.
fn without_literals(mut text: &str) -> String {
    let mut code = String::new();
    while let Some(c) = text.chars().next() {
        let has_escapes =
            code.ends_with(['e', 'E']) && !code[..code.len() - 1].ends_with(char::is_alphanumeric);
        let after =
            |open: usize, close: &str| text[open..].split_once(close).map_or("", |(_, rest)| rest);
        let rest = match c {
            '\'' if has_escapes => after_escaped_string(&text[1..]),
            '\'' | '"' => after(1, &text[..1]),
            '-' if text.starts_with("--") => after(2, "\n"),
            '/' if text.starts_with("/*") => after(2, "*/"),
            '$' if let Some(tag) = dollar_tag(text) => after(tag.len(), tag),
            _ => {
                code.push(c);
                text = &text[c.len_utf8()..];
                continue;
            }
        };
        code.push(' ');
        text = rest;
    }
    code
}

fn after_escaped_string(text: &str) -> &str {
    let mut chars = text.chars();
    while let Some(c) = chars.next().filter(|&c| c != '\'') {
        if c == '\\' {
            chars.next();
        }
    }
    chars.as_str()
}

/// `$$` or `$name$`, at the start of `text`.
fn dollar_tag(text: &str) -> Option<&str> {
    let (name, _) = text[1..].split_once('$')?;
    let is_name = name.chars().all(|c| c.is_alphanumeric() || c == '_')
        && !name.starts_with(|c: char| c.is_ascii_digit());
    is_name.then(|| &text[..name.len() + 2])
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Verb::*;
    use super::*;

    #[rstest]
    #[case("START TRANSACTION; delete from t; END", &[Begin, Other, Commit])]
    #[case::comments("-- rollback;\n/* abort; */ commit", &[Commit])]
    #[case::dollar_quotes("do $x$ begin commit; end $x$;", &[Other])]
    #[case::escaped_quote("select e'\\';rollback;';", &[Other])]
    #[case::prepared("rollback prepared 'x'", &[Other])]
    #[case::unseen_statements("begin \\i file", &[Begin, Include])]
    fn statements_have_verbs(#[case] input: &str, #[case] expected: &[Verb]) {
        assert_eq!(verbs(input), expected);
    }
}
