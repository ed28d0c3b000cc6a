//! What can be told of a shell's input from its text. What is typed never depends on it.

use crate::programs::program_name;

/// The shell reads all of it before any command can read the terminal.
pub fn eval(lines: &[String]) -> Vec<String> {
    format!("eval {}", quote(&lines.join("\n"))).split('\n').map(str::to_owned).collect()
}

pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub fn starts_background_job(line: &str) -> bool {
    let others = ["&&", ">&", "<&", "&>", "|&"];
    let mut quote = None;
    let is_unquoted = |c: &char| {
        if quote.take_if(|open| open == c).is_none() && matches!(c, '\'' | '"') {
            quote.get_or_insert(*c);
        }
        quote.is_none()
    };
    let line: String = line.replace("\\&", "").chars().filter(is_unquoted).collect();
    others.iter().fold(line, |line, other| line.replace(other, "")).contains('&')
}

/// Whether there are commands after the one that names `program`.
pub fn goes_on_after(lines: &[String], program: &str) -> bool {
    let is_command = |line: &&String| !line.trim().is_empty() && !line.trim().starts_with('#');
    let names_it =
        |line: &String| line.split_whitespace().any(|word| program_name(word) == program);
    let commands: Vec<&String> = lines.iter().filter(is_command).collect();
    commands.iter().rposition(|line| names_it(line)).is_some_and(|at| at + 1 < commands.len())
}

/// An indented `set` is taken to be a function's or a subshell's.
pub fn leaves_errexit_on(lines: &[String]) -> bool {
    let is_top_level = |line: &&String| !line.starts_with([' ', '\t', '(']);
    let commands = lines.iter().take_while(|line| !line.contains("<<")).filter(is_top_level);
    commands.flat_map(|line| line.split([';', '&'])).filter_map(sets_errexit).last() == Some(true)
}

fn sets_errexit(command: &str) -> Option<bool> {
    let words: Vec<&str> = command.trim().strip_prefix("set ")?.split_whitespace().collect();
    let is_it = |(index, word): &(usize, &&str)| {
        word.starts_with(['-', '+'])
            && (word.contains('e') || words.get(index + 1) == Some(&"errexit"))
    };
    let (_, option) = words.iter().take_while(|word| **word != "--").enumerate().find(is_it)?;
    Some(option.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::programs::blocks::lines_of;

    #[rstest]
    #[case("serve &", true)]
    #[case("serve >log 2>&1 & echo $!", true)]
    #[case("curl 'http://x/?a&b' \"c&d\" e\\&f", false)]
    #[case("build && serve &>log", false)]
    #[case("serve 2>&1 |& tee log", false)]
    fn an_ampersand_alone_starts_a_job(#[case] line: &str, #[case] expected: bool) {
        assert_eq!(starts_background_job(line), expected);
    }

    #[rstest]
    #[case("python3 -q\nprint(1)", true)]
    #[case("cd app\n.venv/bin/python\n\n# that is all", false)]
    #[case("./start\necho done", false)]
    fn lines_follow_the_program(#[case] block: &str, #[case] expected: bool) {
        assert_eq!(goes_on_after(&lines_of(block), "python"), expected);
    }

    #[rstest]
    #[case("set -e\nmake", true)]
    #[case("cd x; set -euo pipefail", true)]
    #[case("set -o errexit", true)]
    #[case("set -e\nmake\nset +e", false)]
    #[case("set -o pipefail", false)]
    #[case("set -- -e", false)]
    #[case("(set -e; make)", false)]
    #[case("f() {\n  set -e\n}", false)]
    #[case("cat >run.sh <<END\nset -e\nEND", false)]
    fn errexit_stays_on(#[case] block: &str, #[case] expected: bool) {
        assert_eq!(leaves_errexit_on(&lines_of(block)), expected);
    }
}
