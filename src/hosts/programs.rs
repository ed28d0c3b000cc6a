//! Finding other programs, and running them briefly.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::sys::detach::installed_executable;
use crate::sys::programs::{is_program, on_path, search_path};

const PATIENCE: Duration = Duration::from_secs(60);

/// A name is looked up on the `PATH`.
pub fn find(command: &str) -> Option<PathBuf> {
    if command.contains('/') {
        return Some(PathBuf::from(command)).filter(|path| is_program(path));
    }
    on_path(command, &search_path())
}

pub fn is_this_program(path: &Path) -> bool {
    let own = installed_executable().canonicalize();
    own.is_ok_and(|own| path.canonicalize().is_ok_and(|path| path == own))
}

/// A link on the `PATH` outlasts an upgrade, and the versioned folder that it points into may not.
pub fn this_program() -> PathBuf {
    find(super::NAME).filter(|found| is_this_program(found)).unwrap_or_else(installed_executable)
}

/// Returns what it printed, or why it failed.
pub async fn run(command: &mut Command) -> Result<String, String> {
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(PATIENCE, output)
        .await
        .map_err(|_| format!("no answer in {} seconds", PATIENCE.as_secs()))?
        .map_err(|error| error.to_string())?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
    match output.status.success() {
        true => Ok(said),
        false if said.is_empty() => Err(output.status.to_string()),
        false => Err(said),
    }
}
