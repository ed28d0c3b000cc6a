//! A rough reading of code in any language: its statements, and the names that each one sets.

use std::sync::LazyLock;

use regex::Regex;

use super::mentions::is_comment;
use super::regex;

/// Its group is the table.
pub static SQL_WRITE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?xi)(?:
            \b(?:insert|replace|merge)\s+(?:or\s+\w+\s+)?into | \bdelete\s+from | \btruncate(?:\s+table)?
            | \b(?:create|drop|alter)\s+(?:or\s+replace\s+|unique\s+|temp\w*\s+)?(?:table|view|index)
              (?:\s+if\s+(?:not\s+)?exists)?
            | \.import\s+(?:-\S+\s+)*\S+
          )\s+["`]?(?:\w+\.)?(\w+)
          | \bupdate\s+["`]?(?:\w+\.)?(\w+)["`]?\s+set\b
          | \.to_sql\(['"](\w+)"#,
    )
});
static SQL_READ: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)\bselect\b|\.tables|\.schema"));
static NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"[A-Za-z_]\w*"));
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x)\A(?:@.*\n)*(?:export\ +)?(?:async\ +)?(?:
            (?:def|class|function)\ +(\w+) | (\w+)\ *\(\)\ *\{
            | (?:const\ +|let\ +)?(\w+)\ *=\ *(?:lambda\b|function\b|(?:async\ *)?\([^()]*\)\ *=>))",
    )
});
static SETS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        // Only where a statement begins, which a keyword argument does not.
        r"(?m)(?:^|[;:{]|&&|\b(?:do|then)\b)([\w\s,.$*]*?(?:\[[^\]\n]*\])*|[ a-z]*[(\[{][\w, ]+[)\]}]) *(?:[-+*/|&%]?=[^=>]|<-)",
        r"\b(\w+) *:=|^ *(\w+) *: *[\w\[\], .|]+ =",
        r"\bfor \(?([\w, ]+?)\)? (?:in|of)\b|\b(?:as|read) +(\w+)",
        r"\b(\w+)(?:\.\w+|\[[^\]]*\])*\.(?:append|extend|add|insert|update|push|write|put|set\w*|fit)\(",
        r"\bshuffle\((\w+)",
    ]
    .map(regex)
});
static PLAIN_ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"\A(\w+) *=[^=]"));

const KEYWORDS: [&str; 10] =
    ["const", "let", "var", "export", "local", "set", "self", "this", "int", "exports"];

pub fn names(text: &str) -> impl Iterator<Item = &str> {
    NAME.find_iter(text).map(|name| name.as_str())
}

/// Whether `next` is more of the statement that `text` ends in.
pub fn goes_on(text: &str, next: &str) -> bool {
    let last = text.lines().next_back().unwrap_or_default().trim_end();
    let count = |signs: [char; 3]| text.matches(signs).count();
    let first_word = names(next).next().filter(|word| next.starts_with(word));
    next.is_empty()
        || next.starts_with([' ', '\t', '{', '}', ')', ';'])
        || first_word
            .is_some_and(|it| ["else", "elif", "except", "finally", "done", "fi"].contains(&it))
        || last.starts_with('@')
        || last.ends_with(['\\', ',', '|'])
        || count(['(', '[', '{']) > count([')', ']', '}'])
}

/// Each line at the margin, with those that belong to it.
pub fn split(text: &str) -> Vec<String> {
    /// A bracket in a string may never be closed.
    const LONGEST_BYTES: usize = 20_000;
    let mut statements: Vec<String> = Vec::new();
    for line in text.lines().filter(|line| !is_comment(line)) {
        let is_margin = line.starts_with(|c: char| !c.is_whitespace());
        match statements.last_mut() {
            Some(last) if !is_margin || last.len() < LONGEST_BYTES && goes_on(last, line) => {
                last.push('\n');
                last.push_str(line);
            }
            _ => statements.push(line.to_owned()),
        }
    }
    statements
}

/// The function or class that it defines. Such a statement runs nothing yet.
pub fn defined(statement: &str) -> Option<&str> {
    DEFINITION.captures(statement).map(|found| found.extract::<1>().1[0])
}

/// The variables and tables that it may give a value, or change.
pub fn set_by(statement: &str) -> Vec<&str> {
    let found = SETS.iter().chain([&*SQL_WRITE]).flat_map(|it| it.captures_iter(statement));
    let targets = found.map(|found| found.extract::<1>().1[0]);
    // In `totals[key] = 1`, the key stays as it was.
    let targets =
        targets.map(|it| it.split_once('[').filter(|_| !it.contains(", ")).map_or(it, |it| it.0));
    targets.flat_map(names).filter(|name| !KEYWORDS.contains(name)).collect()
}

/// The variable whose former value it discards.
pub fn replaced_by(statement: &str) -> Option<&str> {
    PLAIN_ASSIGNMENT.captures(statement).map(|found| found.extract::<1>().1[0])
}

/// Whether the first SQL in these texts creates a table, as that for a new database does.
pub fn begins_with_create_table<'a>(mut texts: impl Iterator<Item = &'a str>) -> bool {
    let first = texts.find_map(|text| {
        let found = [SQL_WRITE.find(text), SQL_READ.find(text)];
        found.into_iter().flatten().min_by_key(|it| it.start())
    });
    first.is_some_and(|sql| sql.as_str().to_lowercase().starts_with("create"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("x = 1", &["x"])]
    #[case("import os; a, b = f(c, key=d)", &["a", "b"])]
    #[case("(a, b) = f()", &["a", "b"])]
    #[case("const {a, b} = f()", &["a", "b"])]
    #[case("totals[key] += 1", &["totals"])]
    #[case("print(n := 1)", &["n"])]
    #[case("for i, row in rows:\n    kept.append(row)", &["i", "row", "kept"])]
    #[case("with f() as handle: pass", &["handle"])]
    #[case("export STAMP=$(date)", &["STAMP"])]
    #[case("INSERT INTO shop.orders VALUES (1)", &["orders"])]
    #[case("x == 1", &[])]
    fn what_a_statement_sets(#[case] statement: &str, #[case] expected: &[&str]) {
        assert_eq!(set_by(statement), expected);
    }

    #[rstest]
    #[case("a = 1\nb = 2", 2)]
    #[case("if a:\n    b\n\nelse:\n    c\nd", 2)]
    #[case("@cache\ndef f(): pass", 1)]
    #[case("a = [\n1,\n2\n]\nb", 2)]
    fn code_is_split_at_the_margin(#[case] text: &str, #[case] count: usize) {
        assert_eq!(split(text).len(), count);
    }
}
