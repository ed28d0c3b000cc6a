use rstest::rstest;

use super::Blocks::*;
use super::*;

fn first_prompt(blocks: Blocks, accepts_paste: bool, is_repl: bool) -> Situation {
    let line = InputLine { editor: Editor::Quoting, accepts_paste, is_indented: false, room: 80 };
    Situation {
        blocks,
        at_first_prompt: true,
        continuing: false,
        is_repl,
        is_declared: false,
        labels_output: false,
        line,
    }
}

fn keys(plan: &Plan) -> Vec<&str> {
    plan.steps.iter().map(|step| step.keys.as_str()).collect()
}

#[rstest]
#[case("a\r\nb\rc\n", &["a", "b", "c"])]
#[case("a\n\n", &["a", ""])]
#[case("", &[""])]
fn lines_end_in_any_way(#[case] input: &str, #[case] expected: &[&str]) {
    assert_eq!(lines_of(input), expected);
}

#[rstest]
#[case::one_at_a_time(LineByLine, false, "a\nb", &["a\r"], 1)]
#[case::a_blank_would_repeat(Debugger, false, "\nnext", &[], 1)]
#[case::a_blank_alone_repeats(Debugger, false, "", &["\r"], 1)]
#[case::pasted(Shell, true, "a\nb", &["\x1b[200~a\nb\x1b[201~\r"], 2)]
#[case::evaluated(Shell, false, "it's\nb", &["eval 'it'\\''s\r", "b'\r"], 2)]
#[case::history_character(ZshEval, false, "echo !", &["eval 'echo !'\r"], 1)]
#[case::run_at_once(IpythonPaste, true, "if a: b", &["\x1b[200~if a: b\x1b[201~\x1b\r"], 1)]
#[case::editor_mode(NodeEditor, false, "a\nb", &[".editor\r", "a\r", "b\r", "\x04"], 2)]
#[case::closed_if_need_be(PythonExec, false, "if a: b", &["if a: b\r", "\r"], 1)]
#[case::left_open(PythonExec, false, "if a:", &["if a:\r"], 1)]
fn a_repl_is_typed_at(
    #[case] blocks: Blocks,
    #[case] accepts_paste: bool,
    #[case] input: &str,
    #[case] expected: &[&str],
    #[case] lines: usize,
) {
    let plan = plan(&lines_of(input), &[], first_prompt(blocks, accepts_paste, true)).unwrap();
    assert_eq!((keys(&plan).as_slice(), plan.lines), (expected, lines));
}

#[rstest]
fn only_a_repl_gets_a_wrapper(
    #[values(PythonExec, NodeEditor)] blocks: Blocks,
    #[values(true, false)] is_repl: bool,
) {
    let plan = plan(&lines_of("a\nb"), &[], first_prompt(blocks, false, is_repl)).unwrap();
    assert_eq!(plan.disguised, is_repl);
    assert_eq!(keys(&plan) == ["a\r"], !is_repl);
}

#[rstest]
#[case::the_body_goes_on("def f():", " a\n b", &[" a\r"])]
#[case::past_a_blank("def f():", " a\n\n b", &[" a\r"])]
#[case::the_blank_is_left_out("def f():\n a", "\n b", &[])]
#[case::but_not_from_a_string("s = '''", "\n'''", &["\r"])]
#[case::another_clause("if a:", " b\nelse:", &[" b\r"])]
#[case::the_next_statement("def f():", " a\nf()", &[" a\r", "\r"])]
#[case::the_end("@cache\ndef f():", " a", &[" a\r", "\r"])]
#[case::an_open_bracket("def f():", " g(\n1)", &[" g(\r"])]
fn python_that_asks_for_more_is_typed_as_a_file_reads(
    #[case] begun: &str,
    #[case] rest: &str,
    #[case] expected: &[&str],
) {
    let first = first_prompt(PythonExec, false, false);
    let at = Situation { at_first_prompt: false, continuing: true, ..first };
    assert_eq!(keys(&plan(&lines_of(rest), &lines_of(begun), at).unwrap()), expected);
}

#[test]
fn the_wrapper_is_short_lines_of_plain_ascii() {
    let lines = python::statement_running(&"é\x15\t".repeat(1000));
    let is_plain = |line: &String| line.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    assert!(lines.iter().all(|line| line.len() < 1024 && is_plain(line)));
}
