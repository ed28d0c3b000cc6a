//! Which Python a kernel runs on.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::refuse;
use crate::sys::programs::{is_program, on_path};

/// The workspace's own virtual environment.
pub fn workspace_venv(root: &Path) -> Option<PathBuf> {
    let mut candidates = [".venv", "venv"].into_iter().map(|name| root.join(name));
    candidates.find(|venv| venv.join("pyvenv.cfg").is_file())
}

/// `variable` looks one up in the caller's environment. Links are never followed: a virtual
/// environment's interpreter is a link out of it.
pub fn default(
    root: &Path,
    path: &[PathBuf],
    variable: impl Fn(&str) -> Option<PathBuf>,
) -> Result<PathBuf> {
    let prefixes = [variable("VIRTUAL_ENV"), workspace_venv(root), variable("CONDA_PREFIX")];
    let mut in_prefixes = prefixes.into_iter().flatten().map(|prefix| prefix.join("bin/python"));
    let on_path = || on_path("python3", path).or_else(|| on_path("python", path));
    match in_prefixes.find(|python| is_program(python)).or_else(on_path) {
        Some(python) => Ok(python),
        None => {
            refuse!("No Python was found. Install Python 3.9 or later, or pass its path as python.")
        }
    }
}

/// `given` is a program's name, its path or a virtual environment; `as_path` is it made absolute.
pub fn chosen(given: &str, as_path: PathBuf, path: &[PathBuf]) -> Result<PathBuf> {
    let by_name = on_path(given, path).filter(|_| !given.contains('/'));
    let mut candidates = by_name.into_iter().chain([as_path.join("bin/python"), as_path]);
    match candidates.find(|python| is_program(python)) {
        Some(python) => Ok(python),
        None => refuse!(
            "python {given:?} is not a program. Pass an interpreter's path or name, or a virtual \
             environment's folder."
        ),
    }
}

/// Whether two paths give the same interpreter with the same packages.
pub fn are_same(one: &Path, other: &Path) -> bool {
    let identity =
        |python: &Path| Some((python.canonicalize().ok()?, python.parent()?.canonicalize().ok()?));
    one == other || identity(one).is_some_and(|one| Some(one) == identity(other))
}
