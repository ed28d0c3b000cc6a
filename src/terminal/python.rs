//! What we must know of Python's syntax to type it into a REPL.

use std::fmt::Write;

const RUNNER: &str = include_str!("run_block.py");
/// Readline redraws its whole line for each character, so a long line is slow.
const LINE_BYTES: usize = 900;

/// One statement, in short lines of ASCII, that runs `source` as a file.
pub fn statement_running(source: &str) -> Vec<String> {
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let runner = RUNNER.lines().filter(is_code).collect::<Vec<_>>().join("\n").replace("    ", " ");
    let mut lines = vec![String::from("__import__('builtins').exec(")];
    push_literal(&mut lines, &runner, ", {'source': ");
    push_literal(&mut lines, &dedent(source), "})");
    lines
}

/// Code is often quoted from inside a function, with all its lines indented.
fn dedent(source: &str) -> String {
    let first = source.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let margin = &first[..first.len() - first.trim_start().len()];
    let lines = source.split_inclusive('\n');
    lines.map(|line| line.strip_prefix(margin).unwrap_or(line)).chain(["\n"]).collect()
}

fn push_literal(lines: &mut Vec<String>, text: &str, after: &str) {
    let mut line = lines.pop().unwrap_or_default() + "\"";
    for c in text.chars() {
        if line.len() >= LINE_BYTES {
            lines.push(std::mem::replace(&mut line, "\"".to_owned()) + "\"");
        }
        push_escaped(&mut line, c);
    }
    lines.push(line + "\"" + after);
}

pub fn string_literal(text: &str) -> String {
    let mut literal = String::from('"');
    text.chars().for_each(|c| push_escaped(&mut literal, c));
    literal + "\""
}

fn push_escaped(literal: &mut String, c: char) {
    let _ = match c {
        '"' | '\\' => write!(literal, "\\{c}"),
        ' '..='~' => write!(literal, "{c}"),
        '\n' => write!(literal, "\\n"),
        '\0'..='\u{ffff}' => write!(literal, "\\u{:04x}", u32::from(c)),
        _ => write!(literal, "\\U{:08x}", u32::from(c)),
    };
}

/// Whether `line` is a whole compound statement, such as `while True: pass`, which a REPL runs
/// only after a blank line.
pub fn is_whole_compound(line: &str) -> bool {
    let keyword = line.split(|c: char| !c.is_alphanumeric() && c != '_').next();
    if !matches!(keyword, Some("if" | "for" | "while" | "with" | "def" | "class" | "async")) {
        return false;
    }
    let (mut depth, mut last, mut rest) = (0, ' ', line);
    while let Some(c) = rest.chars().next().filter(|&c| c != '#') {
        rest = match c {
            '"' | '\'' => match after_string(rest) {
                Some(rest) => rest,
                None => return false,
            },
            _ => &rest[c.len_utf8()..],
        };
        depth += i32::from(matches!(c, '(' | '[' | '{')) - i32::from(matches!(c, ')' | ']' | '}'));
        last = if c.is_whitespace() { last } else { c };
    }
    depth == 0 && !matches!(last, ':' | '\\')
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
