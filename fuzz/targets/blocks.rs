//! A block is submitted whole, and the quoting that carries it gives back the same text.
#![no_main]

use replhold::fuzzing::blocks::{Blocks, Situation, lines_of, plan, python_literal, shell_quote};
use replhold::fuzzing::typing::{Editor, InputLine};

/// Reads the string literals that we write, as Python would.
fn unquote_python(literal: &str) -> String {
    let mut chars = literal[1..literal.len() - 1].chars();
    let mut text = String::new();
    while let Some(c) = chars.next() {
        assert!(matches!(c, ' '..='~') && c != '"');
        text.push(match (c == '\\').then(|| chars.next().unwrap()) {
            None => c,
            Some('n') => '\n',
            Some(quoted @ ('"' | '\\')) => quoted,
            Some(kind @ ('u' | 'U')) => {
                let hex: String = chars.by_ref().take(if kind == 'u' { 4 } else { 8 }).collect();
                char::from_u32(u32::from_str_radix(&hex, 16).unwrap()).unwrap()
            }
            Some(other) => panic!("unknown escape {other:?}"),
        });
    }
    text
}

libfuzzer_sys::fuzz_target!(|input: (u8, u8, [bool; 5], u8, &str)| {
    use Blocks::*;
    let (kind, editor, flags, room, text) = input;
    let [at_first_prompt, continuing, is_repl, is_indented, accepts_paste] = flags;
    let kinds = [LineByLine, Debugger, PythonExec, IpythonPaste, NodeEditor, Shell, ZshEval];
    let editors = [Editor::Kernel, Editor::Quoting, Editor::Unknown, Editor::FullScreen];
    let blocks = kinds[usize::from(kind) % kinds.len()];
    let editor = editors[usize::from(editor) % editors.len()];
    let line = InputLine { editor, accepts_paste, is_indented, room: room.into() };
    let at = Situation {
        blocks,
        at_first_prompt,
        continuing,
        is_repl,
        is_declared: is_repl,
        labels_output: false,
        line,
    };

    let lines = lines_of(text);
    let visible = |text: &str| text.replace(['\r', '\n'], "");
    assert!(!lines.is_empty() && lines.concat() == visible(text));
    let mut done = 0;
    while done < lines.len() {
        let (begun, rest) = lines.split_at(done);
        let Ok(plan) = plan(rest, begun, at) else { break };
        assert!(plan.lines == 1 || plan.lines == rest.len());
        for step in &plan.steps {
            assert!(step.keys.ends_with(['\r', '\x04']), "{step:?} submits nothing");
        }
        if !plan.disguised && !line.needs_quoting(&rest[0]) && !rest[0].trim().is_empty() {
            assert!(plan.steps[0].keys.ends_with(&format!("{}\r", rest[0])));
        }
        done += plan.lines;
    }

    assert_eq!(unquote_python(&python_literal(text)), text);
    assert_eq!(shlex::split(&shell_quote(text)), Some(vec![text.to_owned()]));
});
