//! `import` and `export`: cells from and to a notebook or a script.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::abilities::runtime_of;
use super::history::{confirmation, fields, set_aside};
use super::target::Target;
use crate::client::Ticket;
use crate::error::{Doing, Result};
use crate::kernel::history::{self, Cell, CellEnd};
use crate::kernel::{self, export, import, interpreter, slicing};
use crate::limits::INPUT_BYTES;
use crate::protocol::{CellSource, Interpreter, KernelOp, Prose};
use crate::tools::call::KernelState;
use crate::tools::outcome::Outcome;
use crate::tools::paths;
use crate::tools::text::{name_some, shorten};
use crate::wording::Audience;
use crate::{advise, refuse};

const MARKDOWN_CHARS: usize = 1500;

#[derive(Clone, Copy, PartialEq)]
enum FileKind {
    Notebook,
    Script,
}

fn file_at(target: &Target<'_>, call: &KernelState, action: &str) -> Result<(PathBuf, FileKind)> {
    let path = paths::resolve(target.client, call.path.as_deref().unwrap_or_default());
    match path.extension().map(|it| it.to_string_lossy().to_lowercase()).as_deref() {
        Some("ipynb") => Ok((path, FileKind::Notebook)),
        Some("py") => Ok((path, FileKind::Script)),
        _ => refuse!("{action} needs a path that ends in .ipynb or .py."),
    }
}

pub async fn import(
    target: &Target<'_>,
    ticket: &Ticket,
    call: &KernelState,
    audience: Audience,
) -> Result<Outcome> {
    let (path, kind) = file_at(target, call, "import")?;
    let present = target.latest()?.filter(|run| run.is_live() || !run.progress().is_closed());
    let language = present.as_ref().and_then(kernel::language);
    let mut cells = read_cells(&path, kind, language.as_ref().map_or("Python", |it| &it.name))?;
    let (count, first) = (cells.len(), call.from_cell.unwrap_or(1));
    if first > count {
        refuse!("Nothing was run: {} has {count} cells of code.", path.display());
    }
    for (number, cell) in (1..).zip(&mut cells[..count - 1]) {
        let next = number + 1;
        cell.stop_note = Some(format!(
            "the import stopped at the file's cell {number} of {count}; with from_cell={next} it runs the rest"
        ));
    }
    cells.drain(..first - 1);
    if !call.confirm {
        advise!(
            |to| "import runs {} cells of {}, with their side effects on files, databases and \
                  the network. Pass {} to go ahead.",
            cells.len(),
            path.display(),
            confirmation(to)
        );
    }

    // A notebook's relative paths start at its own folder, as in Jupyter.
    let cwd = path.parent().filter(|_| kind == FileKind::Notebook).map(Path::to_owned);
    let can_move = present.as_ref().is_none_or(|run| runtime_of(run).can_move());
    let (id, python) = (target.id.clone(), target.python.clone());
    let target = Target { cwd: cwd.filter(|_| can_move), id, python, runtime: None, ..*target };
    let (run, is_new) = target.running(Some(audience)).await?;
    if !is_new {
        cells[0].cwd.clone_from(&target.cwd);
    }
    let prose = cells.iter().flat_map(|cell| [&cell.prose.above, &cell.prose.below]);
    let markdown = prose.flat_map(|cells| import::markdown(cells)).collect::<Vec<_>>().join(" ¶ ");
    let op = KernelOp::ExecuteAll { cells, first: None };
    let mut outcome = Outcome::from(target.ask(run, op, call.wait.budget(), Some(ticket)).await?);
    if !markdown.is_empty() {
        let text = markdown.split_whitespace().collect::<Vec<_>>().join(" ");
        outcome.note(format!(
            "its Markdown says this, and history shows it beside the cells: {}",
            shorten(&text, MARKDOWN_CHARS)
        ));
    }
    if is_new && let Some(folder) = target.cwd.filter(|folder| *folder != target.client.cwd) {
        outcome.note(format!("the working directory is {}", folder.display()));
    }
    Ok(outcome)
}

fn read_cells(path: &Path, kind: FileKind, language: &str) -> Result<Vec<CellSource>> {
    let shown = path.display();
    let Ok(text) = String::from_utf8(std::fs::read(path).doing(format_args!("read {shown}"))?)
    else {
        refuse!("Nothing was run: {shown} is not saved as UTF-8. Save it that way.");
    };
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let cells = match kind {
        FileKind::Script if language.eq_ignore_ascii_case("python") => import::script(&text),
        FileKind::Script => {
            refuse!("Nothing was run: {shown} is Python, and this kernel runs {language}.")
        }
        FileKind::Notebook => match import::notebook(&text, language) {
            Ok(cells) => cells,
            Err(cause) => refuse!("Nothing was run: {shown} {cause}."),
        },
    };
    if serde_json::to_vec(&cells).is_ok_and(|all| all.len() > 4 * INPUT_BYTES) {
        refuse!(
            "Nothing was run: the cells of {shown} have over {} MiB. Move its data and attachments to files.",
            (4 * INPUT_BYTES) >> 20
        );
    }
    Ok(cells)
}

