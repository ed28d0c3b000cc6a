//! What an input's words mean.

use std::sync::LazyLock;

use regex::Regex;

use crate::programs::passwords::regex;

static LEAVING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?ix)^(?:
            (?:sys\.|process\.)?[.:\\]?(?:q|quit|exit|bye|logout|halt)(?:\(0?\)|\ 0)?
          | \.(?:qui?|exi?)
          | :(?:wq|x|qa|q)!?
          | \x04
        )[;.]?$",
    )
});

static ENQUIRING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)^(?:[.\\]?(?:h|help|\?|version)(?: \w+)?|show version|set (?:pagination|confirm|height|width) \w+);?$",
    )
});

static WRITING: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)\b\w*(?:write|dump|save)\w*\(.*\);?$"));
static SHOWING: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:print|puts|console)|std(?:out|err)"));
static QUOTED_FILE: LazyLock<Regex> = LazyLock::new(|| regex(r#"['"/]([\w-]+\.\w+)['"]"#));

/// Whether the input only asks a program to end, or is about the program itself.
pub fn is_idle(input: &str) -> bool {
    let is_idle = |line: &str| LEAVING.is_match(line.trim()) || ENQUIRING.is_match(line.trim());
    !input.trim().is_empty() && input.trim().lines().all(is_idle)
}

/// Whether the input's last line asks a program to end, with no particular status.
pub fn is_leaving(input: &str) -> bool {
    let line = input.trim_end().lines().next_back().unwrap_or_default();
    let statement = line.trim_end_matches([';', ' ']).rsplit(';').next().unwrap_or_default();
    LEAVING.is_match(statement.trim())
}

/// The file that the input ends by writing, if the REPL only echoed what that call returned.
pub fn file_written<'a>(input: &'a str, output: &str) -> Option<&'a str> {
    let line = input.trim_end().lines().next_back()?.trim();
    let is_bare = output.split_whitespace().count() == 1;
    let is_echo = is_bare && WRITING.is_match(line) && !SHOWING.is_match(line);
    Some(QUOTED_FILE.captures(input).filter(|_| is_echo)?.extract::<1>().1[0])
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(".quit", true)]
    #[case("select 1;\n.exit\n", true)]
    #[case("\\q", true)]
    #[case("ls; exit", true)]
    #[case("QUIT;", true)]
    #[case("sys.exit(0)", true)]
    #[case(":wq", true)]
    #[case(".qu", true)]
    #[case("exit(3)", false)]
    #[case("exit 1", false)]
    #[case("print(q)", false)]
    #[case("", false)]
    fn an_input_asks_to_leave(#[case] input: &str, #[case] expected: bool) {
        assert_eq!(is_leaving(input), expected);
    }

    #[rstest]
    #[case("open('out.txt', 'w').write('42')", "2", Some("out.txt"))]
    #[case("Path(\"a/b.csv\").write_text(text)", "120", Some("b.csv"))]
    #[case("fs.writeFileSync('out.txt', '42');", "undefined", Some("out.txt"))]
    #[case("print(open('out.txt', 'w').write(text))", "2", None)]
    #[case("sys.stdout.write(open('in.txt').read())", "422", None)]
    #[case("len(open('in.txt').read())", "2", None)]
    #[case("write_report('out.txt')", "3 rows", None)]
    fn a_count_of_bytes_is_an_echo(
        #[case] input: &str,
        #[case] output: &str,
        #[case] expected: Option<&str>,
    ) {
        assert_eq!(file_written(input, output), expected);
    }
}
