//! The history as a script, divided by `# %%`.

use super::{change_of_folder, commented, portable_code, set_aside};
use crate::kernel::history::{Cell, Syntax};
use crate::kernel::import::source_of;
use crate::programs::blocks::{ends_in_python_string, python_literal};
use crate::protocol::Interpreter;

const NOTEBOOK_SETTINGS: [&str; 5] =
    ["%matplotlib", "%config", "%autoreload", "%load_ext autoreload", "%reload_ext autoreload"];

/// For what a script cannot say in plain Python. Each is included only where it is used.
const RUN_ASYNC: &str = "import ast as _ast
import asyncio as _asyncio

_loop = _asyncio.new_event_loop()


def run_async(source):
    async def run():
        code = compile(source, \"<cell>\", \"exec\", _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if awaitable := eval(code, globals()):
            await awaitable

    _loop.run_until_complete(run())
";
const RUN_IPYTHON: &str = "def run_ipython(source):
    from IPython import InteractiveShell

    exec(InteractiveShell.instance(user_ns=globals()).transform_cell(source), globals())
";
const DISPLAY: &str = "def display(*values):
    for value in values:
        print(repr(value))
";

pub fn script(cells: &[Cell], Interpreter { python, version }: &Interpreter) -> String {
    let (mut futures, mut body) = (String::new(), String::new());
    for cell in cells {
        let code = match (&cell.outcome, cell.why_unrepeatable()) {
            (Some(outcome), None) => {
                let (code, syntax) = without_notebook_settings(portable_code(cell), outcome.syntax);
                let (future, rest) = split_future_imports(&code);
                futures += &future;
                statements(rest.trim_end(), syntax, outcome.error.as_deref())
            }
            _ => set_aside(cell),
        };
        let moving = change_of_folder(cell).map(|code| code + "\n").unwrap_or_default();
        body.extend(cell.prose.above.iter().map(prose));
        body += &format!("# %% Cell {}\n{moving}{code}\n\n", cell.number);
        body.extend(cell.prose.below.iter().map(prose));
    }
    let helpers = [("run_async(", RUN_ASYNC), ("run_ipython(", RUN_IPYTHON), ("display(", DISPLAY)];
    let used = helpers.into_iter().filter(|(call, _)| body.contains(call));
    let helpers: String = used.map(|(_, source)| format!("{source}\n\n")).collect();
    format!("# Ran on Python {version}, {python:?}.\n{futures}{helpers}{}\n", body.trim_end())
}

fn prose(cell: &serde_json::Value) -> String {
    format!("# %% [markdown]\n{}\n\n", commented(&source_of(cell)))
}

/// Drops the magics that only set up a notebook. What is left may then be plain Python.
fn without_notebook_settings(code: String, syntax: Syntax) -> (String, Syntax) {
    if syntax != Syntax::Magic {
        return (code, syntax);
    }
    let is_setting = |line: &&str| NOTEBOOK_SETTINGS.iter().any(|magic| line.starts_with(magic));
    let rest: String = code.split_inclusive('\n').filter(|line| !is_setting(line)).collect();
    let may_be_magic = rest.contains(['%', '!', '?']) || rest.starts_with(' ');
    let is_plain = !may_be_magic && !rest.contains("await");
    (rest, if is_plain { Syntax::Python } else { syntax })
}

/// These imports must come first in a file. Returns them, and the rest.
fn split_future_imports(code: &str) -> (String, String) {
    let (mut futures, mut rest) = (String::new(), String::new());
    let mut is_open = false;
    for line in code.split_inclusive('\n') {
        if is_open || (line.starts_with("from __future__ import") && !ends_in_python_string(&rest))
        {
            futures += &format!("{}\n", line.trim_end());
            let statement = line.split('#').next().unwrap_or_default();
            is_open = (is_open || statement.contains('(')) && !statement.contains(')');
        } else {
            rest += line;
        }
    }
    (futures, rest)
}

fn statements(code: &str, syntax: Syntax, error: Option<&str>) -> String {
    let call = |function| format!("{function}({})", python_literal(code));
    let statement = match syntax {
        Syntax::Await => call("run_async"),
        Syntax::Magic => call("run_ipython"),
        Syntax::Python if error.is_none() => return code.to_owned(),
        // Indenting it would change its multi-line strings, and it may not even compile.
        Syntax::Python => call("exec"),
    };
    match error {
        None => statement,
        Some(error) => format!(
            "try:\n    {statement}\nexcept BaseException as error:\n    \
             if type(error).__name__ != {}:\n        raise",
            python_literal(error)
        ),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::plain("from __future__ import annotations\nx", "from __future__ import annotations\n")]
    #[case::in_brackets(
        "from __future__ import (\n  division,\n)\nx",
        "from __future__ import (\n  division,\n)\n"
    )]
    #[case::in_a_string("s = \"\"\"\nfrom __future__ import annotations\n\"\"\"", "")]
    fn future_imports_are_taken_out(#[case] code: &str, #[case] taken: &str) {
        let (futures, rest) = split_future_imports(code);
        assert_eq!((futures.as_str(), format!("{futures}{rest}").as_str()), (taken, code));
    }
}
