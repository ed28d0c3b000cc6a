//! How to submit a line or a block so that the program runs exactly that text.

mod brackets;
mod python;
mod python_syntax;
pub mod shell;
#[cfg(test)]
mod tests;

use serde::Deserialize;

pub use brackets::lines_until_closed;
pub use python::string_literal as python_literal;
pub use python_syntax::ends_in_python_string;
pub use shell::quote as shell_quote;

use super::Profile;
use crate::protocol::PromptType;
use crate::terminal::prompts::PromptStyle;
use crate::terminal::screen::Expected;
use crate::terminal::typing::{After, ENTER, Editor, InputLine, TypingStep, is_only_keys};

/// Makes IPython run its input even if more lines could follow.
const ALT_ENTER: &str = "\x1b\r";
const END_OF_INPUT: &str = "\x04";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Blocks {
    #[default]
    LineByLine,
    /// The same, less blank lines, which would repeat the last command.
    Debugger,
    /// The same, but a Python statement of several lines goes as one.
    Pdb,
    PythonExec,
    IpythonPaste,
    NodeEditor,
    Paste,
    /// For a program that shows no prompt while brackets are open: a statement at a time.
    Balanced,
    /// A paste, or else an `eval`.
    Shell,
    /// For a shell that treats `!` and `#` differently at its prompt, whatever its environment.
    ZshEval,
}

/// What the program is showing.
#[derive(Debug, Clone, Copy)]
pub struct Situation {
    pub blocks: Blocks,
    /// It is at the prompt where it starts a statement.
    pub at_first_prompt: bool,
    pub continuing: bool,
    /// It is the interpreter itself that prompts. A script may show any prompt, and must get its
    /// input as it was written.
    pub is_repl: bool,
    /// The program itself has said that this is its prompt.
    pub is_declared: bool,
    /// Its answers do not say which command they are to.
    pub labels_output: bool,
    pub line: InputLine,
}

/// How far a prompt is known to be the program's own.
#[derive(Debug, Clone, Copy, Default)]
pub struct Credentials {
    pub is_repl: bool,
    pub is_declared: bool,
}

impl Situation {
    /// `line` is blank after `prompt`, unless `editing`.
    pub fn at(
        profile: &Profile,
        prompt: &str,
        prompt_type: Option<PromptType>,
        editing: bool,
        Credentials { is_repl, is_declared }: Credentials,
        mut line: InputLine,
    ) -> Self {
        let blocks = profile.blocks;
        let continuing = prompt_type == Some(PromptType::Continuation);
        let is_own_prompt = if is_declared {
            true
        } else if profile.is_shell() {
            let is_usual = ["$ ", "# ", "% "].iter().any(|end| prompt.ends_with(end));
            line.accepts_paste || (is_usual && is_repl)
        } else {
            profile.find_prompt(prompt).is_some()
        };
        let indents = matches!(blocks, Blocks::PythonExec | Blocks::IpythonPaste);
        line.is_indented = indents && continuing && !editing && prompt.ends_with("  ");
        let is_fresh = prompt_type.is_none() && !editing && line.editor != Editor::FullScreen;
        let at_first_prompt = is_fresh && is_own_prompt;
        let labels_output =
            profile.labels_output || matches!(blocks, Blocks::Debugger | Blocks::Pdb);
        Self { blocks, at_first_prompt, continuing, is_repl, is_declared, labels_output, line }
    }

    pub fn is_at_shell(self) -> bool {
        matches!(self.blocks, Blocks::Shell | Blocks::ZshEval)
            && (self.at_first_prompt || self.continuing)
    }

    /// Python stops a block at an error, also where it has to be given it line by line.
    pub fn stops_at_error(self) -> bool {
        self.blocks == Blocks::PythonExec
    }
}

/// Steps that belong together: half of them would leave the program in a state of our making.
#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    pub steps: Vec<TypingStep>,
    /// How many lines of the input it submits.
    pub lines: usize,
    /// What we type is not what the caller wrote, so its echo is left out of the transcript.
    pub disguised: bool,
}

impl Plan {
    fn of_one_line(steps: Vec<TypingStep>) -> Self {
        Self { steps, lines: 1, disguised: false }
    }

    fn of_all(lines: &[String], steps: Vec<TypingStep>) -> Self {
        Self { steps, lines: lines.len(), disguised: true }
    }
}

/// This character of the input would act as a key.
#[derive(Debug, PartialEq)]
pub struct Unquotable(pub char);

/// The lines of a caller's input, whatever their endings. One at the very end is ignored.
pub fn lines_of(input: &str) -> Vec<String> {
    let input = input.replace("\r\n", "\n").replace('\r', "\n");
    input.strip_suffix('\n').unwrap_or(&input).split('\n').map(str::to_owned).collect()
}

