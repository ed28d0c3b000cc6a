//! A block is submitted whole, and the quoting that carries it gives back the same text.
#![no_main]

use replhold::terminal::plan::{Situation, lines_of, plan, shell_quote};
use replhold::terminal::profile::Blocks;
use replhold::terminal::python;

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

libfuzzer_sys::fuzz_target!(|input: (u8, [bool; 5], u8, &str)| {
    use Blocks::*;
    let (kind, flags, room, text) = input;
    let [at_first_prompt, continuing, auto_indented, has_editor, accepts_paste] = flags;
    let kinds = [LineByLine, Debugger, Python, IPython, Node, Shell, Zsh];
    let (blocks, room) = (kinds[usize::from(kind) % kinds.len()], room.into());
    let at = Situation {
        blocks,
        at_first_prompt,
        continuing,
        auto_indented,
        has_editor,
        accepts_paste,
        room,
    };

    let lines = lines_of(text);
    let visible = |text: &str| text.replace(['\r', '\n'], "");
    assert!(!lines.is_empty() && lines.concat() == visible(text));
    let mut rest = &lines[..];
    while !rest.is_empty() {
        let plan = plan(rest, at);
        assert!(plan.lines == 1 || plan.lines == rest.len());
        for step in &plan.steps {
            assert!(step.bytes.ends_with(['\r', '\x04']), "{step:?} submits nothing");
        }
        if !plan.disguised && !rest[0].contains('\t') && !rest[0].trim().is_empty() {
            assert!(plan.steps[0].bytes.ends_with(&format!("{}\r", rest[0])));
        }
        rest = &rest[plan.lines..];
    }

    assert_eq!(unquote_python(&python::string_literal(text)), text);
    assert_eq!(shlex::split(&shell_quote(text)), Some(vec![text.to_owned()]));
    for line in python::statement_running(text) {
        assert!(line.len() < 1024 && line.bytes().all(|byte| matches!(byte, b' '..=b'~')));
    }
});
