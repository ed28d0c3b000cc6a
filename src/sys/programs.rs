//! Finding a program that this user can run.

use std::path::{Path, PathBuf};

pub fn is_program(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// The folders in this process's `PATH`.
pub fn search_path() -> Vec<PathBuf> {
    match std::env::var_os("PATH") {
        Some(path) => std::env::split_paths(&path).collect(),
        None => Vec::new(),
    }
}

/// Relative folders are passed over, since they depend on where we happen to be.
pub fn on_path(name: &str, path: &[PathBuf]) -> Option<PathBuf> {
    let folders = path.iter().filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|program| is_program(program))
}