/// Submits the first of `lines`, which is not empty, or all of them. `begun` is what the same
/// input has submitted of a statement that it began and that the program has not finished.
pub fn plan(lines: &[String], begun: &[String], at: Situation) -> Result<Plan, Unquotable> {
    let first = &lines[0];
    let is_block = lines.len() > 1;
    let can_paste = at.line.accepts_paste && (at.at_first_prompt || at.continuing);
    let is_awkward = at.line.needs_quoting(first) || first.len() >= at.line.room;
    let may_wrap = at.at_first_prompt && at.is_repl;
    // A paste gets past the user's key bindings, such as those that close brackets.
    let has_bindings = at.is_at_shell() && at.is_declared && !is_only_keys(first);
    // Our start-up file has made zsh read these as a script does.
    let is_special_to_zsh = first.contains(['!', '#']) && !at.is_declared;

    match at.blocks {
        Blocks::PythonExec if may_wrap && is_block && !python::awaits(lines) => {
            all_at_once(lines, &python::statement_running(&lines.join("\n")), at.line)
        }
        Blocks::PythonExec if at.at_first_prompt && !is_block && can_paste && is_awkward => {
            let mut plan = all_at_once(lines, lines, at.line)?;
            plan.steps.extend(python::closing_step(lines, &[], at.line));
            Ok(plan)
        }
        Blocks::PythonExec if at.at_first_prompt || !begun.is_empty() => {
            if python::would_cut_short(lines, begun) {
                return Ok(Plan::of_one_line(Vec::new()));
            }
            let mut plan = one_line(first, at.line)?;
            plan.steps.extend(python::closing_step(lines, begun, at.line));
            Ok(plan)
        }
        Blocks::IpythonPaste if can_paste && (is_block || python::is_whole_compound(first)) => {
            require_quotable(lines, at.line)?;
            Ok(Plan::of_all(lines, vec![at.line.paste(&lines.join("\n"), ALT_ENTER)]))
        }
        Blocks::Paste if can_paste && is_block => all_at_once(lines, lines, at.line),
        Blocks::Balanced if at.at_first_prompt && is_block => balanced(lines, at.line),
        Blocks::NodeEditor if may_wrap && is_block => node_editor(lines, at.line),
        Blocks::ZshEval if at.at_first_prompt && (is_block || is_special_to_zsh) => {
            all_at_once(lines, &shell::eval(lines), at.line)
        }
        Blocks::Shell if !can_paste && at.at_first_prompt && is_block => {
            all_at_once(lines, &shell::eval(lines), at.line)
        }
        Blocks::Shell | Blocks::ZshEval | Blocks::IpythonPaste
            if can_paste && (is_block || is_awkward) =>
        {
            all_at_once(lines, lines, at.line)
        }
        Blocks::Shell | Blocks::ZshEval if can_paste && has_bindings => {
            Ok(Plan::of_one_line(vec![at.line.paste_line(first)]))
        }
        Blocks::Pdb
            if at.at_first_prompt
                && let Some(count) = python::long_statement(lines) =>
        {
            let typed = python::pdb_command(&lines[..count].join("\n"));
            Ok(Plan { steps: vec![at.line.submit(&typed)], lines: count, disguised: true })
        }
        Blocks::Debugger | Blocks::Pdb if is_block && !at.continuing && first.trim().is_empty() => {
            Ok(Plan::of_one_line(Vec::new()))
        }
        _ => one_line(first, at.line),
    }
}

fn require_quotable(lines: &[String], at: InputLine) -> Result<(), Unquotable> {
    match lines.iter().find_map(|line| at.unquotable(line)) {
        Some(character) => Err(Unquotable(character)),
        None => Ok(()),
    }
}

fn one_line(line: &str, at: InputLine) -> Result<Plan, Unquotable> {
    match at.unquotable(line) {
        Some(character) => Err(Unquotable(character)),
        None => Ok(Plan::of_one_line(vec![at.submit(line)])),
    }
}

/// Submits all of `lines` by typing the one statement in `typed`.
fn all_at_once(lines: &[String], typed: &[String], at: InputLine) -> Result<Plan, Unquotable> {
    require_quotable(typed, at)?;
    if at.accepts_paste {
        return Ok(Plan::of_all(lines, vec![at.paste(&typed.join("\n"), ENTER)]));
    }
    Ok(Plan::of_all(lines, typed.iter().map(|line| at.submit(line)).collect()))
}

fn balanced(lines: &[String], at: InputLine) -> Result<Plan, Unquotable> {
    let statement = &lines[..brackets::lines_until_closed(lines).unwrap_or(1)];
    require_quotable(statement, at)?;
    // It would pass over an empty line, and show no new prompt.
    if statement.iter().all(|line| line.trim().is_empty()) {
        return Ok(Plan::of_one_line(Vec::new()));
    }
    let steps = statement.iter().map(|line| TypingStep { after: After::Read, ..at.submit(line) });
    Ok(Plan { steps: steps.collect(), lines: statement.len(), disguised: false })
}

/// In editor mode node takes no line for a dot command, and runs them all as one script.
fn node_editor(lines: &[String], at: InputLine) -> Result<Plan, Unquotable> {
    require_quotable(lines, InputLine { accepts_paste: false, ..at })?;
    let shown = |text: &str| Expected::Line(text.to_owned());
    let banner = shown("// Entering editor mode (Ctrl+D to finish, Ctrl+C to cancel)");
    let echo = vec![shown(".editor"), banner];
    let mut steps = vec![TypingStep { after: After::Ready, keys: ".editor\r".into(), echo }];
    // Each line is one write: node indents, or completes, only at a key that arrives alone.
    for line in lines {
        let keys = [line, ENTER].concat();
        steps.push(TypingStep { after: After::Read, keys, echo: vec![shown(line)] });
    }
    steps.push(TypingStep { after: After::Read, keys: END_OF_INPUT.into(), echo: vec![shown("")] });
    Ok(Plan::of_all(lines, steps))
}
