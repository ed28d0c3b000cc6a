//! The terms on which a session's Pythons write out their stacks. `_replhold_stacks.py` reads them
//! from a variable, and says why there are two signals.

use std::path::{Path, PathBuf};

pub const VARIABLE: &str = "REPLHOLD_STACKS";
/// Asks for all threads. It is ignored by default, so it does no harm where there is no handler.
pub const ASKING: i32 = libc::SIGURG;
/// Makes one thread write its own stack. It is a real-time signal, which only Linux has, and is
/// sent only to a process that is seen to catch it.
pub const FORCING: i32 = 61;
/// What that thread writes to. It is out of the way of a program's own descriptors.
pub const DESCRIPTOR: i32 = 250;

/// All Pythons of a run share it, so that they leave no file each.
pub fn file(run: &Path) -> PathBuf {
    run.join("stacks.txt")
}

pub fn setting(run: &Path) -> String {
    let forcing = if cfg!(target_os = "linux") { FORCING.to_string() } else { String::new() };
    format!("{ASKING}:{forcing}:{DESCRIPTOR}:{}", file(run).display())
}
