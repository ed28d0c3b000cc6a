//! A kernel's history as a notebook or a script that runs from top to bottom.

use serde_json::{Value, json};

use super::history::{Cell, CellEnd, Syntax};
use crate::programs::blocks::python_literal;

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

pub fn notebook(cells: &[Cell]) -> String {
    let notebook = json!({
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "language_info": {"name": "python"},
        },
        "cells": cells.iter().enumerate().map(notebook_cell).collect::<Vec<_>>(),
    });
    format!("{notebook:#}\n")
}

fn notebook_cell((index, cell): (usize, &Cell)) -> Value {
    let id = format!("cell-{}", index + 1);
    let lines = |text: &str| text.split_inclusive('\n').map(str::to_owned).collect::<Vec<_>>();
    let (Some(outcome), None) = (&cell.outcome, cell.why_unrepeatable()) else {
        return json!({"id": id, "cell_type": "raw", "metadata": {}, "source": lines(&set_aside(cell))});
    };
    let text = json!({"output_type": "stream", "name": "stdout", "text": lines(&outcome.output)});
    let images = outcome.load_images().map(|image| {
        json!({"output_type": "display_data", "metadata": {}, "data": {image.mime: image.data}})
    });
    let outputs: Vec<_> =
        (!outcome.output.is_empty()).then_some(text).into_iter().chain(images).collect();
    json!({
        "id": id,
        "cell_type": "code",
        "execution_count": cell.number,
        // The tag lets a run go on past it, as the session did.
        "metadata": if outcome.error.is_some() { json!({"tags": ["raises-exception"]}) } else { json!({}) },
        "source": lines(&cell.code),
        "outputs": outputs,
    })
}

pub fn script(cells: &[Cell]) -> String {
    let (mut futures, mut body) = (Vec::new(), String::new());
    for cell in cells {
        let mut code = String::new();
        for line in cell.code.split_inclusive('\n') {
            // These must come first in a file.
            match line.starts_with("from __future__ import ") && !line.contains('(') {
                true => futures.push(format!("{}\n", line.trim_end())),
                false => code.push_str(line),
            }
        }
        let code = match (&cell.outcome, cell.why_unrepeatable()) {
            (Some(outcome), None) => statements(code.trim_end(), outcome),
            _ => set_aside(cell),
        };
        body.push_str(&format!("# %% Cell {}\n{code}\n\n", cell.number));
    }
    let helpers = [("run_async(", RUN_ASYNC), ("run_ipython(", RUN_IPYTHON), ("display(", DISPLAY)];
    let used = helpers.into_iter().filter(|(call, _)| body.contains(call));
    let helpers: String = used.map(|(_, source)| format!("{source}\n\n")).collect();
    format!("{}{helpers}{}\n", futures.concat(), body.trim_end())
}

fn statements(code: &str, outcome: &CellEnd) -> String {
    let call = |function| format!("{function}({})", python_literal(code));
    let statement = match outcome.syntax {
        Syntax::Await => call("run_async"),
        Syntax::Magic => call("run_ipython"),
        Syntax::Python if outcome.error.is_none() => return code.to_owned(),
        // Indenting it would change its multi-line strings, and it may not even compile.
        Syntax::Python => call("exec"),
    };
    match &outcome.error {
        None => statement,
        Some(error) => format!(
            "try:\n    {statement}\nexcept BaseException as error:\n    \
             if type(error).__name__ != {}:\n        raise",
            python_literal(error)
        ),
    }
}

fn set_aside(cell: &Cell) -> String {
    let why = cell.why_unrepeatable().unwrap_or_default();
    let code = cell.code.replace("\r\n", "\n");
    let comments: String = code.split(['\n', '\r']).map(|line| format!("\n# {line}")).collect();
    format!("# Not run: this cell {why}.{comments}")
}
