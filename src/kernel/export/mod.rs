//! A kernel's history as a notebook or a script that runs from top to bottom.

mod notebook;
mod script;

pub use notebook::{notebook, notebook_in};
pub use script::script;

use super::history::{Cell, Syntax};
use crate::programs::blocks::python_literal;

/// They are about a session with us, and nothing else knows them.
const OUR_MAGICS: [&str; 2] = ["%more", "%reload"];

/// The cell's code, as it must be to run elsewhere.
fn portable_code(cell: &Cell) -> String {
    let has_magics = cell.outcome.as_ref().is_some_and(|end| end.syntax == Syntax::Magic);
    let is_ours = |line: &str| {
        let first = line.split_whitespace().next();
        has_magics && line.starts_with('%') && first.is_some_and(|word| OUR_MAGICS.contains(&word))
    };
    cell.code.split_inclusive('\n').filter(|line| !is_ours(line)).collect()
}

/// Code for the move that came before the cell, if there was one.
fn change_of_folder(cell: &Cell) -> Option<String> {
    let folder = python_literal(&cell.cwd.as_ref()?.to_string_lossy());
    Some(format!("import os\nos.chdir({folder})"))
}

fn set_aside(cell: &Cell) -> String {
    let why = cell.why_unrepeatable().unwrap_or_default();
    format!("# Not run: this cell {why}.\n{}", commented(&cell.code))
}

fn commented(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let lines: Vec<String> = text.split(['\n', '\r']).map(|line| format!("# {line}")).collect();
    lines.join("\n")
}
