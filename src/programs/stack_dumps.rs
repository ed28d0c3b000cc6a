//! The terms on which a session's Pythons write out their stacks. `sitecustomize.py` reads them
//! from a variable, and hands them to `faulthandler`.

use std::path::{Path, PathBuf};

use crate::sys::process::Signal;

pub const VARIABLE: &str = "REPLHOLD_STACKS";
/// It is ignored by default, so it does no harm to a process that has no handler after all.
pub const SIGNAL: Signal = Signal::URG;
/// Out of the way of a program's own descriptors, and under macOS's usual limit of 256.
pub const DESCRIPTOR: i32 = 250;

/// All Pythons of a run share it, so that they leave no file each.
pub fn file(run: &Path) -> PathBuf {
    run.join("stacks.txt")
}

pub fn setting(run: &Path) -> String {
    format!("{}:{DESCRIPTOR}:{}", SIGNAL.as_raw(), file(run).display())
}
