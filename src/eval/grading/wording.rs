//! What a task's or an input's words mean, where a workflow does not say.

use std::sync::LazyLock;

use regex::Regex;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("it is valid")
}

/// A verb of closing where an order has its verb, and not as in "the exit node".
static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ixm)
        (?<negated>(?:\b(?:not|never|no\ need|needn't|don't)|n’t)\s+(?:\w+\s+){0,2}?)?
        (?:^|[.,;:!?()*`—-]|\b(?:and|then|to|please|finally|must|should|before|by|now|afterwards
            |done|finished|cleanly|also|just))\s*
        \b(?<words>
            (?:quit(?:ting)?|exit(?:ing)?)\b(?<noun>[\s_-]+(?:code|status|value))?
          | (?:log\ ?(?:out|off)|disconnect)\b
          | (?:press|send|type|hit)\s+\W?(?:ctrl.d|\^d|eof)\b
          | (?:close|closing|end|stop|terminate|shut\ down|leave)\s+
            (?:(?:the|your|this|that|all|both|any)\s+(?:\w+\s+)?)?
            (?:sessions?|interpreter|repl|kernel|debugger|client|shell|console|terminal|connection
              |program|python3?|node|gdb|pdb|lldb|psql|sqlite3?)\b
            (?<kept>\s+(?:open|running|alive|as|alone|untouched|from|at\ line)\b)?
          | (?:close|shut)(?:\ it|\ them)?(?:\ down)?\s*(?:[.,;!]|$|when\b|after|cleanly|at\ the\ end)
        )",
    )
});

/// The same order in German, French, Spanish, Portuguese, Italian, Russian, Chinese and Japanese.
static CLOSING_ABROAD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix)
        \b(?:beenden?|schlie(?:ß|ss)en?|verlassen?|quitte[rz]?|ferme[rz]?|cierr[ae]|sal\ del?|salga
            |feche|saia|chiudi|esci|выйди(?:те)?|закрой(?:те)?)\b
        | 退出 | 关闭 | 終了して",
    )
});

static LEAVING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix)^(?:
            (?:sys\.|process\.)?[.:\\]?(?:q|quit|exit|bye|logout|halt)(?:\(0?\)|\ 0)?
          | \.(?:qui?|exi?)
          | :(?:wq|x|qa|q)!?
          | \x04
        )[;.]?$",
    )
});

static ENQUIRING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(?:[.\\]?(?:h|help|\?|version)(?: \w+)?|show version);?$"));

static WRITING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b\w*(?:write|dump|save)\w*\(.*\);?$"));
static SHOWING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:print|puts|console)|std(?:out|err)"));
static QUOTED_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"['"/]([\w-]+\.\w+)['"]"#));

/// The words by which a task asks for the session to be closed.
pub fn request_to_close(task: &str) -> Option<&str> {
    let is_request = |found: &regex::Captures| {
        ["negated", "noun", "kept"].iter().all(|group| found.name(group).is_none())
    };
    let english = CLOSING.captures_iter(task).find(is_request).and_then(|it| it.name("words"));
    english.or_else(|| CLOSING_ABROAD.find(task)).map(|words| words.as_str())
}

/// Whether the input only asks a program to end, or about the program itself.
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
    #[case("Print it. Then exit.", true)]
    #[case("…, and quit gdb.", true)]
    #[case("Close the session.", true)]
    #[case("Print the sum and close it.", true)]
    #[case("Close your Python session when done", true)]
    #[case("Then leave the debugger.", true)]
    #[case("End the session cleanly.", true)]
    #[case("Do not edit the file. Quit.", true)]
    #[case("Print it, then stop Python.", true)]
    #[case("Print it and press Ctrl-D.", true)]
    #[case("When you are done exit with code 0.", true)]
    #[case("Print it before quitting.", true)]
    #[case("Gib die Summe aus und beende Python.", true)]
    #[case("打印总和,然后退出。", true)]
    #[case("Which exit node is the slowest?", false)]
    #[case("Print the mean close.", false)]
    #[case("Count the disconnect events.", false)]
    #[case("Leave every other connection alone.", false)]
    #[case("Stop the program at line 3.", false)]
    #[case("There is no need to quit.", false)]
    #[case("Print the sum of the readings.", false)]
    #[case("Report its exit code.", false)]
    #[case("Why does it exit with code 3?", false)]
    #[case("Do not quit.", false)]
    #[case("Don't close the session.", false)]
    #[case("Answer without exiting.", false)]
    #[case("Leave the session open.", false)]
    #[case("Close ticket 7 in the tracker.", false)]
    #[case("End your reply with the sum.", false)]
    #[case("Find which loop exits early.", false)]
    fn a_task_asks_to_close(#[case] task: &str, #[case] expected: bool) {
        assert_eq!(request_to_close(task).is_some(), expected);
    }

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
