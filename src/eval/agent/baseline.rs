//! Keeping replhold from a baseline, whose host may have it installed and on its `PATH`.

use std::path::{Path, PathBuf};

use crate::eval::arena::{FOLDER_VARIABLE, ROOT_PREFIX};

/// The file that is in a trial's root for as long as its baseline runs.
pub(super) const MARKER: &str = "baseline";

/// Whether a baseline has started this process. Hosts strip variables and agents change folder,
/// so either is enough.
pub fn has_started_us() -> bool {
    let work = std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from);
    let is_marked = |folder: &Path| {
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(ROOT_PREFIX))
            && folder.join(MARKER).exists()
    };
    work.into_iter().chain(std::env::current_dir()).any(|folder| folder.ancestors().any(is_marked))
}
