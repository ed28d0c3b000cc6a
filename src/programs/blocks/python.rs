//! Typing Python at a `>>> ` prompt: as one statement that runs a block, or line by line.
//!
//! Line by line is for a prompt that may be a script's. What is added or left out then depends on
//! the program asking for more with `... `, so a script gets exactly the caller's lines.

use std::fmt::Write;

use super::python_syntax::{SourceEnd, continues_statement, ending_of, is_compound};
use crate::terminal::typing::{After, InputLine, TypingStep};

const RUNNER: &str = include_str!("run_block.py");
/// Readline redraws its whole line for each character, so a long line is slow.
const LINE_BYTES: usize = 900;

/// One statement, in short lines of ASCII, that runs `source` as a file.
pub fn statement_running(source: &str) -> Vec<String> {
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with('#');
    let runner = RUNNER.lines().filter(is_code).collect::<Vec<_>>().join("\n").replace("    ", " ");
    // The user may have variables called `eval` and `compile`, and Python 2 has no `builtins`.
    let mut lines = vec![String::from("(lambda b: b.eval(b.compile(")];
    push_literal(&mut lines, &runner, ", '<string>', 'exec'), {'source': ");
    push_literal(&mut lines, &dedent(source), "}))(__import__(().__class__.__module__))");
    lines
}

/// Whether they seem to await outside a function, which only the asyncio REPL itself can run.
pub fn awaits(lines: &[String]) -> bool {
    let mut is_in_definition = false;
    lines.iter().filter(|line| !is_blank_or_comment(line)).any(|line| {
        if !line.starts_with(char::is_whitespace) {
            is_in_definition =
                ["def ", "async def ", "class "].iter().any(|it| line.starts_with(it));
        }
        let code = line.split(['#', '"', '\'']).next().unwrap_or_default();
        let mut words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
        !is_in_definition && words.any(|word| word == "await")
    })
}

/// How many of `lines` make up the first statement, if that is more than one. Before 3.13 pdb
/// takes no such statement, and later it ends one at a blank line.
pub fn long_statement(lines: &[String]) -> Option<usize> {
    let goes_on = |count: &usize| {
        let next = lines[*count..].iter().find(|line| !is_blank_or_comment(line));
        let is_open = ending_of(&lines[..*count].join("\n")) != SourceEnd::Complete;
        next.is_some_and(|next| is_open || (is_compound(&lines[0]) && continues_statement(next)))
    };
    let count = (1..lines.len()).find(|count| !goes_on(count)).unwrap_or(lines.len());
    let is_whole = ending_of(&lines[..count].join("\n")) == SourceEnd::Complete;
    // A debugger's command, such as `b main.py:` or `p "it's`, is no statement.
    let is_python = is_compound(&lines[0]) || ending_of(&lines[0]) != SourceEnd::Complete;
    (count > 1 && is_whole && is_python && !starts_with_command(&lines[0])).then_some(count)
}

/// Two words in a row, as in `p value`, of which the first is no keyword that starts a statement.
fn starts_with_command(line: &str) -> bool {
    let Some((first, rest)) = line.split_once(' ') else { return false };
    let is_keyword = is_compound(line) || matches!(first, "from" | "import" | "assert" | "del");
    let is_operand = |c: char| c.is_alphanumeric() || "_'\"[{".contains(c);
    !is_keyword
        && first.chars().all(char::is_alphabetic)
        && rest.trim_start().starts_with(is_operand)
}

/// One line that makes pdb run `source` in the frame that it has stopped in.
pub fn pdb_command(source: &str) -> String {
    // Two semicolons would end the command, even inside a string.
    let literal =
        string_literal(&(source.trim_start_matches('!').to_owned() + "\n")).replace(';', "\\x3b");
    // The debuggee may have its own `compile`.
    let builtins = "__import__(().__class__.__module__)";
    format!("!{builtins}.eval({builtins}.compile({literal}, '<stdin>', 'single'))")
}

/// Code is often quoted from inside a function, with all its lines indented.
fn dedent(source: &str) -> String {
    let first = source.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let margin = &first[..first.len() - first.trim_start().len()];
    let lines = source.split_inclusive('\n');
    lines.map(|line| line.strip_prefix(margin).unwrap_or(line)).chain(["\n"]).collect()
}

fn push_literal(lines: &mut Vec<String>, text: &str, after: &str) {
    let mut line = lines.pop().unwrap_or_default() + "u\"";
    for c in text.chars() {
        if line.len() >= LINE_BYTES {
            lines.push(std::mem::replace(&mut line, "u\"".to_owned()) + "\"");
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
    is_compound(line) && ending_of(line) == SourceEnd::Complete
}

/// Whether the first of `lines` is a blank one that would end the statement in `begun` early.
pub fn would_cut_short(lines: &[String], begun: &[String]) -> bool {
    !begun.is_empty()
        && lines[0].trim().is_empty()
        && ending_of(&begun.join("\n")) != SourceEnd::InString
}

/// The blank line that a REPL needs after the first of `lines`, if that ends a compound statement.
pub fn closing_step(lines: &[String], begun: &[String], at: InputLine) -> Option<TypingStep> {
    let next = lines[1..].iter().find(|line| !is_blank_or_comment(line));
    if next.is_some_and(|next| continues_statement(next)) {
        return None;
    }
    let statement = [begun, &lines[..1]].concat().join("\n");
    let is_whole = is_compound(&statement) && ending_of(&statement) == SourceEnd::Complete;
    is_whole.then(|| TypingStep { after: After::Continuation, ..at.submit("") })
}

fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.is_empty() || line.starts_with('#')
}
