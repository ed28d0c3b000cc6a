//! How to type a line or a block so that the program gets exactly that text.

use std::collections::VecDeque;

use super::profile::Blocks;
use super::python;
use super::screen::Expected;

const ENTER: &str = "\r";
const PASTE: (&str, &str) = ("\x1b[200~", "\x1b[201~");
const LITERAL_TAB: &str = "\x16\t";
const ERASE_TO_LINE_START: &str = "\x15";
/// Makes IPython run its input even if more lines could follow.
const ALT_ENTER: &str = "\x1b\r";
const END_OF_INPUT: &str = "\x04";

/// What the program is showing.
#[derive(Debug, Clone, Copy)]
pub struct Situation {
    pub blocks: Blocks,
    /// It is at the prompt where it starts a statement.
    pub at_first_prompt: bool,
    pub continuing: bool,
    /// Its editor has already indented the line.
    pub auto_indented: bool,
    /// A line editor has the terminal, which would complete at a tab but for Ctrl-V.
    pub quotes_keys: bool,
    pub accepts_paste: bool,
    /// Characters that fit after the prompt.
    pub room: usize,
}

/// What a step waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum After {
    Ready,
    /// The program shows no prompt in between, so it need only have read the step before.
    Read,
    /// The step is typed only if the program then asks for more.
    Continuation,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub after: After,
    pub bytes: String,
    pub echo: Vec<Expected>,
}

/// Steps that belong together: half of them would leave the program in a state of our making.
#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    pub steps: VecDeque<Step>,
    /// How many lines of the input it submits.
    pub lines: usize,
    /// What we type is not what the caller wrote, so its echo is left out of the transcript.
    pub disguised: bool,
}

/// The lines of a caller's input, whatever their endings. One at the very end is ignored.
pub fn lines_of(input: &str) -> Vec<String> {
    let input = input.replace("\r\n", "\n").replace('\r', "\n");
    input.strip_suffix('\n').unwrap_or(&input).split('\n').map(str::to_owned).collect()
}

/// Submits the first of `lines`, which is not empty, or all of them.
pub fn plan(lines: &[String], at: Situation) -> Plan {
    let is_block = lines.len() > 1;
    let first = &lines[0];
    let whole =
        |steps: Vec<Step>| Plan { steps: steps.into(), lines: lines.len(), disguised: true };
    let one = |steps: Vec<Step>| Plan { steps: steps.into(), lines: 1, disguised: false };
    let typed = |lines: Vec<String>| match at.accepts_paste {
        true => whole(vec![pasted(&lines.join("\n"), ENTER, at)]),
        false => whole(lines.iter().map(|line| single(line, at)).collect()),
    };
    let can_paste = at.accepts_paste && (at.at_first_prompt || at.continuing);
    let is_awkward = first.contains('\t') || first.len() >= at.room;

    match at.blocks {
        Blocks::Python if at.at_first_prompt && is_block => {
            typed(python::statement_running(&lines.join("\n")))
        }
        Blocks::Python if at.at_first_prompt => {
            let mut plan = if can_paste && is_awkward {
                typed(lines.to_vec())
            } else {
                one(vec![single(first, at)])
            };
            if python::is_whole_compound(first) {
                plan.steps.push_back(Step { after: After::Continuation, ..single("", at) });
            }
            plan
        }
        Blocks::IPython if can_paste && (is_block || python::is_whole_compound(first)) => {
            whole(vec![pasted(&lines.join("\n"), ALT_ENTER, at)])
        }
        Blocks::Node if at.at_first_prompt && is_block => whole(node_editor(lines)),
        Blocks::Zsh if at.at_first_prompt && (is_block || first.contains(['!', '#'])) => {
            typed(shell_eval(lines))
        }
        Blocks::Shell if !can_paste && at.at_first_prompt && is_block => typed(shell_eval(lines)),
        Blocks::Shell | Blocks::Zsh | Blocks::IPython if can_paste && (is_block || is_awkward) => {
            typed(lines.to_vec())
        }
        Blocks::Debugger if is_block && !at.continuing && first.trim().is_empty() => {
            one(Vec::new())
        }
        _ => one(vec![single(first, at)]),
    }
}

fn single(line: &str, at: Situation) -> Step {
    let text = match line.contains('\t') {
        true if at.accepts_paste => paste(line),
        true if at.quotes_keys => line.replace('\t', LITERAL_TAB),
        _ => line.to_owned(),
    };
    let erase = if at.auto_indented { ERASE_TO_LINE_START } else { "" };
    let echo = vec![Expected::Line(line.to_owned())];
    Step { after: After::Ready, bytes: [erase, &text, ENTER].concat(), echo }
}

fn pasted(text: &str, accept: &str, at: Situation) -> Step {
    let erase = if at.auto_indented { ERASE_TO_LINE_START } else { "" };
    let bytes = [erase, &paste(text), accept].concat();
    Step { after: After::Ready, bytes, echo: vec![Expected::UntilAccepted] }
}

fn paste(text: &str) -> String {
    let (start, end) = PASTE;
    // The end mark stays text if the paste is ended and begun again in the middle of it.
    let split_end = [&end[..end.len() - 1], end, start, "~"].concat();
    [start, &text.replace(end, &split_end), end].concat()
}

/// In editor mode node takes no line for a dot command, and runs them all as one script.
fn node_editor(lines: &[String]) -> Vec<Step> {
    let line = |text: &str| Expected::Line(text.to_owned());
    let banner = line("// Entering editor mode (Ctrl+D to finish, Ctrl+C to cancel)");
    let open = Step {
        after: After::Ready,
        bytes: ".editor\r".into(),
        echo: vec![line(".editor"), banner],
    };
    // Each line is one write: node indents the next line only after an Enter that arrives alone.
    let typed = |text: &String| Step {
        after: After::Read,
        bytes: [text, ENTER].concat(),
        echo: vec![line(text)],
    };
    let close = Step { after: After::Read, bytes: END_OF_INPUT.into(), echo: vec![line("")] };
    [open].into_iter().chain(lines.iter().map(typed)).chain([close]).collect()
}

/// The shell reads all of it before any command can read the terminal.
fn shell_eval(lines: &[String]) -> Vec<String> {
    format!("eval {}", shell_quote(&lines.join("\n"))).split('\n').map(str::to_owned).collect()
}

pub fn shell_quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