pub async fn export(target: &Target<'_>, call: &KernelState) -> Result<Outcome> {
    let client = target.client;
    let run = target.existing()?;
    let (path, kind) = file_at(target, call, "export")?;
    if path.symlink_metadata().is_ok() && !call.confirm {
        advise!(
            |to| "{} exists. Pass {} to overwrite it, or choose another path.",
            path.display(),
            confirmation(to)
        );
    }
    let language = kernel::language(&run);
    if language.is_some() && (kind == FileKind::Script || call.variables.is_some()) {
        refuse!(
            "Only our Python kernel exports a script or some variables. Export all, as .ipynb."
        );
    }
    let meta = run.meta()?;
    let python = meta.kernel.map(|kernel| kernel.python).unwrap_or_default();
    let mut cells = history::in_effect(&run);
    if call.skip_failed {
        leave_out_failures(&mut cells);
    }
    if let Some(variables) = call.variables.as_ref().filter(|names| !names.is_empty()) {
        let slice = slicing::slice(&client.workspace.home, &python, &cells, variables).await?;
        if !slice.unknown.is_empty() {
            refuse!(
                "Nothing was written: no cell sets {}. See the history.",
                name_some(&slice.unknown)
            );
        }
        cells = needed(cells, &slice.needed);
    }
    drop_idle_moves(&mut cells, meta.cwd.clone());

    let text = match (&language, kind) {
        (Some(language), _) => export::notebook_in(&cells, language),
        (None, FileKind::Notebook) => export::notebook(&cells, &described(&python).await),
        (None, FileKind::Script) => export::script(&cells, &described(&python).await),
    };
    let write = || {
        let folder = path.parent().unwrap_or(&client.cwd);
        std::fs::create_dir_all(folder)?;
        let ordinary = std::os::unix::fs::PermissionsExt::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(ordinary).tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        Ok::<_, std::io::Error>(file.persist(&path)?)
    };
    write().doing(format_args!("write {}", path.display()))?;
    let fields = fields(client, &run, &cells).await?.with("path", path.to_string_lossy());
    let mut outcome =
        Outcome { notes: set_aside(&run, &cells), ..Outcome::new(fields, String::new()) };
    if kind == FileKind::Notebook && path.parent() != Some(&meta.cwd) {
        outcome.note(format!(
            "its cells started in {}, and Jupyter will start them in the notebook's folder",
            meta.cwd.display()
        ));
    }
    Ok(outcome)
}

async fn described(python: &Path) -> Interpreter {
    let version = interpreter::version(python).await.unwrap_or_else(|| "3".to_owned());
    Interpreter { python: python.display().to_string(), version }
}

/// What one had done before it failed stays, since later cells may use that.
fn leave_out_failures(cells: &mut Vec<Cell>) {
    cells.retain_mut(|cell| {
        let Some(end) = &cell.outcome else { return false };
        if end.error.is_none() {
            return true;
        }
        // Otherwise the failing statement has made a variable itself, as a loop does.
        if end.completed_lines > 0 || end.set.is_empty() {
            let done: String = cell.code.split_inclusive('\n').take(end.completed_lines).collect();
            cell.code = done.trim_end().to_owned();
            cell.outcome = Some(CellEnd { syntax: end.syntax, ..CellEnd::default() });
        }
        !cell.code.is_empty() || cell.cwd.is_some() || !cell.prose.is_empty()
    });
}

/// The cells at these indexes, each in the folder that it ran in.
fn needed(cells: Vec<Cell>, indexes: &[usize]) -> Vec<Cell> {
    let mut kept = Vec::new();
    let mut pending_move = None;
    for (index, mut cell) in cells.into_iter().enumerate() {
        pending_move = cell.cwd.take().or(pending_move);
        if indexes.contains(&index) {
            let prose = Prose { below: Vec::new(), ..cell.prose };
            kept.push(Cell { cwd: pending_move.take(), prose, ..cell });
        }
    }
    kept
}

/// A caller may pass `cwd` with every cell, and a notebook that names no folder runs anywhere.
fn drop_idle_moves(cells: &mut [Cell], mut folder: PathBuf) {
    let mut may_have_moved = false;
    for cell in cells {
        cell.cwd.take_if(|cwd| *cwd == folder && !may_have_moved);
        if let Some(cwd) = &cell.cwd {
            folder.clone_from(cwd);
            may_have_moved = false;
        }
        may_have_moved |= cell.code.contains("chdir") || cell.code.contains("%cd");
    }
}
